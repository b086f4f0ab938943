import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverAuthorizationServerMetadata,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
  IssuerMismatchError,
  OAuthError,
} from '@modelcontextprotocol/client';
import { ignore } from '../../system/async.js';
import { messageOf, PatchbayError, wayOut } from '../../system/errors.js';
import {
  type Fetch,
  firewallFailure,
  type Http,
  isWebPage,
  parseHttpUrl,
  showUrl,
} from '../../system/fetch.js';
import { hostAndPort } from '../../system/guard.js';
import { isObject, parseJsonOr } from '../../system/json.js';
import type { NextStep, Option } from '../../system/next-step.js';
import { cleanText, quote } from '../../system/text.js';
import { takesDpop } from './dpop.js';
import type { PlainHeaders } from './probe-headers.js';
import { isSameProvider } from './settings.js';

export interface AuthorizationServer {
  url: string;
  metadata?: AuthorizationServerMetadata;
  /** Exactly as advertised, since token endpoints compare it as text. */
  resource?: string;
  /** The server names no resource, so its URL is sent. */
  resourceGuessed?: boolean;
  /** A person wants it sent, even if it is refused. */
  resourceRequired?: boolean;
  /** The MCP server takes tokens that are bound to a key. */
  dpop?: boolean;
  /**
   * The token endpoint's host, when it is private and whoever logged in was allowed to reach it.
   */
  privateHost?: string;
}

export interface Discovery {
  server: AuthorizationServer;
  /** What the server asks for. We add no scope of our own. */
  scope?: string;
  /** Set when that comes from a challenge, and is not just all that the server supports. */
  challengedScope?: string;
}

interface DiscoveryOptions {
  /** Takes the place of the provider that the server names. */
  issuer?: string;
  /** The entry's. They go to the server, and never to a provider. */
  headers?: PlainHeaders;
  /** The WWW-Authenticate of a refused call, for a server that lists its tools to anyone. */
  lastChallenge?: string;
}

const REASON_CHARS = 200;

/** The `cause` of the failure when a server has no login at all. */
export const NO_OAUTH = Symbol('the server offers no OAuth');

const NOT_STORED = 'Nothing was stored.';

export function loginFailure(message: string, way: string | NextStep = NOT_STORED): PatchbayError {
  return new PatchbayError('oauth_failed', message, wayOut(way));
}

const set = (to: string, option: Option, value?: string): NextStep => ({
  do: 'set',
  why: NOT_STORED,
  to,
  option,
  value,
});

export const OTHER_REDIRECT = set('try another redirect host', 'redirectHost', 'localhost');

/** The way out of a refusal, by what the provider said. */
const WAYS: [RegExp, NextStep][] = [
  [/audience/i, set('name the API', 'authParams', 'audience=API')],
  [
    /invalid_target|\bresource\b(?! owner)/i,
    set('go on if you trust the server', 'resource: false'),
  ],
  [/redirect/i, { ...OTHER_REDIRECT, why: `${NOT_STORED} Check the registered port.` }],
  [/scope/i, set('name the scopes', 'scope')],
  [/(invalid|unauthorized)_client/, set('name the right client', 'clientId')],
  [/^invalid_request/, set('add a missing parameter', 'authParams', 'K=V')],
];

function wayPast({ code, message }: { code: string; message: string }): NextStep | undefined {
  return WAYS.find(([pattern]) => pattern.test(`${code} ${message}`))?.[1];
}

/** The error that the browser brought back in place of a code. */
export class NotGranted extends Error {
  readonly code: string;

  constructor(code: string, description: string) {
    super(description);
    this.code = code;
  }
}

