import { serversOf } from '../../config/servers.js';
import { looseningConsents } from '../restrictions.js';
import type { Rule } from '../rule.js';

/** A model needs consent to loosen a filter or an approval. */
export const accessRule: Rule = {
  name: 'access',
  stage: 'policy',
  async check(context, { before, touched }) {
    if (!context.trust.model) return {};
    return { consents: await looseningConsents(context, touched, serversOf(before)) };
  },
};
