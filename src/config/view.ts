import { invalidInput, PatchbayError } from '../system/errors.js';
import {
  fromPointer,
  isObject,
  type JsonObject,
  own,
  pushTo,
  sameJson,
  valueAt,
} from '../system/json.js';
import { isConfigFile, locationOf } from './file.js';
import { targetKey } from './identity.js';
import type { AgentConfig } from './schema.js';
import { configHash, nameOf, serversOf } from './servers.js';
import type { ConfigStore } from './store.js';
import { traitsOf, underLimits, withTraits } from './store.js';

export interface ConfigViewOptions {
  /** A JSON Pointer to the servers in the host's document. Default: `/mcpServers`. */
  at?: string;
  /** The servers are a map by name, and not an array. */
  keyed?: boolean;
  /** The host's own fields in each entry. They are hidden, and stay through edits and renames. */
  keep?: readonly string[];
}

interface Layout extends Required<ConfigViewOptions> {
  path: string[];
}

/** One server, as the host has it and as the core sees it. */
interface Server {
  stored: unknown;
  shown: unknown;
}

function pick(entry: unknown, wanted: (field: string) => boolean): JsonObject {
  const fields = isObject(entry) ? Object.entries(entry) : [];
  return Object.fromEntries(fields.filter(([field]) => wanted(field)));
}

/** A copy with `value` at `path`. Removing also drops the objects that held nothing else. */
function withValueAt(parent: unknown, path: readonly string[], value: unknown): unknown {
  const [key, ...rest] = path;
  if (key === undefined) return value;
  const member = withValueAt(own(parent, key), rest, value);
  if (Array.isArray(parent)) return parent.with(Number(key), member ?? {});
  if (member !== undefined) return { ...(parent as JsonObject), [key]: member };
  if (!isObject(parent)) return parent;
  const others = pick(parent, (field) => field !== key);
  return Object.keys(others).length > 0 ? others : undefined;
}

function serversIn(document: AgentConfig, { at, path, keyed, keep }: Layout): Server[] {
  const held = valueAt(document, path) ?? (keyed ? {} : []);
  const visible = (entry: unknown): JsonObject => pick(entry, (field) => !keep.includes(field));
  if (keyed && isObject(held)) {
    return Object.entries(held).map(([name, stored]) => ({
      stored,
      shown: { name, ...visible(stored) },
    }));
  }
  if (!keyed && Array.isArray(held)) {
    return held.map((stored) => ({ stored, shown: isObject(stored) ? visible(stored) : stored }));
  }
  const wanted = keyed ? 'a map by name' : 'an array';
  throw new PatchbayError('not_an_array', `The servers at ${at} are not ${wanted}.`, {
    hint: 'Check "at" and "keyed" of configView.',
  });
}

function toConfig(document: AgentConfig, layout: Layout): AgentConfig {
  const mcpServers = serversIn(document, layout).map(({ shown }) => shown);
  return { ...(withValueAt(document, layout.path, undefined) as JsonObject), mcpServers };
}

/** Pairs each new entry with the server that it was: by name, or after a rename by address. */
function withOrigins(entries: unknown[], servers: Server[]): [unknown, Server | undefined][] {
  const names = new Set(entries.map(nameOf));
  const byName = new Map<string | undefined, Server[]>();
  for (const server of servers) pushTo(byName, nameOf(server.shown), server);
  const gone = servers.filter(({ shown }) => !names.has(nameOf(shown)));
  const byAddress = new Map(gone.map((server) => [targetKey(server.shown), server]));
  return entries.map((entry) => {
    const namesakes = byName.get(nameOf(entry)) ?? [];
    const named = namesakes.find(({ shown }) => sameJson(shown, entry)) ?? namesakes[0];
    if (named) return [entry, named];
    const renamed = byAddress.get(targetKey(entry));
    byAddress.delete(targetKey(entry));
    return [entry, renamed];
  });
}

