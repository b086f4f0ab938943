import type { CallToolResult } from '@modelcontextprotocol/client';
import { isOAuthType } from '../config/credential-kinds.js';
import type { ServerEntry } from '../config/entry.js';
import { connectionKey } from '../config/identity.js';
import type { Context } from '../context/context.js';
import type { Credential } from '../context/credential.js';
import { requireCredential } from '../credentials/manage.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { obtainOwnCredential, withWayToLogIn } from '../policy/own-credential.js';
import { unlessCancelled } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { codeOf } from '../system/errors.js';
import { fingerprint } from '../system/json.js';
import type { Claim, Pool } from './pool.js';
import { connectionsClosed } from './pool.js';
import type { CallRequest, ReconnectingSession } from './reconnecting-session.js';
import { openReconnectingSession } from './reconnecting-session.js';

/** What the servers of one agent share. */
export interface Running {
  context: Context;
  pool: Pool<ReconnectingSession>;
  /** Tells this agent and its conversation from the user's others. */
  conversation: string;
  /** Aborts when the agent is closed. */
  closed: AbortSignal;
  /** Its connections end with it, so that the next one meets the server as it is then. */
  brief?: boolean;
}

/** An agent's way to one server. Each use gets a session that has the credential as it is now. */
export interface Connection {
  /** Whether using it would contact nobody. Throws if its credential is missing. */
  isOpen(): Promise<boolean>;
  openingMs(): number;
  /** The tools as they are now. It connects, or lists them again, where that is needed. */
  list(signal?: AbortSignal): Promise<{ tools: ServerTool[]; warnings: Warning[] }>;
  call(request: CallRequest, signal: AbortSignal): Promise<CallToolResult>;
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
): Connection {
  const { context, pool, closed } = running;
  const slot = JSON.stringify([context.scope, context.user, running.conversation, entry.name]);
  const address = [connectionKey(entry), entry.connectionTimeoutMs];
  const secrets = new Set<string>();
  if (!closed.aborted) {
    const letGo = pool.hold(slot);
    closed.addEventListener('abort', () => {
      letGo();
      if (running.brief) pool.drop(slot);
    });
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
          grants,
          files,
          credential && fingerprint(lastingPartOf(credential)),
        ]),
        open: (signal) => openReconnectingSession(context, resolved, signal),
      };
    } catch (error) {
      // A process that has a removed secret must not live on.
      if (['auth_required', 'unknown_credential'].includes(codeOf(error) ?? '')) pool.drop(slot);
      throw error;
    }
  }

  async function use<T>(
    work: (session: ReconnectingSession) => Promise<T>,
    signal: AbortSignal | undefined,
  ): Promise<T> {
    if (closed.aborted) throw connectionsClosed();
    async function noting(session: ReconnectingSession): Promise<T> {
      const note = (): void => session.secrets().forEach(secrets.add, secrets);
      note();
      return work(session).finally(note);
    }
    try {
      return await pool.use(await unlessCancelled(claim, signal), noting, signal);
    } catch (error) {
      throw await withWayToLogIn(context, entry, error);
    }
  }

  return {
    isOpen: async () => pool.isOpen(await claim()),
    openingMs: () => pool.openingMs(slot),
    list: (signal) =>
      use(
        async ({ tools, warnings }) => ({ tools: await unlessCancelled(tools, signal), warnings }),
        signal,
      ),
    call: (request, signal) => use((session) => session.call(request, signal), signal),
    secrets: () => [...secrets],
  };
}
