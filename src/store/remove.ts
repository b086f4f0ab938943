import type { RecordKey, Store } from './store.js';

export interface Removed {
  /** How many records of each kind. */
  records: Record<string, number>;
}

export interface Removal {
  dryRun?: boolean;
  /** Throws to keep the records. */
  confirm?(found: Removed): Promise<void>;
}

export async function removeRecords(
  store: Store,
  keys: readonly RecordKey[],
  { dryRun, confirm }: Removal,
): Promise<Removed> {
  const records: Removed['records'] = {};
  for (const { kind } of keys) records[kind] = (records[kind] ?? 0) + 1;
  if (!dryRun && keys.length > 0) {
    await confirm?.({ records });
    await deleteRecords(store, keys);
  }
  return { records };
}

const BATCH_SIZE = 500;

/** In batches, so that other writers get their turn. */
export async function deleteRecords(store: Store, keys: readonly RecordKey[]): Promise<void> {
  for (let start = 0; start < keys.length; start += BATCH_SIZE) {
    const batch = keys.slice(start, start + BATCH_SIZE);
    await store.commit(batch.map((key) => ({ ...key, value: null })));
  }
}
