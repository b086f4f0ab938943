// The JWT-bearer grant (RFC 7523), for a company's identity provider and for workloads.

import { parseErrorResponse, requestJwtAuthorizationGrant } from '@modelcontextprotocol/client';
import type { SecretValue } from '../../config/credential-parsing.js';
import type { Credential } from '../../context/credential.js';
import type { Fetch, Http } from '../../system/fetch.js';
import { showUrl } from '../../system/fetch.js';
import { own, parseJsonOr } from '../../system/json.js';
import { quote } from '../../system/text.js';
import { readValue } from '../secret.js';
import type { Discovery } from './discovery.js';
import { loginFailure } from './discovery.js';

export type IdentityProvider = {
  issuer: string;
  clientId: string;
  clientSecret?: SecretValue;
  idToken: SecretValue;
};

type Assertions = { assertion?: SecretValue; identityProvider?: IdentityProvider };

/** The SDK's discovery insists on fields that only a login in a browser needs. */
async function tokenEndpointOf(http: Http, issuer: string): Promise<string> {
  const bare = (url: unknown): string => String(url).replace(/\/$/, '');
  const response = await http.fetch(`${bare(issuer)}/.well-known/openid-configuration`);
  const metadata = parseJsonOr(await response.text());
  const endpoint = own(metadata, 'token_endpoint');
  if (typeof endpoint === 'string' && bare(own(metadata, 'issuer')) === bare(issuer))
    return endpoint;
  throw loginFailure(
    `${quote(issuer)} publishes no OpenID metadata of its own (HTTP ${response.status}).`,
    "Check the identity provider's issuer.",
  );
}

/** The fields of a token request that needs no browser. All that is secret goes into `secrets`. */
export async function grantOf(
  http: Http,
  credential: Credential,
  { server, scope, url }: Discovery & { url: string },
  secrets: string[],
): Promise<Record<string, string>> {
  const { assertion, identityProvider } = credential.secret as Assertions;
  function read(value: SecretValue): string {
    const text = readValue(value, credential);
    secrets.push(text);
    return text;
  }
  const grant_type = 'urn:ietf:params:oauth:grant-type:jwt-bearer';
  if (assertion) return { grant_type, assertion: read(assertion) };
  if (!identityProvider) return { grant_type: 'client_credentials' };

  // The SDK would reduce a refusal to text, and its code tells whether to try again.
  const fetchFn: Fetch = async (target, init) => {
    const response = await http.fetch(target, init);
    if (!response.ok) throw await parseErrorResponse(response);
    return response;
  };
  const { issuer, clientId, clientSecret, idToken } = identityProvider;
  const { jwtAuthGrant } = await requestJwtAuthorizationGrant({
    tokenEndpoint: await tokenEndpointOf(http, issuer),
    clientId,
    clientSecret: clientSecret && read(clientSecret),
    idToken: read(idToken),
    audience: server.metadata?.issuer ?? server.url,
    resource: server.resource ?? showUrl(url),
    scope,
    fetchFn,
  });
  return { grant_type, assertion: read(jwtAuthGrant) };
}
