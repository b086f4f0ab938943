import { timingSafeEqual } from 'node:crypto';
import { isIP } from 'node:net';
import type { MiddlewareHandler } from 'hono';
import { cors } from 'hono/cors';
import { invalidInput, PatchbayError } from '../system/errors.js';
import { parseHttpUrl } from '../system/fetch.js';
import { bareHostname } from '../system/guard.js';
import { sha256 } from '../system/json.js';
import { quote } from '../system/text.js';

export interface GateOptions {
  /** Where browsers and other services reach this server. */
  publicUrl?: string;
  /**
   * Names by which it may be reached, besides localhost, IP addresses and that of `publicUrl`. `*`
   * allows any.
   */
  hostnames?: readonly string[];
  /** The origins whose pages may call it. Default: none. */
  corsOrigins?: readonly string[];
}

const PREFLIGHT_CACHE_SECONDS = 600;

export function originOf(url: string): string {
  const parsed = parseHttpUrl(url);
  if (parsed) return parsed.origin;
  throw invalidInput(
    `${quote(url)} is not an http(s) URL.`,
    'Give it in full, as in https://app.example.',
  );
}

/** The origins whose pages may call this server: its public one, and those allowed for CORS. */
export function trustedOrigins({ publicUrl, corsOrigins = [] }: GateOptions): string[] {
  return [...corsOrigins, ...(publicUrl ? [publicUrl] : [])].map(originOf);
}

/**
 * Checks Host and Origin, and answers for CORS where origins are named. The page at `linkPath`
 * sends no referrer, so a browser posts its form with the origin `null`.
 */
export function gate(options: GateOptions, linkPath?: string): MiddlewareHandler {
  const origins = trustedOrigins(options);
  const names = [
    ...(options.hostnames ?? []),
    'localhost',
    parseHttpUrl(options.publicUrl ?? '')?.hostname,
  ].map((name) => name?.toLowerCase());
  const allowCors = options.corsOrigins?.length
    ? cors({
        origin: options.corsOrigins.map(originOf),
        exposeHeaders: ['ETag', 'Retry-After', 'Patchbay-Used-By'],
        maxAge: PREFLIGHT_CACHE_SECONDS,
      })
    : undefined;

  return (c, next) => {
    const url = new URL(c.req.url);
    // DNS rebinding needs a name that the attacker controls, so an address is always safe.
    if (!isIP(bareHostname(url)) && !names.includes(url.hostname) && !names.includes('*')) {
      throw new PatchbayError(
        'forbidden',
        `This server does not answer to the name ${quote(url.hostname)}.`,
        {
          hint: 'The operator can name it as a hostname, or as the public URL.',
        },
      );
    }
    const origin = c.req.header('origin');
    if (
      origin !== undefined &&
      !(origin === 'null' && url.pathname === linkPath) &&
      !origins.includes(origin) &&
      parseHttpUrl(origin)?.host !== url.host
    ) {
      throw new PatchbayError('forbidden', `Pages of ${quote(origin)} may not call this server.`, {
        hint: 'The operator can name it as a CORS origin.',
      });
    }
    return allowCors ? allowCors(c, next) : next();
  };
}

/** The token of a request. MCP Scripts clients send it without `Bearer`. */
export function tokenOf(authorization: string | undefined): string {
  return authorization?.replace(/^Bearer +/i, '').trim() ?? '';
}

/** Compares in constant time, whatever the lengths. Without a token to expect, nothing matches. */
export function tokenMatcher(expected: string | undefined): (given: string) => boolean {
  const digest = (text: string): Buffer => Buffer.from(sha256(text));
  const wanted = expected ? digest(expected) : undefined;
  return (given) => wanted !== undefined && timingSafeEqual(digest(given), wanted);
}

export function unauthorized(): PatchbayError {
  return new PatchbayError('unauthorized', 'The token is missing or wrong.', {
    hint: 'Send "Authorization: Bearer TOKEN".',
  });
}