function toStored(entry: unknown, origin: Server | undefined, { keyed, keep }: Layout): unknown {
  if (origin && sameJson(origin.shown, entry)) return origin.stored;
  if (!isObject(entry)) return entry;
  const kept = pick(origin?.stored, (field) => keep.includes(field));
  if (!keyed) return { ...kept, ...entry };
  // A name that only repeats the key follows a rename.
  if (origin && kept.name === nameOf(origin.shown)) kept.name = entry.name;
  return { ...kept, ...pick(entry, (field) => field !== 'name') };
}

function assertDistinctKeys(entries: unknown[], { at }: Layout): void {
  const taken = new Set<string>();
  for (const [index, name] of entries.map(nameOf).entries()) {
    if (name === undefined || taken.has(name)) {
      const message = `The servers at ${at} are a map, so each needs a name of its own.`;
      throw new PatchbayError('duplicate_name', message, { path: `/mcpServers/${index}/name` });
    }
    taken.add(name);
  }
}

function toDocument(config: AgentConfig, current: AgentConfig, layout: Layout): AgentConfig {
  const { mcpServers: _, ...rest } = config;
  if (valueAt(rest, layout.path) !== undefined) {
    const message = `${layout.at} holds the servers. Write them below /mcpServers.`;
    throw new PatchbayError('path_not_writable', message, { path: layout.at });
  }
  if (layout.keyed) assertDistinctKeys(serversOf(config), layout);
  const pairs = withOrigins(serversOf(config), serversIn(current, layout));
  const named = pairs.map(([entry, was]) => [nameOf(entry), toStored(entry, was, layout)]);
  const servers = layout.keyed ? Object.fromEntries(named) : named.map(([, stored]) => stored);
  // The view's array hides a member of that name which the host has for another purpose.
  const hidden = pick(current, (field) => field === 'mcpServers');
  return withValueAt({ ...rest, ...hidden }, layout.path, servers) as AgentConfig;
}

/**
 * Fits a host's own document. The core and the model see its servers as a plain `mcpServers`
 * array, so every write rule applies to them, and the rest of the document as it is.
 * `agentSchema` describes the document, not the view. A new entry has none of the fields in `keep`,
 * nor has one that an undo brings back.
 *
 * @example
 * const config = configView(store, { at: '/tools/mcp', keyed: true, keep: ['id', 'enabled'] });
 * const builder = patchbay.builder({ config });
 */
export function configView<Document extends object>(
  source: ConfigStore<Document>,
  options: ConfigViewOptions = {},
): ConfigStore {
  const { at = '/mcpServers', keyed = false, keep = [] } = options;
  if (!at.startsWith('/')) throw invalidInput('"at" must be a JSON Pointer, such as /tools/mcp.');
  // In a map the key is the name, so a `name` inside an entry is one of the host's own fields.
  const layout = { at, keyed, keep: keyed ? [...keep, 'name'] : keep, path: fromPointer(at) };
  const store = source as unknown as ConfigStore;

  async function project(next: AgentConfig) {
    const document = toDocument(next, (await store.read()) ?? {}, layout);
    return { document, config: toConfig(document, layout) };
  }

  const view: ConfigStore = {
    get id() {
      return store.id;
    },
    async read() {
      const document = await store.read();
      return document && toConfig(document, layout);
    },
    async compareAndSwap(baseHash, next) {
      const current = await store.read();
      if (configHash(current ? toConfig(current, layout) : {}) !== baseHash) return false;
      const document = current ?? {};
      return store.compareAndSwap(configHash(document), toDocument(next, document, layout));
    },
    ...(isConfigFile(store) && {
      ...locationOf(store),
      preview: async (next: AgentConfig) => store.preview((await project(next)).document),
    }),
  };
  return withTraits(view, {
    project,
    textsToKeep: async (next) => traitsOf(store).textsToKeep?.((await project(next)).document),
    restoring: (texts) => configView(traitsOf(store).restoring?.(texts) ?? store, options),
    withLimits: (limits) => configView(underLimits(store, limits), options),
  });
}
