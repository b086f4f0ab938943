import type { Client } from '@modelcontextprotocol/client';
import { ignore, unlessAborted, within } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import type { Attempt, OpenChannel } from './channel.js';
import { toFailure } from './diagnose.js';
import { type HandshakeOptions, handshake } from './handshake.js';
import { Link, MODERN_VERSION } from './link.js';
import { listTools, type ServerTool } from './tool-list.js';

export type TransportName = 'streamableHttp' | 'sse' | 'stdio' | 'bundle';
export type ClientSetup = Pick<HandshakeOptions, 'capabilities' | 'prepare'>;

/** An open connection to a server whose tools are known. */
export interface Session {
  client: Client;
  link: Link;
  tools: ServerTool[];
  transport: TransportName;
  url?: string;
  /** True when the entry, as given, would not work for other clients. */
  moved?: boolean;
  protocolVersion: string;
  warnings: Warning[];
}

export interface Route extends ClientSetup {
  transport: TransportName;
  open: OpenChannel;
}

/** How far a try got, for deciding whether another is worth it. */
export interface Progress {
  opened?: boolean;
  greeted?: boolean;
}

/** A try at connecting that can be called off. It cleans up after itself unless it succeeds. */
export type Try = (signal: AbortSignal) => Promise<Session>;

function tryOnce(route: Route, attempt: Attempt, probeMs: number, progress: Progress): Try {
  async function connect(link: Link): Promise<Session> {
    const channel = await link.open(route.open);
    progress.opened = true;
    const client = await handshake(link, attempt, { ...route, probeMs });
    progress.greeted = true;
    const version = client.getNegotiatedProtocolVersion() ?? '';
    const modern = version === MODERN_VERSION;
    const declaresTools = client.getServerCapabilities()?.tools !== undefined;
    const mirrorsHeaders = modern && route.transport === 'streamableHttp';
    const tools = await listTools(link, attempt, { modern, declaresTools, mirrorsHeaders });
    link.live = true;
    const protocolVersion = modern ? version : attempt.clean(link.serverVersion ?? version);
    return {
      client,
      link,
      tools,
      transport: route.transport,
      ...channel.location?.(),
      protocolVersion,
      warnings: link.warnings,
    };
  }

  return async (signal) => {
    const link = new Link(attempt);
    try {
      return await unlessAborted(connect(link), signal);
    } catch (error) {
      const failure = toFailure(
        link.broken.aborted && !signal.aborted ? link.broken.reason : error,
        attempt,
      );
      const explained = await link.explain(failure).catch(() => failure);
      await link.end();
      throw explained;
    }
  };
}

export interface Fallback {
  /** Whether the second try is worth it after the first failed like this. */
  afterFailure(error: unknown): boolean;
  /** When to start the second beside the first, if `stuck` then says so. */
  afterMs: number;
  stuck(): boolean;
  /** The error to report when both failed. */
  combine(first: unknown, second: unknown): unknown;
}

/** The session of whichever try works first. The other is called off and cleaned up before this returns. */
export function withFallback(first: Try, second: Try, fallback: Fallback): Try {
  return async (signal) => {
    const over = new AbortController();
    const stop = (): void => over.abort(signal.reason);
    signal.addEventListener('abort', stop, { once: true });
    if (signal.aborted) stop();
    const tries = [first(over.signal)];
    const [main] = tries as [Promise<Session>];
    let winner: Session | undefined;
    try {
      const settled = await within(Promise.allSettled(tries), fallback.afterMs);
      if (settled || !fallback.stuck()) {
        winner = await main.catch((error) =>
          !signal.aborted && fallback.afterFailure(error) ? undefined : Promise.reject(error),
        );
      }
      if (winner) return winner;
      tries.push(second(over.signal));
      winner = await Promise.any(tries);
      return winner;
    } catch (error) {
      throw error instanceof AggregateError
        ? fallback.combine(error.errors[0], error.errors[1])
        : error;
    } finally {
      signal.removeEventListener('abort', stop);
      over.abort();
      await Promise.all(
        tries.map((each) =>
          each.then((session) => (session === winner ? undefined : session.link.end()), ignore),
        ),
      );
    }
  };
}

/** Connects by one route, in whichever era the server speaks. */
export function tryRoute(route: Route, attempt: Attempt, progress: Progress = {}): Try {
  // A process needs time to start before its silence means anything.
  const probeMs = Math.min(route.transport === 'stdio' ? 3000 : 1500, attempt.timeoutMs / 5);
  const probing = tryOnce(route, attempt, probeMs, progress);
  // Each HTTP request stands alone. Elsewhere the probe can crash or hang an older server, so it gets a fresh start.
  if (route.transport === 'streamableHttp' || route.transport === 'bundle') return probing;
  const harmed = (): boolean => progress.opened === true && !progress.greeted;
  return withFallback(probing, tryOnce(route, attempt, 0, {}), {
    afterFailure: (error) =>
      harmed() && ['spawn_failed', 'unreachable'].includes((error as { code: string }).code),
    afterMs: attempt.timeoutMs / 2,
    stuck: harmed,
    combine: (first) => first,
  });
}
