import {
  computeScopeUnion,
  exchangeAuthorization,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from '@modelcontextprotocol/client';
import type { Context } from '../../context/context.js';
import type { LoginSettings } from '../../context/credential.js';
import { defineTable, randomId } from '../../store/records.js';
import type { Warning } from '../../system/errors.js';
import { showUrl, withHttp } from '../../system/fetch.js';
import { networkFor } from '../../system/guard.js';
import { compact, fingerprint } from '../../system/json.js';
import { bindToIssuer, type ClientOptions, chooseClient, hostClient } from './client.js';
import { type AuthorizationServer, discover, NotGranted, toLoginFailure } from './discovery.js';
import { dpopSession, newKeyFor } from './dpop.js';
import { challengeAt, headersAt, type PlainHeaders } from './probe-headers.js';
import { needsOf, warningsFor } from './providers.js';
import { expectedIssuer, mergeSettings, redirectFor } from './settings.js';
import { requestTokens, tokenFetch } from './token-endpoint.js';
import {
  asClient,
  OAUTH_TIMEOUT_MS,
  type OAuthClient,
  type OAuthSecret,
  toTokens,
  withTokenEndpoint,
} from './tokens.js';

// The two halves of the authorization-code grant.

interface Attempt {
  url: string;
  state: string;
  /** The secret of the credential that is being renewed. */
  previous?: OAuthSecret;
  /** A scope that the server found lacking. */
  wantedScope?: string;
}

/** What has to be kept until the browser comes back. */
export interface Authorization {
  url: string;
  server: AuthorizationServer;
  client: OAuthClient;
  /** Names the client among those that the scope shares. */
  registration?: string;
  codeVerifier: string;
  redirectUri: string;
  scope?: string;
  settings?: LoginSettings;
  headers?: PlainHeaders;
}

// A host may not follow up a refusal by itself, so the person's next login knows of it too.
const refusals = defineTable<true>('resource-refusal');
const REFUSAL_MS = 24 * 60 * 60_000;

type Place = Pick<Authorization, 'url' | 'server'>;
const refusalId = ({ user }: Context, { url, server }: Place): string =>
  fingerprint([user ?? null, showUrl(url), server.url]);

export async function noteResourceRefused(context: Context, place: Place): Promise<void> {
  await refusals(context).put(refusalId(context, place), true, { ttlMs: REFUSAL_MS });
}

/** Discovers the server's OAuth setup, picks scopes and a client, and builds the login URL. */
export async function authorize(
  context: Context,
  { url, state, previous, wantedScope }: Attempt,
  options: ClientOptions & LoginSettings & { scope?: string },
): Promise<Authorization & { authorizationUrl: URL; warnings: Warning[] }> {
  const chosen = mergeSettings(previous?.settings, options);
  const ofHost = options.clientId ? undefined : hostClient(context, url, chosen.issuer);
  const settings = mergeSettings(ofHost, chosen);
  const redirectUri = redirectFor(options.redirectUri, settings);
  const headers = (await headersAt(context, url)) ?? previous?.headers;
  return withHttp(
    new URL(url),
    { ...context, network: networkFor(context), timeoutMs: OAUTH_TIMEOUT_MS },
    async (http) => {
      const lastChallenge = await challengeAt(context, url);
      const found = await discover(http, new URL(url), {
        issuer: settings.issuer,
        headers,
        lastChallenge,
      });
      const { server } = found;
      if (ofHost && !ofHost.issuer) await bindToIssuer(context, url, ofHost, server.url);
      const held = previous?.server?.url === server.url ? previous.scope : undefined;
      // What the server merely supports is asked for only when nothing else is known.
      const needed = computeScopeUnion(held, wantedScope || undefined, found.challengedScope);
      const wanted = options.scope ?? needed ?? found.scope;
      const needs = needsOf(server, wanted);
      let { scope } = needs;
      // This is how OpenID providers grant a refresh token.
      if (scope && server.metadata?.scopes_supported?.includes('offline_access')) {
        scope = computeScopeUnion(scope, 'offline_access');
      }
      const { resource, authParams = {} } = mergeSettings(needs, settings);
      const refused = await refusals(context).get(refusalId(context, { url, server }));
      if (resource) server.resourceRequired = true;
      else if (resource === false || refused) delete server.resource;

      const { client, registration } = await chooseClient(
        context,
        http,
        { url, server, scope },
        { ...options, ...ofHost, redirectUri },
        previous,
      );
      const started = await startAuthorization(server.url, {
        ...server,
        clientInformation: { client_id: client.clientId },
        redirectUrl: redirectUri,
        scope,
        state,
      });
      for (const [name, value] of Object.entries(authParams)) {
        started.authorizationUrl.searchParams.set(name, value);
      }
      const warnings = warningsFor(server, settings);
      return {
        ...started,
        url,
        server,
        client,
        redirectUri,
        registration,
        scope: scope ?? wanted,
        settings: chosen,
        headers,
        warnings,
      };
    },
  ).catch((error) => Promise.reject(toLoginFailure(error)));
}

/** Trades the callback's code for tokens. */
export async function exchange(
  context: Context,
  { url, server, client, codeVerifier, redirectUri, scope, settings = {}, headers }: Authorization,
  callback: URLSearchParams,
): Promise<OAuthSecret> {
  const iss = callback.get('iss') ?? undefined;
  const metadata = server.metadata && {
    ...server.metadata,
    issuer: expectedIssuer(server.metadata.issuer, iss),
  };
  // Checked first, since not even an error from the wrong issuer is to be believed.
  validateAuthorizationResponseIssuer({
    iss,
    expectedIssuer: metadata?.issuer,
    issParameterSupported: metadata?.authorization_response_iss_parameter_supported === true,
  });
  const authorizationCode = callback.get('code');
  if (!authorizationCode) {
    throw new NotGranted(
      callback.get('error') ?? 'no code',
      callback.get('error_description') ?? '',
    );
  }
  const dpopKey = await newKeyFor(server);
  const request = {
    dpop: dpopKey && (await dpopSession(dpopKey)),
    ...asClient(client, server),
    metadata,
    authorizationCode,
    iss,
    codeVerifier,
    redirectUri,
  };
  const got = await withTokenEndpoint(context, url, server, ({ fetch }) =>
    requestTokens(server, (resource) =>
      exchangeAuthorization(server.url, { ...request, resource, fetchFn: tokenFetch(fetch) }),
    ),
  );
  return compact({
    grant: 'authorization_code',
    loginId: randomId('login_'),
    client,
    server: got.server,
    scope: got.tokens.scope ?? scope,
    settings: Object.keys(settings).length > 0 ? settings : undefined,
    headers,
    dpopKey,
    tokens: toTokens(got.tokens),
  });
}
