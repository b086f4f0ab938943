import { isIP, type LookupFunction } from 'node:net';
import { getProxyForUrl } from 'proxy-from-env';
import type { buildConnector, Dispatcher } from 'undici';
import { lazy, manyListeners, unlessAborted } from './async.js';
import { certificateHint, loadCertificate, trustedAuthorities } from './client-certificate.js';
import type { ErrorCode } from './codes.js';
import { codeOf, PatchbayError, wayOut } from './errors.js';
import { bareHostname, type Guard, isListed, type NetworkOptions } from './guard.js';
import type { NextStep } from './next-step.js';

export interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

export type Reply = Dispatcher.ResponseData;

export interface Connections {
  send(url: URL, request: Outgoing): Promise<Reply>;
  /** Closes every socket. */
  close(): Promise<void>;
}

// Callers bring their own deadlines, and a stream may be silent for as long as it likes.
const PATIENT = { headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: 60_000 };
const MOST_HEADER_BYTES = 64 * 1024;
const TLS_CODE = /CERT|^ERR_TLS|^ERR_SSL|^EPROTO$|SELF_SIGNED|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$/;

function proxyFor(url: URL): string {
  const proxy = getProxyForUrl(url.href);
  // When a proxy is set without a scheme, proxy-from-env adds the scheme of the target URL. Like
  // curl, we take such a proxy for plain HTTP.
  return proxy && !Object.values(process.env).includes(proxy)
    ? proxy.replace(/^https:/, 'http:')
    : proxy;
}

/** undici reports a socket's last error, and so "closed" would hide the TLS alert before it. */
function endingAtFirstError(connect: buildConnector.connector): buildConnector.connector {
  return (target, done) =>
    connect(target, (...outcome) => {
      const [, socket] = outcome;
      socket?.once('error', () => socket.destroy());
      done(...outcome);
    });
}

/** One undici pool for each origin, whose only way to an address is the guard. */
export function openConnections(guard: Guard, network: NetworkOptions): Connections {
  const pools = new Map<string, () => Promise<Dispatcher>>();
  const opened: Dispatcher[] = [];
  // A pool does not know of a socket that is still connecting, so this ends those.
  const closing = manyListeners();

  async function openPool(url: URL, proxy: string): Promise<Dispatcher> {
    const { buildConnector, Pool, ProxyAgent } = await import('./inlined/undici.js');
    const isSecure = url.protocol === 'https:';
    const ca = isSecure || proxy ? await trustedAuthorities(network.caFile) : undefined;
    const given = network.clientCertificates?.find(({ hosts }) => isListed(url, hosts));
    const certificate = await loadCertificate(isSecure ? given : undefined);
    const lookup: LookupFunction = (_hostname, _options, done) => {
      guard.addressesOf(url).then(
        (addresses) => done(null, addresses),
        (error) => done(error, []),
      );
    };
    const socket = { ca, signal: closing.signal, timeout: 0, autoSelectFamily: true };
    const options = { ...PATIENT, maxHeaderSize: MOST_HEADER_BYTES };
    const route = { uri: proxy, proxyTunnel: false, proxyTls: socket };
    const connect = endingAtFirstError(buildConnector({ ...socket, ...certificate, lookup }));
    const pool = proxy
      ? new ProxyAgent({ ...options, ...route, requestTls: { ca, ...certificate } })
      : new Pool(url.origin, { ...options, connect });
    opened.push(pool);
    return pool;
  }

  async function send(url: URL, outgoing: Outgoing): Promise<Reply> {
    const proxy = proxyFor(url);
    // A proxy resolves the name itself, and Node dials a literal address without a look-up.
    if (proxy || isIP(bareHostname(url))) await guard.check(url);
    const route = `${url.origin} ${proxy}`;
    const open = pools.get(route) ?? lazy(() => openPool(url, proxy));
    pools.set(route, open);
    const pool = await open();
    if (closing.signal.aborted)
      throw new PatchbayError('unreachable', 'The connection was closed.');
    const target = { origin: url.origin, path: url.pathname + url.search };
    const sending = pool.request({ ...outgoing, ...target });
    // undici heeds the signal only once it is connected.
    return unlessAborted(sending, outgoing.signal);
  }

  async function close(): Promise<void> {
    const ending = opened.map((pool) => pool.destroy());
    closing.abort();
    await Promise.all(ending);
  }

  return { send, close };
}

/** Names what went wrong below HTTP, from the error's code. */
export function networkFailure(cause: unknown, url: URL): PatchbayError {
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
  if ((cause as Error | undefined)?.name === 'HTTPParserError') {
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
