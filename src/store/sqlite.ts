import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type Libsql from 'libsql';
import { lazy } from '../system/async.js';
import { codeOf, messageOf, PatchbayError } from '../system/errors.js';
import { listStatement, pendingMigrations, SQL, SWEEP_EVERY_MS } from './sql.js';
import type { RecordKey, RecordWrite, Store, StoredRecord } from './store.js';

const MIGRATIONS = [
  `create table patchbay_records (
     kind text not null, scope text not null, id text not null,
     value text not null, version text not null, expires_at integer,
     primary key (kind, scope, id));
   create index patchbay_records_expiry on patchbay_records (expires_at)
     where expires_at is not null`,
];

const BUSY_TIMEOUT_MS = 15_000;
const OPEN_RETRIES = 100;
const LONGEST_RETRY_WAIT_MS = 50;

// libsql aborts the process when given a boolean.
type Parameter = string | number | null;

interface OpenDatabase {
  rows<T>(sql: string, parameters: Parameter[]): T[];
  run(sql: string, parameters: Parameter[]): void;
  /** One that is not `durable` survives the end of the process, but perhaps not a power cut. */
  transaction<T>(work: () => T, durable?: boolean): T;
  close(): void;
}

function storeFailure(path: string, cause: unknown): PatchbayError {
  if (cause instanceof PatchbayError) return cause;
  const damaged = /^SQLITE_(NOTADB|CORRUPT)/.test(codeOf(cause) ?? '');
  const hint = damaged
    ? 'It was left as it is. Restore it from a backup, or move it aside to start afresh.'
    : 'Check the free space and the permissions of its folder, ' +
      'or set PATCHBAY_HOME to another one.';
  const state = damaged ? 'is damaged' : 'cannot be used';
  const message = `The store ${path} ${state}: ${messageOf(cause)}.`;
  return new PatchbayError('store_error', message, { hint, cause });
}

function wrap(db: Libsql.Database): OpenDatabase {
  const statements = new Map<string, Libsql.Statement>();
  let syncing: boolean | undefined;
  function prepared(sql: string): Libsql.Statement {
    const statement = statements.get(sql) ?? db.prepare(sql);
    statements.set(sql, statement);
    return statement;
  }
  return {
    rows: <T>(sql: string, parameters: Parameter[]) => prepared(sql).all(parameters) as T[],
    run: (sql, parameters) => void prepared(sql).run(parameters),
    transaction(work, durable = true) {
      if (syncing !== durable) db.exec(`pragma synchronous = ${durable ? 'full' : 'normal'}`);
      syncing = durable;
      db.exec('begin immediate');
      try {
        const result = work();
        db.exec('commit');
        return result;
      } catch (error) {
        if (db.inTransaction) db.exec('rollback');
        // A statement that failed part-way repeats its error until it is prepared anew.
        statements.clear();
        throw error;
      }
    },
    close: () => void db.close(),
  };
}

async function connect(path: string, tries = OPEN_RETRIES): Promise<OpenDatabase> {
  const { default: Database } = await import('libsql');
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    // Created here because SQLite would make the file readable by all. An existing file is not
    // opened, since closing it would drop the locks that this process holds on it.
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  const db = new Database(path);
  try {
    const database = wrap(db);
    db.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}`);
    const pending = (): readonly string[] => {
      const [row] = database.rows<{ user_version: number }>('pragma user_version', []);
      return pendingMigrations(MIGRATIONS, row?.user_version ?? 0, `The store ${path}`);
    };
    if (pending().length > 0) {
      db.exec('pragma journal_mode = wal');
      database.transaction(() =>
        db.exec([...pending(), `pragma user_version = ${MIGRATIONS.length}`].join(';')),
      );
    }
    return database;
  } catch (error) {
    db.close();
    // Switching to WAL does not wait for other processes that are creating the same store.
    if (!codeOf(error)?.startsWith('SQLITE_BUSY') || tries === 0) throw error;
    await sleep(Math.random() * LONGEST_RETRY_WAIT_MS);
    return connect(path, tries - 1);
  }
}

function find(db: OpenDatabase, { kind, scope, id }: RecordKey): StoredRecord | undefined {
  return db.rows<StoredRecord>(SQL.get, [kind, scope, id, Date.now()])[0];
}

function conditionHolds(db: OpenDatabase, write: RecordWrite): boolean {
  return write.ifVersion === undefined || write.ifVersion === (find(db, write)?.version ?? null);
}

function apply(db: OpenDatabase, writes: readonly RecordWrite[]): boolean {
  if (!writes.every((write) => conditionHolds(db, write))) return false;
  for (const { kind, scope, id, value, expiresAt } of writes) {
    if (value === null) db.run(SQL.remove, [kind, scope, id]);
    else db.run(SQL.put, [kind, scope, id, value, randomUUID(), expiresAt ?? null]);
  }
  return true;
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
  let opened: OpenDatabase | undefined;
  const opener = (): (() => Promise<OpenDatabase>) =>
    lazy(async () => (opened = await connect(path)));
  let open = opener();
  let batch: { commits: (readonly RecordWrite[])[]; results: Promise<boolean[]> } | undefined;
  let sweptAt = 0;

  async function use<T>(work: (db: OpenDatabase) => T): Promise<T> {
    try {
      return work(await open());
    } catch (error) {
      throw storeFailure(path, error);
    }
  }

  // Commits made in the same turn of the event loop share one transaction, and so one wait for the
  // disk.
  async function flush(commits: (readonly RecordWrite[])[]): Promise<boolean[]> {
    await new Promise(setImmediate);
    batch = undefined;
    // What expires anyway and depends on nothing, such as the latest search, is not worth waiting
    // for the disk.
    const durable = commits
      .flat()
      .some(({ expiresAt, ifVersion }) => expiresAt === undefined || ifVersion !== undefined);
    return use((db) =>
      db.transaction(() => {
        if (Date.now() - sweptAt > SWEEP_EVERY_MS) {
          sweptAt = Date.now();
          db.run(SQL.sweep, [sweptAt]);
        }
        return commits.map((writes) => apply(db, writes));
      }, durable),
    );
  }

  return {
    get: (key) => use((db) => find(db, key)),
    list: (scope, kind, query = {}) =>
      use((db) => db.rows<StoredRecord>(...listStatement(scope, kind, query))),
    scopes: (kind) =>
      use((db) =>
        db.rows<{ scope: string }>(SQL.scopes, [kind, Date.now()]).map((row) => row.scope),
      ),
    async commit(writes) {
      if (writes.length === 0) return true;
      if (!batch) {
        const commits: (readonly RecordWrite[])[] = [];
        batch = { commits, results: flush(commits) };
      }
      const position = batch.commits.push(writes) - 1;
      return (await batch.results)[position] === true;
    },
    async close() {
      await Promise.allSettled([batch?.results]);
      opened?.close();
      opened = undefined;
      open = opener();
    },
  };
}
