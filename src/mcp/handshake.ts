import {
  Client,
  type ClientOptions,
  type DiscoverResult,
  type jsonSchemaValidator,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/client';
import { ignore, within } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import { type JsonObject, own } from '../system/json.js';
import { PRODUCT } from '../system/version.js';
import { rpcErrorOf } from './diagnose.js';
import { MODERN_VERSION, type SessionTransport } from './session-transport.js';
import type { SessionSettings } from './settings.js';

export interface HandshakeOptions {
  /** How long to wait for the version probe before trying the older handshake as well. 0 sends no probe. */
  probeMs: number;
  capabilities?: ClientOptions['capabilities'];
  /** Sets handlers on the client before it connects. */
  prepare?(client: Client): void;
}

const INVALID_PARAMS = -32602;
const UNSUPPORTED_VERSION = -32022;
// These say nothing about the protocol, so asking differently would only fail again.
const FINAL = ['dns', 'tls', 'too_large'];

// Results are checked by our own validator, which knows the limits and both dialects.
const NO_VALIDATION: jsonSchemaValidator = {
  getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
};

/** A refusal of the version that still lists ours, as during a rolling upgrade, is worth one more try. */
function offersModern(error: unknown): boolean {
  const rpc = rpcErrorOf(error);
  return (
    rpc?.code === UNSUPPORTED_VERSION &&
    [own(rpc.data, 'supported')].flat().includes(MODERN_VERSION)
  );
}

/** A server of the new era only refuses every `initialize`, so what stopped the probe is the real cause. */
function explainsRefusal(probeFailure: unknown, refusal: unknown): boolean {
  const codes = ['auth_required', 'auth_rejected', 'rate_limited', 'server_error'];
  if (!(probeFailure instanceof PatchbayError) || !codes.includes(probeFailure.code)) return false;
  const badRequest = refusal instanceof PatchbayError && refusal.details.status === 400;
  return offersModern(refusal) || (badRequest && probeFailure.code.startsWith('auth_'));
}

function toDiscovery(result: JsonObject): DiscoverResult | undefined {
  if (
    !Array.isArray(result.supportedVersions) ||
    !result.supportedVersions.includes(MODERN_VERSION)
  )
    return undefined;
  return {
    supportedVersions: [MODERN_VERSION],
    capabilities: own(result.capabilities, 'tools') ? { tools: {} } : {},
  };
}

/** Finds out which era the server speaks, on one connection, and returns a client that is ready. */
export async function handshake(
  transport: SessionTransport,
  settings: SessionSettings,
  options: HandshakeOptions,
): Promise<Client> {
  async function connect(
    how: { discover: DiscoverResult } | { versions: string[] },
  ): Promise<Client> {
    const supportedProtocolVersions = 'versions' in how ? how.versions : undefined;
    const { capabilities } = options;
    const client = new Client(PRODUCT, {
      capabilities,
      supportedProtocolVersions,
      jsonSchemaValidator: NO_VALIDATION,
    });
    options.prepare?.(client);
    const prior =
      'discover' in how ? ({ kind: 'modern', discover: how.discover } as const) : undefined;
    await client.connect(transport, {
      prior,
      timeout: Math.min(settings.timeoutMs + 1000, 2 ** 31 - 1),
    });
    return client;
  }

  /** A server should answer with a version of its own, but some refuse any that they do not know. */
  async function initialize(versions: string[]): Promise<Client> {
    try {
      return await connect({ versions });
    } catch (error) {
      const code = rpcErrorOf(error)?.code;
      const status = error instanceof PatchbayError ? error.details.status : undefined;
      const refused =
        code === INVALID_PARAMS ||
        code === UNSUPPORTED_VERSION ||
        code === -32600 ||
        (code === -32000 && status !== 400);
      if (!refused || versions.length === 1 || transport.serverVersion || transport.broken.aborted)
        throw error;
      const client = await initialize(versions.slice(1)).catch(() => Promise.reject(error));
      transport.warn({
        code: 'version_refused',
        message: 'The server refuses newer protocol versions instead of naming its own.',
      });
      return client;
    }
  }

  const versions = SUPPORTED_PROTOCOL_VERSIONS.filter(
    (version) => version < MODERN_VERSION && version >= '2024-11-05',
  );
  if (options.probeMs === 0) return initialize(versions);
  const ask = (): Promise<JsonObject> => transport.request('server/discover', {}, true);
  let probeFailure: unknown;
  const asked = ask().catch((error) => (offersModern(error) ? ask() : Promise.reject(error)));
  const probe = asked.then(toDiscovery, (error) => {
    probeFailure = error;
    if (transport.broken.aborted || (error instanceof PatchbayError && FINAL.includes(error.code)))
      throw error;
    return undefined;
  });
  const discover = await within(probe, options.probeMs);
  if (discover) return connect({ discover });
  try {
    return await initialize(versions);
  } catch (error) {
    // The probe's answer may only have been slow.
    const late = rpcErrorOf(error) && (await within(probe, options.probeMs).catch(ignore));
    if (!late) throw explainsRefusal(probeFailure, error) ? probeFailure : error;
    return connect({ discover: late });
  }
}
