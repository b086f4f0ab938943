import type { Client } from '@modelcontextprotocol/client';
import { unlessAborted, within } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import type { OpenChannel, SessionSettings } from './channel.js';
import { toFailure } from './diagnose.js';
import { withFallback } from './fallback.js';
import { type HandshakeOptions, handshake } from './handshake.js';
import { MODERN_VERSION, SessionTransport } from './session-transport.js';
import type { ListOptions, ServerTool } from './tool-list.js';
import { listTools } from './tool-list.js';

export type TransportName = 'streamableHttp' | 'sse' | 'stdio' | 'bundle';
export interface ClientSetup extends Pick<HandshakeOptions, 'capabilities' | 'prepare'> {
  /** Whether the session stays open, and so has to learn of changed tools. */
  lasting?: boolean;
}

/** An open conversation with a server, over one channel, whose tools are known. */
export interface Session {
  client: Client;
  /** Whoever opened the session calls `transport.end()`. */
  transport: SessionTransport;
  transportName: TransportName;
  settings: SessionSettings;
  /** As they were when the session opened. */
  tools: ServerTool[];
  currentTools(): Promise<ServerTool[]>;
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
  transport: SessionTransport,
  settings: SessionSettings,
  options: ConnectOptions & HandshakeOptions,
): Promise<Session> {
  const { transportName, progress = {} } = options;
  const channel = await transport.open(options.openChannel);
  progress.channelOpened = true;
  const client = await handshake(transport, settings, options);
  progress.handshakeDone = true;

  const version = client.getNegotiatedProtocolVersion() ?? '';
  const modern = version === MODERN_VERSION;
  const declaresTools = client.getServerCapabilities()?.tools !== undefined;
  const mirrorsHeaders = modern && transportName === 'streamableHttp';
  const listing = { modern, declaresTools, mirrorsHeaders };
  if (modern && options.lasting) subscribeToTools(transport);
  const tools = await listTools(transport, settings, listing);
  transport.live = true;
  return {
    client,
    transport,
    transportName,
    settings,
    tools,
    currentTools: currentTools(transport, settings, listing, tools),
    ...channel.location?.(),
    protocolVersion: modern ? version : settings.clean(transport.serverVersion ?? version),
    warnings: transport.warnings,
  };
}

/** Starts a session on a new channel. On failure, closes the channel and explains the error. */
async function connectOnce(
  settings: SessionSettings,
  options: ConnectOptions & HandshakeOptions,
  signal: AbortSignal,
): Promise<Session> {
  const transport = new SessionTransport(settings);
  try {
    return await unlessAborted(startSession(transport, settings, options), signal);
  } catch (error) {
    const channelBroke = transport.broken.aborted && !signal.aborted;
    const failure = toFailure(channelBroke ? transport.broken.reason : error, settings);
    const explained = await transport.explain(failure).catch(() => failure);
    await transport.end();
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
function subscribeToTools(transport: SessionTransport): void {
  if (transport.subscribed || !transport.announcesChanges) return;
  transport.subscribed = true;
  const ended = (): void => {
    transport.subscribed = false;
    transport.toolsChanged = true;
  };
  const notifications = { toolsListChanged: true };
  transport.request('subscriptions/listen', { notifications }, true).then(ended, ended);
}

/** Gives what returns a session's tools, listed anew when they have changed or are old. */
function currentTools(
  transport: SessionTransport,
  settings: SessionSettings,
  listing: ListOptions,
  first: ServerTool[],
): () => Promise<ServerTool[]> {
  let latest = Promise.resolve(first);
  let listedAt = Date.now();

  async function listAgain(): Promise<ServerTool[]> {
    const known = transport.warnings.length;
    try {
      if (listing.modern) subscribeToTools(transport);
      const tools = await within(listTools(transport, settings, listing), settings.timeoutMs);
      if (tools) return tools;
      throw new PatchbayError('timeout', 'The server did not list its changed tools in time.');
    } catch (error) {
      transport.toolsChanged = true;
      throw toFailure(error, settings);
    } finally {
      // The same warnings would pile up with every listing.
      transport.warnings.length = known;
    }
  }

  return () => {
    if (transport.toolsChanged || Date.now() - listedAt > LIST_LASTS_MS) {
      listedAt = Date.now();
      transport.toolsChanged = false;
      latest = listAgain();
    }
    return latest;
  };
}
