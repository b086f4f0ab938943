import { OAuthError, type OAuthTokens } from '@modelcontextprotocol/client';
import type { Fetch } from '../../system/fetch.js';
import { isObject, own, parseJsonOr } from '../../system/json.js';
import { type AuthorizationServer, NotGranted, withoutChallengePages } from './discovery.js';

/** For token requests. It lifts a token out of `authed_user`, where Slack puts it. */
export function tokenFetch(fetch: Fetch): Fetch {
  return async (url, init) => {
    const response = await withoutChallengePages(fetch)(url, init);
    if (response.status !== 200) return response;
    const text = await response.text();
    const reply = parseJsonOr(text);
    const nested = own(reply, 'authed_user');
    if (own(reply, 'access_token') || !isObject(nested) || !nested.access_token) {
      return new Response(text);
    }
    return Response.json({ token_type: 'Bearer', ...nested });
  };
}

/** Whether the provider's refusal is worth another try without `resource`. */
export function refusesResource(server: AuthorizationServer, error: unknown): boolean {
  if (!server.resource || server.resourceRequired) return false;
  if (!(error instanceof OAuthError || error instanceof NotGranted)) return false;
  if (/AADSTS(901002|9010010)\b/.test(error.message)) return true;
  if (error.code === 'access_denied') return false;
  if (server.resourceGuessed) {
    return ['invalid_target', 'invalid_request'].includes(error.code) || namesResource(error);
  }
  // With `invalid_target`, the provider knows the parameter and issues no token for this server.
  // One without an audience could be good elsewhere, so that is for a person to decide.
  return error.code !== 'invalid_target' && namesResource(error);
}

const namesResource = ({ message }: Error): boolean => /\bresource\b(?! owner)/i.test(message);

/** Gives the tokens, and the server as it has to be asked from now on. */
export async function requestTokens(
  server: AuthorizationServer,
  request: (resource: string | undefined) => Promise<OAuthTokens>,
): Promise<{ server: AuthorizationServer; tokens: OAuthTokens }> {
  try {
    return { server, tokens: await request(server.resource) };
  } catch (error) {
    if (!refusesResource(server, error)) throw error;
    const { resource: _refused, ...without } = server;
    const tokens = await request(undefined).catch((second) => {
      // The first try may have used up a code, and then only its refusal tells the cause.
      const spent = second instanceof OAuthError && second.code === 'invalid_grant';
      throw spent ? error : second;
    });
    return { server: without, tokens };
  }
}
