import { isRemote } from '../../config/entry.js';
import type { AgentConfig } from '../../config/schema.js';
import { connectionKey, serversOf, validEntries } from '../../config/servers.js';
import type { Consent } from '../../requests/consent.js';
import { showUrl } from '../../system/fetch.js';
import { pushTo } from '../../system/json.js';
import { maskSecrets } from '../../system/mask.js';
import { quote } from '../../system/text.js';
import type { Touched } from '../normalise.js';
import type { Gain, Reach } from '../reach.js';
import { describeGain, gainOf, isRestricted, narrowest, reachOf, widest } from '../reach.js';
import type { RestrictedServer } from '../removed-servers.js';
import {
  earlierRestrictions,
  hashedMarks,
  removedServers,
  restrictedAmong,
} from '../removed-servers.js';
import type { Rule } from '../rule.js';
import { checkEach } from '../rule.js';

/** What the restricted servers that have one mark all allow, and the name of one of them. */
interface Ceiling {
  reach: Reach;
  name?: string;
}

function ceilingsByMark(servers: readonly RestrictedServer[]): Map<string, Ceiling> {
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
function reachByConnection(config: AgentConfig): Map<string, Reach> {
  const byKey = new Map<string, Reach[]>();
  for (const entry of validEntries(config)) pushTo(byKey, connectionKey(entry), reachOf(entry));
  return new Map([...byKey].map(([key, reaches]) => [key, widest(reaches)]));
}

function toConsent({ entry, path }: Touched, gain: Gain, ceilings: Ceiling[]): Consent {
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
      : `loosen the filter or approval of ${quote(entry.name)}`,
    message: `Let the agent ${describeGain(gain)} on ${server}?${twin}`,
  };
}

/**
 * What the agent can do at each server is compared before and after a model's write. Any gain at
 * a server that was restricted needs consent.
 */
export const accessRule: Rule = {
  stage: 'policy',
  async check(context, { before, touched }) {
    if (!context.trust.model || touched.length === 0) return {};
    const configured = serversOf(before);
    const removed = await removedServers(context, configured);
    const ceilings = ceilingsByMark([...restrictedAmong(context, configured), ...removed]);
    // Most agents have no restricted server, and then neither marks nor connections are hashed.
    let already: Map<string, Reach> | undefined;

    return checkEach(touched, async (each) => {
      const { entry } = each;
      const marks = ceilings.size > 0 ? hashedMarks(context, entry) : [];
      const limits = marks.flatMap((mark) => ceilings.get(mark) ?? []);
      const earlier = each.reconnects ? await earlierRestrictions(context, entry) : [];
      const reaches = [...limits.map(({ reach }) => reach), ...earlier.map(reachOf)];
      if (reaches.length === 0) return {};
      // A likeness is enough to be held to a restriction, but only the very same connection shows
      // what the agent could do already.
      already ??= reachByConnection(before);
      const own = already.get(connectionKey(entry));
      const allowed = own ? widest([narrowest(reaches), own]) : narrowest(reaches);
      const gain = gainOf(allowed, reachOf(entry));
      return gain ? { consents: [toConsent(each, gain, limits)] } : {};
    });
  },
};
