import { randomUUID } from 'node:crypto';
import {
  compareBytes,
  type RecordKey,
  type RecordWrite,
  type Store,
  type StoredRecord,
} from './store.js';

type Row = StoredRecord & { expiresAt?: number };

const isLive = (row: Row): boolean => row.expiresAt === undefined || row.expiresAt > Date.now();
const toRecord = ({ id, value, version }: Row): StoredRecord => ({ id, value, version });

/**
 * A store that lasts as long as the process, for tests and short scripts.
 *
 * @example
 * ```ts
 * const patchbay = createPatchbay({ store: memoryStore() });
 * ```
 */
export function memoryStore(): Store {
  const kinds = new Map<string, Map<string, Map<string, Row>>>();

  function table(scope: string, kind: string): Map<string, Row> {
    const scopes = kinds.get(kind) ?? new Map<string, Map<string, Row>>();
    const rows = scopes.get(scope) ?? new Map<string, Row>();
    kinds.set(kind, scopes.set(scope, rows));
    return rows;
  }

  function liveRows(scope: string, kind: string): Row[] {
    const rows = table(scope, kind);
    for (const row of rows.values()) if (!isLive(row)) rows.delete(row.id);
    return [...rows.values()];
  }

  function find({ scope, kind, id }: RecordKey): StoredRecord | undefined {
    const row = table(scope, kind).get(id);
    return row && isLive(row) ? toRecord(row) : undefined;
  }

  function conditionHolds(write: RecordWrite): boolean {
    return write.ifVersion === undefined || write.ifVersion === (find(write)?.version ?? null);
  }

  return {
    get: async (key) => find(key),
    async list(scope, kind, { prefix = '', after, limit, descending } = {}) {
      const sign = descending ? -1 : 1;
      const isPastStart = (id: string): boolean =>
        after === undefined || sign * compareBytes(id, after) > 0;
      return liveRows(scope, kind)
        .filter(({ id }) => id.startsWith(prefix) && isPastStart(id))
        .sort((a, b) => sign * compareBytes(a.id, b.id))
        .slice(0, limit)
        .map(toRecord);
    },
    async commit(writes) {
      if (!writes.every(conditionHolds)) return false;
      for (const { scope, kind, id, value, expiresAt } of writes) {
        if (value === null) table(scope, kind).delete(id);
        else table(scope, kind).set(id, { id, value, expiresAt, version: randomUUID() });
      }
      return true;
    },
    scopes: async (kind) =>
      [...(kinds.get(kind)?.keys() ?? [])].filter((scope) => liveRows(scope, kind).length > 0),
    close: async () => {},
  };
}
