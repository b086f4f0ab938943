import { PatchbayError } from '../system/errors.js';
import {
  compareBytes,
  type DumpedRecord,
  type RecordKey,
  type RecordQuery,
  type Store,
  type StoredRecord,
} from './store.js';

// What SQLite and PostgreSQL share. Parameters are written `?`.
export const LIVE = '(expires_at is null or expires_at > ?)';
const KEY = 'kind = ? and scope = ? and id = ?';
const AFTER_EVERY_CHARACTER = '\u{10ffff}';

export const SQL = {
  get: `select id, value, version from patchbay_records where ${KEY} and ${LIVE}`,
  scopes: `select distinct scope from patchbay_records where kind = ? and ${LIVE}`,
  remove: `delete from patchbay_records where ${KEY}`,
  sweep: 'delete from patchbay_records where expires_at <= ?',
  put: `insert into patchbay_records (kind, scope, id, value, version, expires_at)
    values (?, ?, ?, ?, ?, ?)
    on conflict (kind, scope, id) do update
    set value = excluded.value, version = excluded.version, expires_at = excluded.expires_at`,
};

export const DUMP_COLUMNS = 'scope, kind, id, value, expires_at';
export const DUMP_PAGE_SIZE = 200;

/** PostgreSQL gives a `bigint` as text. */
export type DumpedRow = RecordKey & { value: string; expires_at: number | string | null };

export function toDumped({ scope, kind, id, value, expires_at }: DumpedRow): DumpedRecord {
  const expiresAt = expires_at === null ? undefined : Number(expires_at);
  return { scope, kind, id, value, expiresAt };
}

export const SWEEP_EVERY_MS = 10 * 60_000;

function listStatement(
  scope: string,
  kind: string,
  query: RecordQuery,
): [string, (string | number)[]] {
  const { prefix = '', after, limit = Number.MAX_SAFE_INTEGER, descending } = query;
  const last = prefix + AFTER_EVERY_CHARACTER;
  // One bound on each side lets the database seek to the page instead of scanning up to it.
  let lower = { operator: '>=', id: prefix };
  let upper = last;
  if (after !== undefined && descending && compareBytes(after, last) < 0) upper = after;
  if (after !== undefined && !descending && compareBytes(after, prefix) >= 0) {
    lower = { operator: '>', id: after };
  }
  return [
    `select id, value, version from patchbay_records
      where kind = ? and scope = ? and id ${lower.operator} ? and id < ? and ${LIVE}
      order by id ${descending ? 'desc' : 'asc'} limit ?`,
    [kind, scope, lower.id, upper, Date.now(), limit],
  ];
}

type Rows = <T>(sql: string, values: (string | number)[]) => Promise<T[]>;

/** The reading half of a store, given a way to run a query. */
export function sqlReads(rows: Rows): Pick<Store, 'get' | 'list' | 'scopes'> {
  return {
    get: async ({ kind, scope, id }) =>
      (await rows<StoredRecord>(SQL.get, [kind, scope, id, Date.now()]))[0],
    list: (scope, kind, query = {}) => rows(...listStatement(scope, kind, query)),
    scopes: async (kind) =>
      (await rows<{ scope: string }>(SQL.scopes, [kind, Date.now()])).map(({ scope }) => scope),
  };
}

/**
 * The migrations that a database at `version` still needs. Version N means that the first N have
 * run.
 */
export function pendingMigrations(
  migrations: readonly string[],
  version: number,
  name: string,
): readonly string[] {
  if (version <= migrations.length) return migrations.slice(version);
  const message = `${name} has format ${version}; this release reads up to ${migrations.length}.`;
  const hint = 'Upgrade mcp-patchbay. Nothing was changed.';
  throw new PatchbayError('store_error', message, { hint });
}
