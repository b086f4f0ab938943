import * as z from 'zod';
import { compact, isObject, type JsonObject } from '../../system/json.js';

export const LANGUAGES = ['script', 'run', 'py', 'go'] as const;
export type Language = (typeof LANGUAGES)[number];

export const TOOL_NAME = /^[a-zA-Z][a-zA-Z0-9_-]*$/;
export const DEFAULT_TIMEOUT_S = 60;

const inputType = z.enum(['string', 'number', 'boolean', 'array', 'object']);
const scalar = z.union([z.string(), z.number(), z.boolean()]);
const jsonSchema = z.custom<JsonObject | boolean>(
  (value) => isObject(value) || typeof value === 'boolean',
  'It must be a JSON Schema',
);
const code = z.string().min(1).optional();

const input = z.strictObject({
  type: inputType.default('string'),
  description: z.string().default(''),
  required: z.boolean().default(false),
  default: z
    .unknown()
    .transform((value) => value ?? undefined)
    .optional(),
  items: z.looseObject({ type: inputType }).optional(),
  enum: z.array(scalar).min(1).optional(),
});

export const definitionSchema = z.strictObject({
  description: z.string().min(1),
  inputs: z
    .record(
      z.string(),
      z.preprocess((value) => value ?? {}, input),
    )
    .nullish(),
  'input-schema': jsonSchema.optional(),
  'output-schema': jsonSchema.optional(),
  script: code,
  run: code,
  py: code,
  go: code,
  env: z.record(z.string().regex(/^[^=\0]+$/), scalar.transform(String)).nullish(),
  timeout: z.unknown().optional(),
  // A leading dash would make a package name an option of the installer.
  dependencies: z.array(z.string().regex(/^[^-\s]/, 'It must be a package name')).nullish(),
});

export type Definition = z.output<typeof definitionSchema>;

/** Seconds from a number or a duration such as `1h30m`; `undefined` for anything else. */
export function parseTimeout(value: unknown): number | undefined {
  const [, hours = 0, minutes = 0, seconds = 0] =
    /^(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s?)?$/.exec(String(value).trim()) ?? [];
  const total = Math.floor(Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  return total >= 1 ? total : undefined;
}

export function timeoutMsOf({ timeout }: Definition): number {
  return (parseTimeout(timeout) ?? DEFAULT_TIMEOUT_S) * 1000;
}

export function inputSchemaOf(definition: Definition): JsonObject | boolean {
  if (definition['input-schema'] !== undefined) return definition['input-schema'];
  const inputs = Object.entries(definition.inputs ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  const required = inputs
    .filter(([, each]) => each.required && each.default === undefined)
    .map(([name]) => name);
  const properties = inputs.map(([name, { required: _required, ...property }]) => [
    name,
    compact(property),
  ]);
  return {
    type: 'object',
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
  };
}
