import { setTimeout as sleep } from 'node:timers/promises';
import type { Failure } from '../mcp/verify/result.js';
import { failureOf } from '../mcp/verify/result.js';
import { ignore, within } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import type { Running } from './connection.js';
import type { OfferedTool, RunningServer } from './running-server.js';

// How the servers of an agent come up: from pins, in time, late, or after a failure.

export type ServerStatus = { name: string } & ({ ok: true; warnings: Warning[] } | Failure);

export interface Started {
  status: ServerStatus;
  server?: RunningServer;
  tools: OfferedTool[];
}

/** Failures that can pass without anybody's doing. */
const PASSING = ['timeout', 'unreachable', 'dns', 'server_error', 'rate_limited'];
/** Enough for a server that is open already. */
const GLANCE_MS = 50;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 30_000;

export function failed({ context }: Running, name: string, error: unknown): Started {
  return { status: { name, ...failureOf(context, error) }, tools: [] };
}

function ready(server: RunningServer, tools: OfferedTool[]): Started {
  return {
    status: { name: server.entry.name, ok: true, warnings: server.warnings },
    server,
    tools,
  };
}

export async function contact(
  running: Running,
  server: RunningServer,
  signal?: AbortSignal,
): Promise<Started> {
  try {
    return ready(server, await server.offer(signal));
  } catch (error) {
    return { ...failed(running, server.entry.name, error), server };
  }
}

/** Pinned tools are offered at once. Without a login, a call of one tells how to get it. */
export async function startFromPins(
  running: Running,
  server: RunningServer,
): Promise<Started | undefined> {
  if (!server.isSettled) return undefined;
  try {
    return (await server.connection.isOpen()) ? undefined : ready(server, server.offerPinned());
  } catch (error) {
    return {
      ...failed(running, server.entry.name, error),
      server,
      tools: server.offerPinned(),
    };
  }
}

/** Offers a person who lacks a login the tools that were last seen, so that a call asks for it. */
export function withToolsToAskBy(started: Started): Started {
  const { server, status } = started;
  if (!server || status.ok || !status.requestId) return started;
  return { ...started, tools: server.offerPinned() };
}

/** Gives up on a server that has been opening for `waitMs`, but only once another one is ready. */
export function unlessSlow(
  running: Running,
  server: RunningServer,
  contacting: Promise<Started>,
  { waitMs, anotherReady }: { waitMs: number; anotherReady: Promise<void> },
): Promise<Started> {
  async function waitBriefly(): Promise<Started> {
    await anotherReady;
    // A server that hung for an earlier request does not hold up this one as well.
    const left = (): number => waitMs - server.connection.openingMs();
    const glance = await within(contacting, GLANCE_MS);
    const started = glance ?? (await within(contacting, Math.max(0, left())));
    if (started) return started;
    const slow = new PatchbayError('timeout', `The server has not answered within ${waitMs} ms.`, {
      hint: 'Connecting goes on, and its tools are added when it answers.',
    });
    return { ...failed(running, server.entry.name, slow), server };
  }
  return Promise.race([contacting, waitBriefly()]);
}

/** Tries a server that is slow or down, and tells of each outcome, until the agent is closed. */
export async function keepTrying(
  running: Running,
  first: Started,
  tell: (started: Started) => void,
): Promise<void> {
  const { closed } = running;
  const { server } = first;
  let { status } = first;
  let delayMs = server?.connection.openingMs() ? 0 : FIRST_RETRY_MS;
  while (server && !status.ok && PASSING.includes(status.code)) {
    await sleep(delayMs, undefined, {
      ref: false,
      signal: closed,
    }).catch(ignore);
    if (closed.aborted) return;
    const started = await contact(running, server, closed);
    if (closed.aborted) return;
    tell(started);
    status = started.status;
    delayMs = Math.min(Math.max(delayMs * 2, FIRST_RETRY_MS), LONGEST_RETRY_MS);
  }
}
