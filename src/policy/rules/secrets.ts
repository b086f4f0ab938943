import type { ServerEntry } from '../../config/entry.js';
import type { Warning } from '../../system/errors.js';
import { holdsSecret, secretsIn } from '../../system/mask.js';
import { quote } from '../../system/text.js';
import type { Rule } from '../rule.js';

function holdsAnySecret(entry: ServerEntry): boolean {
  const variables = Object.entries((entry.transport === 'stdio' && entry.env) || {});
  if (variables.some(([name, value]) => holdsSecret(name, value))) return true;
  return secretsIn({ ...entry, env: undefined }).length > 0;
}

/** Warns of a secret that is being written into the config. */
export const secretsRule: Rule = {
  stage: 'policy',
  check(_context, { touched }) {
    const warnings: Warning[] = [];
    for (const { entry, path, reconnects } of touched) {
      if (!reconnects || !holdsAnySecret(entry)) continue;
      const advice = 'A credential would keep it out of the config.';
      const message = `${quote(entry.name)} seems to hold a secret. ${advice}`;
      warnings.push({ code: 'secret_in_config', path, message });
    }
    return { warnings };
  },
};
