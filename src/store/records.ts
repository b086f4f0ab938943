import { randomBytes } from 'node:crypto';
import { PatchbayError, wayOut } from '../system/errors.js';
import { isObject, parseJsonOr } from '../system/json.js';
import type { NextStep } from '../system/next-step.js';
import type { DumpedRecord, RecordQuery, RecordWrite, Store, StoredRecord } from './store.js';

/**
 * Every value is stored as `{format, data}`, so that a later release can tell what it has to
 * migrate.
 */
const FORMAT = 1;
const PAGE_SIZE = 500;

export const RESTORE: NextStep = { do: 'restoreBackup', why: 'Nothing was changed.' };

export interface Scoped {
  store: Store;
  scope: string;
}

export interface Entry<T> {
  id: string;
  data: T;
  version: string;
}

interface WriteOptions {
  ifVersion?: string | null;
  ttlMs?: number;
}

/** Typed access to one kind of record in one scope. */
export interface Table<T> {
  get(id: string): Promise<Entry<T> | undefined>;
  list(query?: RecordQuery): Promise<Entry<T>[]>;
  /** Every record, read a page at a time. */
  all(prefix?: string): AsyncGenerator<Entry<T>>;
  /**
   * Stores `data`, or deletes the record when it is `null`. False when `ifVersion` did not hold.
   */
  put(id: string, data: T | null, options?: WriteOptions): Promise<boolean>;
  /** The same change as a write, to be committed with others. */
  write(id: string, data: T | null, options?: WriteOptions): RecordWrite;
}

export function decode<T>(kind: string, { id, value, version }: StoredRecord): Entry<T> {
  const parsed = parseJsonOr(value);
  if (isObject(parsed) && parsed.format === FORMAT) return { id, version, data: parsed.data as T };
  const newer = isObject(parsed) && Number(parsed.format) > FORMAT;
  const state = newer ? 'from a later release' : 'damaged';
  const way = wayOut(newer ? 'Upgrade mcp-patchbay.' : RESTORE);
  throw new PatchbayError('store_error', `The stored ${kind} ${id} is ${state}.`, way);
}

/** Declares a kind of record. */
export function defineTable<T>(kind: string): (where: Scoped) => Table<T> {
  return ({ store, scope }) => {
    const write: Table<T>['write'] = (id, data, { ifVersion, ttlMs } = {}) => ({
      scope,
      kind,
      id,
      ifVersion,
      value: data === null ? null : JSON.stringify({ format: FORMAT, data }),
      expiresAt: ttlMs === undefined ? undefined : Date.now() + Math.ceil(ttlMs),
    });
    const list: Table<T>['list'] = async (query) =>
      (await store.list(scope, kind, query)).map((record) => decode<T>(kind, record));
    return {
      write,
      list,
      put: (id, data, options) => store.commit([write(id, data, options)]),
      async get(id) {
        // No id of ours has a NUL, and PostgreSQL cannot even look one up.
        const record = id.includes('\0') ? undefined : await store.get({ scope, kind, id });
        return record && decode<T>(kind, record);
      },
      async *all(prefix) {
        for (let page = await list({ prefix, limit: PAGE_SIZE }); page.length > 0; ) {
          yield* page;
          page = await list({ prefix, limit: PAGE_SIZE, after: page.at(-1)?.id });
        }
      },
    };
  };
}

export function randomId(prefix: string, bytes = 8): string {
  return prefix + randomBytes(bytes).toString('hex');
}

/** Every record but the locks, which belong to processes that are running now. */
export async function* allRecords(store: Store): AsyncGenerator<DumpedRecord> {
  if (!store.dump) {
    throw new PatchbayError('store_error', 'This store cannot list all its records.', {
      hint: 'Give it a `dump` method.',
    });
  }
  for await (const record of store.dump()) if (record.kind !== 'lease') yield record;
}
