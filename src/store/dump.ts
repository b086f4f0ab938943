import { PatchbayError } from '../system/errors.js';
import type { DumpedRecord, Store } from './store.js';

/** Every record but the locks, which belong to processes that are running now. */
export async function* allRecords(store: Store): AsyncGenerator<DumpedRecord> {
  if (!store.dump) {
    throw new PatchbayError('store_error', 'This store cannot list all its records.', {
      hint: 'Give it a `dump` method.',
    });
  }
  for await (const record of store.dump()) if (record.kind !== 'lease') yield record;
}
