import type { ServerTool } from '../mcp/tool-list.js';
import { fitSchema, withoutNulls } from '../schemas/fit.js';
import { asWritten, withLongValuesAsText } from '../schemas/numbers.js';
import type { Provider } from '../schemas/providers.js';
import { UNFINISHED, withTimeLimit } from '../schemas/time-limit.js';
import type { Validator } from '../schemas/validate.js';
import { compileValidator } from '../schemas/validate.js';
import { unwrapValue, wrapSchema } from '../schemas/wrap.js';
import { lazy } from '../system/async.js';
import { assertExactNumbers } from '../system/decimal.js';
import { PatchbayError } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import type { Limits } from '../system/limits.js';
import { redact, redactJson } from '../system/redact.js';
import { cut, stripInvisible } from '../system/text.js';

/** What follows from a tool's definition alone. */
export interface PreparedTool {
  title?: string;
  description: string;
  annotations?: JsonObject;
  _meta?: JsonObject;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  /** The arguments to send, from those that the model wrote for the schema that it was shown. */
  toArguments(given: unknown, name: string): Promise<unknown>;
  /** The arguments in the server's own shape, unchecked. */
  restore(given: unknown): unknown;
  takes(args: unknown): Promise<boolean>;
  checkOutput(structured: unknown, name: string): Promise<void>;
}

interface Settings {
  provider?: Provider;
  /** Whether the schemas may hold an `ExactNumber`. */
  exactNumbers?: boolean;
  limits: Limits;
  secrets(): string[];
}

// Far more than a builder needs to choose a tool, since this text is the running model's only
// manual.
const LONGEST_DESCRIPTION = 4000;

/** A pooled session gives each request the same tools, so their schemas are compiled once. */
const prepared = new WeakMap<ServerTool, Map<string, PreparedTool>>();

/**
 * A schema that cannot be compiled checks nothing here; verification has warned of it, and the
 * server still checks.
 */
function validatorOf(
  schema: JsonObject | undefined,
  limits: Limits,
): () => Promise<Validator | undefined> {
  return lazy(
    async () => schema && (await compileValidator(schema, limits).catch(() => undefined)),
  );
}

function invalidArguments(name: string, fault: string): PatchbayError {
  return new PatchbayError('invalid_input', `Invalid arguments for ${name}: ${fault}.`);
}

function prepare(tool: ServerTool, settings: Settings): PreparedTool {
  const { provider, limits } = settings;
  const secrets = settings.secrets();
  const shown = settings.exactNumbers ? asWritten : withLongValuesAsText;
  const wrapping = wrapSchema(shown(tool.inputSchema), 'input');
  const fitted = provider && fitSchema(wrapping.schema, provider);
  const inputValidator = validatorOf(tool.inputSchema, limits);
  const outputValidator = validatorOf(tool.outputSchema, limits);
  const restore = (given: unknown): unknown =>
    unwrapValue(fitted ? fitted.restore(given) : given, wrapping);
  return {
    restore,
    title: tool.title && redact(stripInvisible(tool.title), secrets),
    annotations: redactJson(tool.annotations, secrets),
    _meta: redactJson(tool._meta, secrets),
    description: cut(redact(stripInvisible(tool.description), secrets), LONGEST_DESCRIPTION),
    inputSchema: redactJson(fitted ? fitted.schema : wrapping.schema, secrets),
    outputSchema: redactJson(tool.outputSchema && shown(tool.outputSchema), secrets),
    async toArguments(given, name) {
      // A framework that parsed the model's text has rounded its long numbers by now.
      assertExactNumbers(JSON.stringify(given));
      const validate = await inputValidator();
      const sent = restore(given);
      if (sent === undefined) throw invalidArguments(name, 'the argument "input" is missing');
      if (!(await validate?.(sent))) return sent;

      // Models write null for an optional argument that they mean to leave out.
      const mended = await withTimeLimit(() => withoutNulls(sent, tool.inputSchema));
      const args = mended === UNFINISHED ? sent : mended;
      const fault = await validate?.(args);
      if (fault) throw invalidArguments(name, fault);
      return args;
    },
    takes: async (args) => !(await (await inputValidator())?.(args)),
    async checkOutput(structured, name) {
      const validate = await outputValidator();
      if (!validate) return;
      const fault =
        structured === undefined ? 'it has no structured content' : await validate(structured);
      if (!fault) return;
      const message = `${name} ran, but its result does not fit its output schema: ${fault}.`;
      throw new PatchbayError('invalid_output', message);
    },
  };
}

export function prepareTool(tool: ServerTool, settings: Settings): PreparedTool {
  const reader = `${settings.provider} ${settings.exactNumbers}`;
  const byReader = prepared.get(tool) ?? new Map<string, PreparedTool>();
  const result = byReader.get(reader) ?? prepare(tool, settings);
  prepared.set(tool, byReader.set(reader, result));
  return result;
}
