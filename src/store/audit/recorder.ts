import { ignore, within } from '../../system/async.js';
import { PatchbayError } from '../../system/errors.js';
import type { OnEvent } from '../../system/events.js';
import { reportTo } from '../../system/report.js';
import { randomId } from '../records.js';
import { DEFAULT_SCOPE, type Store } from '../store.js';
import { type AuditEntry, auditEntries, GAP, isRecorded, toEntry } from './entry.js';

/** Stores events in the background, so that only an approved call waits for the trail. */
interface Recorder {
  /** Notes the event, and passes it on to the host's listener. */
  onEvent: OnEvent;
  /** Resolves once all that was noted before is stored. */
  flush(): Promise<void>;
  /** Never throws. */
  close(): Promise<void>;
}

export const STORING_TRAIL = 'storing the audit trail';

const GATHER_MS = 100;
const RETRY_MS = 2000;
const CLOSE_WITHIN_MS = 20_000;
const BATCH_SIZE = 200;
/** Only while the store is away. One that works loses nothing, however quickly events come. */
const MOST_WAITING = 10_000;
const STALLED_MS = 5000;

// Shared by all recorders, to order the events of one millisecond within this process.
let sequence = 0;

export function createRecorder(store: Store, listener: OnEvent | undefined): Recorder {
  const writer = randomId('', 4);
  const waiting: AuditEntry[] = [];
  /** For each scope, what was lost since the queue became full. */
  const gaps = new Map<string, AuditEntry & { lost: number }>();
  const report = reportTo(
    { onEvent: listener, scope: DEFAULT_SCOPE, actor: 'patchbay', config: {} },
    STORING_TRAIL,
  );
  let latest = '';
  let timer: NodeJS.Timeout | undefined;
  let lastFlush: Promise<unknown> = Promise.resolve();
  let closed = false;
  let isFailing = false;
  let storingSince: number | undefined;
  const isAway = (): boolean => isFailing || Date.now() - (storingSince ?? Infinity) > STALLED_MS;

  function nextId(at: string): string {
    // A clock that is set back must not change the order.
    if (at > latest) latest = at;
    return `${latest}_${(sequence++).toString(36).padStart(9, '0')}_${writer}`;
  }

  function noteLoss({ scope, at }: Pick<AuditEntry, 'scope' | 'at'>): void {
    const gap = gaps.get(scope);
    if (gap) gap.lost++;
    else gaps.set(scope, { id: nextId(at), type: GAP, at, scope, actor: 'patchbay', lost: 1 });
  }

  /** Entries leave the queue only once stored. Their ids are fixed, so a retry doubles none. */
  async function storeFirst(count: number): Promise<void> {
    for (let left = count; left > 0; left -= BATCH_SIZE) {
      const batch = waiting.slice(0, Math.min(left, BATCH_SIZE));
      storingSince = Date.now();
      try {
        await store.commit(
          batch.map((entry) => auditEntries({ store, scope: entry.scope }).write(entry.id, entry)),
        );
        isFailing = false;
      } catch (error) {
        isFailing = true;
        waiting.splice(MOST_WAITING).forEach(noteLoss);
        throw error;
      } finally {
        storingSince = undefined;
      }
      waiting.splice(0, batch.length);
    }
  }

  async function storeWaiting(): Promise<void> {
    await storeFirst(waiting.length);
    if (gaps.size === 0) return;
    for (const gap of gaps.values()) waiting.push(gap);
    gaps.clear();
    await storeFirst(waiting.length);
  }

  function flush(): Promise<void> {
    const done = lastFlush.then(storeWaiting);
    lastFlush = done.catch(ignore);
    return done;
  }

  async function inBackground(): Promise<void> {
    const stored = await flush().then(() => true, report);
    timer = undefined;
    if (waiting.length === 0) return;
    if (stored) timer = setTimeout(inBackground, GATHER_MS);
    // A store that stays away must not keep the process alive.
    else if (!closed) timer = setTimeout(inBackground, RETRY_MS).unref();
  }

  return {
    flush,
    onEvent(event) {
      if (isRecorded(event)) {
        if (waiting.length < MOST_WAITING || !isAway())
          waiting.push(toEntry(event, nextId(event.at)));
        else noteLoss(event);
        timer ??= setTimeout(inBackground, GATHER_MS);
      }
      return listener?.(event);
    },
    async close() {
      closed = true;
      // Calls that the closing has cancelled are still on their way to their events.
      await new Promise(setImmediate);
      clearTimeout(timer);
      timer = undefined;
      await within(flush().catch(report), CLOSE_WITHIN_MS);
      if (waiting.length === 0) return;
      const message = `Entries of the audit trail were not stored: ${waiting.length}.`;
      report(new PatchbayError('store_error', message, { hint: 'Check that the store works.' }));
    },
  };
}
