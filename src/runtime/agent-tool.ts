import type { CallToolResult } from '@modelcontextprotocol/client';
import type { Caller } from '../context/context.js';
import type { Provider } from '../schemas/providers.js';
import type { ResultCode } from '../system/codes.js';
import { explain } from '../system/errors.js';
import { isSameNumber, rounded } from '../system/exact-json.js';
import type { JsonObject } from '../system/json.js';
import { compact, copyJson } from '../system/json.js';
import { pausable } from '../system/pause.js';
import { redactJson } from '../system/redact.js';
import { emit, toShownError } from '../system/report.js';
import type { Approve } from './approval.js';
import type { Running } from './connection.js';
import { prepareTool } from './prepared-tool.js';
import type { CallLimits } from './reconnecting-session.js';
import type { OfferedTool, RunningServer } from './running-server.js';
import { toolChanged } from './running-server.js';
import type { ToolRunOptions } from './tool-call.js';
import { sendCall } from './tool-call.js';

/**
 * A server's result, or a failure in the same shape. Text in it is the server's, and not to be
 * trusted.
 */
export interface AgentToolResult {
  ok: boolean;
  content: CallToolResult['content'];
  /** A number that JavaScript would round is `{ $exactNumber: '1234567890123456789' }` in it. */
  structuredContent?: unknown;
  isError?: boolean;
  /** For a failure on our side, such as `invalid_input`, `declined` or `timeout`. */
  code?: ResultCode;
  /** The request that the call waits for. Once that is answered, the same call goes through. */
  requestId?: string;
}

/** A tool of a configured server, as the agent's model gets it. */
export interface AgentTool {
  /** Prefixed, and valid for every provider. */
  name: string;
  title?: string;
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  /** The server's own hints, such as `readOnlyHint`. */
  annotations?: JsonObject;
  server: string;
  /** The server's own name for it. */
  tool: string;
  needsApproval: boolean;
  /** Set where the agent has no `approve`. A framework may then ask in its own way. */
  leavesApproval?: true;
  /** How much of a result's text the adapters show to a model. `run` gives all of it. */
  maxResultChars?: number;
  /** Never throws. */
  run(input?: unknown, options?: ToolRunOptions): Promise<AgentToolResult>;
}

export interface ToolOptions extends CallLimits {
  approve?: Approve;
  provider?: Provider;
  maxResultChars?: number;
  byHand?: boolean;
  /** For a caller that writes all that it gets with `stringifyExact`. */
  exactNumbers?: boolean;
}

const MAX_RESULT_CHARS = 100_000;

/** C prints the double 0.1 as 0.10000000000000001. A host should get that as a number. */
function isDouble(digits: string): boolean {
  const value = Number(digits);
  return !Number.isInteger(value) && isSameNumber(digits, value.toPrecision(17));
}

function toFailedResult(context: Caller, thrown: unknown, byHand?: boolean): AgentToolResult {
  const error = toShownError(context, thrown, 'a tool call', true);
  // A person who calls a tool by hand reads the result themselves.
  const wording = byHand ? context.front.person : context.front.model;
  const content = [{ type: 'text' as const, text: explain(error, wording) }];
  const { requestId } = error.details;
  return compact({ ok: false, content, isError: true, code: error.code, requestId });
}

export function toAgentTool(
  running: Running,
  server: RunningServer,
  { tool, withheld, guarded, shared }: OfferedTool,
  name: string,
  options: ToolOptions,
): AgentTool {
  const { context } = running;
  const { callTimeoutMs, maxCallMs } = options;
  const { secrets } = server.connection;
  const prepared = prepareTool(tool, {
    provider: options.provider,
    exactNumbers: options.exactNumbers,
    limits: context.limits,
    secrets,
  });

  // What a host changes in a tool must reach neither the pin nor another user.
  const forHost = <T>(value: T): T => (shared ? copyJson(value) : value);

  async function call(
    given: unknown,
    { signal, approve = options.approve, ...own }: ToolRunOptions,
  ): Promise<AgentToolResult> {
    if (withheld) throw toolChanged(tool.name);
    const args = await prepared.toArguments(given, name);
    const { content, structuredContent, isError } = await sendCall(
      running,
      { server, tool, name, args, checkOutput: prepared.checkOutput },
      { callTimeoutMs, maxCallMs, ...own, approve: approve && pausable(approve) },
      signal,
    );
    const data = options.exactNumbers ? structuredContent : rounded(structuredContent, isDouble);
    return compact({ ok: !isError, content, structuredContent: data, isError });
  }

  return compact({
    name,
    title: prepared.title,
    description: prepared.description,
    inputSchema: forHost(prepared.inputSchema),
    outputSchema: forHost(prepared.outputSchema),
    annotations: forHost(prepared.annotations),
    server: server.entry.name,
    tool: tool.name,
    needsApproval: guarded,
    leavesApproval: !options.approve || undefined,
    maxResultChars: options.maxResultChars ?? MAX_RESULT_CHARS,
    async run(given = {}, runOptions = {}) {
      const startedAt = performance.now();
      const result = await call(given, runOptions).catch((error) =>
        toFailedResult(context, error, options.byHand),
      );
      const durationMs = Math.round(performance.now() - startedAt);
      const { ok, code } = result;
      const called = { server: server.entry.name, tool: tool.name, ok, code, durationMs };
      emit(context, { type: 'tool.call', ...called });
      return maskedResult(result, secrets());
    },
  });
}

/** What the protocol itself writes in a result's content, as a key or as a type. */
const PROTOCOL_WORDS = new Set(
  `type text image audio resource resource_link data mimeType uri blob name title description size
   annotations audience user assistant priority lastModified _meta`.split(/\s+/),
);

/** A header such as `X-Format: text` is a secret too, and masking it must not break the shape. */
export function maskedResult<Result extends { content: unknown; structuredContent?: unknown }>(
  result: Result,
  secrets: string[],
): Result {
  if (secrets.length === 0) return result;
  return compact({
    ...result,
    content: redactJson(result.content, secrets, PROTOCOL_WORDS),
    structuredContent: redactJson(result.structuredContent, secrets),
  });
}
