import { randomUUID } from 'node:crypto';
import type pg from 'pg';
import { ignore, lazy } from '../system/async.js';
import { codeOf, messageOf, PatchbayError } from '../system/errors.js';
import { own, sha256 } from '../system/json.js';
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
import type { DumpedRecord, RecordWrite, Store } from './store.js';

// A commit is one call of a function, and so one round trip. In `conditions`, NULL means no
// condition, '' means that the record must not exist, and any other text is its expected version.
const MIGRATIONS = [
  `create table patchbay_records (
     kind text collate "C" not null, scope text collate "C" not null, id text collate "C" not null,
     value text not null, version text not null, expires_at bigint, primary key (kind, scope, id));
   create index patchbay_records_expiry on patchbay_records (expires_at)
     where expires_at is not null;
   create function patchbay_commit(kinds text[], scopes text[], ids text[], vals text[],
     expiries bigint[], conditions text[], new_version text, now_ms bigint)
     returns boolean language plpgsql as $$
   begin
     for i in 1 .. cardinality(ids) loop
       if conditions[i] = '' then
         insert into patchbay_records as r
           values (kinds[i], scopes[i], ids[i], '', new_version, null)
           on conflict (kind, scope, id) do update set version = new_version
           where r.expires_at <= now_ms;
       elsif conditions[i] is not null then
         perform from patchbay_records where kind = kinds[i] and scope = scopes[i] and id = ids[i]
           and version = conditions[i] and (expires_at is null or expires_at > now_ms) for update;
       end if;
       if conditions[i] is not null and not found then raise sqlstate 'PB001'; end if;
     end loop;
     for i in 1 .. cardinality(ids) loop
       if vals[i] is null then
         delete from patchbay_records where kind = kinds[i] and scope = scopes[i] and id = ids[i];
       else
         insert into patchbay_records
           values (kinds[i], scopes[i], ids[i], vals[i], new_version, expiries[i])
           on conflict (kind, scope, id) do update
           set value = excluded.value, version = excluded.version, expires_at = excluded.expires_at;
       end if;
     end loop;
     return true;
   exception when sqlstate 'PB001' then return false;
   end $$`,
];

const COMMIT = 'select patchbay_commit(?, ?, ?, ?, ?, ?, ?, ?) as done';
const MIGRATION_LOCK = 7_061_746_368;
const NOT_PERMITTED = '42501';
const DEADLOCK = '40P01';
const DEADLOCK_RETRIES = 5;
const PATIENCE_MS = 10_000;

/** What is used of a `pg.Pool`. It is spelt out so that these types need none of pg's. */
export interface PostgresPool {
  query(query: { name: string; text: string; values: unknown[] }): Promise<{ rows: unknown[] }>;
  connect(): Promise<{
    query(text: string): Promise<{ rows: unknown[] }>;
    release(destroy: boolean): void;
  }>;
}

function isPool(database: string | PostgresPool): database is PostgresPool {
  return typeof (database as PostgresPool | undefined)?.query === 'function';
}

async function migrate(pool: PostgresPool): Promise<void> {
  const client = await pool.connect();
  try {
    // Replicas that start together take turns here, and the later ones find nothing left to do.
    await client.query(`begin; select pg_advisory_xact_lock(${MIGRATION_LOCK})`);
    // `if not exists` would need the right to create, even where the table is there.
    const found = await client.query(`select from pg_tables
      where schemaname = current_schema() and tablename = 'patchbay_schema'`);
    if (found.rows.length === 0) {
      await client.query(
        'create table if not exists patchbay_schema (version integer primary key)',
      );
    }
    const { rows } = await client.query(
      'select coalesce(max(version), 0) as version from patchbay_schema',
    );
    let version = Number(own(rows[0], 'version'));
    for (const migration of pendingMigrations(MIGRATIONS, version, 'The database')) {
      await client.query(`${migration}; insert into patchbay_schema values (${++version})`);
    }
    await client.query('commit');
  } finally {
    client.release(true); // Closing the connection also rolls back what failed.
  }
}

async function connect(connectionString: string): Promise<pg.Pool> {
  const { default: driver } = await import('pg').catch((cause) => {
    throw new PatchbayError('store_error', 'PostgreSQL needs the pg package.', {
      hint: 'Run `npm install pg`.',
      cause,
    });
  });
  const pool = new driver.Pool({
    connectionString,
    connectionTimeoutMillis: PATIENCE_MS,
    query_timeout: 3 * PATIENCE_MS,
  });
  // A connection that the database ends is replaced on the next query.
  pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
  try {
    await migrate(pool);
    return pool;
  } catch (error) {
    await pool.end();
    throw error;
  }
}

