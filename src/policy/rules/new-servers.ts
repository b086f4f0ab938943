import type { ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { connectionKey, targetKey, validEntries } from '../../config/servers.js';
import type { Consent } from '../../requests/consent.js';
import { maskSecrets } from '../../system/mask.js';
import { quote } from '../../system/text.js';
import type { Rule } from '../rule.js';

function describe(entry: ServerEntry): string {
  if (isRemote(entry)) return `at ${maskSecrets(entry.url)}`;
  return entry.transport === 'bundle' ? `from the bundle ${entry.bundle}` : 'on this computer';
}

/** Where the policy says so, a model needs consent for any server that the agent does not have. */
export const newServersRule: Rule = {
  stage: 'policy',
  check({ trust }, { before, touched, policy }) {
    if (!trust.model || !policy.consentToNewServers) return {};
    const known = new Set(validEntries(before).map(targetKey));
    const added = touched.filter(({ entry }) => !known.has(targetKey(entry)));
    const consents = added.map(
      ({ entry, path }): Consent => ({
        action: 'add',
        subject: [entry.name, connectionKey(entry)],
        path,
        summary: `add the server ${quote(entry.name)}`,
        message: `Connect the agent to the new server ${quote(entry.name)} ${describe(entry)}?`,
      }),
    );
    return { consents };
  },
};
