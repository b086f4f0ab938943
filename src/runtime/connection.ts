import { withoutFiles } from '../code/code.js';
import { isOAuthType } from '../config/credential-kinds.js';
import type { ServerEntry } from '../config/entry.js';
import { connectionKey } from '../config/identity.js';
import type { CodePin } from '../config/launcher.js';
import type { Context } from '../context/context.js';
import type { Credential } from '../context/credential.js';
import { requireCredential } from '../credentials/manage.js';
import type { ClientSide } from '../mcp/client-side.js';
import type { Peer } from '../mcp/peer.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { obtainOwnCredential, withWayToLogIn } from '../policy/own-credential.js';
import { unlessCancelled } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { codeOf } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { fingerprint, mapValues, sameJson } from '../system/json.js';
import { redactJson } from '../system/redact.js';
import type { Setting } from './dialogue.js';
import { answerOutsideCalls } from './dialogue.js';
import type { Exchange } from './exchange.js';
import type { Claim, Pool } from './pool.js';
import { connectionsClosed } from './pool.js';
import type { ReconnectingSession } from './reconnecting-session.js';
import { openReconnectingSession } from './reconnecting-session.js';
import { standingOf } from './standing.js';

/** What an agent offers its servers. */
export interface AgentClient extends Omit<ClientSide, 'answer' | 'notice' | 'onStderr'> {
  /** Where they are fixed. A session that has others is not used. */
  roots?: readonly JsonObject[];
  /** Gives `undefined` for a question that is to reach the person as a request. */
  answer(
    server: string,
    method: string,
    params: JsonObject,
    signal: AbortSignal,
  ): Promise<JsonObject> | undefined;
  notice(server: string, method: string, params: JsonObject): void;
  onStderr?(line: string): void;
}

/** What the servers of one agent share. */
export interface Running {
  context: Context;
  pool: Pool<ReconnectingSession>;
  /** Tells this agent and its conversation from the user's others. */
  conversation: string;
  client: AgentClient;
  /** Aborts when the agent is closed. */
  closed: AbortSignal;
  /** What it takes back before it is closed. */
  beforeClose: (() => Promise<void>)[];
  /** Its connections end with it, so that the next one meets the server as it is then. */
  brief?: boolean;
}

/** An agent's way to one server. Each use gets a session that has the credential as it is now. */
export interface Connection {
  /** Whether using it would contact nobody. Throws if its credential is missing. */
  isOpen(): Promise<boolean>;
  openingMs(): number;
  /** Its tools and parts as they are now. It connects, or lists them again, where that is needed. */
  list(signal?: AbortSignal): Promise<{ listed: ServerTool[]; warnings: Warning[]; peer: Peer }>;
  request(exchange: Exchange, signal: AbortSignal): Promise<JsonObject>;
  /** A server's request with the secrets masked, as the agent's client answers it, if it does. */
  delegate(answer?: AgentClient['answer']): Setting['delegate'];
  /** All that was ever sent to the server and must be masked. */
  secrets(): string[];
}

/** A refreshed token is the same login, and must not cost the session. */
function lastingPartOf({ id, type, secret, bindings }: Credential): unknown {
  if (!isOAuthType(type)) return [id, bindings, secret];
  return [id, bindings, secret.client, secret.oauthTokenData, secret.loginId];
}

