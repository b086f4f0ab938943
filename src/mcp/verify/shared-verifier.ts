import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { connectionKey } from '../../config/identity.js';
import { assertAllowed } from '../../context/allowed.js';
import type { Context } from '../../context/context.js';
import type { ActivePolicy } from '../../context/policy.js';
import { ignore } from '../../system/async.js';
import { PatchbayError } from '../../system/errors.js';
import type { ConnectionOptions } from './connection.js';
import { localState, underPolicy, type Verification, verifyConnection } from './connection.js';

const PER_ORIGIN = 4;
const RETRY_DELAYS_MS = [1000, 2000, 4000, 8000];
const LONGEST_WAIT_MS = 60_000;

async function verifyPatiently(
  context: Context,
  entry: ServerEntry,
  options?: ConnectionOptions,
): Promise<Verification> {
  for (const delayMs of RETRY_DELAYS_MS) {
    try {
      return await verifyConnection(context, entry, options);
    } catch (error) {
      if (!(error instanceof PatchbayError) || error.code !== 'rate_limited') throw error;
      // Waiting keeps one of the origin's slots taken, so it gets fewer requests meanwhile.
      const waitMs = Math.max(error.details.retryAfterMs ?? 0, delayMs);
      await sleep(Math.min(waitMs, LONGEST_WAIT_MS));
    }
  }
  return verifyConnection(context, entry, options);
}

/** One contact with a server. */
interface Attempt {
  result: Promise<Verification>;
  /** Each holds for a policy that would have led the attempt the same way. */
  conditions: ((policy: ActivePolicy) => boolean)[];
}

/** The same policy, which notes how it steered: at a redirect, or before guessing another URL. */
function noting(policy: ActivePolicy, conditions: Attempt['conditions']): ActivePolicy {
  function ask(question: (policy: ActivePolicy) => boolean): boolean {
    const answer = question(policy);
    conditions.push((other) => question(other) === answer);
    return answer;
  }
  return {
    ...policy,
    deniesUrl: (url) => ask((each) => each.deniesUrl(url)),
    get hasAllowList() {
      return ask((each) => each.hasAllowList);
    },
  };
}

/** Verifies each distinct connection once for a whole run, and a few at a time for each origin. */
export function sharedVerifier(options?: ConnectionOptions): typeof verifyPatiently {
  const byConnection = new Map<string, Attempt[]>();
  const origins = new Map<string, LimitFunction>();

  function start(context: Context, entry: ServerEntry, policy: ActivePolicy): Attempt {
    const origin = isRemote(entry) ? new URL(entry.url).origin : 'this computer';
    const limit = origins.get(origin) ?? pLimit(PER_ORIGIN);
    origins.set(origin, limit);
    const conditions: Attempt['conditions'] = [];
    const watched = { ...context, policy: async () => noting(policy, conditions) };
    return { result: limit(verifyPatiently, watched, entry, options), conditions };
  }

  return async (context, entry) => {
    // A denial may rest on the entry's name, which the others that share its connection lack.
    await assertAllowed(context, entry, true);
    const policy = await context.policy();
    const key = JSON.stringify([
      connectionKey(entry),
      entry.connectionTimeoutMs,
      await localState(context, entry),
    ]);
    const attempts = byConnection.get(key) ?? [];
    byConnection.set(key, attempts);
    for (let index = 0; ; index++) {
      const isOwn = index === attempts.length;
      if (isOwn) attempts.push(start(context, entry, policy));
      const { result, conditions } = attempts[index] as Attempt;
      await result.catch(ignore);
      const fits = isOwn || conditions.every((holds) => holds(policy));
      if (!fits) continue;
      const verification = await result;
      return { ...verification, tools: await underPolicy(context, verification.tools) };
    }
  };
}
