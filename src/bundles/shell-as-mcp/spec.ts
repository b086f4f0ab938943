import * as z from 'zod';
import { invalidInput } from '../../system/errors.js';

const text = z.string().min(1);
const args = z.array(z.string()).default([]);
const variable = z.string().regex(/^[^=\0]+$/);
const orEmpty = <T extends z.ZodType>(schema: T) => z.preprocess((value) => value ?? {}, schema);
// The original host takes anything here, so a bundle with nonsense must still load.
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
    timeoutMs: positive(30_000),
    maxOutputBytes: positive(1_048_576),
    taskMode: z.enum(['sync', 'async']).default('sync'),
    compatibility: compatibilitySchema.optional(),
  }),
});

export type Spec = z.output<typeof specSchema>;

/** The text of a TSDoc block. Tags stay in it as they are. */
export function parseTsDoc(block: string): string {
  const trimmed = block.trim();
  if (trimmed.length < 5 || !trimmed.startsWith('/**') || !trimmed.endsWith('*/')) {
    throw invalidInput('It must be a TSDoc block, from /** to */.');
  }
  const lines = trimmed
    .slice(3, -2)
    .split(/\r?\n/)
    .map((line) => {
      const prefix = line.trim() ? /^\s*\*(\s ?|$)/.exec(line)?.[0] : line;
      if (prefix === undefined)
        throw invalidInput('Each line between /** and */ must start with "* ".');
      return line.slice(prefix.length).trimEnd();
    });
  const description = lines.join('\n').trim();
  if (!description) throw invalidInput('The TSDoc block is empty.');
  return description;
}

export const PLACEHOLDER = /\{\{\s*([\w.-]+)\s*\}\}/g;

/** One pass, so that a value which looks like a placeholder stays as it is. */
export function fillTemplate(template: string, values: ReadonlyMap<string, string>): string {
  return template.replace(PLACEHOLDER, (_, name) => values.get(name) ?? '');
}
