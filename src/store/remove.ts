import { deleteRecords } from '../write/prune.js';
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
