import {
  type CallToolResult,
  type Client,
  type ElicitResult,
  SdkError,
  SdkErrorCode,
  type Tool,
} from '@modelcontextprotocol/client';
import type { ServerEntry } from '../config/entry.js';
import type { AskContext, ConnectContext } from '../context.js';
import { toFailure } from '../mcp/diagnose.js';
import { noteRejection, openSession } from '../mcp/open-session.js';
import type { Session } from '../mcp/session.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { PatchbayError } from '../system/errors.js';
import { emit, reportTo } from '../system/report.js';
import { elicit } from './elicit.js';

const CALL_TIMEOUT_MS = 60_000;
// After these failures, nobody knows whether the server ran the call.
const UNKNOWN_OUTCOME = ['unreachable', 'spawn_failed', 'server_error'];

export interface ReconnectingOptions {
  /** For one call. Progress from the server starts it anew. Default: 60 s. */
  callTimeoutMs?: number;
  signal?: AbortSignal;
}

/** A session with one server that is opened again whenever it is lost. */
export interface ReconnectingSession {
  /** The session opened first, whose tools and warnings the agent keeps. */
  first: Session;
  call(tool: ServerTool, args: unknown, signal?: AbortSignal): Promise<CallToolResult>;
  secrets(): string[];
  close(): Promise<void>;
}

/**
 * Whether the server refused the request because it no longer knows the session. Nothing has run
 * then, so the call is safe to repeat.
 */
function isUnknownSession({ details: { status } }: PatchbayError, { transport }: Session): boolean {
  return (status === 404 || status === 400) && transport.hasSession;
}

/** The error for a call that we stopped waiting for, if that is what happened. */
function abandonedCall(
  error: unknown,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): PatchbayError | undefined {
  if (signal?.aborted) {
    return new PatchbayError('cancelled', 'The call was cancelled. It may have run.');
  }
  const timedOut = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
  if (!timedOut) return undefined;
  const message = `The server did not answer within ${timeoutMs} ms. The call may have run.`;
  return new PatchbayError('timeout', message);
}

export async function openReconnectingSession(
  context: ConnectContext & AskContext,
  entry: ServerEntry,
  { callTimeoutMs = CALL_TIMEOUT_MS, signal }: ReconnectingOptions,
): Promise<ReconnectingSession> {
  // Each session's own list is kept, not copied, since it can grow while the session is open.
  const secrets = new Set<string[]>();
  const capabilities = { elicitation: { form: {}, url: {} } };
  const allSecrets = (): string[] => [...new Set([...secrets].flat())];
  const prepare = (client: Client): void =>
    client.setRequestHandler(
      'elicitation/create',
      ({ params }): Promise<ElicitResult> =>
        elicit(context, entry.name, params, allSecrets()).catch((error) => {
          // The server would get the text of whatever we threw here.
          emit(context, { type: 'error', error, during: 'asking the person' });
          return { action: 'cancel' };
        }),
    );
  let closed = false;

  async function open(abort?: AbortSignal): Promise<Session> {
    const session = await openSession(context, entry, { capabilities, prepare, signal: abort });
    secrets.add(session.settings.access.secrets);
    return session;
  }

  const first = await open(signal);
  let current = Promise.resolve(first);

  /** The live session. Callers that find the same one dead share one reconnect. */
  async function live(): Promise<Session> {
    const seen = current;
    const session = await seen.catch(() => undefined);
    if (closed) throw new PatchbayError('unreachable', "The agent's connections have been closed.");
    if (session && !session.transport.broken.aborted) return session;
    if (current === seen) current = Promise.resolve(session?.transport.end()).then(() => open());
    return current;
  }

  async function call(
    tool: ServerTool,
    args: unknown,
    abort: AbortSignal | undefined,
    mayRepeat: boolean,
  ): Promise<CallToolResult> {
    const session = await live();
    // Output is checked by our own validator, so the SDK is given only what it needs for mirroring
    // headers.
    const toolDefinition = { name: tool.name, inputSchema: tool.inputSchema } as Tool;
    const options = {
      signal: abort,
      timeout: callTimeoutMs,
      resetTimeoutOnProgress: true,
      onprogress: () => {},
      toolDefinition,
    };
    try {
      return await session.client.callTool(
        { name: tool.name, arguments: args as Record<string, unknown> },
        options,
      );
    } catch (error) {
      const abandoned = abandonedCall(error, callTimeoutMs, abort);
      if (abandoned) throw abandoned;
      const { broken } = session.transport;
      const failure = toFailure(broken.aborted ? broken.reason : error, session.settings);
      const noting = noteRejection(session.settings.access, failure);
      await noting.catch(reportTo(context, 'noting a rejection'));
      if (mayRepeat && isUnknownSession(failure, session)) {
        await session.transport.end();
        return call(tool, args, abort, false);
      }
      if (!UNKNOWN_OUTCOME.includes(failure.code)) throw failure;
      throw new PatchbayError(
        failure.code,
        `${failure.message} The call may have run, and was not repeated.`,
      );
    }
  }

  return {
    first,
    secrets: allSecrets,
    call: (tool, args, abort) => call(tool, args, abort, true),
    async close() {
      closed = true;
      const session = await current.catch(() => undefined);
      await session?.transport.end();
    },
  };
}
