import { ProtocolError } from '@modelcontextprotocol/client';
import type { ServerEntry } from '../config/entry.js';
import type { CodePin } from '../config/launcher.js';
import type { Context } from '../context/context.js';
import { cameBeforeTheCall } from '../credentials/access.js';
import { noteChallenge } from '../credentials/oauth/probe-headers.js';
import type { ClientSide } from '../mcp/client-side.js';
import { ELICIT, notOffered } from '../mcp/client-side.js';
import { rpcErrorOf, toFailure } from '../mcp/diagnose.js';
import { noteRejection, openSession } from '../mcp/open-session.js';
import type { Peer } from '../mcp/peer.js';
import type { Session } from '../mcp/session.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { ignore, unlessAborted, within } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { hostFailure, reportTo } from '../system/report.js';
import { startClock } from './clock.js';
import type { Exchange, Sent } from './exchange.js';
import { carryOut } from './exchange.js';
import { isSafeToRepeat, isSessionLost } from './lost-session.js';
import { connectionsClosed } from './pool.js';
import type { Standing } from './standing.js';
import { trackQuestions } from './whose-question.js';

const HEADER_MISMATCH = -32020;
// After these failures, nobody knows whether the server ran the call.
const UNKNOWN_OUTCOME = ['unreachable', 'spawn_failed', 'server_error'];
/** The requests during which a server may ask something. */
export const MAY_ASK = ['tools/call', 'prompts/get', 'resources/read'];
/** What the person or the host's code has stopped is no fault of the server's. */
const ON_OUR_SIDE = ['input_required', 'cancelled', 'internal_error', 'store_error'];
const ROOTS_PATIENCE_MS = 5000;

/** A session with one server that is opened again whenever it is lost. */
export interface ReconnectingSession {
  /** Those of the session that was opened first. */
  warnings: Warning[];
  code?: CodePin;
  /** The open agents that use it. Each gets its notices, and the last its requests outside calls. */
  clients: Set<ClientSide>;
  /** Its tools and parts as they are now. It reconnects, or lists them again, where that is needed. */
  list(): Promise<{ listed: ServerTool[]; peer: Peer }>;
  request(exchange: Exchange, signal: AbortSignal): Promise<JsonObject>;
  secrets(): string[];
  close(): Promise<void>;
}

/** A request has to be sent again: after this failure, or else with the answer to its question. */
class Again {
  readonly failure: unknown;
  constructor(failure?: unknown) {
    this.failure = failure;
  }
}

/** Says so when nobody knows whether the call ran. */
function withOutcome(failure: PatchbayError): PatchbayError {
  if (!UNKNOWN_OUTCOME.includes(failure.code) || cameBeforeTheCall(failure)) return failure;
  const message = `${failure.message} The call may have run, and was not repeated.`;
  return new PatchbayError(failure.code, message);
}

