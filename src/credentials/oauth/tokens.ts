import {
  type AddClientAuthentication,
  createPrivateKeyJwtAuth,
  fetchToken,
  type OAuthClientProvider,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
  selectClientAuthMethod,
} from '@modelcontextprotocol/client';
import type { SecretValue } from '../../config/credential-parsing.js';
import type { Caller } from '../../context/context.js';
import type { Credential, LoginSettings } from '../../context/credential.js';
import { PatchbayError } from '../../system/errors.js';
import { type Http, withHttp } from '../../system/fetch.js';
import { networkFor } from '../../system/guard.js';
import { compact } from '../../system/json.js';
import { emit } from '../../system/report.js';
import { quote } from '../../system/text.js';
import { serverUrlOf } from '../binding.js';
import { changeCredential } from '../manage.js';
import { isMachineClient } from '../next-secret.js';
import { readValue } from '../secret.js';
import type { IdentityProvider } from './assertion.js';
import { grantOf } from './assertion.js';
import { type AuthorizationServer, discover, toLoginFailure } from './discovery.js';
import type { DpopKey } from './dpop.js';
import { dpopSession, newKeyFor } from './dpop.js';
import { headersAt, type PlainHeaders } from './probe-headers.js';
import { requestTokens, tokenFetch } from './token-endpoint.js';

export type OAuthClient = {
  clientId: string;
  clientSecret?: string | { env: string };
  privateKey?: string | { env: string };
  algorithm?: string;
  authMethod?: string;
  /** Set when we registered the client ourselves, for this redirect. */
  registeredFor?: string;
};

export type OAuthSecret = {
  grant?: 'authorization_code' | 'client_credentials' | 'jwt_bearer';
  /** For `jwt_bearer`: a workload's own token, or where to get one for a person. */
  assertion?: SecretValue;
  identityProvider?: IdentityProvider;
  dpopKey?: DpopKey;
  /** New with each login and kept by a refresh, so that an open session can tell them apart. */
  loginId?: string;
  client?: OAuthClient;
  server?: AuthorizationServer;
  scope?: string;
  /** What the person set at login, for the next one. */
  settings?: LoginSettings;
  /** The entry's at login, for a next one that has no config at hand. */
  headers?: PlainHeaders;
  tokens?: {
    accessToken: string;
    refreshToken?: string;
    refreshAt?: number;
    expiresAt?: number;
    scheme?: 'DPoP';
  };
  /** Where n8n keeps its tokens. A host that hands these over refreshes them itself. */
  oauthTokenData?: { access_token?: string };
};

export const OAUTH_TIMEOUT_MS = 20_000;
// A token is refreshed this long before it expires, or after four fifths of a short life.
const REFRESH_EARLY_MS = 60_000;
const REVOKED = [
  'invalid_grant',
  'invalid_client',
  'unauthorized_client',
  'invalid_token',
  'access_denied',
  // Slack's words for it.
  'invalid_refresh_token',
  'token_revoked',
  // GitHub's.
  'bad_refresh_token',
  'incorrect_client_credentials',
];

export function toTokens({
  access_token,
  refresh_token,
  expires_in,
  token_type,
}: OAuthTokens): OAuthSecret['tokens'] {
  const lifetimeMs = expires_in ? expires_in * 1000 : undefined;
  const expiresAt = lifetimeMs && Date.now() + lifetimeMs;
  const refreshAt =
    lifetimeMs && Date.now() + lifetimeMs - Math.min(REFRESH_EARLY_MS, lifetimeMs / 5);
  const scheme = /^dpop$/i.test(token_type) ? ('DPoP' as const) : undefined;
  return compact({
    accessToken: access_token,
    refreshToken: refresh_token,
    refreshAt,
    expiresAt,
    scheme,
  });
}

/** How the client proves who it is. The SDK's Basic lacks the encoding of RFC 6749, 2.3.1. */
function authenticationOf(
  client: OAuthClient,
  { metadata }: AuthorizationServer,
  owner: { name: string },
): AddClientAuthentication {
  const { clientId, authMethod, algorithm: alg = 'RS256' } = client;
  if (client.privateKey) {
    const privateKey = readValue(client.privateKey, owner);
    return createPrivateKeyJwtAuth({ issuer: clientId, subject: clientId, alg, privateKey });
  }
  const secret = client.clientSecret ? readValue(client.clientSecret, owner) : undefined;
  const method = selectClientAuthMethod(
    compact({ client_id: clientId, client_secret: secret, token_endpoint_auth_method: authMethod }),
    metadata?.token_endpoint_auth_methods_supported ?? [],
  );
  return (headers, form) => {
    if (secret && method === 'client_secret_basic') {
      const pair = [clientId, secret].map(encodeURIComponent).join(':');
      headers.set('authorization', `Basic ${btoa(pair)}`);
      return;
    }
    form.set('client_id', clientId);
    if (secret && method === 'client_secret_post') form.set('client_secret', secret);
  };
}

/** What every request in a client's name needs. */
export function asClient(
  client: OAuthClient,
  server: AuthorizationServer,
  owner = { name: client.clientId },
) {
  return {
    metadata: server.metadata,
    clientInformation: { client_id: client.clientId },
    addClientAuthentication: authenticationOf(client, server, owner),
  };
}