function storeFailure(cause: unknown): PatchbayError {
  if (cause instanceof PatchbayError) return cause;
  const message = `The database cannot be used: ${messageOf(cause) || codeOf(cause)}.`;
  const hint =
    codeOf(cause) === NOT_PERMITTED
      ? 'Start this release once as a role that may create tables. Then grant this role select on patchbay_schema, and select, insert, update and delete on patchbay_records.'
      : 'Check that PostgreSQL runs and that its URL is right, then try again.';
  return new PatchbayError('store_error', message, { hint, cause });
}

async function* dumpDatabase(pool: PostgresPool): AsyncGenerator<DumpedRecord> {
  const client = await pool.connect();
  try {
    // A cursor keeps seeing the moment at which it was declared.
    await client.query(`begin read only; declare dump no scroll cursor for
      select ${DUMP_COLUMNS} from patchbay_records where ${LIVE.replace('?', String(Date.now()))}`);
    for (;;) {
      const { rows } = await client.query(`fetch ${DUMP_PAGE_SIZE} from dump`);
      if (rows.length === 0) return;
      yield* (rows as DumpedRow[]).map(toDumped);
    }
  } finally {
    client.release(true);
  }
}

/** A named statement is planned once for each connection. */
function prepared(sql: string): { name: string; text: string } {
  let position = 0;
  const text = sql.replaceAll('?', () => `$${++position}`);
  return { name: `patchbay_${sha256(sql).slice(0, 16)}`, text };
}

/**
 * A store in PostgreSQL, which any number of replicas may share. It connects on first use, and
 * again after an outage. Needs the `pg` package. In place of a URL it takes a `pg.Pool`, which
 * stays yours to end.
 *
 * @example
 * ```ts
 * import { postgresStore } from 'mcp-patchbay/postgres';
 *
 * const store = postgresStore('postgres://localhost/patchbay');
 * const patchbay = createPatchbay({ store });
 * // When done. A store that you gave is yours to close.
 * await patchbay.close();
 * await store.close();
 * ```
 */
export function postgresStore(database: string | PostgresPool): Store {
  let ownPool: pg.Pool | undefined;
  let open = lazy(openPool);
  let sweptAt = 0;

  async function openPool(): Promise<PostgresPool> {
    if (isPool(database)) return migrate(database).then(() => database);
    ownPool = await connect(database);
    return ownPool;
  }

  async function rows<T>(sql: string, values: unknown[], tries = DEADLOCK_RETRIES): Promise<T[]> {
    try {
      const pool = await open();
      const result = await pool.query({ ...prepared(sql), values });
      return result.rows as T[];
    } catch (cause) {
      if (codeOf(cause) === DEADLOCK && tries > 0) return rows(sql, values, tries - 1);
      throw storeFailure(cause);
    }
  }

  return {
    ...sqlReads(rows),
    async commit(writes) {
      if (writes.length === 0) return true;
      if (Date.now() - sweptAt > SWEEP_EVERY_MS) {
        sweptAt = Date.now();
        await rows(SQL.sweep, [sweptAt]);
      }
      const column = (field: keyof RecordWrite): unknown[] =>
        writes.map((write) => write[field] ?? null);
      const columns = (['kind', 'scope', 'id', 'value', 'expiresAt'] as const).map(column);
      const conditions = writes.map(({ ifVersion }) =>
        ifVersion === null ? '' : (ifVersion ?? null),
      );
      const values = [...columns, conditions, randomUUID(), Date.now()];
      const [result] = await rows<{ done: boolean }>(COMMIT, values);
      return result?.done === true;
    },
    async *dump() {
      try {
        yield* dumpDatabase(await open());
      } catch (error) {
        throw storeFailure(error);
      }
    },
    async shrink() {
      await rows(SQL.sweep, [Date.now()]);
      // Not `full`, which would lock every replica out until it is done.
      await rows('vacuum patchbay_records', []);
    },
    async close() {
      const pool = ownPool;
      ownPool = undefined;
      open = lazy(openPool);
      await pool?.end();
    },
  };
}
