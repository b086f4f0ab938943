// A write in the form that the rules work on.

import { connectionKey } from '../config/identity.js';
import type { AgentConfig } from '../config/schema.js';
import { connectTimeoutMs, serversOf, validEntries } from '../config/servers.js';
import type { Context } from '../context/context.js';
import type { Verification } from '../mcp/verify/connection.js';
import { verifyUnlessRecent } from '../mcp/verify/connection.js';
import { normalise } from '../policy/normalise.js';
import { serverPins } from '../policy/pins/lock.js';
import { readPins } from '../policy/pins/lock-store.js';
import { loosens } from '../policy/reach.js';
import { atStage } from '../policy/refusal.js';
import { convertRestrictions } from '../policy/removed-before.js';
import { removedServers } from '../policy/removed-servers.js';
import type { Review, RuleOptions, Subject, Verifier } from '../policy/rule.js';
import { newToolNames } from '../policy/rules/tools.js';
import { lazy } from '../system/async.js';
import { assertWithinLimits } from './operations.js';

function once<T>(make: () => T): () => T {
  let value: T | undefined;
  return () => (value ??= make());
}

/** Whether the entry's server has to be verified for this write. */
async function needsContact(
  context: Context,
  subject: Subject,
  { policy, pins }: Review,
): Promise<boolean> {
  const { entry, previous, reconnects, widens } = subject;
  if (reconnects || !previous || newToolNames(subject).length > 0) return true;
  const { limits } = context;
  if (connectTimeoutMs(entry, limits) < connectTimeoutMs(previous, limits)) return true;
  if (!widens) return false;
  // The policy and the pins have to know which tools a wider filter lets through.
  const showsMore = loosens(
    { ...previous, approval: undefined },
    { ...entry, approval: undefined },
  );
  return policy.hasToolRules || (showsMore && serverPins(await pins(), entry).level !== 'off');
}

/** Verifies each connection of one write once. */
export function verifyingOnce(verifier: Verifier = verifyUnlessRecent): Verifier {
  const running = new Map<string, Promise<Verification>>();
  return (context, entry) => {
    const key = `${connectionKey(entry)} ${entry.connectionTimeoutMs}`;
    const verifying = running.get(key) ?? verifier(context, entry);
    running.set(key, verifying);
    return verifying;
  };
}

export async function reviewOf(
  context: Context,
  before: AgentConfig,
  proposed: AgentConfig,
  options: RuleOptions & { run?: string; undoes?: string },
): Promise<Review> {
  await atStage('schema', () => assertWithinLimits(before, proposed, context.limits));
  const migrating = options.run !== undefined;
  const restoring = Boolean(options.undoes);
  return atStage('policy', async () => {
    const review: Review = {
      ...options,
      ...(await normalise(context, before, proposed, migrating)),
      occasion: 'write',
      policy: await context.policy(),
      before,
      restoring,
      byHand: options.byHand ?? !(migrating || restoring),
      configured: once(() => validEntries(before)),
      pins: lazy(() => readPins(context)),
      removed: lazy(() => removedServers(context, serversOf(before))),
    };
    for (const subject of review.subjects) {
      subject.contacts = !options.noVerify && (await needsContact(context, subject, review));
      if (subject.reconnects) await convertRestrictions(context, subject.entry);
    }
    return review;
  });
}
