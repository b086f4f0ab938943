import { readFileSync } from 'node:fs';
import http from 'node:http';
import { isIP, type LookupFunction } from 'node:net';
import type { Readable } from 'node:stream';
import { getProxyForUrl } from 'proxy-from-env';
import type { Dispatcher } from 'undici';
import { ignore, lazy } from './async.js';
import { loadCertificate } from './client-certificate.js';
import { codeOf, PatchbayError } from './errors.js';
import type { ClientCertificate, NetworkOptions } from './guard.js';
import { bareHostname, type Guard, isListed } from './guard.js';

export interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

export interface Incoming {
  status: number;
  headers: http.IncomingHttpHeaders;
  body: Readable;
}

export interface Dialler {
  send(url: URL, request: Outgoing): Promise<Incoming>;
  /** Closes every socket. */
  close(): Promise<void>;
}

const MOST_HEADER_BYTES = 64 * 1024;

function proxyFor(url: URL): string {
  const proxy = getProxyForUrl(url.href);
  // When a proxy is set without a scheme, proxy-from-env adds the scheme of the target URL. Like
  // curl, we take such a proxy for plain HTTP.
  return proxy && !Object.values(process.env).includes(proxy)
    ? proxy.replace(/^https:/, 'http:')
    : proxy;
}

async function trustedAuthorities(caFile: string | undefined): Promise<string[] | undefined> {
  if (!caFile) return undefined;
  const { rootCertificates } = await import('node:tls');
  try {
    // Naming any authority replaces Node's defaults, the extra ones included.
    const files = [caFile, process.env.NODE_EXTRA_CA_CERTS].filter((file): file is string =>
      Boolean(file),
    );
    return [...rootCertificates, ...files.map((file) => readFileSync(file, 'utf8'))];
  } catch (cause) {
    const next = { do: 'set', to: 'name another file', option: 'network.caFile' } as const;
    throw new PatchbayError('tls', `The CA file ${caFile} cannot be read (${codeOf(cause)}).`, {
      next,
      cause,
    });
  }
}

/**
 * Sends single requests to addresses that the guard allows. Direct ones go through `node:http`,
 * which is already in memory; undici takes longer to load than a verification takes to run, so it
 * is loaded only for a proxy.
 */
export function createDialler(
  guard: Guard,
  { caFile, clientCertificates = [] }: NetworkOptions = {},
): Dialler {
  const agents: { destroy(): unknown }[] = [];
  const proxies = new Map<string, Dispatcher>();
  let closed = false;

  function keep<T extends { destroy(): unknown }>(agent: T): T {
    agents.push(agent);
    return agent;
  }
  const plain = lazy(async () => ({
    request: http.request,
    agent: keep(new http.Agent({ keepAlive: true })),
  }));
  const secureWith = (certificate?: ClientCertificate) =>
    lazy(async () => {
      const { Agent, request } = await import('node:https');
      const tls = { ca: await trustedAuthorities(caFile), ...(await loadCertificate(certificate)) };
      return { request, agent: keep(new Agent({ keepAlive: true, ...tls })) };
    });
  const anonymous = secureWith();
  const certified = clientCertificates.map(secureWith);
  const certificateIndex = (url: URL): number =>
    clientCertificates.findIndex(({ hosts }) => isListed(url, hosts));
  function assertOpen(): void {
    if (closed) throw new PatchbayError('unreachable', 'The connection was closed.');
  }

  async function direct(url: URL, { body, signal, ...options }: Outgoing): Promise<Incoming> {
    // Node dials a literal address without a look-up, so that case is checked here.
    if (isIP(bareHostname(url))) await guard.addressesOf(url);
    const lookup: LookupFunction = (_hostname, _options, done) => {
      guard.addressesOf(url).then(
        (addresses) => done(null, addresses),
        (error) => done(error, []),
      );
    };
    const secure = certified[certificateIndex(url)] ?? anonymous;
    const { request, agent } = await (url.protocol === 'https:' ? secure() : plain());
    assertOpen();
    signal?.throwIfAborted();
    return new Promise((resolve, reject) => {
      const settings = {
        ...options,
        agent,
        lookup,
        autoSelectFamily: true,
        maxHeaderSize: MOST_HEADER_BYTES,
      };
      const outgoing = request(url, settings, (reply) =>
        resolve({ status: reply.statusCode ?? 0, headers: reply.headers, body: reply }),
      );
      // Node's own `signal` option can raise its error on a socket that has gone back to the pool,
      // where nobody listens.
      const abort = (): void => void outgoing.destroy();
      signal?.addEventListener('abort', abort, { once: true });
      outgoing.on('error', reject).on('close', () => signal?.removeEventListener('abort', abort));
      outgoing.end(body);
    });
  }

  async function throughProxy(proxy: string, url: URL, request: Outgoing): Promise<Incoming> {
    // The proxy resolves the name itself, so it can only be checked beforehand.
    await guard.check(url);
    const { ProxyAgent } = await import('undici');
    const tls = { ca: await trustedAuthorities(caFile) };
    const index = certificateIndex(url);
    const certificate = await loadCertificate(clientCertificates[index]);
    const route = `${index} ${proxy}`;
    assertOpen();
    const dispatcher =
      proxies.get(route) ??
      keep(
        new ProxyAgent({
          uri: proxy,
          proxyTunnel: false,
          requestTls: { ...tls, ...certificate },
          proxyTls: tls,
          bodyTimeout: 0,
        }),
      );
    proxies.set(route, dispatcher);
    const target = { origin: url.origin, path: url.pathname + url.search, headersTimeout: 0 };
    const { statusCode, headers, body } = await dispatcher.request({ ...request, ...target });
    return { status: statusCode, headers, body: body.on('error', ignore) };
  }

  return {
    send(url, request) {
      const proxy = proxyFor(url);
      return proxy ? throughProxy(proxy, url, request) : direct(url, request);
    },
    async close() {
      closed = true;
      await Promise.all(agents.map((agent) => agent.destroy()));
    },
  };
}
