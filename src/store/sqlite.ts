import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore, lazy } from '../system/async.js';
import { codeOf, messageOf, PatchbayError, wayOut } from '../system/errors.js';
import { RESTORE } from './records.js';
import {
  DUMP_COLUMNS,
  DUMP_PAGE_SIZE,
  type DumpedRow,
  LIVE,
  pendingMigrations,
  SQL,
  SWEEP_EVERY_MS,
  sqlReads,
  toDumped,
} from './sql.js';
import {
  connectionTo,
  isLocked,
  type OpenDatabase,
  separateConnectionTo,
} from './sqlite-connection.js';
import type { DumpedRecord, RecordWrite, Store, StoredRecord } from './store.js';

const MIGRATIONS = [
  `create table patchbay_records (
     kind text not null, scope text not null, id text not null,
     value text not null, version text not null, expires_at integer,
     primary key (kind, scope, id));
   create index patchbay_records_expiry on patchbay_records (expires_at)
     where expires_at is not null`,
];

const BUSY_TIMEOUT_MS = 15_000;
const LONGEST_RETRY_WAIT_MS = 50;

function storeFailure(path: string, cause: unknown): PatchbayError {
  if (cause instanceof PatchbayError) return cause;
  const damaged = /^SQLITE_(NOTADB|CORRUPT)/.test(codeOf(cause) ?? '');
  const why = 'It was left as it is. Move it aside, with its -wal and -shm files, to start afresh.';
  const way = damaged
    ? { ...RESTORE, why }
    : 'Check the free space and the permissions of its folder, ' +
      'or set PATCHBAY_HOME to another one.';
  const state = damaged ? 'is damaged' : 'cannot be used';
  const message = `The store ${path} ${state}: ${messageOf(cause)}.`;
  return new PatchbayError('store_error', message, { ...wayOut(way), cause });
}

/** Waits for another process's lock here, since SQLite's own waiting blocks the event loop. */
async function whenUnlocked<T>(work: () => T, giveUpAt = Date.now() + BUSY_TIMEOUT_MS): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return work();
    } catch (error) {
      if (!isLocked(error) || Date.now() > giveUpAt) throw error;
    }
    await sleep(Math.random() * Math.min(2 * tries, LONGEST_RETRY_WAIT_MS));
  }
}

function migrate(db: OpenDatabase, path: string): void {
  function pending(): readonly string[] {
    const [row] = db.rows<{ user_version: number }>('pragma user_version', []);
    return pendingMigrations(MIGRATIONS, row?.user_version ?? 0, `The store ${path}`);
  }
  if (pending().length === 0) return;
  db.exec('pragma journal_mode = wal');
  // Asked again under the lock, since another process may be creating the same store.
  db.transaction(() =>
    db.exec([...pending(), `pragma user_version = ${MIGRATIONS.length}`].join(';')),
  );
}

async function connect(path: string): Promise<OpenDatabase> {
  const db = await connectionTo(path);
  await whenUnlocked(() => migrate(db, path));
  return db;
}

function conditionHolds(db: OpenDatabase, { kind, scope, id, ifVersion }: RecordWrite): boolean {
  if (ifVersion === undefined) return true;
  const [record] = db.rows<StoredRecord>(SQL.get, [kind, scope, id, Date.now()]);
  return ifVersion === (record?.version ?? null);
}

function apply(db: OpenDatabase, writes: readonly RecordWrite[]): boolean {
  if (!writes.every((write) => conditionHolds(db, write))) return false;
  for (const { kind, scope, id, value, expiresAt } of writes) {
    if (value === null) db.run(SQL.remove, [kind, scope, id]);
    else db.run(SQL.put, [kind, scope, id, value, randomUUID(), expiresAt ?? null]);
  }
  return true;
}

const DUMP = `select rowid as position, ${DUMP_COLUMNS} from patchbay_records
  where rowid > ? and ${LIVE} order by rowid limit ?`;

const allRows = (db: OpenDatabase): DumpedRow[] =>
  db.rows(DUMP, [0, Date.now(), Number.MAX_SAFE_INTEGER]);

