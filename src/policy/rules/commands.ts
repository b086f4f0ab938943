import { validEntries } from '../../config/servers.js';
import { commandConsents } from '../permit.js';
import type { Rule } from '../rule.js';
import { checkEach } from '../rule.js';

/** A tenant starts no command, and a model needs consent for a new or changed one. */
export const commandsRule: Rule = {
  name: 'commands',
  stage: 'policy',
  check(context, { before, touched }) {
    const commands = touched.filter((each) => each.reconnects && each.entry.transport === 'stdio');
    if (commands.length === 0) return {};
    const configured = validEntries(before);
    return checkEach(commands, ({ entry, path }) => {
      const consents = commandConsents(context, entry, configured);
      return { consents: consents.map((consent) => ({ ...consent, path })) };
    });
  },
};
