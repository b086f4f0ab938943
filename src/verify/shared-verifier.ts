import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import { verificationKey } from '../config/servers.js';
import type { ConnectContext } from '../context.js';
import { PatchbayError } from '../system/errors.js';
import type { ConnectionOptions } from './connection.js';
import { localState, type Verification, verifyConnection } from './connection.js';

const PER_ORIGIN = 4;
const RETRY_DELAYS_MS = [1000, 2000, 4000, 8000];
const LONGEST_WAIT_MS = 60_000;

async function verifyPatiently(
  context: ConnectContext,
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

/** Verifies each distinct connection once for a whole run, and a few at a time for each origin. */
export function sharedVerifier(options?: ConnectionOptions): typeof verifyPatiently {
  const results = new Map<string, Promise<Verification>>();
  const origins = new Map<string, LimitFunction>();
  return async (context, entry) => {
    const origin = isRemote(entry) ? new URL(entry.url).origin : 'this computer';
    const limit = origins.get(origin) ?? pLimit(PER_ORIGIN);
    origins.set(origin, limit);
    const key = JSON.stringify([verificationKey(entry), await localState(context, entry)]);
    const result = results.get(key) ?? limit(verifyPatiently, context, entry, options);
    results.set(key, result);
    return result;
  };
}
