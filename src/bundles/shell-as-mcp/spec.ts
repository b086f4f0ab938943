import * as z from 'zod';
import { invalidInput } from '../../system/errors.js';

const DEFAULT_TIMEOUT_MS = 30_000;
const DEFAULT_OUTPUT_BYTES = 1024 * 1024;

const text = z.string().min(1);
const args = z.array(z.string()).default([]);
const variable = z.string().regex(/^[^=\0]+$/);
const orEmpty = <T extends z.ZodType>(schema: T) => z.preprocess((value) => value ?? {}, schema);
// shell-as-mcp's own host accepts any value for a limit, so an invalid one gets the default.
const positive = (fallback: number) => z.coerce.number().positive().catch(fallback);

export const compatibilitySchema = z.object({
  targets: z
    .array(
      z.object({
        os: text,
        kernel: text,
        arch: text,
        support: z.enum(['tested', 'declared']).optional(),
        notes: z.string().optional(),
      }),
    )
    .min(1),
});

/** One tool's YAML file. Unknown keys are ignored at every level. */
export const specSchema = z.object({
  apiVersion: z.literal('v1'),
  tool: z.object({
    name: text,
    description: z.string(),
    docstring: z.never('It is not allowed; put the TSDoc block in description').optional(),
    input: z.object({
      properties: orEmpty(
        z.record(
          z.string(),
          z.object({
            type: z.enum(['string', 'number', 'integer', 'boolean']),
            description: z.string().optional().catch(undefined),
          }),
        ),
      ),
      required: z.array(z.string()).nullish(),
    }),
  }),
  execution: z.object({
    script: z.object({ path: text, interpreter: z.string().optional(), args }).optional(),
    command: z.object({ executable: text, args }).optional(),
    shell: orEmpty(
      z.object({
        mode: z.unknown().optional(),
        name: z.enum(['bash', 'zsh', 'sh', 'pwsh', 'cmd']).default('bash'),
        path: z.string().optional(),
        args: z.array(z.string()).optional(),
      }),
    ),
    env: orEmpty(
      z.object({
        static: orEmpty(z.record(variable, z.string())),
        fromParams: orEmpty(z.record(variable, z.string())),
        fromRuntime: orEmpty(z.record(variable, z.union([text, z.array(text)]))),
      }),
    ),
    workingDirectory: z.string().optional(),
    timeoutMs: positive(DEFAULT_TIMEOUT_MS),
    maxOutputBytes: positive(DEFAULT_OUTPUT_BYTES),
    taskMode: z.enum(['sync', 'async']).default('sync'),
    compatibility: compatibilitySchema.optional(),
  }),
});

export type Spec = z.output<typeof specSchema>;

function withoutLeadingStar(line: string): string {
  if (!line.trim()) return '';
  const prefix = /^\s*\*(\s ?|$)/.exec(line)?.[0];
  if (prefix === undefined) {
    throw invalidInput('Each line between /** and */ must start with "* ".');
  }
  return line.slice(prefix.length).trimEnd();
}

/** The text of a TSDoc block. Tags stay in it as they are. */
export function parseTsDoc(block: string): string {
  const trimmed = block.trim();
  if (trimmed.length < '/***/'.length || !trimmed.startsWith('/**') || !trimmed.endsWith('*/')) {
    throw invalidInput('It must be a TSDoc block, from /** to */.');
  }
  const inside = trimmed.slice('/**'.length, -'*/'.length);
  const lines = inside.split(/\r?\n/).map(withoutLeadingStar);
  const description = lines.join('\n').trim();
  if (!description) throw invalidInput('The TSDoc block is empty.');
  return description;
}

const PLACEHOLDER = /\{\{\s*([\w.-]+)\s*\}\}/g;

export const hasPlaceholder = (text: string): boolean => text.search(PLACEHOLDER) >= 0;

/** One pass, so that a value which looks like a placeholder stays as it is. */
export function fillTemplate(template: string, values: ReadonlyMap<string, string>): string {
  return template.replace(PLACEHOLDER, (_, name) => values.get(name) ?? '');
}