/** An SDK error in our words. Its text comes partly from a server, and may echo what we sent. */
export function toLoginFailure(error: unknown, secrets: readonly string[] = []): PatchbayError {
  if (error instanceof PatchbayError) return error;
  if (error instanceof IssuerMismatchError) {
    const got = error.received === undefined ? 'none' : quote(error.received);
    return loginFailure(
      `The issuer should be ${quote(error.expected)}, but the reply names ${got}.`,
      error.kind === 'metadata'
        ? set('go on if you trust that provider', 'issuer', 'URL')
        : undefined,
    );
  }
  if (error instanceof NotGranted) {
    const reason = [error.code, error.message].filter(Boolean).join(': ');
    return loginFailure(
      `The login was not granted (${cleanText(reason, REASON_CHARS)}).`,
      wayPast(error),
    );
  }
  if (error instanceof OAuthError) {
    const reason = cleanText(
      `${error.code}: ${error.message.replace(/: Invalid OAuth error.*/s, '')}`,
      REASON_CHARS,
      secrets,
    );
    return loginFailure(`The authorization server refused (${reason}).`, wayPast(error));
  }
  const malformed = error instanceof Error && /ZodError|SyntaxError/.test(error.name);
  const reason = malformed
    ? 'its reply is not valid, or names a URL that is not http(s)'
    : messageOf(error);
  return loginFailure(
    `The authorization server cannot be used: ${cleanText(reason, REASON_CHARS, secrets)}.`,
  );
}

/** Turns a challenge page into its own error, where the SDK would parse it as OAuth. */
export function withoutChallengePages(fetch: Fetch): Fetch {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (response.status === 403 && isWebPage(response)) throw firewallFailure(response);
    return response;
  };
}

/** The server's reply without a credential. `tools/list` is sent as it cannot open a session. */
async function challengeOf({ fetch }: Http, url: URL, plain?: PlainHeaders): Promise<Response> {
  const headers = {
    ...plain,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
  };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' });
  let response = await fetch(url, { method: 'POST', headers, body });
  if (response.status === 404 || response.status === 405) response = await fetch(url, { headers });
  await response.body?.cancel().catch(ignore);
  return response;
}

/** This document is the server's own. Any other may be a provider's, even on the same origin. */
function isResourceMetadata({ origin, pathname }: URL, server: URL): boolean {
  return origin === server.origin && pathname.includes('/.well-known/oauth-protected-resource');
}

/** The server's published OAuth metadata, if it has any. */
async function publishedMetadata(
  http: Http,
  url: URL,
  challenge: Response,
  { issuer, headers }: DiscoveryOptions = {},
): ReturnType<typeof discoverOAuthServerInfo> {
  let refusal: PatchbayError | undefined;
  let firewall: PatchbayError | undefined;
  const fetchFn: Fetch = async (target, init) => {
    const absent = new Response(null, { status: 404 });
    try {
      const plain = isResourceMetadata(new URL(target), url) ? headers : undefined;
      const sent = { ...plain, ...Object.fromEntries(new Headers(init?.headers)) };
      const response = await http.fetch(target, { ...init, headers: sent });
      if (response.status === 403 && isWebPage(response)) firewall ??= firewallFailure(response);
      const text = await response.text();
      // A web app's catch-all route answers 200 with HTML, which only means that there is no
      // metadata here.
      return response.ok && isObject(parseJsonOr(text)) ? new Response(text) : absent;
    } catch (error) {
      if (error instanceof PatchbayError && error.code === 'redirect') return absent;
      // The SDK would swallow this and go on to a guess.
      if (error instanceof PatchbayError) refusal ??= error;
      throw error;
    }
  };
  const { resourceMetadataUrl } = extractWWWAuthenticateParams(challenge);
  // `discover` checks the issuer, and allows more than the SDK would.
  async function find(): ReturnType<typeof discoverOAuthServerInfo> {
    const options = { resourceMetadataUrl, fetchFn, skipIssuerMetadataValidation: true };
    const advertised = await discoverOAuthServerInfo(url, options);
    if (!issuer) return advertised;
    // The issuer's own word on its endpoints goes before that of anyone who claims to be it.
    const own = await discoverAuthorizationServerMetadata(issuer, {
      fetchFn,
      skipIssuerValidation: true,
    });
    if (!own) return advertised;
    return { ...advertised, authorizationServerUrl: issuer, authorizationServerMetadata: own };
  }
  const info = await find().catch((error) => {
    throw refusal ?? toLoginFailure(error);
  });
  const failure = refusal ?? (info.authorizationServerMetadata ? undefined : firewall);
  if (failure) throw failure;
  return info;
}

