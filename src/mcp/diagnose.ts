import { extractWWWAuthenticateParams, ProtocolError } from '@modelcontextprotocol/client';
import { BASIC } from '../config/credential-kinds.js';
import type { ResultCode } from '../system/codes.js';
import { messageOf, PatchbayError } from '../system/errors.js';
import { firewallFailure, isWebPage, retryAfterMs, showUrl } from '../system/fetch.js';
import { isObject, own, parseJsonOr } from '../system/json.js';
import type { NextStep } from '../system/next-step.js';
import { quote, quoteMasked } from '../system/text.js';
import type { SessionSettings } from './channel.js';

export const CHECK_THE_URL =
  "Check the URL in the server's documentation. MCP endpoints usually end in /mcp or /sse.";
export const CHECK_THE_LOGS = "Check the server's logs, or tell whoever runs it.";
const WANTS_A_KEY =
  'It needs a key. If its documentation names a header, the type is "httpHeaderAuth".';
const SHOWN_BODY_CHARS = 160;
const SHOWN_ERROR_CHARS = 200;

/** The JSON-RPC error behind a failure, whether it came in a reply or with an HTTP error status. */
export function rpcErrorOf(error: unknown): ProtocolError | undefined {
  if (error instanceof ProtocolError) return error;
  if (error instanceof PatchbayError && error.cause instanceof ProtocolError) return error.cause;
  return undefined;
}

/** Whether the challenge offers Basic, and no token. */
function wantsBasic({ headers }: Response): boolean {
  const challenges = (headers.get('www-authenticate') ?? '').replace(/"[^"]*"/g, '').split(',');
  const schemes = challenges.map((challenge) => challenge.trim().split(' ', 1)[0]?.toLowerCase());
  return schemes.includes('basic') && !schemes.includes('bearer');
}

/** What a 401 or a 403 means. The response is kept as the cause, for OAuth discovery. */
function authFailure(
  response: Response,
  said: string,
  { access, clean }: SessionSettings,
): PatchbayError {
  const { status } = response;
  const where = clean(showUrl(response.url));
  const { credential } = access;
  const wanted = wantsBasic(response) ? BASIC : 'httpBearerAuth';
  const details = { status, credentialType: credential?.type ?? wanted, cause: response };
  if (!credential && access.mayGoTo(response.url)) {
    const message = `${where} needs authentication (HTTP ${status}).${said}`;
    const why = wanted === BASIC ? 'It wants HTTP Basic.' : WANTS_A_KEY;
    const next = { do: 'addCredential', why, type: wanted, url: where } as const;
    return new PatchbayError('auth_required', message, { ...details, next });
  }
  if (!credential) {
    const message = `${where} rejected the key (HTTP ${status}).${said}`;
    const hint = 'Check the headers that were given.';
    return new PatchbayError('auth_rejected', message, { ...details, hint });
  }
  const { error, scope } = extractWWWAuthenticateParams(response);
  const lacksScope = error === 'insufficient_scope';
  const lacking = quoteMasked(scope ?? 'that this needs', access.secrets);
  const why = lacksScope ? ` It lacks the scope ${lacking}.` : said;
  const { id, name, type } = credential;
  const next: NextStep = access.isLogin
    ? { do: 'replaceCredential', id, type, loginUrl: where }
    : { do: 'replaceCredential', id, type, why: 'The key is wrong, expired or lacks rights.' };
  const message = `${where} rejected the credential ${quote(name)} (HTTP ${status}).${why}`;
  return new PatchbayError('auth_rejected', message, { ...details, next });
}

/** The scope that a server found lacking. */
export function wantedScopeOf({ cause }: PatchbayError): string | undefined {
  return cause instanceof Response ? extractWWWAuthenticateParams(cause).scope : undefined;
}

/** The explanation in an error reply: a message in its JSON, or else the body itself. */
function explanationIn(parsed: unknown, body: string): string {
  const error = own(parsed, 'error');
  const candidates = [
    own(error, 'message'),
    own(parsed, 'error_description'),
    own(parsed, 'message'),
    error,
  ];
  return candidates.find((candidate) => typeof candidate === 'string') ?? body;
}

function rpcErrorIn(parsed: unknown): ProtocolError | undefined {
  const error = own(parsed, 'error');
  if (own(parsed, 'jsonrpc') === undefined) return undefined;
  if (!isObject(error) || typeof error.code !== 'number') return undefined;
  return new ProtocolError(error.code, String(error.message), error.data);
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
  const text = page ? '' : settings.clean(explanationIn(parsed, body), SHOWN_BODY_CHARS);
  const said = text ? ` It said: ${text}` : '';
  if (status === 401 || status === 403) return authFailure(response, said, settings);

  const cause = rpcErrorIn(parsed);
  const waitMs = retryAfterMs(response);
  const later = `Try again ${waitMs === undefined ? 'later' : `in ${Math.ceil(waitMs / 1000)} s`}.`;
  const fail = (code: ResultCode, hint: string): PatchbayError =>
    new PatchbayError(code, `${showUrl(response.url)} answered HTTP ${status}.${said}`, {
      status,
      hint,
      cause,
      retryAfterMs: waitMs,
    });
  if (status === 404 || status === 410) return fail('not_found', CHECK_THE_URL);
  if (status === 407) {
    return fail('blocked', 'The proxy wants a user and password; put them in its URL.');
  }
  if (status === 429) return fail('rate_limited', later);
  if (status >= 500) return fail('server_error', `The fault is the server's. ${later}`);
  return cause
    ? fail('protocol', 'The server speaks MCP but refuses this client. Tell whoever runs it.')
    : fail('not_mcp', CHECK_THE_URL);
}

/** Any error from connecting, under one of our codes. */
export function toFailure(error: unknown, settings: SessionSettings): PatchbayError {
  if (error instanceof PatchbayError) return error;
  const rpc = rpcErrorOf(error);
  const said = settings.clean(messageOf(error), SHOWN_ERROR_CHARS);
  const message = rpc
    ? `The server answered with error ${rpc.code}: ${said}`
    : `The server broke the protocol: ${said}`;
  return new PatchbayError('protocol', message, {
    hint: CHECK_THE_LOGS,
    cause: error,
  });
}