/** `assertMayConnect` is asked before each use. */
export function connectionTo(
  running: Running,
  entry: ServerEntry,
  assertMayConnect: () => Promise<void>,
  notice: ClientSide['notice'],
  pinned?: CodePin,
): Connection {
  const { context, pool, closed, client } = running;
  const slot = JSON.stringify([context.scope, context.user, running.conversation, entry.name]);
  const address = [connectionKey(entry), entry.connectionTimeoutMs];
  const declared = [client.capabilities, client.roots, client.logLevel];
  const joined = new Set<ReconnectingSession>();
  const secrets = (): string[] => [...joined].flatMap((session) => session.secrets());

  function delegate(answer = client.answer): Setting['delegate'] {
    return (method, params, signal) => {
      if (method === 'roots/list' && client.roots) return Promise.resolve({ roots: client.roots });
      return answer(entry.name, method, masked(params, secrets()), signal);
    };
  }

  const side: ClientSide = {
    ...client,
    answer: (method, params, { signal }) =>
      answerOutsideCalls(context, { server: entry.name, secrets, delegate: delegate() }, [
        method,
        params,
        signal,
      ]),
    notice: (method, params) => notice(method, masked(params, secrets())),
  };
  if (!closed.aborted) {
    const letGo = pool.hold(slot);
    closed.addEventListener('abort', () => {
      letGo();
      for (const session of joined) session.clients.delete(side);
      if (running.brief) pool.drop(slot);
    });
  }

  function join(session: ReconnectingSession): ReconnectingSession {
    joined.add(session);
    if (closed.aborted) session.clients.delete(side);
    else session.clients.add(side);
    return session;
  }

  async function claim(): Promise<Claim<ReconnectingSession>> {
    await assertMayConnect();
    try {
      const resolved = await obtainOwnCredential(context, entry);
      const credential =
        resolved.credential && (await requireCredential(context, resolved.credential));
      const grants = (await context.policy()).grantsFor(entry);
      const files = entry.transport === 'bundle' && (await context.bundles.stamp(entry.bundle));
      return {
        slot,
        stamp: JSON.stringify([
          address,
          declared,
          grants,
          files,
          credential && fingerprint(lastingPartOf(credential)),
        ]),
        open: (signal) =>
          openReconnectingSession(context, resolved, side, standingOf(pool, slot), signal).then(
            join,
          ),
      };
    } catch (error) {
      // A process that has a removed secret must not live on.
      if (['auth_required', 'unknown_credential'].includes(codeOf(error) ?? '')) pool.drop(slot);
      throw error;
    }
  }

  let wanted = pinned;
  /** A process that an earlier agent started may be of a version that has been left since. */
  function isOutdated({ code }: ReconnectingSession): boolean {
    const differs =
      wanted !== undefined &&
      code !== undefined &&
      !sameJson(withoutFiles(wanted), withoutFiles(code));
    const hasOtherFiles = wanted?.files !== undefined && !sameJson(wanted.files, code?.files);
    return differs || hasOtherFiles;
  }

  async function use<T>(
    work: (session: ReconnectingSession) => Promise<T>,
    signal: AbortSignal | undefined,
  ): Promise<T> {
    if (closed.aborted) throw connectionsClosed();
    try {
      const known = wanted && (await claim());
      if (known && pool.isOpen(known) && (await pool.use(known, async (each) => isOutdated(each))))
        pool.drop(slot);
      wanted = undefined;
      return await pool.use(
        await unlessCancelled(claim, signal),
        (session) => work(join(session)),
        signal,
      );
    } catch (error) {
      throw await withWayToLogIn(context, entry, error);
    }
  }

  return {
    isOpen: async () => pool.isOpen(await claim()),
    openingMs: () => pool.openingMs(slot),
    list: (signal) =>
      use(
        async ({ list, warnings }) => ({ ...(await unlessCancelled(list, signal)), warnings }),
        signal,
      ),
    request: (exchange, signal) => use((session) => session.request(exchange, signal), signal),
    delegate,
    secrets,
  };
}

/** What the protocol itself writes, as a key or as a type. */
const PROTOCOL_WORDS = new Set(
  `type text image audio resource resource_link data mimeType uri blob name title description size
   annotations audience user assistant priority lastModified _meta content contents messages role
   structuredContent isError resources resourceTemplates uriTemplate nextCursor level logger message
   requestedSchema properties required object string number boolean mode form url task taskId status
   resultType complete completion values maxTokens`.split(/\s+/),
);

/** A header such as `X-Format: text` is a secret too, and masking it must not break the shape. */
export function masked(message: JsonObject, secrets: string[]): JsonObject {
  if (secrets.length === 0) return message;
  return mapValues(message, (value, key) =>
    redactJson(value, secrets, key === 'structuredContent' ? undefined : PROTOCOL_WORDS),
  );
}
