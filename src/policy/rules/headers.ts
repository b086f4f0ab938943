// A header or the URL's query can choose the tenant, the account or the tools that a server gives,
// so a model does not change one unasked where a credential or a restriction is at stake.

import { isRemote, onSameOrigin, type RemoteEntry, type ServerEntry } from '../../config/entry.js';
import { connectionKey } from '../../config/identity.js';
import type { Context } from '../../context/context.js';
import type { Consent } from '../../requests/consent.js';
import { showUrl } from '../../system/fetch.js';
import { maskNamedSecrets, maskSecrets } from '../../system/mask.js';
import { quote } from '../../system/text.js';
import { isRestricted } from '../reach.js';
import { hashedMarks, sendsAsBefore } from '../removed-servers.js';
import type { Review, Rule } from '../rule.js';

function headerLines(entry: ServerEntry): string {
  const headers = Object.entries((isRemote(entry) && entry.headers) || {});
  const lines = headers.map(([name, value]) => `\n  ${name.toLowerCase()}: ${value}`);
  return lines.sort().join('');
}

const queryOf = (entry: ServerEntry): string => (isRemote(entry) ? new URL(entry.url).search : '');

function sameHeadersAndQuery(a: ServerEntry, b: ServerEntry): boolean {
  return queryOf(a) === queryOf(b) && headerLines(a) === headerLines(b);
}

/**
 * A long id may be the very project that is being chosen, so a new one is shown. What the config
 * has already is masked as it is everywhere.
 */
function showQuery(entry: RemoteEntry, configured: readonly ServerEntry[]): string {
  const pairsOf = (each: ServerEntry): string[] => queryOf(each).slice(1).split('&');
  const known = new Set(configured.flatMap(pairsOf));
  const start = 'https://host/?';
  const show = (pair: string): string =>
    (known.has(pair) ? maskSecrets : maskNamedSecrets)(start + pair).slice(start.length);
  return queryOf(entry) ? `?${pairsOf(entry).map(show).join('&')}` : '(no query)';
}

function headerConsent(entry: RemoteEntry, configured: readonly ServerEntry[]): Consent {
  const server = `the server ${quote(entry.name)} at ${showUrl(maskSecrets(entry.url))}`;
  const using = entry.credential ? ', with its credential' : '';
  const query = `\n  ${showQuery(entry, configured)}`;
  const headers = headerLines(entry) || '\n  (no headers)';
  return {
    action: 'loosen',
    subject: ['headers', connectionKey({ ...entry, transport: 'streamableHttp' })],
    summary: `change the query or the headers of ${quote(entry.name)}`,
    message: `Send this query and these headers to ${server}${using}?${query}${headers}`,
  };
}

/** Whether the entry sends its credential with another query or other headers than the config does. */
function changesCredentialHeaders(entry: RemoteEntry, configured: readonly ServerEntry[]): boolean {
  if (!entry.credential) return false;
  const { origin } = new URL(entry.url);
  // By the origin and not the id, since `@user` and an id can stand for the same credential.
  const peers = configured.filter(
    (other) => other.credential && isRemote(other) && new URL(other.url).origin === origin,
  );
  // A first query is as much the server's address as its path is.
  if (peers.length === 0) return headerLines(entry) !== '';
  const twins = peers.filter(({ credential }) => credential === entry.credential);
  return !(twins.length > 0 ? twins : peers).some((other) => sameHeadersAndQuery(other, entry));
}

async function changesRestricted(
  context: Context,
  entry: RemoteEntry,
  previous: ServerEntry | undefined,
  review: Review,
): Promise<boolean> {
  if (previous && (isRestricted(previous) || previous.credential)) {
    return !sameHeadersAndQuery(previous, entry);
  }
  const twins = review
    .configured()
    .filter((other) => isRestricted(other) && onSameOrigin(entry, other));
  if (twins.length > 0) return !twins.some((other) => sameHeadersAndQuery(other, entry));
  // Removing the server first is no way round.
  const marks = hashedMarks(context, entry);
  const same = (await review.removed()).filter((server) =>
    server.marks.some((mark) => marks.includes(mark)),
  );
  return same.length > 0 && !same.some((server) => sendsAsBefore(server, entry));
}

/** At a server with a credential or a restriction, another query or other headers need consent. */
export const headers: Rule = {
  on: ['write', 'connect'],
  stage: 'policy',
  async server(context, { entry, previous, path, reconnects }, review) {
    if (!context.trust.model || !reconnects || !isRemote(entry)) return undefined;
    const changes =
      changesCredentialHeaders(entry, review.configured()) ||
      ((entry.credential || !review.onlyVerifies) &&
        (await changesRestricted(context, entry, previous, review)));
    if (!changes) return undefined;
    const field = entry.headers ? 'headers' : 'url';
    return {
      consents: [{ ...headerConsent(entry, review.configured()), path: `${path}/${field}` }],
    };
  },
};
