import type { CallToolResult } from '@modelcontextprotocol/client';
import type { FailureContext, Uses } from '../context.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { fitSchema, withoutNulls } from '../schemas/fit.js';
import type { Provider } from '../schemas/providers.js';
import { UNFINISHED, withTimeLimit } from '../schemas/time-limit.js';
import { compileValidator, type Validator } from '../schemas/validate.js';
import { unwrapValue, wrapSchema } from '../schemas/wrap.js';
import { lazy, unlessCancelled, withEitherSignal } from '../system/async.js';
import { explain, PatchbayError } from '../system/errors.js';
import { compact, type JsonObject } from '../system/json.js';
import type { Limits } from '../system/limits.js';
import { emit, toShownError } from '../system/report.js';
import { cut, redact, redactJson, stripInvisible } from '../system/text.js';
import { toolChanged } from './gate.js';
import type { RunningServer } from './running-server.js';

export interface ApprovalRequest {
  server: string;
  /** The server's own name for the tool. */
  tool: string;
  /** The name that the model used. */
  name: string;
  arguments: unknown;
}

/**
 * A server's result, or a failure in the same shape. Text in it is the server's, and not to be
 * trusted.
 */
export interface AgentToolResult<Code extends string = string> {
  content: CallToolResult['content'];
  structuredContent?: unknown;
  isError?: boolean;
  /** For a failure on our side, such as `invalid_input`, `declined` or `timeout`. */
  code?: Code;
}

/** A tool of a configured server, as the agent's model gets it. */
export interface AgentTool<Result = AgentToolResult> {
  /** Prefixed, and valid for every provider. */
  name: string;
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  server: string;
  /** The server's own name for it. */
  tool: string;
  needsApproval: boolean;
  /** Never throws. */
  run(input?: unknown, options?: { signal?: AbortSignal }): Promise<Result>;
}

export interface ToolOptions {
  approve?(request: ApprovalRequest): boolean | Promise<boolean>;
  provider?: Provider;
  /** Aborts when the agent is closed. */
  closed: AbortSignal;
}

// Far more than a builder needs to choose a tool, since this text is the running model's only
// manual.
const LONGEST_DESCRIPTION = 4000;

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

export function toAgentTool(
  context: FailureContext & Uses<'results'>,
  {
    name,
    server,
    tool,
    withheld,
    guarded,
  }: RunningServer['tools'][number] & { name: string; server: RunningServer },
  options: ToolOptions,
): AgentTool {
  const { entry, session } = server;
  const wrapping = wrapSchema(tool.inputSchema, 'input');
  const fitted = options.provider && fitSchema(wrapping.schema, options.provider);
  const inputValidator = validatorOf(tool.inputSchema, context.limits);
  const outputValidator = validatorOf(tool.outputSchema, context.limits);

  async function requireApproval(args: unknown, signal: AbortSignal | undefined): Promise<void> {
    // The callback gets a copy, so that what is sent is what was validated.
    const request = { server: entry.name, tool: tool.name, name, arguments: structuredClone(args) };
    const approved = await withEitherSignal([signal, options.closed], (either) =>
      unlessCancelled(() => options.approve?.(request), either),
    );
    if (approved === true) return;
    const why = options.approve
      ? 'The person declined this call.'
      : 'This tool needs approval, and there is nobody to ask.';
    throw new PatchbayError('declined', `${why} It was not run.`);
  }

  function toFailedResult(thrown: unknown): AgentToolResult {
    const error = toShownError(context, thrown, 'a tool call', true);
    return { content: [{ type: 'text', text: explain(error) }], isError: true, code: error.code };
  }

  function invalidArguments(fault: string): PatchbayError {
    return new PatchbayError('invalid_input', `Invalid arguments for ${name}: ${fault}.`);
  }

  /** The arguments to send, from those that the model wrote for the schema that it was shown. */
  async function toArguments(given: unknown): Promise<unknown> {
    const validate = await inputValidator();
    const sent = unwrapValue(fitted ? fitted.restore(given) : given, wrapping);
    if (sent === undefined) throw invalidArguments('the argument "input" is missing');
    if (!(await validate?.(sent))) return sent;

    // Models write null for an optional argument that they mean to leave out.
    const mended = await withTimeLimit(() => withoutNulls(sent, tool.inputSchema));
    const args = mended === UNFINISHED ? sent : mended;
    const fault = await validate?.(args);
    if (fault) throw invalidArguments(fault);
    return args;
  }

  async function checkOutput(structured: unknown): Promise<void> {
    const validate = await outputValidator();
    if (!validate) return;
    const fault =
      structured === undefined ? 'it has no structured content' : await validate(structured);
    if (!fault) return;
    const message = `${name} ran, but its result does not fit its output schema: ${fault}.`;
    throw new PatchbayError('invalid_output', message);
  }

  async function call(given: unknown, signal: AbortSignal | undefined): Promise<AgentToolResult> {
    if (withheld) throw toolChanged(tool.name);
    const args = await toArguments(given);
    const before = await server.admit(tool, await unlessCancelled(session.tools, signal));
    if (before.guarded) await requireApproval(args, signal);
    // The tool may change while the person thinks, or with a reconnect.
    async function admit(listed: readonly ServerTool[]): Promise<void> {
      const now = await server.admit(tool, listed);
      if (now.guarded && !before.guarded) await requireApproval(args, signal);
    }
    const { content, structuredContent, isError } = await session.call(
      { tool, args, admit },
      signal,
    );
    if (!isError) await checkOutput(structuredContent);
    return compact({ content, structuredContent, isError });
  }

  const description = redact(stripInvisible(tool.description), session.secrets());
  return compact({
    name,
    description: cut(description, LONGEST_DESCRIPTION),
    inputSchema: redactJson(fitted ? fitted.schema : wrapping.schema, session.secrets()),
    outputSchema: redactJson(tool.outputSchema, session.secrets()),
    server: entry.name,
    tool: tool.name,
    needsApproval: guarded,
    async run(given = {}, { signal } = {}) {
      const startedAt = performance.now();
      const result = await call(given, signal).catch(toFailedResult);
      const durationMs = Math.round(performance.now() - startedAt);
      const ok = !result.isError;
      const called = { server: entry.name, tool: tool.name, ok, code: result.code, durationMs };
      emit(context, { type: 'tool.call', ...called });
      const shown = redactJson(result, session.secrets());
      return context.results === 'plain' ? shown : { ok, ...shown };
    },
  });
}
