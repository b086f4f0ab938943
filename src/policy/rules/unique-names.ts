import type { Fault } from '../../config/schema.js';
import { nameOf, serversOf } from '../../config/servers.js';
import { cleanName } from '../../schemas/names.js';
import type { Warning } from '../../system/errors.js';
import { quote } from '../../system/text.js';
import { faultAt } from '../refusal.js';
import type { Rule } from '../rule.js';

function describeClash(name: string, owner: string): string {
  if (owner === name) return `There already is a server named ${quote(name)}`;
  return `${quote(name)} and ${quote(owner)} give their tools the same prefix`;
}

/** Names are unique, also as the prefixes of tools. */
export const uniqueNamesRule: Rule = {
  name: 'unique-names',
  stage: 'schema',
  check(_context, { after, servers }) {
    const named = serversOf(after).map((entry, index) => ({
      name: nameOf(entry),
      path: `/mcpServers/${index}/name`,
      untouched: servers[index]?.untouched,
    }));
    // The untouched claim their names first, so that the fault lands on what the write brought.
    named.sort((a, b) => Number(b.untouched) - Number(a.untouched));

    const owners = new Map<string, string>();
    const faults: Fault[] = [];
    const warnings: Warning[] = [];
    for (const { name, path, untouched } of named) {
      if (name === undefined) continue;
      const prefix = cleanName(name);
      const owner = owners.get(prefix);
      if (owner === undefined) {
        owners.set(prefix, name);
        continue;
      }
      const message = `${describeClash(name, owner)}. Choose another name, or change that server.`;
      (untouched ? warnings : faults).push({ path, code: 'duplicate_name', message });
    }
    return { faults: faults.map(faultAt), warnings };
  },
};
