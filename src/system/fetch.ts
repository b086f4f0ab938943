import { pipeline, type Readable } from 'node:stream';
import { deadline, ignore, unlessAborted } from './async.js';
import { networkFailure, type Outgoing, openConnections, type Reply } from './connections.js';
import { invalidInput, PatchbayError } from './errors.js';
import { createGuard, type Guard, type NetworkPolicy } from './guard.js';
import { DEFAULT_LIMITS, type Limits, overLimit } from './limits.js';
import { PRODUCT } from './version.js';

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/** Keeps a key that travels in the URL out of every address but the one that is dialled. */
export interface UrlSecrets {
  add(url: URL): URL;
  /** For an address that the server names. */
  remove(url: URL): URL;
}

export interface Http {
  /**
   * Follows redirects within an origin, repeating the method and the body. `url` on the response is
   * the last one. A POST that is not `repeatable` fails on a redirect that may follow its work.
   */
  fetch(
    url: string | URL,
    init?: RequestInit,
    options?: { repeatable?: boolean; urlSecrets?: UrlSecrets },
  ): Promise<Response>;
  guard: Guard;
  close(): Promise<void>;
}

export interface HttpOptions {
  /** Addresses that must not be contacted, also after a redirect. */
  denies?(url: string): boolean;
  network: NetworkPolicy;
  /** `replyBytes` bounds each response, after decompression. */
  limits?: Limits;
  /** Applies to requests that bring no signal of their own. */
  signal?: AbortSignal;
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
// Servers also send these once they have acted on a POST, to say where the outcome is.
const REDIRECTS_AFTER_ACTING = new Set([302, 303]);
const WITHOUT_BODY = new Set([204, 205, 304]);
const MOST_REDIRECTS = 8;

export function parseHttpUrl(text: string): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url?.protocol === 'http:' || url?.protocol === 'https:' ? url : undefined;
}

/** A URL without the parts that may hold a secret, for messages. */
export function showUrl(url: URL | string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

export function retryAfterMs(response: Response): number | undefined {
  const value = response.headers.get('retry-after')?.trim();
  if (!value) return undefined;
  const ms = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

const resent = new WeakSet<Response>();

/**
 * Whether a POST was repeated after a 301, 302 or 303, where other clients would have sent a GET.
 */
export function wasResent(response: Response): boolean {
  return resent.has(response);
}

export function isWebPage(response: Response): boolean {
  return /html/i.test(response.headers.get('content-type') ?? '');
}

export function firewallFailure({ url, status }: Response): PatchbayError {
  const message = `${showUrl(url)} is blocked by a firewall or challenge page (HTTP ${status}).`;
  const hint =
    'Credentials are not the cause. ' +
    "Try from another network, or ask the server's owner to admit API clients.";
  return new PatchbayError('blocked', message, { status, hint });
}

async function decompressed({ headers, body }: Reply): Promise<Readable> {
  const encoding = headers['content-encoding']?.toString().toLowerCase();
  if (!encoding) return body;
  const { DECODERS } = await import('./inlined/decompress.js');
  const decoder = DECODERS.get(encoding);
  return decoder ? pipeline(body, decoder(), ignore) : body;
}

function boundedStream(source: Readable, url: URL, limits: Limits): ReadableStream<Uint8Array> {
  const chunks: AsyncIterator<Buffer> = source.on('error', ignore)[Symbol.asyncIterator]();
  let bytes = 0;
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks
        .next()
        .catch((error) => Promise.reject(networkFailure(error, url)));
      if (done) return controller.close();
      bytes += value.length;
      if (bytes <= limits.replyBytes) return controller.enqueue(value);
      source.destroy();
      throw overLimit('The reply', 'replyBytes', limits);
    },
    cancel: () => void source.destroy(),
  });
}

async function toResponse(reply: Reply, url: URL, limits: Limits): Promise<Response> {
  const headers = new Headers();
  for (const [name, values] of Object.entries(reply.headers)) {
    for (const value of [values ?? []].flat()) headers.append(name, value);
  }
  const empty = WITHOUT_BODY.has(reply.statusCode);
  if (empty) reply.body.resume();
  const body = empty ? null : boundedStream(await decompressed(reply), url, limits);
  const status = reply.statusCode >= 200 && reply.statusCode <= 599 ? reply.statusCode : 502;
  return Object.defineProperty(new Response(body, { status, headers }), 'url', { value: url.href });
}

