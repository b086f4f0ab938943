import { defineTable } from '../store/records.js';
import { deleteRecords } from '../store/remove.js';
import { DEFAULT_SCOPE, type Store, SYSTEM_SCOPE } from '../store/store.js';
import { invalidInput } from '../system/errors.js';
import type { OnEvent } from '../system/events.js';
import { reportTo } from '../system/report.js';

interface Retention {
  historyDays?: number;
  auditDays?: number;
}

interface Sweeper {
  /** Starts a sweep when one is due, and passes the event on. */
  onEvent: OnEvent;
  /** Never throws. */
  close(): Promise<void>;
}

const HOUR_MS = 3600_000;
const DAY_MS = 24 * HOUR_MS;

/** There for an hour after a sweep began, so that each command and replica does not repeat it. */
const sweeps = defineTable<true>('retention-sweep');

const daysAgo = (days: number): string =>
  new Date(Math.max(0, Date.now() - days * DAY_MS)).toISOString();

async function sweep(store: Store, { historyDays, auditDays }: Retention): Promise<void> {
  const table = sweeps({ store, scope: SYSTEM_SCOPE });
  const id = JSON.stringify([historyDays, auditDays]);
  if (await table.get(id)) return;
  if (!(await table.put(id, true, { ifVersion: null, ttlMs: HOUR_MS }))) return;
  const { oldAudit, oldHistory } = await import('./prune.js');
  if (auditDays) await deleteRecords(store, await oldAudit(store, { before: daysAgo(auditDays) }));
  if (!historyDays) return;
  await deleteRecords(store, await oldHistory(store, { before: daysAgo(historyDays) }));
}

/** Events set it off, and no timer: a store grows only while something happens. */
export function createSweeper(
  store: Store,
  retention: Retention | undefined,
  listener: OnEvent | undefined,
): Sweeper | undefined {
  const given = Object.entries(retention ?? {}).filter(([, days]) => days !== undefined);
  if (!retention || given.length === 0) return undefined;
  for (const [name, days] of given) {
    if (['historyDays', 'auditDays'].includes(name) && Number.isInteger(days) && days > 0) continue;
    throw invalidInput(
      `"retention.${name}" is not valid.`,
      'Give historyDays or auditDays as a whole number above 0, or leave it out to keep all.',
    );
  }
  const report = reportTo(
    { onEvent: listener, scope: DEFAULT_SCOPE, actor: 'patchbay', config: {} },
    'deleting old records',
  );
  let dueAt = 0;
  let running: Promise<unknown> = Promise.resolve();
  return {
    onEvent(event) {
      if (event.type !== 'error' && Date.now() >= dueAt) {
        dueAt = Date.now() + HOUR_MS;
        running = running.then(() => sweep(store, retention)).catch(report);
      }
      return listener?.(event);
    },
    async close() {
      dueAt = Number.POSITIVE_INFINITY;
      await running;
    },
  };
}
