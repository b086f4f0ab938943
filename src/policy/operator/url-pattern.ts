// A `serverUrl` pattern is compared with a parsed URL part by part, so that a `*` in the host
// cannot be satisfied by text in a path, a query or a user name. Both lists fail closed: an
// allowance takes a URL only as it is written, and a denial takes every respelling of it too.

import { isIP } from 'node:net';
import { posix } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { hostOf } from '../../config/identity.js';
import { parseHttpUrl } from '../../system/fetch.js';
import { matchesWildcards } from '../../system/wildcards.js';

export type UrlTest = (url: URL) => boolean;

/** A part that the pattern leaves out is empty. */
interface UrlPattern {
  scheme: string;
  host: string;
  port: string;
  path: string;
  query: string;
}

const PARTS = /^([a-z*][a-z\d+.*-]*):\/\/([^/?#]+)(\/[^?#]*)?(\?[^#]*)?(?:#.*)?$/i;
const HOST_AND_PORT = /^(\[[^\]]+\]|[^:@\\]+)(?::([\d*]+))?$/;
const USUAL_PORTS = ['80', '443'];
const LOOPBACK_HOSTS = ['localhost', '127.0.0.1', '[::1]'];
/** A proxy and the server behind it may each decode a path. */
const MOST_DECODINGS = 4;

const withoutFinalDot = (host: string) => host.replace(/\.$/, '');
const withoutFinalSlash = (path: string) => path.replace(/\/$/, '');
const defaultPort = (url: URL) => (url.protocol === 'https:' ? '443' : '80');
const schemeOf = (url: URL) => url.protocol.slice(0, -1);
/** `192.0.2.*` means addresses, and not a name such as `192.0.2.other.example`. */
const isAddressRange = (host: string) => /^[\d.*]+$/.test(host) && /\d/.test(host);

function parseHost(text: string): string | undefined {
  // The URL parser would refuse `10.*.0.1` as a faulty address.
  if (text.includes('*') && isAddressRange(text)) return withoutFinalDot(text);
  const host = parseHttpUrl(`http://${text}`)?.hostname.replaceAll('%2A', '*');
  if (!host) return undefined;
  // Punycode reorders a label's letters, so a `*` among them would lose its meaning.
  const isGarbled = host.split('.').some((label) => /^xn--.*\*/.test(label));
  return isGarbled ? undefined : withoutFinalDot(host);
}

function parsePattern(text: string): UrlPattern | undefined {
  const parts = PARTS.exec(text === '*' ? '*://*:*' : text);
  if (!parts || /\s/.test(text)) return undefined;
  const [, scheme = '', authority = '', path = '', query = ''] = parts;
  const [, hostText, port = ''] = HOST_AND_PORT.exec(authority) ?? [];
  const host = hostText && parseHost(hostText);
  if (!host || Number(port) > 65535) return undefined;

  // The parser that reads a server's URL also encodes these, so that the two are spelled alike.
  const { pathname, search } = new URL(`http://host${path}${query}`);
  return {
    scheme: scheme.toLowerCase(),
    host,
    port: port.replace(/^0+(?=\d)/, ''),
    path: path && pathname,
    query: search.slice(1),
  };
}

/** Whether the text is `*`, or `scheme://host[:port][/path][?query]` with `*` in any part. */
export function isUrlPattern(text: string): boolean {
  return parsePattern(text) !== undefined;
}

/** Evens out only the escapes that mean the same to every server (RFC 3986, section 6.2.2). */
function normalizeEscapes(text: string): string {
  return text.replace(/%[\da-f]{2}/gi, (escaped) => {
    const character = percentDecode(escaped);
    return /^[\w.~-]$/.test(character) ? character : escaped.toUpperCase();
  });
}

function decodeFully(text: string): string {
  let decoded = text;
  for (let round = 0; round < MOST_DECODINGS; round++) decoded = percentDecode(decoded);
  return decoded;
}

/** A path as the most lenient server reads it, but with its dot segments still in place. */
function lenientPath(path: string): string {
  const segments = decodeFully(path).toLowerCase().split(/[/\\]/);
  const withoutParameters = segments.map((segment) => segment.replace(/;.*/s, ''));
  return `/${withoutParameters.filter(Boolean).join('/')}`;
}

/** The parser has resolved plain dot segments. Those that remain were hidden, as in `..%2f`. */
function mayClimb(path: string): boolean {
  const lenient = lenientPath(path);
  const isStillEncoded = /%[\da-f]{2}/.test(lenient);
  return isStillEncoded || lenient.split('/').includes('..');
}

/** A final slash counts on neither side, so `/team/*` covers `/team` as well. */
function matchesPath(pattern: string, path: string): boolean {
  const barePattern = withoutFinalSlash(pattern);
  const barePath = withoutFinalSlash(path);
  return matchesWildcards(barePattern, barePath) || matchesWildcards(barePattern, `${barePath}/`);
}

function allowsOrigin({ scheme, host, port }: UrlPattern, url: URL): boolean {
  if (!matchesWildcards(scheme, schemeOf(url))) return false;
  if (isAddressRange(host) && !isIP(url.hostname)) return false;
  if (!matchesWildcards(host, withoutFinalDot(url.hostname))) return false;
  return matchesWildcards(port || defaultPort(url), url.port || defaultPort(url));
}

/** The test for an entry of an allow list. A faulty pattern allows nothing. */
export function compileAllowedUrl(text: string): UrlTest {
  const pattern = parsePattern(text);
  if (!pattern) return () => false;
  const path = normalizeEscapes(pattern.path || '/*');
  // A query can choose a tenant or a set of tools, so it passes only if the pattern covers it.
  const query = normalizeEscapes(pattern.query) || (path.endsWith('*') ? '*' : '');

  return (url) => {
    if (!allowsOrigin(pattern, url)) return false;
    if (!matchesWildcards(query, normalizeEscapes(url.search.slice(1)))) return false;
    if (path === '/*') return true;
    return matchesPath(path, normalizeEscapes(url.pathname)) && !mayClimb(url.pathname);
  };
}

/** One name for all the spellings of a host, by the definition of "the same server". */
function commonName(host: string): string {
  const url = parseHttpUrl(`http://${host}`);
  return url ? hostOf(url) : host;
}

function compileDeniedOrigin({ scheme, host, port }: UrlPattern): UrlTest {
  const hasPort = (url: URL) => {
    const actual = url.port || defaultPort(url);
    const isUsual = USUAL_PORTS.includes(actual);
    if (!port) return isUsual || host.includes('*');
    return (isUsual ? USUAL_PORTS : [actual]).some((each) => matchesWildcards(port, each));
  };
  if (!host.includes('*')) {
    // A host that is named in full is the same server under either scheme.
    const name = commonName(host);
    return (url) => hasPort(url) && commonName(url.hostname) === name;
  }

  // `http://*` is how one forbids plain text, so it must leave HTTPS alone. The reverse need not.
  const coversBothSchemes = matchesWildcards(scheme, 'https');
  return (url) => {
    if (!coversBothSchemes && !matchesWildcards(scheme, schemeOf(url))) return false;
    const name = commonName(url.hostname);
    const aliases = name === 'localhost' ? LOOPBACK_HOSTS : [name];
    const spellings = [withoutFinalDot(url.hostname), ...aliases];
    return hasPort(url) && spellings.some((spelling) => matchesWildcards(host, spelling));
  };
}

function lenientParameters(query: string): string[] {
  const parameters = query.replaceAll('+', ' ').split('&').filter(Boolean);
  return parameters.map((parameter) => decodeFully(parameter).toLowerCase());
}

/** The test for an entry of a deny list. A faulty pattern denies every URL. */
export function compileDeniedUrl(text: string): UrlTest {
  const pattern = parsePattern(text);
  if (!pattern) return () => true;
  const hasOrigin = compileDeniedOrigin(pattern);
  const path = lenientPath(pattern.path);
  const wantedParameters = lenientParameters(pattern.query);

  const hasPath = (url: URL) => {
    if (path === '/') return true;
    // Servers differ on whether they resolve the dot segments that decoding brings out.
    const unresolved = lenientPath(url.pathname);
    return matchesPath(path, unresolved) || matchesPath(path, posix.normalize(unresolved));
  };
  // Neither reordering the parameters nor adding one gets round a denial.
  const hasParameters = (url: URL) => {
    const given = lenientParameters(url.search.slice(1));
    return wantedParameters.every((wanted) => given.some((one) => matchesWildcards(wanted, one)));
  };
  return (url) => hasOrigin(url) && hasPath(url) && hasParameters(url);
}
