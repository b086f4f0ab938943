import { inspectSchema } from '../../schemas/inspect.js';
import { propertiesOf } from '../../schemas/walk.js';
import { wrapSchema } from '../../schemas/wrap.js';
import { messageOf } from '../../system/errors.js';
import { isObject, type JsonObject, own } from '../../system/json.js';
import { DEFAULT_LIMITS } from '../../system/limits.js';
import { type Source, schemaProblems } from '../source.js';
import { type Finding, maskedValues, type Problem, type Tool } from '../tool.js';
import {
  type Definition,
  definitionSchema,
  inputSchemaOf,
  LANGUAGES,
  TOOL_NAME,
  timeoutMsOf,
} from './definition.js';
import { type Bindings, type Resolved, resolveBindings } from './environment.js';
import { compileTemplate } from './expression.js';
import { missingPrograms, type Program, prepareProgram } from './program.js';
import { inputVariable, runScript } from './run.js';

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
        timeoutMs: timeoutMsOf(definition),
      });
    },
  };
}
