import * as z from 'zod';
import { inspectSchema } from '../../schemas/inspect.js';
import { propertiesOf } from '../../schemas/walk.js';
import { wrapSchema } from '../../schemas/wrap.js';
import { messageOf } from '../../system/errors.js';
import { compact, isObject, type JsonObject, own } from '../../system/json.js';
import { DEFAULT_LIMITS } from '../../system/limits.js';
import { type Source, schemaProblems } from '../source.js';
import { type Finding, maskedValues, type Problem, type Tool } from '../tool.js';
import { type Bindings, type Resolved, resolveBindings } from './environment.js';
import { compileTemplate } from './expression.js';
import { LANGUAGES, missingPrograms, type Program, prepareProgram } from './program.js';
import { inputVariable, runScript } from './run.js';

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

const definitionSchema = z.strictObject({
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

type Definition = z.output<typeof definitionSchema>;

/** Seconds from a number or a duration such as `1h30m`; `undefined` for anything else. */
export function parseTimeout(value: unknown): number | undefined {
  const [, hours = 0, minutes = 0, seconds = 0] =
    /^(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s?)?$/.exec(String(value).trim()) ?? [];
  const total = Math.floor(Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  return total >= 1 ? total : undefined;
}

function inputSchemaOf(definition: Definition): JsonObject | boolean {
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

const LONGEST_STRING_BYTES = 10_240;

/** Fills in defaults, and applies the two checks that the format adds to its schema. */
function completeInputs(input: JsonObject, schema: unknown, { inputs }: Definition): JsonObject {
  const defaults = Object.entries(propertiesOf(schema))
    .map(([name, property]) => [name, own(property, 'default')])
    .filter(([, value]) => value !== undefined);
  const complete = { ...Object.fromEntries(defaults), ...input };
  for (const [name, { required, type }] of Object.entries(inputs ?? {})) {
    const value = own(complete, name);
    if (typeof value !== 'string' || type !== 'string') continue;
    if (required && !value.trim()) {
      throw new Error(`The argument ${name} is required and cannot be blank.`);
    }
    if (Buffer.byteLength(value) > LONGEST_STRING_BYTES) {
      throw new Error(`The argument ${name} is over the limit of ${LONGEST_STRING_BYTES} bytes.`);
    }
  }
  return complete;
}

/** The first input whose variable an earlier input has too, as `a_b` does after `a-b`. */
function findTwin(inputs: string[]): string | undefined {
  const variables = new Set<string>();
  for (const input of inputs) {
    if (variables.has(inputVariable(input))) return input;
    variables.add(inputVariable(input));
  }
  return undefined;
}

function unfilledWarning({ expression, variable }: Resolved['unfilled'][number]): Finding {
  const advice = variable
    ? `Set ${variable} and name it in bundleEnv, or put it in the bundle's credential.`
    : 'Only a workflow run has it.';
  return { code: 'unfilled_expression', message: `\${{ ${expression} }} is empty. ${advice}` };
}

/** A tool from its definition, or what is wrong with that. */
export function toTool(source: Source, path: string[], given: JsonObject): Tool | Problem[] {
  const name = path.at(-1) as string;
  const { data: definition, error } = definitionSchema.safeParse(given);
  if (!definition) {
    return schemaProblems(source, path, error.issues, Object.keys(definitionSchema.shape));
  }
  const problems: Problem[] = [];
  const report = (field: string[], message: string): number =>
    problems.push(source.problem([...path, ...field], message));

  const [language = 'script', ...others] = LANGUAGES.filter(
    (each) => definition[each] !== undefined,
  );
  if (!TOOL_NAME.test(name)) {
    report([], 'A name starts with a letter, and has only letters, digits, _ and -.');
  }
  if (definition[language] === undefined || others.length > 0) {
    report([], 'Give exactly one of script, run, py and go.');
  }
  if (definition.inputs && definition['input-schema'] !== undefined) {
    report(['input-schema'], 'Give this or inputs, not both.');
  }
  for (const field of ['input-schema', 'output-schema'] as const) {
    for (const fault of inspectSchema(definition[field], DEFAULT_LIMITS)) {
      report([field], fault.message);
    }
  }
  const bindings: Bindings = {};
  for (const [variable, template] of Object.entries(definition.env ?? {})) {
    try {
      bindings[variable] = compileTemplate(template);
    } catch (cause) {
      report(['env', variable], messageOf(cause));
    }
  }
  if (problems.length > 0) return problems;

  const inputSchema = inputSchemaOf(definition);
  const { schema: published, wrapped } = wrapSchema(inputSchema, 'input');
  const inputs = Object.keys(propertiesOf(published));
  const twin = findTwin(inputs);
  if (language === 'run' && twin) {
    report(['inputs', twin], `Another input is also passed as ${inputVariable(twin)}.`);
    return problems;
  }

  const program: Program = {
    language,
    code: definition[language] ?? '',
    inputs,
    wrapped,
    dependencies: definition.dependencies ?? [],
  };
  return {
    name,
    description: definition.description.trim(),
    inputSchema,
    outputSchema: definition['output-schema'],
    annotations: inputs.includes('confirm_action') ? { destructiveHint: true } : undefined,
    origin: source.file,
    secrets: (runtime) => resolveBindings(bindings, runtime).secrets,
    prepare: (runtime) => prepareProgram(program, runtime),
    missingSecrets: (runtime) => resolveBindings(bindings, runtime).missing,
    check: (runtime) => [
      ...missingPrograms(program),
      ...resolveBindings(bindings, runtime).unfilled.map(unfilledWarning),
    ],
    run(input, call) {
      const values =
        !wrapped && isObject(input) ? completeInputs(input, inputSchema, definition) : { input };
      const bound = resolveBindings(bindings, call);
      return runScript(program, values, {
        ...call,
        env: bound.env,
        secrets: maskedValues(call, bound.secrets),
        timeoutMs: (parseTimeout(definition.timeout) ?? DEFAULT_TIMEOUT_S) * 1000,
      });
    },
  };
}
