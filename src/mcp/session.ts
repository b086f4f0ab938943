import type { CodePin } from '../config/launcher.js';
import { ignore, unlessAborted, within } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import { valueAt } from '../system/json.js';
import type { OpenChannel, SessionSettings } from './channel.js';
import type { ClientSide } from './client-side.js';
import { toFailure } from './diagnose.js';
import { withFallback } from './fallback.js';
import { handshake } from './handshake.js';
import { Peer } from './peer.js';
import type { Listed, ServerTool } from './tool-list.js';
import { listAll } from './tool-list.js';

export type TransportName = 'streamableHttp' | 'sse' | 'stdio' | 'bundle';
export interface ClientSetup {
  /** For a session that stays open. Default: one that only lists. */
  client?: ClientSide;
}

/** An open conversation with a server, over one channel, whose tools are known. */
export interface Session {
  /** Whoever opened the session calls `peer.end()`. */
  peer: Peer;
  transportName: TransportName;
  settings: SessionSettings;
  /** As they were when the session opened. */
  tools: ServerTool[];
  /** Its instructions, prompts and resources, as they were then. */
  parts: ServerTool[];
  /** Tools and parts, listed anew when they have changed or are old. */
  current(): Promise<ServerTool[]>;
  /** What it was started from. */
  code?: CodePin;
  url?: string;
  /** True when the entry, as given, would not work for other clients. */
  moved?: boolean;
  protocolVersion: string;
  warnings: Warning[];
}

export interface OpenOptions extends ClientSetup {
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Whether to look at nearby paths when nothing is at the URL, and to check a bundle's health. */
  verifying?: boolean;
  /** `false` tries no nearby URL, even when verifying. */
  guess?: boolean;
}

/** How far connecting got, for deciding whether another way is worth trying. */
export interface Progress {
  channelOpened?: boolean;
  handshakeDone?: boolean;
}

interface ConnectOptions extends ClientSetup {
  transportName: TransportName;
  openChannel: OpenChannel;
  /** Updated as connecting goes on. */
  progress?: Progress;
}

const PROBE_MS = 1500;
// A process needs time to start before its silence means anything.
const STDIO_PROBE_MS = 3000;

/** Not every server tells of a change, and a pooled session can last for days. */
const LIST_LASTS_MS = 60_000;

async function startSession(
  peer: Peer,
  settings: SessionSettings,
  options: ConnectOptions & { probeMs: number },
): Promise<Session> {
  const { transportName, progress = {} } = options;
  const channel = await peer.open(options.openChannel);
  progress.channelOpened = true;
  await handshake(peer, settings, options.probeMs);
  progress.handshakeDone = true;

  const mirrorsHeaders = peer.modern && transportName === 'streamableHttp';
  const subscribe = options.client ? subscriber(peer) : ignore;
  function list(): Promise<Listed> {
    subscribe();
    return listAll(peer, settings, mirrorsHeaders);
  }
  const listed = await list();
  peer.live = true;
  return {
    peer,
    transportName,
    settings,
    tools: listed.tools,
    parts: listed.parts,
    current: keptCurrent(peer, settings, list, listed),
    ...channel.location?.(),
    protocolVersion: settings.clean(peer.serverVersion ?? peer.version),
    warnings: peer.warnings,
  };
}

/** Starts a session on a new channel. On failure, closes the channel and explains the error. */
async function connectOnce(
  settings: SessionSettings,
  options: ConnectOptions & { probeMs: number },
  signal: AbortSignal,
): Promise<Session> {
  const peer = new Peer(settings);
  try {
    return await unlessAborted(startSession(peer, settings, options), signal);
  } catch (error) {
    const channelBroke = peer.broken.aborted && !signal.aborted;
    const failure = toFailure(channelBroke ? peer.broken.reason : error, settings);
    const explained = await peer.explain(failure).catch(() => failure);
    await peer.end();
    throw explained;
  }
}

/** Opens a session over one kind of channel, in whichever protocol version the server speaks. */
export function connectOverChannel(
  settings: SessionSettings,
  options: ConnectOptions,
  signal = settings.deadline.signal,
): Promise<Session> {
  const { transportName, progress = {} } = options;
  const longestProbeMs = transportName === 'stdio' ? STDIO_PROBE_MS : PROBE_MS;
  const probeMs = Math.min(longestProbeMs, settings.timeoutMs / 5);
  const withProbe = (abort: AbortSignal): Promise<Session> =>
    connectOnce(settings, { ...options, probeMs, progress }, abort);
  // The version probe is harmless here: each HTTP request stands alone, and we host the bundle.
  if (transportName === 'streamableHttp' || transportName === 'bundle') return withProbe(signal);

  // Over stdio and SSE it can crash or hang an older server, which then gets a new channel.
  const isInHandshake = (): boolean => progress.channelOpened === true && !progress.handshakeDone;
  return withFallback(
    {
      first: withProbe,
      second: (abort) => connectOnce(settings, { ...options, probeMs: 0, progress: {} }, abort),
      afterFailure: ({ code }) => isInHandshake() && ['spawn_failed', 'unreachable'].includes(code),
      afterMs: settings.timeoutMs / 2,
      isStuck: isInHandshake,
      combine: (first) => first,
    },
    signal,
  );
}

/**
 * A server of the newer era tells of changes only to a client that has asked. Once that stream
 * ends, changes may go unseen, so the tools count as changed.
 */
function subscriber(peer: Peer): () => void {
  const announced = ['tools', 'prompts', 'resources'].filter(
    (kind) => valueAt(peer.greeting.capabilities, [kind, 'listChanged']) === true,
  );
  const notifications = Object.fromEntries(announced.map((kind) => [`${kind}ListChanged`, true]));
  let isOpen = false;
  function ended(): void {
    isOpen = false;
    peer.listChanged = true;
  }
  return () => {
    if (isOpen || !peer.modern || announced.length === 0) return;
    isOpen = true;
    peer.request('subscriptions/listen', { notifications }).then(ended, ended);
  };
}

function keptCurrent(
  peer: Peer,
  settings: SessionSettings,
  list: () => Promise<Listed>,
  first: Listed,
): Session['current'] {
  let staleAt = 0;
  function keep({ tools, parts, ttlMs }: Listed): ServerTool[] {
    // The official servers say 0 unless told otherwise, which would cost each call a listing.
    staleAt = Date.now() + Math.min(ttlMs || LIST_LASTS_MS, LIST_LASTS_MS);
    return [...tools, ...parts];
  }
  let latest = Promise.resolve(keep(first));

  async function listAgain(): Promise<ServerTool[]> {
    const known = peer.warnings.length;
    try {
      const listed = await within(list(), settings.timeoutMs);
      if (listed) return keep(listed);
      throw new PatchbayError('timeout', 'The server did not list its changed tools in time.');
    } catch (error) {
      peer.listChanged = true;
      throw toFailure(error, settings);
    } finally {
      // The same warnings would pile up with every listing.
      peer.warnings.length = known;
    }
  }

  return () => {
    if (peer.listChanged || Date.now() > staleAt) {
      staleAt = Infinity;
      peer.listChanged = false;
      latest = listAgain();
    }
    return latest;
  };
}
