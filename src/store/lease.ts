import { setTimeout as sleep } from 'node:timers/promises';
import { ignore } from '../system/async.js';
import type { Emitter } from '../system/events.js';
import { reportTo } from '../system/report.js';
import { defineTable, randomId, type Scoped } from './records.js';

const leases = defineTable<string>('lease');
const LEASE_MS = 6000;
const RENEW_EVERY_MS = LEASE_MS / 6;
const POLL_MS = 20;
const POLL_JITTER_MS = 40;

/**
 * Runs `work` while no other process runs work under the same name. A holder that dies blocks
 * the others for seconds.
 */
export async function exclusively<T>(
  where: Scoped | (Scoped & Emitter),
  name: string,
  work: () => Promise<T>,
): Promise<T> {
  const table = leases(where);
  const holder = randomId('');
  const report = 'actor' in where ? reportTo(where, 'keeping a lock') : ignore;

  async function take(): Promise<boolean> {
    if (await table.get(name)) return false;
    return table.put(name, holder, { ifVersion: null, ttlMs: LEASE_MS });
  }
  async function rewrite(data: string | null): Promise<void> {
    const lease = await table.get(name);
    if (lease?.data !== holder) return;
    await table.put(name, data, { ifVersion: lease.version, ttlMs: LEASE_MS });
  }

  while (!(await take())) await sleep(POLL_MS + Math.random() * POLL_JITTER_MS);
  const renewal = setInterval(() => rewrite(holder).catch(report), RENEW_EVERY_MS);
  try {
    return await work();
  } finally {
    clearInterval(renewal);
    await rewrite(null).catch(report);
  }
}
