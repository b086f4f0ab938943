import { SERVER_INFO_META_KEY, SUPPORTED_PROTOCOL_VERSIONS } from '@modelcontextprotocol/client';
import { listOf } from '../schemas/walk.js';
import { ignore, within } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import { isObject, type JsonObject, own } from '../system/json.js';
import { PRODUCT } from '../system/version.js';
import type { SessionSettings } from './channel.js';
import type { ClientSide } from './client-side.js';
import { rpcErrorOf } from './diagnose.js';
import type { Greeting } from './peer.js';
import { MODERN_VERSION, type Peer } from './peer.js';

const OLDEST_VERSION = '2024-11-05';
/** The revisions that begin with `initialize`, newest first. */
export const OLDER_VERSIONS = SUPPORTED_PROTOCOL_VERSIONS.filter(
  (version) => version < MODERN_VERSION && version >= OLDEST_VERSION,
);
const PLAUSIBLE_VERSION = /^[\w.-]{1,32}$/;

const SERVER_ERROR = -32000;
const INVALID_REQUEST = -32600;
const INVALID_PARAMS = -32602;
export const UNSUPPORTED_VERSION = -32022;
// These say nothing about the protocol, so asking differently would only fail again.
const FINAL_CODES = ['dns', 'tls', 'too_large'];

/**
 * A refusal of the version that still lists ours, as during a rolling upgrade, is worth one more
 * try.
 */
function offersModern(error: unknown): boolean {
  const rpc = rpcErrorOf(error);
  return (
    rpc?.code === UNSUPPORTED_VERSION &&
    [own(rpc.data, 'supported')].flat().includes(MODERN_VERSION)
  );
}

/**
 * A server that speaks only the modern protocol refuses every `initialize`. The real cause is then
 * whatever made the probe fail.
 */
function explainsRefusal(probeFailure: unknown, refusal: unknown): boolean {
  const codes = ['auth_required', 'auth_rejected', 'rate_limited', 'server_error'];
  if (!(probeFailure instanceof PatchbayError) || !codes.includes(probeFailure.code)) return false;
  const badRequest = refusal instanceof PatchbayError && refusal.details.status === 400;
  return offersModern(refusal) || (badRequest && probeFailure.code.startsWith('auth_'));
}

function isVersionRefusal(error: unknown): boolean {
  const code = rpcErrorOf(error)?.code;
  const status = error instanceof PatchbayError ? error.details.status : undefined;
  if (code === SERVER_ERROR) return status !== 400;
  return code === INVALID_PARAMS || code === UNSUPPORTED_VERSION || code === INVALID_REQUEST;
}

function greetingOf(result: JsonObject, serverInfo: unknown): Greeting {
  const { capabilities, instructions } = result;
  return {
    capabilities: isObject(capabilities) ? capabilities : {},
    serverInfo: isObject(serverInfo) ? serverInfo : undefined,
    instructions: typeof instructions === 'string' ? instructions : undefined,
  };
}

/** The version probe: a request that only a server of the modern protocol answers. */
async function discover(peer: Peer): Promise<Greeting | undefined> {
  const ask = (): Promise<JsonObject> => peer.request('server/discover', {}, { modern: true });
  const result = await ask().catch((error) =>
    offersModern(error) ? ask() : Promise.reject(error),
  );
  if (!listOf(result.supportedVersions).includes(MODERN_VERSION)) return undefined;
  return greetingOf(result, own(result._meta, SERVER_INFO_META_KEY) ?? result.serverInfo);
}

/** Takes a sloppy reply too, with a warning. */
function agree(peer: Peer, result: JsonObject, { clean }: SessionSettings): void {
  const { protocolVersion: said, capabilities, serverInfo } = result;
  const named = typeof said === 'string' && PLAUSIBLE_VERSION.test(said) ? said : undefined;
  const version = OLDER_VERSIONS.find((known) => known <= (named ?? '')) ?? OLDEST_VERSION;
  if (version !== named) {
    const what = named ? `the unknown protocol version ${clean(named)}` : 'no protocol version';
    const message = `The server names ${what}. It was treated as ${version}.`;
    peer.warn({ code: 'unknown_version', message });
  }
  const isNamed = ['name', 'version'].every((key) => typeof own(serverInfo, key) === 'string');
  if (!isObject(capabilities) || !isNamed) {
    const message =
      'The handshake lacks capabilities, or a name and version. Stricter clients will fail.';
    peer.warn({ code: 'incomplete_handshake', message });
  }
  peer.serverVersion = named;
  peer.agreeOn(version, greetingOf(result, isNamed ? serverInfo : undefined));
}

/** Offers ever older versions, since some servers refuse one they do not know. */
async function offer(peer: Peer, client: ClientSide, versions: string[]): Promise<JsonObject> {
  const { capabilities, info: clientInfo = PRODUCT } = client;
  try {
    return await peer.request('initialize', {
      protocolVersion: versions[0],
      capabilities,
      clientInfo,
    });
  } catch (error) {
    if (versions.length === 1 || peer.broken.aborted || !isVersionRefusal(error)) throw error;
    const result = await offer(peer, client, versions.slice(1)).catch(() => Promise.reject(error));
    const message = 'The server refuses newer protocol versions instead of naming its own.';
    peer.warn({ code: 'version_refused', message });
    return result;
  }
}

async function initialize(peer: Peer, settings: SessionSettings): Promise<void> {
  agree(peer, await offer(peer, settings.client, OLDER_VERSIONS), settings);
  // Some servers never answer the HTTP request that carries a notification.
  await within(peer.notify('notifications/initialized'), settings.deadline.remainingMs() / 3);
}

/**
 * Probes for the modern protocol, and after `probeMs` or a refusal tries `initialize` on the same
 * channel. With 0 it sends no probe.
 */
export async function handshake(
  peer: Peer,
  settings: SessionSettings,
  probeMs: number,
): Promise<void> {
  if (probeMs === 0) return initialize(peer, settings);

  let probeFailure: unknown;
  const probe = discover(peer).catch((error) => {
    probeFailure = error;
    const isFinal = error instanceof PatchbayError && FINAL_CODES.includes(error.code);
    if (peer.broken.aborted || isFinal) throw error;
    return undefined;
  });
  const greeting = await within(probe, probeMs);
  if (greeting) return peer.agreeOn(MODERN_VERSION, greeting);
  try {
    await initialize(peer, settings);
  } catch (error) {
    // The probe's answer may only have been slow.
    const late = rpcErrorOf(error) && (await within(probe, probeMs).catch(ignore));
    if (late) return peer.agreeOn(MODERN_VERSION, late);
    throw explainsRefusal(probeFailure, error) ? probeFailure : error;
  }
}
