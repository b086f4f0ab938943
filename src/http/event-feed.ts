// Events travel through the store, so every replica sees them all, in one order, on any store.
// A scope's batches are numbered by its head, and not by clocks, so a reader can tell a loss.
import { setTimeout as sleep } from 'node:timers/promises';
import type * as z from 'zod';
import { isRecorded, toEntry } from '../store/audit/entry.js';
import { defineTable, type Scoped } from '../store/records.js';
import type { Store } from '../store/store.js';
import { ignore, within } from '../system/async.js';
import type { PatchbayEvent } from '../system/events.js';
import { maskSecrets } from '../system/mask.js';
import { cut } from '../system/text.js';
import type * as shapes from './person-shapes.js';

export type StreamedEvent = z.output<typeof shapes.event>;

export interface Reader {
  take(event: StreamedEvent): void;
  /** No more will come, or some were lost. */
  end(): void;
}

export interface EventFeed {
  publish(event: PatchbayEvent): void;
  /** Once this resolves, the reader misses nothing. It gives the function that stops it. */
  watch(scope: string, reader: Reader): Promise<() => void>;
  /** Ends all readers, also those that come later. */
  endReaders(): void;
  close(): Promise<void>;
}

/** It exists only while some replica reads the scope. Without it, no event is stored. */
const heads = defineTable<{ last: number; until: number }>('event-head');
const batches = defineTable<StreamedEvent[]>('event-batch');
const HEAD = 'head';

const GATHER_MS = 50;
const POLL_MS = 250;
const RETRY_MS = 2000;
const CLOSE_WITHIN_MS = 2000;
const KEEP_MS = 60_000;
const RENEW_MS = KEEP_MS / 3;
const MOST_IN_BATCH = 1000;
const MOST_BATCHES = 50;
const LONGEST_NAME = 200;

const idOf = (number: number): string => String(number).padStart(16, '0');

/** Only named fields, as in the audit trail. So an `error`, with what was thrown, never leaves. */
function toStreamed(event: PatchbayEvent): StreamedEvent | undefined {
  if (isRecorded(event)) {
    const { id: _, ...fields } = toEntry(event, '');
    return fields as StreamedEvent;
  }
  if (event.type !== 'server.verify') return undefined;
  const { type, at, scope, user, actor, agent, ok, code, durationMs } = event;
  const server = cut(maskSecrets(event.server), LONGEST_NAME);
  return { type, at, scope, user, actor, agent, server, ok, code, durationMs };
}

interface Batch {
  events: StreamedEvent[];
  afterLoss?: boolean;
}

async function append(where: Scoped, { events, afterLoss }: Batch): Promise<void> {
  for (;;) {
    const head = await heads(where).get(HEAD);
    if (!head) return;
    const { until } = head.data;
    const last = head.data.last + (afterLoss ? 2 : 1);
    const same = { ifVersion: head.version, ttlMs: until - Date.now() };
    const stored = await where.store.commit([
      heads(where).write(HEAD, { last, until }, same),
      batches(where).write(idOf(last), events, { ttlMs: KEEP_MS }),
    ]);
    if (stored) return;
  }
}

/** Says that the scope is being read, and gives the number of its last batch. */
async function keepHead(where: Scoped): Promise<number> {
  for (;;) {
    const head = await heads(where).get(HEAD);
    // A new head starts past any batch that an expired one has left behind.
    const last = head?.data.last ?? Date.now() * 1000;
    const same = { ifVersion: head?.version ?? null, ttlMs: KEEP_MS };
    if (await heads(where).put(HEAD, { last, until: Date.now() + KEEP_MS }, same)) return last;
  }
}

/** Hands on the batches past `last`, until nobody reads or one is missing. */
async function follow(where: Scoped, last: number, readers: Set<Reader>): Promise<void> {
  let renewAt = Date.now() + RENEW_MS;
  for (;;) {
    await sleep(POLL_MS);
    if (readers.size === 0) return;
    let reached = last;
    if (Date.now() >= renewAt) {
      reached = await keepHead(where);
      renewAt = Date.now() + RENEW_MS;
    }
    const page = await batches(where).list({ after: idOf(last), limit: MOST_BATCHES });
    for (const { id, data } of page) {
      if (id !== idOf(++last)) return;
      for (const event of data) for (const reader of readers) reader.take(event);
    }
    if (page.length === 0 && reached !== last) return;
  }
}

export function createEventFeed(store: Store, report: (error: unknown) => void): EventFeed {
  const waiting = new Map<string, Batch>();
  const watched = new Map<string, { readers: Set<Reader>; ready: Promise<unknown> }>();
  let timer: NodeJS.Timeout | undefined;
  let flushed: Promise<unknown> = Promise.resolve();
  let ended = false;
  let closed = false;

  /** Whether all was stored. */
  async function flush(): Promise<boolean> {
    const taken = [...waiting];
    waiting.clear();
    let stored = true;
    for (const [scope, batch] of taken) {
      await append({ store, scope }, batch).catch(() => {
        // Readers learn of it from the gap, and the host from the calls that need the store.
        waiting.set(scope, { events: [], afterLoss: true });
        stored = false;
      });
    }
    return stored;
  }

  function flushIn(ms: number): NodeJS.Timeout {
    return setTimeout(() => {
      flushed = flush().then((stored) => {
        timer = closed || waiting.size === 0 ? undefined : flushIn(stored ? GATHER_MS : RETRY_MS);
      });
    }, ms).unref();
  }

  /** One poll serves all of a scope's readers in this process. */
  function start(scope: string) {
    const readers = new Set<Reader>();
    const ready = keepHead({ store, scope });
    void ready
      .then((last) => follow({ store, scope }, last, readers).catch(report), ignore)
      .finally(() => {
        watched.delete(scope);
        for (const reader of readers) reader.end();
      });
    watched.set(scope, { readers, ready });
    return { readers, ready };
  }

  function endReaders(): void {
    ended = true;
    for (const { readers } of watched.values()) {
      for (const reader of readers) reader.end();
      readers.clear();
    }
  }

  return {
    endReaders,
    publish(given) {
      const event = toStreamed(given);
      if (!event) return;
      const batch = waiting.get(event.scope) ?? { events: [] };
      if (batch.events.length < MOST_IN_BATCH) batch.events.push(event);
      else batch.afterLoss = true;
      waiting.set(event.scope, batch);
      timer ??= flushIn(GATHER_MS);
    },
    async watch(scope, reader) {
      if (ended) {
        reader.end();
        return ignore;
      }
      const { readers, ready } = watched.get(scope) ?? start(scope);
      readers.add(reader);
      await ready;
      return () => void readers.delete(reader);
    },
    async close() {
      closed = true;
      endReaders();
      clearTimeout(timer);
      await within(flushed.then(flush), CLOSE_WITHIN_MS);
    },
  };
}
