import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { PatchbayError } from './errors.js';

/** A certificate and its unencrypted key, as PEM files. */
export interface ClientCertificate {
  /** The only hosts that are shown it, each as `host` or `host:port`. */
  hosts: readonly string[];
  certFile: string;
  keyFile: string;
}

export interface NetworkOptions {
  /** Private hosts that a model or a tenant may reach, each as `host` or `host:port`. */
  allowHosts?: readonly string[];
  /** A PEM file of certificate authorities to trust besides the usual ones. */
  caFile?: string;
  /** For servers that want one. The first that names a host is used. */
  clientCertificates?: readonly ClientCertificate[];
}

export interface NetworkPolicy extends NetworkOptions {
  /** True for the operator, who may name a private address. */
  allowPrivate?: boolean;
  /** Where we serve our own bundles. A server whose URL starts with this may be private. */
  ownPrefix?: string;
  /** Stands in for DNS. */
  resolve?: (hostname: string) => Promise<LookupAddress[]>;
}

export interface Guard {
  /** The addresses that may be dialled for `url`. Throws `blocked` when they may not. */
  addressesOf(url: URL): Promise<LookupAddress[]>;
  /**
   * For an address that we do not dial ourselves. A name that does not resolve here cannot be
   * judged, and passes.
   */
  check(url: URL): Promise<void>;
  isPrivate(url: URL): Promise<boolean>;
}

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

export function isPublicAddress(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  if (parsed.kind() === 'ipv4') return parsed.range() === 'unicast';
  // NAT64 carries an IPv4 address in its last four bytes, and an IPv6-only network reaches
  // everything that way.
  if (parsed.range() === 'rfc6052') {
    return isPublicAddress(parsed.toByteArray().slice(12).join('.'));
  }
  return parsed.range() === 'unicast' && parsed.match(GLOBAL_IPV6);
}

export function bareHostname(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

export function hostAndPort(url: URL): string {
  return `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`;
}

export function isListed(url: URL, allowHosts: readonly string[] = []): boolean {
  const spellings = [url.hostname, bareHostname(url), hostAndPort(url)];
  return allowHosts.some((host) => spellings.includes(host.trim().toLowerCase()));
}

// RFC 6761 reserves these names for loopback, whatever the hosts file lists.
const LOCALHOST = /(^|\.)localhost\.?$/;

async function resolveName(hostname: string): Promise<LookupAddress[]> {
  if (!LOCALHOST.test(hostname)) return lookup(hostname, { all: true });
  return [
    { address: '127.0.0.1', family: 4 },
    { address: '::1', family: 6 },
  ];
}

/**
 * Decides what may be dialled on behalf of the server at `root`. Each name is resolved once and the
 * answer is what gets dialled, so DNS cannot say one thing to the check and another to the socket.
 */
export function createGuard(root: URL, policy: NetworkPolicy): Guard {
  const resolved = new Map<string, Promise<LookupAddress[]>>();

  function resolve(url: URL): Promise<LookupAddress[]> {
    const hostname = bareHostname(url);
    const family = isIP(hostname);
    if (family) return Promise.resolve([{ address: hostname, family }]);
    const addresses = resolved.get(hostname) ?? (policy.resolve ?? resolveName)(hostname);
    resolved.set(hostname, addresses);
    addresses.catch(() => resolved.delete(hostname));
    return addresses;
  }

  const isPrivate = async (url: URL): Promise<boolean> =>
    (await resolve(url)).some(({ address }) => !isPublicAddress(address));

  // A server with even one public address counts as public, so it cannot send the operator on to a
  // private one.
  const rootIsPrivate = async (): Promise<boolean> =>
    resolve(root).then(
      (addresses) => addresses.every(({ address }) => !isPublicAddress(address)),
      () => false,
    );

  async function addressesOf(url: URL): Promise<LookupAddress[]> {
    if (!(await isPrivate(url)) || isListed(url, policy.allowHosts)) return resolve(url);
    const isRootOrigin = url.origin === root.origin;
    const isOwnBundle = policy.ownPrefix && root.href.startsWith(policy.ownPrefix);
    if (isOwnBundle && isRootOrigin) return resolve(url);
    if (policy.allowPrivate && (isRootOrigin || (await rootIsPrivate()))) return resolve(url);
    const host = hostAndPort(url);
    const next = { do: 'set', to: 'allow it', option: 'network.allowHosts', value: host } as const;
    throw new PatchbayError('blocked', `${host} is not a public address.`, { next });
  }

  async function check(url: URL): Promise<void> {
    await addressesOf(url).catch((error) => {
      if (error instanceof PatchbayError) throw error;
    });
  }

  return { addressesOf, check, isPrivate };
}

/** Throws `blocked` where the URL itself shows that it would be. It looks no name up. */
export async function checkAsWritten(url: URL, policy: NetworkPolicy): Promise<void> {
  const hostname = bareHostname(url);
  if (isIP(hostname) || LOCALHOST.test(hostname)) await createGuard(url, policy).check(url);
}

/** The operator's network settings, as they hold for this caller. */
export function networkFor(caller: {
  network: NetworkPolicy;
  trust: { reachesPrivate: boolean };
}): NetworkPolicy {
  return { ...caller.network, allowPrivate: caller.trust.reachesPrivate };
}