/** Whether the server that answered with this 401 offers OAuth. Nothing is registered. */
export async function offersOAuth(http: Http, url: URL, challenge: Response): Promise<boolean> {
  if (extractWWWAuthenticateParams(challenge).resourceMetadataUrl) return true;
  const info = await publishedMetadata(http, url, challenge).catch(ignore);
  return Boolean(info?.resourceMetadata ?? info?.authorizationServerMetadata);
}

export async function discover(
  http: Http,
  url: URL,
  options: DiscoveryOptions,
): Promise<Discovery> {
  const { issuer, headers, lastChallenge } = options;
  const probed = await challengeOf(http, url, headers);
  const challenge =
    lastChallenge && !probed.headers.has('www-authenticate')
      ? new Response(null, { status: 401, headers: { 'www-authenticate': lastChallenge } })
      : probed;
  const challengedScope = extractWWWAuthenticateParams(challenge).scope;
  const info = await publishedMetadata(http, url, challenge, options);
  const { resourceMetadata, authorizationServerMetadata: metadata } = info;
  if (metadata && !isSameProvider(issuer ?? info.authorizationServerUrl, metadata.issuer)) {
    const expected = issuer ?? info.authorizationServerUrl;
    throw toLoginFailure(new IssuerMismatchError('metadata', expected, metadata.issuer));
  }
  if (issuer && !metadata) {
    throw loginFailure(
      `${quote(issuer)} publishes no OAuth metadata.`,
      set('name another provider', 'issuer', 'URL'),
    );
  }
  // Servers of 2025-03-26 may publish nothing and use fixed paths, but they do send a Bearer
  // challenge.
  const wantsBearer = /^bearer/i.test(challenge.headers.get('www-authenticate') ?? '');
  if (!resourceMetadata && !metadata && !wantsBearer) {
    throw new PatchbayError('oauth_failed', `${showUrl(url)} does not offer OAuth.`, {
      hint: 'If it wants a key, add a bearer or header credential.',
      cause: NO_OAUTH,
    });
  }
  const resource = resourceMetadata?.resource;
  if (resource && !checkResourceAllowed({ requestedResource: url, configuredResource: resource })) {
    throw loginFailure(
      `${showUrl(url)} asks for a token that is meant for another server, ${quote(resource)}.`,
    );
  }
  const endpoint = (given: string | undefined, path: string): URL => {
    const parsed = parseHttpUrl(given ?? new URL(path, info.authorizationServerUrl).href);
    if (!parsed) {
      throw loginFailure(`The ${path.slice(1)} URL of the authorization server is not http(s).`);
    }
    return parsed;
  };
  const tokenUrl = endpoint(metadata?.token_endpoint, '/token');
  const loginUrl = endpoint(metadata?.authorization_endpoint, '/authorize');
  // The guard checks both, although it is the person's browser that opens the login URL.
  await http.guard.check(loginUrl);
  await http.guard.check(tokenUrl);
  const isPrivate = await http.guard.isPrivate(tokenUrl).catch(ignore);
  const privateHost = isPrivate ? hostAndPort(tokenUrl) : undefined;
  return {
    server: {
      url: info.authorizationServerUrl,
      metadata,
      privateHost,
      ...(takesDpop(challenge, resourceMetadata) && { dpop: true }),
      ...(resource ? { resource } : { resource: showUrl(url), resourceGuessed: true }),
    },
    challengedScope,
    scope: challengedScope || resourceMetadata?.scopes_supported?.join(' ') || undefined,
  };
}
