import { existsSync } from 'node:fs';
import { readdir, unlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { configFile } from '../config/file.js';
import { configHash } from '../config/servers.js';
import type { ConfigStore } from '../config/store.js';
import { type Snapshot, type StoredOptions, storedAgents, storedConfig } from '../config/stored.js';
import { DEFAULT_SCOPE, type Store } from '../store/store.js';
import { invalidInput } from '../system/errors.js';
import { stringifyExact } from '../system/exact-json.js';
import { unlessMissing } from '../system/file-lock.js';
import { updateFile } from '../system/files.js';
import { sha256 } from '../system/json.js';
import type { Limits } from '../system/limits.js';

/** Where the REST API keeps agents. */
export interface Agents {
  open(scope: string, id: string, options?: StoredOptions): ConfigStore;
  snapshot(scope: string, id: string): Promise<Snapshot | undefined>;
  /** Ids in order, past `after`. */
  list(scope: string, after: string | undefined, limit: number): Promise<string[]>;
  /** Those that a search of the store would miss, by id. */
  outsideStore(scope: string): Promise<Map<string, ConfigStore>>;
  /** The id in the API of the config that has this id. */
  idOf(configId: string): string;
}

// No separator and no leading dot, so an id can never name a file outside the folder.
const ID = /^[\p{L}\p{N}_][\p{L}\p{N}_.@ -]{0,99}$/u;
const ENDINGS = ['.json', '.jsonc', '.yaml', '.yml'];

export function isAgentId(id: string): boolean {
  return ID.test(id) && !/^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i.test(id);
}

export function checkAgentId(id: string): string {
  if (isAgentId(id)) return id;
  throw invalidInput(
    "That cannot be an agent's id.",
    'Use up to 100 letters, digits, spaces, _, -, . and @, starting with a letter or digit.',
  );
}

export function agentsInStore(store: Store): Agents {
  return {
    open: (scope, id, options) => storedConfig({ store, scope }, id, options),
    snapshot: async (scope, id) => (await storedAgents({ store, scope }).get(id))?.data,
    list: async (scope, after, limit) =>
      (await store.list(scope, 'agent', { after, limit })).map(({ id }) => id),
    outsideStore: async () => new Map(),
    idOf: (configId) => configId,
  };
}

/**
 * One file for each agent. The default scope has the folder itself, and each tenant a hidden folder
 * in it.
 */
export function agentsInFolder(path: string, limits: Limits): Agents {
  const root = resolve(path);
  const folderOf = (scope: string): string =>
    scope === DEFAULT_SCOPE ? root : join(root, '.scopes', sha256(scope).slice(0, 32));
  const idOf = (file: string): string => basename(file).replace(/\.(jsonc?|ya?ml)$/, '');
  // History is kept by path, so undoing a deletion must know which ending the file had.
  const markerOf = (file: string): string => join(dirname(file), `.${basename(file)}.deleted`);
  function fileOf(scope: string, id: string): ReturnType<typeof configFile> {
    const files = ENDINGS.map((ending) => join(folderOf(scope), id + ending));
    const known = files.find(existsSync) ?? files.find((file) => existsSync(markerOf(file)));
    return configFile(known ?? (files[0] as string), { limits });
  }

  return {
    idOf,
    async outsideStore(scope) {
      const ids = await this.list(scope, undefined, Number.POSITIVE_INFINITY);
      return new Map(ids.map((id) => [id, fileOf(scope, id)]));
    },
    open(scope, id, { remove } = {}) {
      const file = fileOf(scope, id);
      async function unlinkIf(baseHash: string): Promise<boolean> {
        let same = false;
        // Under the file's lock, so that no write can slip in between.
        await updateFile(file.id, async () => {
          same = configHash((await file.read()) ?? {}) === baseHash;
          if (same && !file.id.endsWith('.json')) await writeFile(markerOf(file.id), '');
          if (same) await unlink(file.id);
          return undefined;
        });
        return same;
      }
      return remove ? { ...file, compareAndSwap: unlinkIf } : file;
    },
    async snapshot(scope, id) {
      const file = fileOf(scope, id);
      const config = await file.read();
      return config ? { text: stringifyExact(config), hash: configHash(config) } : undefined;
    },
    async list(scope, after, limit) {
      const names = (await readdir(folderOf(scope)).catch(unlessMissing)) ?? [];
      const ids = names.filter((name) => ENDINGS.some((ending) => name.endsWith(ending))).map(idOf);
      return [...new Set(ids)]
        .filter((id) => isAgentId(id) && (after === undefined || id > after))
        .sort()
        .slice(0, limit);
    },
  };
}
