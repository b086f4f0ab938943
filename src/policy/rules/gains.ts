// A model needs consent for whatever gives the agent more than it had.

import type { ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { connectionKey, placesOf, targetKey } from '../../config/identity.js';
import { serversOf } from '../../config/servers.js';
import type { Consent } from '../../requests/consent.js';
import { showUrl } from '../../system/fetch.js';
import { pushTo, sameJson } from '../../system/json.js';
import { maskSecrets } from '../../system/mask.js';
import { quote } from '../../system/text.js';
import type { Gain, Reach } from '../reach.js';
import {
  describeGain,
  gainOf,
  isRestricted,
  narrowest,
  reachOf,
  runsFreely,
  widest,
} from '../reach.js';
import type { KnownServer } from '../removed-servers.js';
import { hashedMarks, restrictedAmong } from '../removed-servers.js';
import type { Rule, Subject } from '../rule.js';

function describe(entry: ServerEntry): string {
  if (isRemote(entry)) return `at ${maskSecrets(entry.url)}`;
  return entry.transport === 'bundle' ? `from the bundle ${entry.bundle}` : 'on this computer';
}

/** Where the policy says so, that is any server that the agent does not have. */
export const newServers: Rule = {
  on: ['write'],
  stage: 'policy',
  config({ trust }, { configured, subjects, policy }) {
    if (!trust.model || !policy.consentToNewServers) return undefined;
    const known = new Set(configured().map(targetKey));
    const added = subjects.filter(({ entry }) => !known.has(targetKey(entry)));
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

/** What the restricted servers that have one mark all allow, and the name of one of them. */
interface Ceiling {
  reach: Reach;
  name?: string;
}

function ceilingsByMark(servers: readonly KnownServer[]): Map<string, Ceiling> {
  const byMark = new Map<string, Ceiling[]>();
  for (const { name, marks, restriction } of servers) {
    if (!isRestricted(restriction)) continue;
    const reach = reachOf(restriction);
    for (const mark of marks) pushTo(byMark, mark, { name, reach });
  }
  const ceilings = new Map<string, Ceiling>();
  for (const [mark, all] of byMark) {
    ceilings.set(mark, { name: all[0]?.name, reach: narrowest(all.map(({ reach }) => reach)) });
  }
  return ceilings;
}

/** What the agent could already do through each exact connection. */
function reachByConnection(configured: readonly ServerEntry[]): Map<string, Reach> {
  const byKey = new Map<string, Reach[]>();
  for (const entry of configured) pushTo(byKey, connectionKey(entry), reachOf(entry));
  return new Map([...byKey].map(([key, reaches]) => [key, widest(reaches)]));
}

function toConsent({ entry, path }: Subject, gain: Gain, ceilings: Ceiling[]): Consent {
  const other = ceilings.find(({ name }) => name !== undefined && name !== entry.name)?.name;
  const twin = other ? ` It may be the same server as ${quote(other)}, which is restricted.` : '';
  const where = isRemote(entry) ? ` at ${showUrl(maskSecrets(entry.url))}` : '';
  const server = `the server ${quote(entry.name)}${where}`;
  return {
    action: 'loosen',
    subject: [entry.name, connectionKey(entry), gain],
    path,
    summary: other
      ? `give ${quote(entry.name)} more than ${quote(other)} has, which may be the same server`
      : `loosen the restrictions of ${quote(entry.name)}`,
    message: `Let the agent ${describeGain(gain)} on ${server}?${twin}`,
  };
}

/**
 * What the agent can do at each server is compared before and after the write. Any gain at a server
 * that was restricted needs consent.
 */
export const access: Rule = {
  on: ['write'],
  stage: 'policy',
  async config(context, { before, subjects, configured, removed }) {
    if (!context.trust.model || subjects.length === 0) return undefined;
    const restricted = restrictedAmong(context, serversOf(before));
    const ceilings = ceilingsByMark([...restricted, ...(await removed())]);
    if (ceilings.size === 0) return undefined;
    const already = reachByConnection(configured());
    const consents = subjects.flatMap((subject) => {
      const { entry } = subject;
      const limits = hashedMarks(context, entry).flatMap((mark) => ceilings.get(mark) ?? []);
      if (limits.length === 0) return [];
      // A likeness is enough to be held to a restriction, but only the very same connection shows
      // what the agent could do already.
      const ceiling = narrowest(limits.map(({ reach }) => reach));
      const own = already.get(connectionKey(entry));
      const gain = gainOf(own ? widest([ceiling, own]) : ceiling, reachOf(entry));
      subject.gain = gain;
      return gain ? [toConsent(subject, gain, limits)] : [];
    });
    return { consents };
  },
};

/**
 * At any server, a tool that is not read-only and needs no approval is a gain. Where the policy
 * says what needs approval, that decides.
 */
export const freeWrites: Rule = {
  on: ['write'],
  stage: 'verify',
  server({ trust }, subject, { policy, configured }) {
    const { entry, previous, reconnects, verification, gain } = subject;
    if (!trust.model || !reconnects || !verification || policy.decidesApproval) return undefined;
    const staysInPlace = previous && sameJson(placesOf(previous), placesOf(entry));
    const twins = configured().filter((other) => connectionKey(other) === connectionKey(entry));
    const before = [...twins, ...(staysInPlace ? [previous] : [])].map(reachOf);
    const asked = new Set(gain?.free);
    const reach = reachOf(entry);
    const isAsked = (name: string): boolean =>
      asked.has(name) || (asked.has(null) && !reach.named.has(name));
    const free = verification.tools
      .filter(({ name, readOnly, denied }) => !readOnly && !denied && runsFreely(reach, name))
      .map(({ name }) => name)
      .filter((name) => !isAsked(name) && !before.some((other) => runsFreely(other, name)));
    if (free.length === 0) return undefined;
    const summary = `let ${quote(entry.name)} run tools that are not read-only without approval`;
    return { consents: [{ ...toConsent(subject, { withApproval: [], free }, []), summary }] };
  },
};