function redirectTarget(from: URL, reply: Reply, hops: number, urlSecrets?: UrlSecrets): URL {
  const status = reply.statusCode;
  const location = String(reply.headers.location ?? '');
  const isUrl = location !== '' && URL.canParse(location, from.href);
  const named = isUrl ? parseHttpUrl(new URL(location, from).href) : undefined;
  const next = named && (urlSecrets?.remove(named) ?? named);
  if (next?.origin === from.origin && hops < MOST_REDIRECTS) return next;
  if (!next || next.origin === from.origin) {
    const message = `${showUrl(from)} redirects ${next ? 'in a loop' : 'to no usable address'}.`;
    throw new PatchbayError('redirect', message, {
      status,
      hint: "Ask the server's owner for the final URL.",
    });
  }
  const slash = from.pathname.endsWith('/')
    ? ''
    : ` The server may only want a trailing slash: ${showUrl(from)}/`;
  const message = `${showUrl(from)} redirects to another origin: ${showUrl(next)}`;
  const hint = 'Nothing is sent across origins. If you trust that address, verify it directly.';
  throw new PatchbayError('redirect', message, { status, hint: hint + slash });
}

const sources = new WeakMap<Response, Readable & { _readableState?: { ended: boolean } }>();

/** Whether all of the body is here, so that reading it waits for nobody. */
export function hasArrived(response: Response): boolean {
  // A stream's public properties tell of its end only once it has been read.
  return sources.get(response)?._readableState?.ended === true;
}

function notRepeated(url: URL, { statusCode: status }: Reply): PatchbayError {
  const message =
    `${showUrl(url)} answered with a redirect (HTTP ${status}). ` +
    'The call may have run, and was not repeated.';
  return new PatchbayError('redirect', message, { status });
}

/**
 * The one way to make an HTTP request: on behalf of the server at `root`, and behind the network
 * guard.
 */
export function createHttp(
  root: URL,
  { network, limits = DEFAULT_LIMITS, signal, denies }: HttpOptions,
): Http {
  const guard = createGuard(root, network);
  const connections = openConnections(guard, network);

  async function fetch(
    target: string | URL,
    init: RequestInit = {},
    { repeatable = true, urlSecrets }: Parameters<Http['fetch']>[2] = {},
  ): Promise<Response> {
    let url = parseHttpUrl(String(target));
    if (!url) throw invalidInput('Only http and https addresses can be reached.');
    const request: Outgoing = {
      method: init.method ?? 'GET',
      headers: {
        'user-agent': `${PRODUCT.name}/${PRODUCT.version}`,
        'accept-encoding': 'gzip, br',
        ...Object.fromEntries(new Headers(init.headers)),
      },
      body: init.body == null ? undefined : String(init.body),
      signal: init.signal ?? signal,
    };
    let repeated = false;
    for (let hops = 0; ; hops++) {
      const dialled = urlSecrets?.add(url) ?? url;
      if (denies?.(dialled.href)) {
        throw new PatchbayError(
          'policy_denied',
          'The server leads to an address that the policy denies.',
        );
      }
      let reply: Reply;
      try {
        reply = await connections.send(dialled, request);
      } catch (error) {
        throw request.signal?.aborted ? request.signal.reason : networkFailure(error, url);
      }
      reply.body.on('error', ignore);
      if (!REDIRECTS.has(reply.statusCode)) {
        const response = await toResponse(reply, url, limits);
        if (repeated) resent.add(response);
        sources.set(response, reply.body);
        return response;
      }
      repeated ||= request.method === 'POST' && reply.statusCode < 307;
      reply.body.destroy();
      const next = redirectTarget(url, reply, hops, urlSecrets);
      if (
        !repeatable &&
        request.method === 'POST' &&
        REDIRECTS_AFTER_ACTING.has(reply.statusCode)
      ) {
        throw notRepeated(url, reply);
      }
      url = next;
    }
  }

  return { fetch, guard, close: connections.close };
}

/** Runs `work` with a client that has a deadline and is closed afterwards. */
export async function withHttp<T>(
  root: URL,
  options: HttpOptions & { timeoutMs: number },
  work: (http: Http) => Promise<T>,
): Promise<T> {
  const hint = 'Try again later.';
  const late = (): PatchbayError =>
    new PatchbayError('timeout', `${root.host} did not answer within ${options.timeoutMs} ms.`, {
      hint,
    });
  const limit = deadline(options.timeoutMs, late, options.signal);
  const http = createHttp(root, { ...options, signal: limit.signal });
  try {
    return await unlessAborted(work(http), limit.signal);
  } finally {
    limit.clear();
    await http.close();
  }
}
