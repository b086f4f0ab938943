import { exclusively } from '../../store/lease.js';
import { defineTable } from '../../store/records.js';
import { type RecordWrite, type Store, SYSTEM_SCOPE } from '../../store/store.js';
import { codeOf, PatchbayError } from '../../system/errors.js';
import type { HttpOptions } from '../../system/fetch.js';
import { fingerprint } from '../../system/json.js';
import { type Page, type PageOptions, readPage, registryBase } from './api.js';
import type { RegistryRecord } from './record.js';
import { buildIndex, registryServers } from './search-index.js';

interface SyncProgress {
  pages: number;
  updated: number;
  deleted: number;
  /** Items that were not records, or offer nothing to connect to. */
  skipped: number;
}

interface SyncOptions extends HttpOptions, Pick<PageOptions, 'retryDelaysMs' | 'onRetry'> {
  onProgress?(progress: SyncProgress): void;
}

interface Checkpoint {
  /** When the last complete crawl began. */
  syncedAt?: number;
  /** A crawl that has not reached its last page. */
  crawl?: { startedAt: number; cursor: string };
  /** Whether the copy has changed since it was indexed. */
  stale?: boolean;
}

const checkpoints = defineTable<Checkpoint>('registry-sync');
const RETRY_DELAYS_MS = [500, 1000, 2000, 4000, 8000];
// Covers records that were being written while the last crawl began.
const OVERLAP_MS = 5 * 60_000;
/** Stops a registry that hands out new cursors for ever. */
const MOST_PAGES = 50_000;
const PAGE_TIMEOUT_MS = 60_000;

/** Whether a record that is deleted, old or unusable means that our copy of its server must go. */
function removesCopy(record: RegistryRecord, heldVersion: string, changedOnPage: boolean): boolean {
  if (!record.deleted) return record.isLatest;
  // Deleting an old version says nothing about the one that we hold.
  return heldVersion === record.version || (record.isLatest && !changedOnPage);
}

async function writesFor(
  store: Store,
  key: string,
  { records }: Page,
  progress: SyncProgress,
): Promise<RecordWrite[]> {
  const table = registryServers({ store, scope: SYSTEM_SCOPE });
  const changes = new Map<string, { version: string; write: RecordWrite }>();
  for (const record of records) {
    const { name, version, isLatest, deleted, listing } = record;
    const id = `${key}/${name}`;
    if (isLatest && listing) {
      changes.set(id, { version, write: table.write(id, { version, listing }) });
      progress.updated++;
      continue;
    }
    const held = changes.get(id)?.version ?? (await table.get(id))?.data.version;
    if (held !== undefined && removesCopy(record, held, changes.has(id))) {
      changes.set(id, { version, write: table.write(id, null) });
      progress.deleted++;
    } else if (isLatest && !deleted) {
      progress.skipped++;
    }
  }
  return [...changes.values()].map(({ write }) => write);
}

async function crawl(
  store: Store,
  base: string,
  options: SyncOptions,
): Promise<SyncProgress & { servers: number }> {
  const table = checkpoints({ store, scope: SYSTEM_SCOPE });
  const key = fingerprint(base).slice(0, 8);
  let checkpoint = (await table.get(key))?.data ?? {};
  const { syncedAt } = checkpoint;
  // A deleted version is no longer the latest, so an update has to look at every version that
  // changed.
  const filter = syncedAt
    ? { updated_since: new Date(syncedAt - OVERLAP_MS).toISOString() }
    : { version: 'latest' };
  const progress = { pages: 0, updated: 0, deleted: 0, skipped: 0 };
  const cursors = new Set<string>();
  const pageOptions = { retryDelaysMs: RETRY_DELAYS_MS, timeoutMs: PAGE_TIMEOUT_MS, ...options };
  async function nextPage(): Promise<Page> {
    const cursor = checkpoint.crawl?.cursor;
    try {
      return await readPage(base, { ...filter, cursor }, pageOptions);
    } catch (error) {
      // The cursor of an earlier run may have expired, and would then fail every later one.
      const isResuming = cursor !== undefined && progress.pages === 0;
      if (!isResuming || codeOf(error) !== 'protocol') throw error;
      return readPage(base, filter, pageOptions);
    }
  }
  do {
    const page = await nextPage();
    const { nextCursor: cursor } = page;
    const looping =
      cursor !== undefined && (cursors.has(cursor) || cursors.add(cursor).size > MOST_PAGES);
    const writes = await writesFor(store, key, page, progress);
    const startedAt = checkpoint.crawl?.startedAt ?? page.date;
    const stale = checkpoint.stale || writes.length > 0;
    if (looping) checkpoint = { syncedAt, stale };
    else if (cursor) checkpoint = { syncedAt, crawl: { startedAt, cursor }, stale };
    else checkpoint = { syncedAt: startedAt, stale };
    // A page and its checkpoint are committed together, so a crawl can be killed at any point.
    await store.commit([...writes, table.write(key, checkpoint)]);
    progress.pages++;
    progress.skipped += page.dropped;
    options.onProgress?.(progress);
    if (looping) {
      await buildIndex(store, key, base, true);
      const message = 'The registry repeats a page cursor, so its list has no end.';
      throw new PatchbayError('protocol', message, { hint: 'What was read so far is kept.' });
    }
  } while (checkpoint.crawl);
  const servers = await buildIndex(store, key, base, checkpoint.stale === true);
  await table.put(key, { syncedAt: checkpoint.syncedAt });
  return { ...progress, servers };
}

/**
 * Copies a registry into the store, or brings the copy up to date. An interrupted run goes on where
 * it stopped.
 */
export function syncRegistry(
  store: Store,
  url: string,
  options: SyncOptions,
): Promise<SyncProgress & { servers: number }> {
  const base = registryBase(url);
  return exclusively({ store, scope: SYSTEM_SCOPE }, `sync-${fingerprint(base)}`, () =>
    crawl(store, base, options),
  );
}
