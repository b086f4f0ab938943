import { configHash } from '../config/servers.js';
import { assertConfigStore, type ConfigStore } from '../config/store.js';
import { PatchbayError } from '../system/errors.js';
import { stringifyExact } from '../system/exact-json.js';
import { type Agents, isAgentId } from './agents.js';

/**
 * Agents that live in the host's own database. Give `builder` and `connect` a store with the same
 * `id`, which defaults to the agent's, so that they share its history and requests.
 */
export interface AgentStores {
  /** The ids of all of the scope's agents, in any order. */
  list(scope: string): Promise<readonly string[]> | readonly string[];
  /** Free of I/O, and also asked for an agent that does not exist, whose `read` gives `null`. */
  open(scope: string, id: string): ConfigStore<object>;
  /** Deletes the agent if its `configHash` is `baseHash`, and says whether it did. */
  remove?(scope: string, id: string, baseHash: string): Promise<boolean>;
  /** Where a store's `id` is not the agent's: the agent's, to show in requests and events. */
  idOf?(storeId: string): string;
}

export function agentsOfHost(stores: AgentStores): Agents {
  function open(scope: string, id: string): ConfigStore {
    const store = stores.open(scope, id) as ConfigStore;
    assertConfigStore(store, 'agentStores');
    // Without an id, all agents would share one history and one set of consents.
    if (store.id !== undefined) return store;
    return {
      id,
      read: () => store.read(),
      compareAndSwap: (...swap) => store.compareAndSwap(...swap),
    };
  }

  function deleting(scope: string, id: string): ConfigStore {
    const remove = stores.remove?.bind(stores);
    if (!remove) {
      throw new PatchbayError('forbidden', 'Agents cannot be deleted here.', {
        hint: 'Delete it in the app that it belongs to.',
      });
    }
    const store = open(scope, id);
    return {
      id: store.id,
      read: () => store.read(),
      compareAndSwap: (hash) => remove(scope, id, hash),
    };
  }

  return {
    open: (scope, id, options) => (options?.remove ? deleting : open)(scope, id),
    idOf: (storeId) => stores.idOf?.(storeId) ?? storeId,
    async snapshot(scope, id) {
      const config = await open(scope, id).read();
      return config ? { text: stringifyExact(config), hash: configHash(config) } : undefined;
    },
    async list(scope, after, limit) {
      const ids = (await stores.list(scope)).filter((id) => isAgentId(id) && id > (after ?? ''));
      return ids.sort().slice(0, limit);
    },
    async outsideStore(scope) {
      return new Map((await stores.list(scope)).map((id) => [id, open(scope, id)]));
    },
  };
}
