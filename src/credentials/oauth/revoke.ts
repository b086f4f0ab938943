// Token revocation, RFC 7009.

import type { Caller } from '../../context/context.js';
import type { Credential } from '../../context/credential.js';
import { ignore } from '../../system/async.js';
import { messageOf, type Warning } from '../../system/errors.js';
import { type Http, parseHttpUrl } from '../../system/fetch.js';
import { own } from '../../system/json.js';
import { cleanText, quote } from '../../system/text.js';
import { serverUrlOf } from '../binding.js';
import { type AuthorizationServer, loginFailure } from './discovery.js';
import { asClient, type OAuthClient, type OAuthSecret, withTokenEndpoint } from './tokens.js';

const REASON_CHARS = 200;

/** The SDK drops this field from OpenID metadata, so there we read the document again. */
async function endpointOf(http: Http, { url, metadata }: AuthorizationServer): Promise<unknown> {
  const stored = own(metadata, 'revocation_endpoint');
  if (stored || !own(metadata, 'jwks_uri')) return stored;
  const response = await http.fetch(`${url.replace(/\/$/, '')}/.well-known/openid-configuration`);
  if (response.status >= 500) throw loginFailure(`The provider gave HTTP ${response.status}.`);
  return own(await response.json().catch(ignore), 'revocation_endpoint');
}

/** The client proves who it is as it does at the token endpoint. */
async function requestFor(
  credential: Credential,
  client: OAuthClient,
  server: AuthorizationServer,
  fields: Record<string, string>,
): Promise<RequestInit> {
  const body = new URLSearchParams(fields);
  const headers = new Headers({ 'content-type': 'application/x-www-form-urlencoded' });
  const { addClientAuthentication, metadata } = asClient(client, server, credential);
  await addClientAuthentication(headers, body, server.url, metadata);
  return { method: 'POST', headers, body: body.toString() };
}

/** False where there is no grant of ours, or the provider offers no revocation. */
async function revoke(context: Caller, credential: Credential): Promise<boolean> {
  const { client, server, tokens } = credential.secret as OAuthSecret;
  const serverUrl = serverUrlOf(credential);
  if (!client || !server || !tokens || !serverUrl) return false;
  return withTokenEndpoint(context, serverUrl, server, async (http) => {
    const advertised = await endpointOf(http, server);
    if (!advertised) return false;
    const endpoint = parseHttpUrl(String(advertised));
    if (!endpoint || (endpoint.protocol === 'http:' && server.url.startsWith('https:'))) {
      throw loginFailure("The provider's revocation URL is not https.");
    }
    // Revoking a refresh token ends the access tokens of its grant too.
    const fields = tokens.refreshToken
      ? { token: tokens.refreshToken, token_type_hint: 'refresh_token' }
      : { token: tokens.accessToken, token_type_hint: 'access_token' };
    const response = await http.fetch(
      endpoint,
      await requestFor(credential, client, server, fields),
    );
    await response.body?.cancel().catch(ignore);
    if (!response.ok) throw loginFailure(`The provider gave HTTP ${response.status}.`);
    return true;
  });
}

/** Never throws, since the credential is gone whatever the provider says. */
export async function revokeGrant(
  context: Caller,
  credential: Credential,
): Promise<{ revoked: boolean; warnings: Warning[] }> {
  try {
    return { revoked: await revoke(context, credential), warnings: [] };
  } catch (error) {
    const { accessToken = '', refreshToken = '' } = (credential.secret as OAuthSecret).tokens ?? {};
    const reason = cleanText(messageOf(error), REASON_CHARS, [accessToken, refreshToken]);
    const message =
      `The login of ${quote(credential.name)} was not revoked. ${reason} ` +
      "Withdraw it in the provider's account settings.";
    return { revoked: false, warnings: [{ code: 'not_revoked', message }] };
  }
}