export async function openReconnectingSession(
  context: Context,
  entry: ServerEntry,
  opener: ClientSide,
  standing: Standing,
  signal: AbortSignal,
): Promise<ReconnectingSession> {
  // Each session's own list is kept, not copied, since it can grow while the session is open.
  const secrets = new Set<string[]>();
  const clients = new Set([opener]);
  const { capabilities, info, logLevel, onStderr } = opener;
  const calls = new Set<Sent>();
  const questions = trackQuestions();
  let closed = false;

  const client: ClientSide = {
    ...{ capabilities, info, logLevel, onStderr },
    answer(method, params, asking) {
      if (calls.size > 0 && method !== 'roots/list') {
        return questions.answer([...calls], method, params, asking);
      }
      return (
        [...clients].at(-1)?.answer(method, params, asking) ?? Promise.reject(notOffered(method))
      );
    },
    notice(method, params) {
      for (const each of clients) each.notice(method, params);
    },
  };

  async function open(abort?: AbortSignal): Promise<Session> {
    const session = await openSession(context, entry, { client, signal: abort });
    secrets.add(session.settings.access.secrets);
    standing.restore(session.peer);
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
    if (session && !lost.has(session) && !session.peer.broken.aborted) return session;
    if (current === seen) current = replace(session);
    return current;
  }

  async function replace(old: Session | undefined): Promise<Session> {
    if (old?.peer.broken.aborted) await old.peer.end();
    return open();
  }

  /** The live session with its present tools. Listing harms nothing, so it gets a second try. */
  async function listed(): Promise<{ session: Session; tools: ServerTool[] }> {
    const session = await live();
    const tools = await session.current().catch(ignore);
    if (tools) return { session, tools };
    await occupying(session, async () => lost.add(session));
    const fresh = await live();
    return { session: fresh, tools: await fresh.current() };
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
      if (others === 0 && lost.has(session)) await session.peer.end();
    }
  }

  /** Throws the failure, unless the request is known not to have run and is worth repeating. */
  async function blame(session: Session, error: unknown): Promise<Again> {
    const { peer, settings } = session;
    const failure = toFailure(peer.broken.aborted ? peer.broken.reason : error, settings);
    if (rpcErrorOf(failure)?.code === HEADER_MISMATCH) {
      // The tool now mirrors other arguments into headers.
      peer.listChanged = true;
      return new Again(failure);
    }
    if (await isSessionLost(failure, session)) {
      lost.add(session);
      if (isSafeToRepeat(failure)) return new Again(failure);
    }
    await noteRejection(settings.access, failure).catch(reportTo(context, 'noting a rejection'));
    if (failure.code !== 'auth_required') throw withOutcome(failure);
    await noteChallenge(context, entry, failure.cause).catch(
      reportTo(context, 'noting a challenge'),
    );
    throw await peer.explain(failure, 'call').catch(() => failure);
  }

  async function attempt(
    session: Session,
    tool: ServerTool | undefined,
    exchange: Exchange,
    signal: AbortSignal,
  ): Promise<JsonObject | Again> {
    const { peer } = session;
    const mayAsk = MAY_ASK.includes(exchange.method) || exchange.method === 'tasks/result';
    if (mayAsk && peer.takingRoots) await within(peer.takingRoots, ROOTS_PATIENCE_MS);
    signal.throwIfAborted();
    const abort = new AbortController();
    const cancel = (): void => abort.abort(signal.reason);
    const sent: Sent = {
      exchange,
      abort,
      clock: startClock(exchange, (late) => abort.abort(late)),
    };
    signal.addEventListener('abort', cancel);
    if (mayAsk) calls.add(sent);
    const send = (): Promise<JsonObject> => carryOut(session, sent, tool);
    const outcome = await (standing.handle(peer, exchange, send) ?? send()).catch((error) =>
      error instanceof ProtocolError ? error : hostFailure(error),
    );
    sent.clock.stop();
    signal.removeEventListener('abort', cancel);
    calls.delete(sent);

    const question = await questions.refusedTo(sent, outcome);
    abort.signal.throwIfAborted();
    if (question) {
      await exchange.dialogue.answer(ELICIT, question, signal);
      exchange.dialogue.rewind();
      return new Again();
    }
    if (!(outcome instanceof Error)) return outcome;
    if (outcome instanceof PatchbayError && ON_OUR_SIDE.includes(outcome.code)) throw outcome;
    return blame(session, outcome);
  }

  const underWay = new Set<Promise<unknown>>();
  let alone: Promise<unknown> | undefined;

  /** A call that brings answers runs alone, so that no other call's question can get them. */
  async function inTurn<T>(isAlone: boolean, work: () => Promise<T>): Promise<T> {
    while (alone) await alone;
    const working = isAlone ? Promise.all(underWay).then(work) : work();
    const ended = working.then(ignore, ignore).then(() => {
      underWay.delete(ended);
      if (isAlone) alone = undefined;
    });
    underWay.add(ended);
    if (isAlone) alone = ended;
    return working;
  }

  async function request(
    exchange: Exchange,
    signal: AbortSignal,
    earlier?: Again,
  ): Promise<JsonObject> {
    const { session, tools } = await listed();
    const tool = await exchange.admit(tools);
    const run = (): Promise<JsonObject | Again> =>
      occupying(session, () => attempt(session, tool, exchange, signal));
    const hasAnswers = earlier !== undefined && !earlier.failure;
    const outcome = await (MAY_ASK.includes(exchange.method) ? inTurn(hasAnswers, run) : run());
    if (!(outcome instanceof Again)) return outcome;
    if (outcome.failure && earlier?.failure) throw outcome.failure;
    return request(exchange, signal, outcome);
  }

  return {
    warnings: first.warnings,
    code: first.code,
    clients,
    secrets: () => [...new Set([...secrets].flat())],
    async list() {
      const { session, tools } = await listed();
      return { listed: tools, peer: session.peer };
    },
    request: (exchange, signal) =>
      unlessAborted(request(exchange, signal), signal).catch((error) => {
        if (!signal.aborted) throw error;
        throw new PatchbayError('cancelled', 'The call was cancelled. It may have run.');
      }),
    async close() {
      closed = true;
      const sessions = [...runningCalls.keys(), await current.catch(ignore)];
      await Promise.all(sessions.map((session) => session?.peer.end()));
    },
  };
}
