import { isRemote, onSameOrigin, type RemoteEntry, type ServerEntry } from '../../config/entry.js';
import { serversOf, validEntries } from '../../config/servers.js';
import { changesCredentialHeaders, headerConsent, sameHeaders } from '../header-consent.js';
import { hashedHeaders, hashedMarks, removedServers } from '../removed-servers.js';
import type { Rule } from '../rule.js';
import { checkEach } from '../rule.js';

const isRestricted = ({ toolFilter, approval }: ServerEntry): boolean =>
  Boolean(toolFilter ?? approval);

/** A model needs consent for other headers on a server with a credential or a restriction. */
export const headersRule: Rule = {
  name: 'headers',
  stage: 'policy',
  async check(context, { before, touched }) {
    const reconnecting = touched.filter(({ reconnects }) => reconnects);
    if (!context.trust.model || reconnecting.length === 0) return {};
    const configured = validEntries(before);
    const removed = await removedServers(context, serversOf(before));

    function changesRestricted(entry: RemoteEntry, previous?: ServerEntry): boolean {
      if (previous && (isRestricted(previous) || previous.credential)) {
        return !sameHeaders(previous, entry);
      }
      const twins = configured.filter((other) => isRestricted(other) && onSameOrigin(entry, other));
      if (twins.length > 0) return !twins.some((other) => sameHeaders(other, entry));
      // Removing the server first is no way round.
      const marks = hashedMarks(context, entry);
      const same = removed.filter((server) => server.marks.some((mark) => marks.includes(mark)));
      return same.length > 0 && !same.some(({ headers }) => headers === hashedHeaders(entry));
    }

    return checkEach(reconnecting, async ({ entry, previous, path }) => {
      if (!isRemote(entry)) return {};
      const changes =
        changesCredentialHeaders(entry, configured) || changesRestricted(entry, previous);
      return changes ? { consents: [{ ...headerConsent(entry), path: `${path}/headers` }] } : {};
    });
  },
};
