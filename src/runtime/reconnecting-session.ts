import {
  type CallToolResult,
  type Client,
  type ElicitRequest,
  type ElicitResult,
  SdkError,
  SdkErrorCode,
  type Tool,
} from '@modelcontextprotocol/client';
import type { ServerEntry } from '../config/entry.js';
import type { Context } from '../context/context.js';
import { rpcErrorOf, toFailure } from '../mcp/diagnose.js';
import { noteRejection, openSession } from '../mcp/open-session.js';
import type { Session } from '../mcp/session.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { deadline, ignore, LONGEST_TIMER_MS, unlessAborted } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import { compact } from '../system/json.js';
import { emit, reportTo } from '../system/report.js';
import { startDialogue } from './elicit.js';
import { isSessionLost } from './lost-session.js';
import { connectionsClosed } from './pool.js';

const CALL_TIMEOUT_MS = 60_000;
const HEADER_MISMATCH = -32020;
const MAX_CALL_MS = 10 * 60_000;
// After these failures, nobody knows whether the server ran the call.
const UNKNOWN_OUTCOME = ['unreachable', 'spawn_failed', 'server_error'];

export interface CallLimits {
  /** For one call. Progress from the server starts it anew. Default: 60 s. */
  callTimeoutMs?: number;
  /** For one call, whatever progress it reports. */
  maxCallMs?: number;
}

export interface CallProgress {
  progress: number;
  total?: number;
  message?: string;
}

export interface CallRequest extends CallLimits {
  args: unknown;
  onProgress?(progress: CallProgress): void;
  /** Picks the tool from those of the very session that would get the call, or throws to stop it. */
  admit(listed: readonly ServerTool[]): Promise<ServerTool>;
  /** A server does not say which call its question belongs to, so only a lone call can be sure. */
  elicit(params: ElicitRequest['params'], isOnlyCall: boolean): Promise<ElicitResult>;
}

/** A session with one server that is opened again whenever it is lost. */
export interface ReconnectingSession {
  /** Those of the session that was opened first. */
  warnings: Warning[];
  /** The tools as they are now. It reconnects, or lists them again, where that is needed. */
  tools(): Promise<ServerTool[]>;
  call(request: CallRequest, signal: AbortSignal): Promise<CallToolResult>;
  secrets(): string[];
  close(): Promise<void>;
}

function timedOut(limit: string): PatchbayError {
  const message = `The server did not answer within ${limit}. The call may have run.`;
  return new PatchbayError('timeout', message);
}

/** Says so when nobody knows whether the call ran. */
function withOutcome(failure: PatchbayError): PatchbayError {
  if (!UNKNOWN_OUTCOME.includes(failure.code)) return failure;
  const message = `${failure.message} The call may have run, and was not repeated.`;
  return new PatchbayError(failure.code, message);
}

