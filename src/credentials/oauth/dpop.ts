// Tokens that are bound to a key, RFC 9449.

import type { webcrypto } from 'node:crypto';
import { DpopSession, generateDpopKeyPair, withDpop } from '@modelcontextprotocol/client';
import { ignore } from '../../system/async.js';
import type { Fetch } from '../../system/fetch.js';
import { own } from '../../system/json.js';

/** Kept with the credential, since its refresh token is bound to the key too. */
export type DpopKey = { jwk: webcrypto.JsonWebKey; thumbprint: string };

const ALG = 'ES256';
const CURVE = { name: 'ECDSA', namedCurve: 'P-256' };

/** The provider's support is no sign, as a server that knows only Bearer refuses a bound token. */
export function takesDpop(challenge: Response, resourceMetadata: unknown): boolean {
  const algs = own(resourceMetadata, 'dpop_signing_alg_values_supported');
  if (Array.isArray(algs)) return algs.includes(ALG);
  const schemes = (challenge.headers.get('www-authenticate') ?? '').replace(/"[^"]*"/g, '');
  const isRequired = own(resourceMetadata, 'dpop_bound_access_tokens_required') === true;
  return isRequired || /(^|,)\s*dpop(\s|,|$)/i.test(schemes);
}

export async function newKeyFor(server: { dpop?: boolean }): Promise<DpopKey | undefined> {
  if (!server.dpop) return undefined;
  const { privateKey, thumbprint } = await generateDpopKeyPair({ alg: ALG, extractable: true });
  return { jwk: await crypto.subtle.exportKey('jwk', privateKey), thumbprint };
}

export async function dpopSession({ jwk, thumbprint }: DpopKey): Promise<DpopSession> {
  const publicJwk = { kty: jwk.kty, crv: jwk.crv, x: jwk.x, y: jwk.y };
  const privateKey = await crypto.subtle.importKey('jwk', jwk, CURVE, false, ['sign']);
  const publicKey = await crypto.subtle.importKey('jwk', publicJwk, CURVE, true, ['verify']);
  return DpopSession.create({
    keyPair: { privateKey, publicKey, publicJwk, thumbprint, alg: ALG },
  });
}

/** Adds a proof to each request that carries a bound token. */
export function withProofs(fetch: Fetch, session: DpopSession): Fetch {
  return async (url, init) => {
    const token = new Headers(init?.headers).get('authorization')?.match(/^DPoP (.+)/)?.[1];
    const send = withDpop(session, () => token)(fetch);
    const response = await send(url, init);
    const isMoved = new URL(response.url).pathname !== new URL(url).pathname;
    const challenge = response.headers.get('www-authenticate') ?? '';
    if (!token || response.status !== 401 || !isMoved || !challenge) return response;
    // A proof names its URL, so it does not hold after a redirect.
    await response.body?.cancel().catch(ignore);
    return send(response.url, init);
  };
}
