import type { ServerEntry } from '../../config/entry.js';
import { connectTimeoutMs, verificationKey } from '../../config/servers.js';
import type { Verification } from '../../mcp/verify/connection.js';
import { verifyUnlessRecent } from '../../mcp/verify/connection.js';
import { requireConsent } from '../../requests/consent.js';
import { PatchbayError } from '../../system/errors.js';
import { maskSecrets } from '../../system/mask.js';
import { permit } from '../permit.js';
import type { Rule, Write } from '../rule.js';
import { checkEach } from '../rule.js';
import { newToolNames } from './tool-names.js';

const MOST_WARNINGS = 5;

function assertWorksAsGiven(entry: ServerEntry, { moved, transport, url }: Verification): void {
  if (!moved) return;
  const works = `It works with transport "${transport}" at ${maskSecrets(url)}`;
  const message = `The server does not work as given. ${works} - write those.`;
  if (transport === entry.transport)
    throw new PatchbayError('wrong_url', message, { path: '/url' });
  throw new PatchbayError('wrong_transport', message, { path: '/transport' });
}

/** Whether the policy or the pins have to know which tools a wider filter lets through. */
async function needsToolsOfGains({ touched, policy, pins }: Write): Promise<boolean> {
  if (!touched.some(({ widens, reconnects }) => widens && !reconnects)) return false;
  return policy.hasToolRules || policy.pinTools || (await pins()).locked;
}

/** A new or changed connection works. So does one whose tools the next rules need to know. */
export const connectionWorksRule: Rule = {
  stage: 'verify',
  async check(context, write) {
    const { touched, verifier = verifyUnlessRecent } = write;
    const checksGains = await needsToolsOfGains(write);
    const running = new Map<string, Promise<Verification>>();
    function verifyOnce(entry: ServerEntry): Promise<Verification> {
      const key = verificationKey(entry);
      const verifying = running.get(key) ?? verifier(context, entry);
      running.set(key, verifying);
      return verifying;
    }

    const timeoutOf = (entry: ServerEntry): number => connectTimeoutMs(entry, context.limits);
    const toVerify = touched.filter((each) => {
      const { entry, previous } = each;
      if (write.unverifiable.has(each)) return false;
      if (each.reconnects || !previous) return true;
      if (each.widens && checksGains) return true;
      return timeoutOf(entry) < timeoutOf(previous) || newToolNames(each).length > 0;
    });
    return checkEach(toVerify, async (each) => {
      const { entry, path, reconnects } = each;
      if (!reconnects) {
        // No earlier rule has looked at a connection that stays, and it may be written by hand.
        const consents = await permit(context, entry, [entry]);
        await requireConsent(context, consents);
        return { consents, verified: [[each, await verifyOnce(entry)]] };
      }
      const verification = await verifyOnce({
        ...entry,
        credential: each.credentialId ?? entry.credential,
      });
      assertWorksAsGiven(entry, verification);
      const warnings = verification.warnings.slice(0, MOST_WARNINGS);
      return {
        verified: [[each, verification]],
        warnings: warnings.map((warning) => ({ ...warning, path })),
      };
    });
  },
};
