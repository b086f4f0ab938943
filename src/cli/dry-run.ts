// A dry run does all that the command does, but what it would store ends with the process.

import { stagedVault } from '../clients/staged-vault.js';
import type { Credential } from '../context/credential.js';
import type { Core } from '../core.js';
import { memoryStore } from '../store/memory.js';
import type { RecordKey, Store } from '../store/store.js';
import { compareBytes } from '../store/store.js';

/** Reads the store, and keeps its own writes in memory. */
function draftOf(real: Store): Store {
  const draft = memoryStore();
  const written = new Set<string>();
  const keyOf = ({ scope, kind, id }: RecordKey): string => JSON.stringify([scope, kind, id]);
  const get = (key: RecordKey) => (written.has(keyOf(key)) ? draft : real).get(key);
  return {
    get,
    async list(scope, kind, query = {}) {
      const { limit, descending } = query;
      const stored = await real.list(scope, kind, {
        ...query,
        limit: limit && limit + written.size,
      });
      const kept = stored.filter(({ id }) => !written.has(keyOf({ scope, kind, id })));
      return [...kept, ...(await draft.list(scope, kind, query))]
        .sort((a, b) => compareBytes(a.id, b.id) * (descending ? -1 : 1))
        .slice(0, limit);
    },
    async commit(writes) {
      // Another process must not refresh a login at the same time.
      if (writes.every(({ kind }) => kind === 'lease')) return real.commit(writes);
      for (const write of writes.filter(({ ifVersion }) => ifVersion !== undefined)) {
        if (write.ifVersion !== ((await get(write))?.version ?? null)) return false;
      }
      for (const write of writes) written.add(keyOf(write));
      return draft.commit(writes.map((write) => ({ ...write, ifVersion: undefined })));
    },
    scopes: (kind) => real.scopes(kind),
    close: () => draft.close(),
  };
}

/** A refreshed login is still saved, since the old token may no longer work. */
export function storingNothing(core: Core): Core {
  const store = draftOf(core.store);
  const held = new Map<string, Credential>();
  return {
    ...core,
    contextFor(caller, trust) {
      const context = core.contextFor(caller, trust);
      const credentials = stagedVault(context.credentials, held);
      return Object.assign(context, { store, credentials, dryRun: true as const });
    },
  };
}
