import { extractWWWAuthenticateParams, ProtocolError } from '@modelcontextprotocol/client';
import { isOAuthType } from '../config/schema.js';
import { loginAgain } from '../credentials/oauth/tokens.js';
import { messageOf, PatchbayError } from '../system/errors.js';
import { firewallFailure, isWebPage, retryAfterMs, showUrl } from '../system/fetch.js';
import { isObject, own, parseJsonOr } from '../system/json.js';
import { quote } from '../system/text.js';
import type { SessionSettings } from './settings.js';

export const CHECK_THE_URL =
  "Check the URL in the server's documentation. MCP endpoints usually end in /mcp or /sse.";

/** The JSON-RPC error behind a failure, whether it came in a reply or with an HTTP error status. */
export function rpcErrorOf(error: unknown): ProtocolError | undefined {
  if (error instanceof ProtocolError) return error;
  return error instanceof PatchbayError && error.cause instanceof ProtocolError
    ? error.cause
    : undefined;
}

/** What a 401 or a 403 means. The response is kept as the cause, for OAuth discovery. */
function authFailure(response: Response, said: string, { access }: SessionSettings): PatchbayError {
  const { status } = response;
  const where = showUrl(response.url);
  const { credential } = access;
  if (!credential) {
    const ownHeaders = !access.mayGoTo(response.url);
    const hint = ownHeaders
      ? 'Check the headers that were given.'
      : 'It needs a key. Call ask_credential with credentialType "httpBearerAuth" and this url, or with "httpHeaderAuth" if its documentation names a header.';
    const message = `${where} ${ownHeaders ? 'rejected the key' : 'needs authentication'} (HTTP ${status}).${said}`;
    const details = { status, hint, credentialType: 'httpBearerAuth', cause: response };
    return new PatchbayError(ownHeaders ? 'auth_rejected' : 'auth_required', message, details);
  }
  const { error, scope } = extractWWWAuthenticateParams(response);
  const lacking =
    error === 'insufficient_scope'
      ? ` It lacks the scope ${quote(scope ?? 'that this needs')}.`
      : said;
  const hint = isOAuthType(credential.type)
    ? loginAgain(credential, where)
    : `The key is wrong, expired or lacks rights. Call ask_credential with credentialType "${credential.type}" and replace "${credential.id}", or run \`patchbay credentials replace ${credential.id}\`.`;
  const message = `${where} rejected the credential ${quote(credential.name)} (HTTP ${status}).${lacking}`;
  return new PatchbayError('auth_rejected', message, {
    status,
    hint,
    credentialType: credential.type,
    cause: response,
  });
}

/** The scope that a server found lacking. */
export function wantedScopeOf({ cause }: PatchbayError): string | undefined {
  const challenge = cause instanceof Response ? extractWWWAuthenticateParams(cause) : {};
  return challenge.error === 'insufficient_scope' ? challenge.scope : undefined;
}

/** Names the failure behind an HTTP status. `body` is the start of the reply. */
export function httpFailure(
  response: Response,
  body: string,
  settings: SessionSettings,
): PatchbayError {
  const { status } = response;
  const page = isWebPage(response) && /^\s*</.test(body);
  if (status === 403 && page) return firewallFailure(response);
  const parsed = parseJsonOr(body);
  const error = own(parsed, 'error');
  const words = [
    own(error, 'message'),
    own(parsed, 'error_description'),
    own(parsed, 'message'),
    error,
    body,
  ];
  const text = page
    ? ''
    : settings.clean(words.find((each) => typeof each === 'string') ?? '', 160);
  const said = text ? ` It said: ${text}` : '';
  if (status === 401 || status === 403) return authFailure(response, said, settings);

  const isRpc =
    isObject(error) && typeof error.code === 'number' && own(parsed, 'jsonrpc') !== undefined;
  const cause = isRpc
    ? new ProtocolError(error.code as number, String(error.message), error.data)
    : undefined;
  const waitMs = retryAfterMs(response);
  const later = `Try again ${waitMs === undefined ? 'later' : `in ${Math.ceil(waitMs / 1000)} s`}.`;
  const fail = (code: string, hint: string): PatchbayError =>
    new PatchbayError(code, `${showUrl(response.url)} answered HTTP ${status}.${said}`, {
      status,
      hint,
      cause,
      retryAfterMs: waitMs,
    });
  if (status === 404 || status === 410) return fail('not_found', CHECK_THE_URL);
  if (status === 407)
    return fail('blocked', 'The proxy wants a user and password; put them in its URL.');
  if (status === 429) return fail('rate_limited', later);
  if (status >= 500) return fail('server_error', `The fault is the server's. ${later}`);
  return isRpc
    ? fail('protocol', 'The server speaks MCP but refuses this client. Tell whoever runs it.')
    : fail('not_mcp', CHECK_THE_URL);
}

/** Any error from connecting, under one of our codes. */
export function toFailure(error: unknown, settings: SessionSettings): PatchbayError {
  if (error instanceof PatchbayError) return error;
  const rpc = rpcErrorOf(error);
  if (rpc?.data instanceof PatchbayError) return rpc.data;
  const said = settings.clean(messageOf(error), 200);
  const message = rpc
    ? `The server answered with error ${rpc.code}: ${said}`
    : `The server broke the protocol: ${said}`;
  return new PatchbayError('protocol', message, {
    hint: "Check the server's logs, or tell whoever runs it.",
    cause: error,
  });
}
