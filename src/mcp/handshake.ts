import {
  Client,
  type ClientOptions,
  type DiscoverResult,
  type jsonSchemaValidator,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/client';
import { ignore, LONGEST_TIMER_MS, within } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import { type JsonObject, own, valueAt } from '../system/json.js';
import { PRODUCT } from '../system/version.js';
import type { SessionSettings } from './channel.js';
import { rpcErrorOf } from './diagnose.js';
import {
  MODERN_VERSION,
  OLDEST_VERSION,
  SERVER_ERROR,
  type SessionTransport,
} from './session-transport.js';

export interface HandshakeOptions {
  /**
   * How long to wait for the version probe before trying the older handshake as well. 0 sends no
   * probe.
   */
  probeMs: number;
  capabilities?: ClientOptions['capabilities'];
  /** Sets handlers on the client before it connects. */
  prepare?(client: Client): void;
}

// The SDK's timeout must come after our deadline, whose error says more.
const SDK_TIMEOUT_MARGIN_MS = 1000;

const INVALID_REQUEST = -32600;
const INVALID_PARAMS = -32602;
const UNSUPPORTED_VERSION = -32022;
// These say nothing about the protocol, so asking differently would only fail again.
const FINAL_CODES = ['dns', 'tls', 'too_large'];

// Results are checked by our own validator, which knows the limits and both dialects.
const NO_VALIDATION: jsonSchemaValidator = {
  getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
};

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

function toDiscovery({ supportedVersions, capabilities }: JsonObject): DiscoverResult | undefined {
  const isModern = Array.isArray(supportedVersions) && supportedVersions.includes(MODERN_VERSION);
  if (!isModern) return undefined;
  return {
    supportedVersions: [MODERN_VERSION],
    capabilities: own(capabilities, 'tools') ? { tools: {} } : {},
  };
}

/** The version probe: a request that only a server of the modern protocol answers. */
function sendProbe(transport: SessionTransport): Promise<JsonObject> {
  const ask = (): Promise<JsonObject> => transport.request('server/discover', {}, true);
  return ask().catch((error) => (offersModern(error) ? ask() : Promise.reject(error)));
}

/**
 * Returns a client that is ready. Probes for the modern protocol first, and falls back to the older
 * `initialize` handshake on the same channel.
 */
export async function handshake(
  transport: SessionTransport,
  settings: SessionSettings,
  options: HandshakeOptions,
): Promise<Client> {
  async function connect(how: { discover?: DiscoverResult; versions?: string[] }): Promise<Client> {
    const client = new Client(PRODUCT, {
      capabilities: options.capabilities,
      supportedProtocolVersions: how.versions,
      jsonSchemaValidator: NO_VALIDATION,
    });
    options.prepare?.(client);
    const prior = how.discover && ({ kind: 'modern', discover: how.discover } as const);
    const timeout = Math.min(settings.timeoutMs + SDK_TIMEOUT_MARGIN_MS, LONGEST_TIMER_MS);
    await client.connect(transport, { prior, timeout });
    return client;
  }

  /** Offers ever older versions, since some servers refuse one they do not know. */
  async function initialize(versions: string[]): Promise<Client> {
    try {
      return await connect({ versions });
    } catch (error) {
      const mayRetry = versions.length > 1 && !transport.serverVersion && !transport.broken.aborted;
      if (!mayRetry || !isVersionRefusal(error)) throw error;
      const client = await initialize(versions.slice(1)).catch(() => Promise.reject(error));
      transport.warn({
        code: 'version_refused',
        message: 'The server refuses newer protocol versions instead of naming its own.',
      });
      return client;
    }
  }

  const versions = SUPPORTED_PROTOCOL_VERSIONS.filter(
    (version) => version < MODERN_VERSION && version >= OLDEST_VERSION,
  );
  if (options.probeMs === 0) return initialize(versions);

  let probeFailure: unknown;
  function discovered(result: JsonObject): DiscoverResult | undefined {
    transport.announcesChanges = valueAt(result, ['capabilities', 'tools', 'listChanged']) === true;
    const discovery = toDiscovery(result);
    if (discovery) transport.noteCapabilities(result.capabilities);
    return discovery;
  }
  const probe = sendProbe(transport).then(discovered, (error) => {
    probeFailure = error;
    const isFinal = error instanceof PatchbayError && FINAL_CODES.includes(error.code);
    if (transport.broken.aborted || isFinal) throw error;
    return undefined;
  });
  const discover = await within(probe, options.probeMs);
  if (discover) return connect({ discover });
  try {
    return await initialize(versions);
  } catch (error) {
    // The probe's answer may only have been slow.
    const late = rpcErrorOf(error) && (await within(probe, options.probeMs).catch(ignore));
    if (late) return connect({ discover: late });
    throw explainsRefusal(probeFailure, error) ? probeFailure : error;
  }
}