export async function openReconnectingSession(
  context: Context,
  entry: ServerEntry,
  signal: AbortSignal,
): Promise<ReconnectingSession> {
  // Each session's own list is kept, not copied, since it can grow while the session is open.
  const secrets = new Set<string[]>();
  const capabilities = { elicitation: { form: {}, url: {} } };
  const allSecrets = (): string[] => [...new Set([...secrets].flat())];
  const sent = new Set<CallRequest>();
  let closed = false;

  async function elicit({ params }: ElicitRequest): Promise<ElicitResult> {
    const latest = [...sent].at(-1);
    if (latest) return latest.elicit(params, sent.size === 1);
    const dialogue = startDialogue(context, () => 'no call', {
      name: entry.name,
      secrets: allSecrets,
    });
    return dialogue.answer(params, false).catch((error) => {
      // The server would get the text of whatever we threw here.
      emit(context, { type: 'error', error, during: 'asking the person' });
      return { action: 'cancel' };
    });
  }
  const prepare = (client: Client): void => client.setRequestHandler('elicitation/create', elicit);

  async function open(abort?: AbortSignal): Promise<Session> {
    const session = await openSession(context, entry, {
      capabilities,
      prepare,
      lasting: true,
      signal: abort,
    });
    secrets.add(session.settings.access.secrets);
    return session;
  }

  const first = await open(signal);
  let current = Promise.resolve(first);
  // A session that the server has forgotten takes no new calls, but may still answer earlier ones.
  const lost = new WeakSet<Session>();
  const runningCalls = new Map<Session, number>();

  /** The live session. Callers that find the same one dead share one reconnect. */
  async function live(): Promise<Session> {
    const seen = current;
    const session = await seen.catch(ignore);
    if (closed) throw connectionsClosed();
    if (session && !lost.has(session) && !session.transport.broken.aborted) return session;
    if (current === seen) current = replace(session);
    return current;
  }

  async function replace(old: Session | undefined): Promise<Session> {
    if (old?.transport.broken.aborted) await old.transport.end();
    return open();
  }

  /** The live session with its present tools. Listing harms nothing, so it gets a second try. */
  async function listed(): Promise<{ session: Session; tools: ServerTool[] }> {
    const session = await live();
    const tools = await session.currentTools().catch(ignore);
    if (tools) return { session, tools };
    await occupying(session, async () => lost.add(session));
    const fresh = await live();
    return { session: fresh, tools: await fresh.currentTools() };
  }

  /** Counts a call as running, and ends a lost session when its last call is over. */
  async function occupying<T>(session: Session, work: () => Promise<T>): Promise<T> {
    runningCalls.set(session, (runningCalls.get(session) ?? 0) + 1);
    try {
      return await work();
    } finally {
      const others = (runningCalls.get(session) ?? 1) - 1;
      if (others > 0) runningCalls.set(session, others);
      else runningCalls.delete(session);
      if (others === 0 && lost.has(session)) await session.transport.end();
    }
  }

  /** Gives the result, or the failure of a call that is known not to have run. */
  async function attempt(
    session: Session,
    tool: ServerTool,
    request: CallRequest,
    abort: AbortSignal,
  ): Promise<CallToolResult | PatchbayError> {
    const { args, callTimeoutMs = CALL_TIMEOUT_MS } = request;
    // Output is checked by our own validator, so the SDK is given only what it needs for mirroring
    // headers.
    const toolDefinition = { name: tool.name, inputSchema: tool.inputSchema } as Tool;
    sent.add(request);
    try {
      return await session.client.callTool(
        { name: tool.name, arguments: args as Record<string, unknown> },
        {
          signal: abort,
          timeout: Math.min(callTimeoutMs, LONGEST_TIMER_MS),
          resetTimeoutOnProgress: true,
          onprogress: ({ progress, total, message }) =>
            request.onProgress?.(
              compact({ progress, total, message: message && session.settings.clean(message) }),
            ),
          toolDefinition,
        },
      );
    } catch (error) {
      abort.throwIfAborted();
      if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) {
        throw timedOut(`${callTimeoutMs} ms`);
      }
      const { broken } = session.transport;
      const failure = toFailure(broken.aborted ? broken.reason : error, session.settings);
      const noting = noteRejection(session.settings.access, failure);
      await noting.catch(reportTo(context, 'noting a rejection'));
      if (rpcErrorOf(failure)?.code === HEADER_MISMATCH) {
        // The tool now mirrors other arguments into headers.
        session.transport.toolsChanged = true;
        return failure;
      }

      if (failure.code === 'auth_required') {
        throw await session.transport.explain(failure, 'call').catch(() => failure);
      }
      if (!(await isSessionLost(failure, session))) throw withOutcome(failure);
      lost.add(session);
      return failure;
    } finally {
      sent.delete(request);
    }
  }

  async function call(
    request: CallRequest,
    abort: AbortSignal,
    mayRepeat: boolean,
  ): Promise<CallToolResult> {
    const { session, tools } = await listed();
    const tool = await request.admit(tools);
    abort.throwIfAborted();
    const outcome = await occupying(session, () => attempt(session, tool, request, abort));
    if (!(outcome instanceof PatchbayError)) return outcome;
    if (!mayRepeat) throw outcome;
    return call(request, abort, false);
  }

  return {
    warnings: first.warnings,
    secrets: allSecrets,
    tools: async () => (await listed()).tools,
    async call(request, abort) {
      const { maxCallMs = Math.max(MAX_CALL_MS, request.callTimeoutMs ?? 0) } = request;
      const late = (): PatchbayError => timedOut(`${maxCallMs} ms (maxCallMs)`);
      const limit = maxCallMs === Infinity ? undefined : deadline(maxCallMs, late, abort);
      const signal = limit?.signal ?? abort;
      try {
        return await unlessAborted(call(request, signal, true), signal);
      } catch (error) {
        if (!abort.aborted) throw error;
        throw new PatchbayError('cancelled', 'The call was cancelled. It may have run.');
      } finally {
        limit?.clear();
      }
    },
    async close() {
      closed = true;
      const sessions = [...runningCalls.keys(), await current.catch(ignore)];
      await Promise.all(sessions.map((session) => session?.transport.end()));
    },
  };
}
