import { setTimeout as sleep } from 'node:timers/promises';
import { EACH_USER } from '../config/entry.js';
import { credentialIdOf, lacksOwn } from '../credentials/own.js';
import { isPart } from '../mcp/part-names.js';
import type { Failure } from '../mcp/verify/result.js';
import { failureOf } from '../mcp/verify/result.js';
import { obtainOwnCredential } from '../policy/own-credential.js';
import { ignore, within } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import type { Running } from './connection.js';
import type { RunningServer } from './running-server.js';

// How the servers of an agent come up: from pins, in time, late, or after a failure.

export type ServerStatus = { name: string } & ({ ok: true; warnings: Warning[] } | Failure);

export interface Started {
  status: ServerStatus;
  server?: RunningServer;
  /** Whether the agent gets what the server offers. */
  offers: boolean;
}

/** Failures that can pass without anybody's doing. */
const PASSING = ['timeout', 'unreachable', 'dns', 'server_error', 'rate_limited'];
/** Enough for a server that is open already. */
const GLANCE_MS = 50;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 30_000;

export function failed({ context }: Running, name: string, error: unknown): Started {
  return { status: { name, ...failureOf(context, error) }, offers: false };
}

export function ready(server: RunningServer): Started {
  const status = { name: server.entry.name, ok: true as const, warnings: server.warnings };
  return { status, server, offers: true };
}

export async function contact(
  running: Running,
  server: RunningServer,
  signal?: AbortSignal,
): Promise<Started> {
  try {
    await server.list(signal);
    return ready(server);
  } catch (error) {
    const started = failed(running, server.entry.name, error);
    // A call of a tool that was seen earlier leads to the login.
    return { ...started, server, offers: 'requestId' in started.status };
  }
}

/**
 * Nobody is asked for a login until they call a tool. With no tool to call, a request is stored, and
 * the host is asked only if the agent has no other server to work with.
 */
export async function withoutLogin(
  running: Running,
  server: RunningServer,
  isOnly: boolean,
): Promise<Started | undefined> {
  const { context } = running;
  const { entry } = server;
  if (entry.credential !== EACH_USER || running.brief) return undefined;
  if (await credentialIdOf(context, entry)) return undefined;
  const hasTools = server.offered().some(({ tool, withheld }) => !withheld && !isPart(tool.name));
  const error = hasTools
    ? lacksOwn(entry, { hint: 'A call of one of its tools asks for it.' })
    : await obtainOwnCredential(isOnly ? context : { ...context, ask: undefined }, entry).then(
        ignore,
        (error) => error,
      );
  return error && { ...failed(running, entry.name, error), server, offers: true };
}

/** What is pinned is offered at once, and the server is contacted on its first use. */
export async function startFromPins(
  running: Running,
  server: RunningServer,
): Promise<Started | undefined> {
  if (!server.isSettled) return undefined;
  try {
    return (await server.connection.isOpen()) ? undefined : ready(server);
  } catch (error) {
    return { ...failed(running, server.entry.name, error), server, offers: true };
  }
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
    // Its pinned tools can be offered meanwhile, and a call of one waits for it.
    if (server.offered().length > 0) return ready(server);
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

/** The servers whose tools and parts the agent gets. */
export function offering(started: readonly Started[]): RunningServer[] {
  return started.flatMap(({ server, offers }) => (server && offers ? server : []));
}