/** A client for token requests, which may reach the private endpoint that was reached at login. */
export function withTokenEndpoint<T>(
  context: Caller,
  serverUrl: string,
  server: AuthorizationServer | undefined,
  work: (http: Http) => Promise<T>,
): Promise<T> {
  const { limits } = context;
  const network = networkFor(context);
  const allowHosts = [
    ...(network.allowHosts ?? []),
    ...(server?.privateHost ? [server.privateHost] : []),
  ];
  const options = { network: { ...network, allowHosts }, limits, timeoutMs: OAUTH_TIMEOUT_MS };
  return withHttp(new URL(serverUrl), options, work);
}

export function accessTokenOf({ secret }: Credential): string | undefined {
  const { tokens, oauthTokenData } = secret as OAuthSecret;
  return tokens?.accessToken ?? oauthTokenData?.access_token;
}

export function isFresh(credential: Credential): boolean {
  const refreshAt =
    (credential.secret as OAuthSecret).tokens?.refreshAt ?? Number.POSITIVE_INFINITY;
  return accessTokenOf(credential) !== undefined && Date.now() < refreshAt;
}

function lostGrant(credential: Credential, why: string): PatchbayError {
  const { id, type } = credential;
  const isMachine = isMachineClient(credential);
  const login = !isMachine && { loginUrl: serverUrlOf(credential) ?? '' };
  const next = { do: 'replaceCredential', id, type, ...login } as const;
  const message = `The ${isMachine ? 'secret' : 'login'} of ${quote(credential.name)} ${why}.`;
  return new PatchbayError('auth_rejected', message, { next, credentialType: type });
}

/** Gets new tokens with the refresh token, or with a grant that needs no browser. */
async function renewTokens(context: Caller, credential: Credential): Promise<OAuthSecret> {
  const secret = credential.secret as OAuthSecret;
  const { client, tokens } = secret;
  const refreshToken = tokens?.refreshToken;
  const machine = isMachineClient(credential);
  if (!client || !(machine || refreshToken)) throw lostGrant(credential, 'has expired');
  const clientSecret = client.clientSecret && readValue(client.clientSecret, credential);
  const secrets = [clientSecret ?? '', refreshToken ?? ''];
  const url = serverUrlOf(credential) ?? '';
  try {
    return await withTokenEndpoint(context, url, secret.server, async (http) => {
      const found = secret.server
        ? { server: secret.server }
        : await discover(http, new URL(url), { headers: await headersAt(context, url) });
      const { server } = found;
      const scope = secret.scope ?? found.scope;
      const dpopKey = secret.dpopKey ?? (await newKeyFor(server));
      const dpop = dpopKey && (await dpopSession(dpopKey));
      const request = { ...asClient(client, server, credential), fetchFn: tokenFetch(http.fetch) };
      if (!machine && refreshToken) {
        const refresh = { ...request, refreshToken, dpop };
        const ask = (resource?: string) =>
          refreshAuthorization(server.url, { ...refresh, resource });
        // Only our own guess is given up. A resource that the server named stays as at login.
        const renewed = server.resourceGuessed
          ? await requestTokens(server, ask)
          : { server, tokens: await ask(server.resource) };
        return { ...secret, server: renewed.server, tokens: toTokens(renewed.tokens) };
      }
      const form = await grantOf(http, credential, { server, scope, url }, secrets);
      // These members are all that `fetchToken` reads for such a grant.
      const provider = {
        clientMetadata: {},
        clientInformation: () => request.clientInformation,
        prepareTokenRequest: () => new URLSearchParams({ ...form, ...(scope && { scope }) }),
        addClientAuthentication: request.addClientAuthentication,
        dpop: () => dpop,
      } as OAuthClientProvider;
      const got = await requestTokens(server, (resource) =>
        fetchToken(provider, server.url, { ...request, resource }),
      );
      return {
        ...secret,
        ...(dpopKey && { dpopKey }),
        server: got.server,
        scope,
        tokens: toTokens(got.tokens),
      };
    });
  } catch (error) {
    if (error instanceof OAuthError && REVOKED.includes(error.code)) {
      throw lostGrant(credential, `was revoked or has expired (${error.code})`);
    }
    if (error instanceof PatchbayError) throw error;
    const { message } = toLoginFailure(error, secrets);
    throw new PatchbayError('server_error', message, {
      hint: 'The login is kept. Try again later.',
    });
  }
}

/**
 * The credential with a token other than the one in `stale`. Whoever gets the lock first refreshes,
 * and the others find the result, so a rotating refresh token is used once. No caller's deadline
 * can cut a refresh short.
 */
export async function freshCredential(
  context: Caller,
  stale: Credential,
  { refused = false } = {},
): Promise<Credential> {
  return changeCredential(context, stale.id, async (credential) => {
    const expiresAt =
      (credential.secret as OAuthSecret).tokens?.expiresAt ?? Number.POSITIVE_INFINITY;
    const usable = accessTokenOf(credential) !== undefined && Date.now() < expiresAt;
    if (usable && accessTokenOf(credential) !== accessTokenOf(stale)) return credential;
    try {
      return { ...credential, secret: await renewTokens(context, credential) };
    } catch (error) {
      // An early refresh may fail without harm, as long as the old token still works.
      if (!usable || refused) throw error;
      emit(context, { type: 'error', error, during: 'refreshing a token early' });
      return credential;
    }
  });
}
