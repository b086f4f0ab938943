import type { ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { targetKey, validEntries } from '../../config/servers.js';
import type { Context } from '../../context/context.js';
import type { Consent } from '../../requests/consent.js';
import { codeOf } from '../../system/errors.js';
import type { Touched } from '../normalise.js';
import type { Rule } from '../rule.js';
import { checkEach } from '../rule.js';
import { projectConsent, startConsents } from '../start-consent.js';

/** Copying or adjusting what came with a clone is not writing it, and may be done unread. */
async function isOwnWork(
  context: Context,
  { entry, previous }: Touched,
  configured: readonly ServerEntry[],
): Promise<boolean> {
  if (configured.some((other) => targetKey(other) === targetKey(entry))) return false;
  if (previous?.transport !== 'stdio' || entry.transport !== 'stdio') return true;
  return !(await projectConsent(context, previous));
}

/**
 * A tenant starts no command, and a model needs consent for a new or changed one. In a project so
 * does everyone, for bundles too, but a person agrees to one by writing it.
 */
export const commandsRule: Rule = {
  stage: 'policy',
  check(context, { before, touched, byHand, noVerify }) {
    const local = touched.filter((each) => each.reconnects && !isRemote(each.entry));
    if (local.length === 0) return {};
    const configured = validEntries(before);
    return checkEach(local, async (each) => {
      const needed = await startConsents(context, each.entry, configured).catch((error) => {
        // Unverified, an entry may name a bundle that is yet to be made.
        if (noVerify && codeOf(error) === 'not_found') return [] as Consent[];
        throw error;
      });
      if (needed.length === 0) return {};
      const given = byHand && !context.trust.model && (await isOwnWork(context, each, configured));
      // Nothing starts now, and whatever starts it later will ask.
      if (noVerify && !given && !context.trust.model) return {};
      return { consents: needed.map((consent) => ({ ...consent, given, path: each.path })) };
    });
  },
};
