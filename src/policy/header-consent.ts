// A header can choose the tenant, the account or the tools that a server gives, so a model does
// not change one unasked where a credential or a restriction is at stake.

import { isRemote, type RemoteEntry, type ServerEntry } from '../config/entry.js';
import { maskSecrets } from '../config/mask.js';
import { connectionKey } from '../config/servers.js';
import type { Consent } from '../requests/consent.js';
import { showUrl } from '../system/fetch.js';
import { quote } from '../system/text.js';

function linesOf(entry: ServerEntry): string {
  const headers = Object.entries((isRemote(entry) && entry.headers) || {});
  const lines = headers.map(([name, value]) => `\n  ${name.toLowerCase()}: ${value}`);
  return lines.sort().join('');
}

export const sameHeaders = (a: ServerEntry, b: ServerEntry): boolean => linesOf(a) === linesOf(b);

export function headerConsent(entry: RemoteEntry): Consent {
  const server = `the server ${quote(entry.name)} at ${showUrl(maskSecrets(entry.url))}`;
  const using = entry.credential ? ', with its credential' : '';
  return {
    action: 'loosen',
    subject: ['headers', connectionKey({ ...entry, transport: 'streamableHttp' })],
    summary: `change the headers of ${quote(entry.name)}`,
    message: `Send these headers to ${server}${using}?${linesOf(entry) || '\n  (none any more)'}`,
  };
}

/** Whether the entry sends its credential with other headers than the config does. */
export function changesCredentialHeaders(
  entry: RemoteEntry,
  configured: readonly ServerEntry[],
): boolean {
  if (!entry.credential) return false;
  const { origin } = new URL(entry.url);
  // By the origin and not the id, since `@user` and an id can stand for the same credential.
  const peers = configured.filter(
    (other) => other.credential && isRemote(other) && new URL(other.url).origin === origin,
  );
  if (peers.length === 0) return linesOf(entry) !== '';
  const twins = peers.filter(({ credential }) => credential === entry.credential);
  return !(twins.length > 0 ? twins : peers).some((other) => sameHeaders(other, entry));
}