async function* dumpFile(path: string): AsyncGenerator<DumpedRecord> {
  const db = await separateConnectionTo(path);
  const now = Date.now();
  const pageAfter = (position = 0): Promise<(DumpedRow & { position: number })[]> =>
    whenUnlocked(() => db.rows(DUMP, [position, now, DUMP_PAGE_SIZE]));
  // A reader keeps seeing the moment of its first read, and holds up no writer.
  db.exec('begin');
  try {
    for (let page = await pageAfter(); page.length > 0; ) {
      yield* page.map(toDumped);
      page = await pageAfter(page.at(-1)?.position);
    }
  } finally {
    db.exec('rollback');
    db.close();
  }
}

/** The file shrinks only once the log has been moved into it, which a reader can hold up. */
function emptyLog(db: OpenDatabase): void {
  const [row] = db.rows<{ busy: number }>('pragma wal_checkpoint(truncate)', []);
  if (!row?.busy) return;
  throw Object.assign(new Error('another process is reading it'), { code: 'SQLITE_BUSY' });
}

/**
 * A store in one SQLite file, which any number of processes may share. It is opened on first use.
 *
 * @example
 * ```ts
 * const store = sqliteStore('data/patchbay.db');
 * const patchbay = createPatchbay({ store });
 * // When done. A store that you gave is yours to close.
 * await patchbay.close();
 * await store.close();
 * ```
 */
export function sqliteStore(path: string): Store {
  let open = lazy(() => connect(path));
  let batch: { commits: (readonly RecordWrite[])[]; results: Promise<boolean[]> } | undefined;
  let lastFlush: Promise<unknown> | undefined;
  let sweptAt = 0;

  async function use<T>(work: (db: OpenDatabase) => T, giveUpAt?: number): Promise<T> {
    try {
      const db = await open();
      return await whenUnlocked(() => work(db), giveUpAt);
    } catch (error) {
      throw storeFailure(path, error);
    }
  }

  // Commits made in the same turn of the event loop share one transaction, and so one wait for the
  // disk.
  async function flush(commits: (readonly RecordWrite[])[]): Promise<boolean[]> {
    const giveUpAt = Date.now() + BUSY_TIMEOUT_MS;
    // An earlier batch may be waiting for the lock, and must not be overtaken.
    await lastFlush;
    await new Promise(setImmediate);
    batch = undefined;
    // What expires anyway and depends on nothing, such as the latest search, is not worth waiting
    // for the disk.
    const durable = commits
      .flat()
      .some(({ expiresAt, ifVersion }) => expiresAt === undefined || ifVersion !== undefined);
    function applyAll(db: OpenDatabase): boolean[] {
      if (Date.now() - sweptAt > SWEEP_EVERY_MS) {
        sweptAt = Date.now();
        db.run(SQL.sweep, [sweptAt]);
      }
      return commits.map((writes) => apply(db, writes));
    }
    return use((db) => db.transaction(() => applyAll(db), durable), giveUpAt);
  }

  return {
    ...sqlReads((sql, values) => use((db) => db.rows(sql, values))),
    async commit(writes) {
      if (writes.length === 0) return true;
      if (!batch) {
        const commits: (readonly RecordWrite[])[] = [];
        batch = { commits, results: flush(commits) };
        lastFlush = batch.results.catch(ignore);
      }
      const position = batch.commits.push(writes) - 1;
      return (await batch.results)[position] === true;
    },
    async *dump() {
      // Opening it refuses a later format. A database in memory has no second connection.
      const inMemory = await use((db) => path === ':memory:' && allRows(db));
      try {
        yield* inMemory ? inMemory.map(toDumped) : dumpFile(path);
      } catch (error) {
        throw storeFailure(path, error);
      }
    },
    async shrink() {
      await use((db) => db.run(SQL.sweep, [Date.now()]));
      await use((db) => db.exec('vacuum'));
      await use(emptyLog);
    },
    async close() {
      await lastFlush;
      open = lazy(() => connect(path));
    },
  };
}
