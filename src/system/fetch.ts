import { pipeline, type Readable, type Transform } from 'node:stream';
import { deadline, ignore, unlessAborted } from './async.js';
import { certificateHint } from './client-certificate.js';
import type { ErrorCode } from './codes.js';
import { createDialler, type Incoming, type Outgoing } from './dial.js';
import { codeOf, invalidInput, PatchbayError, wayOut } from './errors.js';
import { createGuard, type Guard, type NetworkPolicy } from './guard.js';
import { DEFAULT_LIMITS, type Limits, overLimit } from './limits.js';
import type { NextStep } from './next-step.js';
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
const MOST_ENCODINGS = 3;
const ZLIB_DEFLATE_METHOD = 8;
const TLS_CODE = /CERT|^ERR_TLS|^ERR_SSL|^EPROTO$|SELF_SIGNED|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$/;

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

/** Names what went wrong below HTTP, from the error's code. */
function networkFailure(cause: unknown, url: URL): PatchbayError {
  if (cause instanceof PatchbayError) return cause;
  const code = codeOf(cause) ?? 'no error code';
  const fail = (kind: ErrorCode, message: string, way: string | NextStep): PatchbayError =>
    new PatchbayError(kind, `${message} (${code}).`, { ...wayOut(way), cause });
  if (code === 'ENOTFOUND' || code.startsWith('EAI_')) {
    return fail(
      'dns',
      `The name ${url.hostname} does not resolve`,
      'Check its spelling, and the network or VPN.',
    );
  }
  if (TLS_CODE.test(code)) {
    const aboutOurs = certificateHint(cause);
    if (aboutOurs) return fail('tls', `TLS with ${url.host} failed`, aboutOurs);
    const hint = /^EPROTO$|^ERR_SSL/.test(code)
      ? 'The server may speak plain HTTP on this port: try http://.'
      : ({
          do: 'set',
          why: 'The server needs a valid certificate for this name.',
          to: 'trust a private certificate authority',
          option: 'network.caFile',
        } as const);
    return fail('tls', `TLS with ${url.host} failed`, hint);
  }
  if (code === 'ETIMEDOUT' || code.endsWith('_TIMEOUT')) {
    return fail(
      'timeout',
      `${url.host} did not accept the connection in time`,
      'Check the address and any firewall.',
    );
  }
  if (code.startsWith('HPE_')) {
    return fail(
      'not_mcp',
      `${url.host} does not speak HTTP`,
      'Check the port, and whether it needs https://.',
    );
  }
  if (/^Z_|^ERR__ERROR_/.test(code)) {
    return fail(
      'protocol',
      `${url.host} sent a reply that cannot be decompressed`,
      'Tell whoever runs the server.',
    );
  }
  return fail(
    'unreachable',
    `The connection to ${url.host} failed`,
    'Check that the server runs at this host and port.',
  );
}

async function firstByte(body: Readable): Promise<number | undefined> {
  await new Promise((resolve) =>
    body.once('readable', resolve).once('close', resolve).once('error', resolve),
  );
  const start: Buffer | null = body.read();
  if (start) body.unshift(start);
  return start?.[0];
}

/** Some servers leave out the zlib header that `deflate` should start with. */
async function lacksZlibHeader(body: Readable): Promise<boolean> {
  const byte = await firstByte(body);
  // The low four bits of the header name the compression method.
  return byte !== undefined && (byte & 0x0f) !== ZLIB_DEFLATE_METHOD;
}

async function decompressed({ headers, body }: Incoming): Promise<Readable> {
  const header = String(headers['content-encoding'] ?? '').toLowerCase();
  const encodings = header.match(/gzip|deflate|br/g) ?? [];
  if (encodings.length === 0) return body;
  const zlib = await import('node:zlib');
  const raw = encodings.join() === 'deflate' && (await lacksZlibHeader(body));

  function decoderFor(encoding: string): Transform {
    if (encoding === 'br') return zlib.createBrotliDecompress();
    const options = { finishFlush: zlib.constants.Z_SYNC_FLUSH };
    return raw ? zlib.createInflateRaw(options) : zlib.createUnzip(options);
  }

  let stream = body;
  for (const encoding of encodings.slice(0, MOST_ENCODINGS).reverse()) {
    stream = pipeline(stream, decoderFor(encoding), ignore);
  }
  return stream;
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

async function toResponse(reply: Incoming, url: URL, limits: Limits): Promise<Response> {
  const headers = new Headers();
  for (const [name, values] of Object.entries(reply.headers)) {
    for (const value of [values ?? []].flat()) headers.append(name, value);
  }
  const empty = WITHOUT_BODY.has(reply.status);
  if (empty) reply.body.resume();
  const body = empty ? null : boundedStream(await decompressed(reply), url, limits);
  const status = reply.status >= 200 && reply.status <= 599 ? reply.status : 502;
  return Object.defineProperty(new Response(body, { status, headers }), 'url', { value: url.href });
}

function redirectTarget(from: URL, reply: Incoming, hops: number, urlSecrets?: UrlSecrets): URL {
  const { status } = reply;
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

const sources = new WeakMap<Response, Readable & { complete?: boolean }>();

/** Whether all of the body is here, so that reading it waits for nobody. */
export function hasArrived(response: Response): boolean {
  return sources.get(response)?.complete === true;
}

function notRepeated(url: URL, { status }: Incoming): PatchbayError {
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
  const dialler = createDialler(guard, network);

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
      let reply: Incoming;
      try {
        reply = await dialler.send(dialled, request);
      } catch (error) {
        throw request.signal?.aborted ? request.signal.reason : networkFailure(error, url);
      }
      if (!REDIRECTS.has(reply.status)) {
        const response = await toResponse(reply, url, limits);
        if (repeated) resent.add(response);
        sources.set(response, reply.body);
        return response;
      }
      repeated ||= request.method === 'POST' && reply.status < 307;
      reply.body.on('error', ignore).destroy();
      const next = redirectTarget(url, reply, hops, urlSecrets);
      if (!repeatable && request.method === 'POST' && REDIRECTS_AFTER_ACTING.has(reply.status)) {
        throw notRepeated(url, reply);
      }
      url = next;
    }
  }

  return { fetch, guard, close: dialler.close };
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
