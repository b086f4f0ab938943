import type { CallToolResult } from '@modelcontextprotocol/client';
import type { Caller } from '../context/context.js';
import { isForModels } from '../mcp/definition.js';
import type { Provider } from '../schemas/providers.js';
import type { ResultCode } from '../system/codes.js';
import { explain, PatchbayError } from '../system/errors.js';
import { isSameNumber, rounded } from '../system/exact-json.js';
import type { JsonObject } from '../system/json.js';
import { compact, copyJson, own } from '../system/json.js';
import { reportTo } from '../system/report.js';
import type { Approve } from './approval.js';
import { declinePause } from './approval.js';
import type { CallLimits } from './clock.js';
import type { Running } from './connection.js';
import { prepareTool } from './prepared-tool.js';
import type { RequestOptions, ServerRequest } from './request.js';
import { guardedRequest, ownMeta, pauseRequest } from './request.js';
import type { Admitted, OfferedTool, RunningServer } from './running-server.js';
import { toolChanged } from './running-server.js';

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
  /** For programs, such as an MCP App. No model is shown it. */
  _meta?: JsonObject;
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
  _meta?: JsonObject;
  /** Only the server's own user interface may call it, so it is not among the listed tools. */
  forApp?: true;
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
  /** For an adapter: whether its framework has to pause for this call, whose request is then stored. */
  pause(input: unknown, callId: string): Promise<boolean>;
  /** For an adapter: the person said no at that pause. */
  decline(callId: string): Promise<void>;
}

export interface ToolRunOptions extends RequestOptions {
  /** Sent with the call. */
  _meta?: JsonObject;
}

export interface ToolOptions extends CallLimits {
  approve?: Approve;
  provider?: Provider;
  maxResultChars?: number;
  byHand?: boolean;
  /** For a caller that writes all that it gets with `stringifyExact`. */
  exactNumbers?: boolean;
}

export const MAX_RESULT_CHARS = 100_000;

/** C prints the double 0.1 as 0.10000000000000001. A host should get that as a number. */
function isDouble(digits: string): boolean {
  const value = Number(digits);
  return !Number.isInteger(value) && isSameNumber(digits, value.toPrecision(17));
}

export function toFailedResult(
  context: Caller,
  error: PatchbayError,
  byHand?: boolean,
): AgentToolResult {
  // A person who calls a tool by hand reads the result themselves.
  const wording = byHand ? context.front.person : context.front.model;
  const content = [{ type: 'text' as const, text: explain(error, wording) }];
  const { requestId } = error.details;
  return compact({ ok: false, content, isError: true, code: error.code, requestId });
}

/** The request for a call with these arguments. */
export function callRequest(
  { context }: Running,
  server: RunningServer,
  { tool, withheld }: OfferedTool,
  name: string,
  params: JsonObject,
): ServerRequest {
  if (withheld) throw toolChanged(tool.name);
  /** The model wrote the arguments for the agreed schema, which the server may have changed. */
  async function check(now: Admitted): Promise<void> {
    if (!now.reworded) return;
    const settings = { limits: context.limits, secrets: server.connection.secrets };
    if (!(await prepareTool(now.tool, settings).takes(params.arguments ?? {})))
      throw toolChanged(tool.name);
  }
  return {
    method: 'tools/call',
    params: { ...params, name: tool.name },
    subject: tool.name,
    name,
    check,
  };
}

function assertHasContent({ content = [] }: JsonObject): void {
  if (Array.isArray(content) && content.every((block) => typeof own(block, 'type') === 'string'))
    return;
  throw new PatchbayError(
    'protocol',
    "The call ran, but the server's result has no valid content.",
  );
}

export function toAgentTool(
  running: Running,
  server: RunningServer,
  offered: OfferedTool,
  name: string,
  options: ToolOptions,
): AgentTool {
  const { context } = running;
  const { tool, guarded, shared } = offered;
  const { callTimeoutMs, maxCallMs, provider, exactNumbers } = options;
  const { secrets } = server.connection;
  const prepared = prepareTool(tool, { provider, exactNumbers, limits: context.limits, secrets });
  // What a host changes in a tool must reach neither the pin nor another user.
  const forHost = <T>(value: T): T => (shared ? copyJson(value) : value);

  async function prepare(given: unknown, _meta?: JsonObject): Promise<ServerRequest> {
    const args = offered.withheld ? given : await prepared.toArguments(given, name);
    return callRequest(running, server, offered, name, compact({ arguments: args, _meta }));
  }

  async function check(result: JsonObject): Promise<void> {
    assertHasContent(result);
    // A result is not held to an agreed schema that the server has left.
    if (result.isError || !tool.outputSchema || server.hasLeft(tool)) return;
    await prepared.checkOutput(result.structuredContent, name);
  }

  return compact({
    name,
    title: prepared.title,
    description: prepared.description,
    inputSchema: forHost(prepared.inputSchema),
    outputSchema: forHost(prepared.outputSchema),
    annotations: forHost(prepared.annotations),
    _meta: forHost(prepared._meta),
    forApp: !isForModels(tool) || undefined,
    server: server.entry.name,
    tool: tool.name,
    needsApproval: guarded,
    leavesApproval: !options.approve || undefined,
    maxResultChars: options.maxResultChars ?? MAX_RESULT_CHARS,
    async run(given = {}, { _meta, approve = options.approve, ...own } = {}) {
      const about = { type: 'tool.call', tool: tool.name } as const;
      const steps = { about, prepare: () => prepare(given, _meta), check };
      const sending = { callTimeoutMs, maxCallMs, ...own, approve };
      const outcome = await guardedRequest(running, server, steps, sending);
      if ('error' in outcome) return toFailedResult(context, outcome.error, options.byHand);
      const {
        content = [],
        structuredContent,
        isError,
      } = outcome.result as Partial<CallToolResult>;
      const data = exactNumbers ? structuredContent : rounded(structuredContent, isDouble);
      const meta = ownMeta(outcome.result);
      return compact({ ok: !isError, content, structuredContent: data, isError, _meta: meta });
    },
    // Whatever keeps it from being asked for, the call itself will report.
    pause: (given, callId) =>
      prepare(given ?? {})
        .then((request) => pauseRequest(running, server, request, callId))
        .catch(() => false),
    decline: (callId) => declinePause(context, callId).catch(reportTo(context, 'noting a refusal')),
  });
}
