import { unescape as unescapeQuery } from 'node:querystring';
import { ENVIRONMENT } from '../../config/credential-kinds.js';
import { fillTemplate, isTemplate, variablesInUrl } from '../../config/url-template.js';
import type { Access } from '../../credentials/access.js';
import { invalidInput, PatchbayError, wayOut } from '../../system/errors.js';
import type { UrlSecrets } from '../../system/fetch.js';
import { own } from '../../system/json.js';

const pairsOf = ({ search }: URL): string[] => search.slice(1).split('&').filter(Boolean);
const nameIn = (pair: string): string => unescapeQuery(pair.split('=', 1)[0] ?? '');

function lacksVariable(name: string, { credential }: Access): PatchbayError {
  const message = `The URL refers to \${${name}}, which only its credential can fill.`;
  const way = credential
    ? `The credential ${credential.id} has no value for it. Give it one.`
    : ({ do: 'addCredential', why: 'It must have that variable.', type: ENVIRONMENT } as const);
  return new PatchbayError('auth_required', message, {
    ...wayOut(way),
    credentialType: ENVIRONMENT,
  });
}

/** A server may decode a path before it resolves the dots, so encoding alone is not enough. */
function assertStaysInPlace(segment: string): void {
  const parts = unescapeQuery(unescapeQuery(segment)).split(/[/\\]/);
  if (!parts.some((part) => /^\.\.?(;|$)/.test(part))) return;
  throw invalidInput(
    "A variable's value would lead out of the URL's path.",
    'Give the credential a value without "." or ".." as a segment.',
  );
}

/** Pairs each part of a URL that holds a reference with its filled form. */
function filledParts(parts: string[], access: Access): [string, string][] {
  function encoded(name: string): string {
    const value = own(access.variables, name) as string | undefined;
    if (!value) throw lacksVariable(name, access);
    // A URL encodes the apostrophe in its query, and the filled form must match that.
    return encodeURIComponent(Buffer.from(value).toString()).replaceAll("'", '%27');
  }
  return parts.filter(isTemplate).map((part) => [part, fillTemplate(part, encoded)]);
}

function swapping(pairs: [string, string][]): (part: string) => string {
  const swaps = new Map(pairs);
  return (part) => swaps.get(part) ?? part;
}

const reversed = (pairs: [string, string][]): [string, string][] => pairs.map(([a, b]) => [b, a]);

/** How the credential gets into the URLs of the server at `root`, if that is where it goes. */
export function urlSecretsFor(root: URL, access: Access): UrlSecrets | undefined {
  const query = Object.entries(access.query ?? {});
  if (query.length === 0 && variablesInUrl(root.href).length === 0) return undefined;
  const segments = filledParts(root.pathname.split('/'), access);
  for (const [, filled] of segments) assertStaysInPlace(filled);
  const parameters = filledParts(pairsOf(root), access);
  const added = query.map((pair) => pair.map(encodeURIComponent).join('='));
  const isOurs = (pair: string): boolean => query.some(([name]) => name === nameIn(pair));

  function rewrite(url: URL, inPath: typeof segments, inQuery: typeof segments, more: string[]) {
    const pathname = url.pathname.split('/').map(swapping(inPath)).join('/');
    const kept = pairsOf(url).filter((pair) => !isOurs(pair));
    const search = [...kept.map(swapping(inQuery)), ...more].join('&');
    return Object.assign(new URL(url), { pathname, search });
  }

  return {
    add(url) {
      if (url.origin !== root.origin) return url;
      // An SSE endpoint or a redirect may drop the query, and the key is still wanted there.
      const present = pairsOf(url).map(nameIn);
      const dropped = parameters.filter(([pair]) => !present.includes(nameIn(pair)));
      return rewrite(url, segments, parameters, [...dropped.map(([, pair]) => pair), ...added]);
    },
    remove: (url) => rewrite(url, reversed(segments), reversed(parameters), []),
  };
}
