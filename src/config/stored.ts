import { defineTable, type Scoped, type Table } from '../store/records.js';
import type { RecordWrite, Store } from '../store/store.js';
import { invalidInput } from '../system/errors.js';
import {
  holdsExactNumber,
  longNumbersIn,
  parseExact,
  stringifyExact,
} from '../system/exact-json.js';
import { isConfigFile } from './file.js';
import type { AgentConfig } from './schema.js';
import { configHash, EMPTY_HASH } from './servers.js';
import type { ConfigStore } from './store.js';

/** A config as JSON text. */
export interface Snapshot {
  text: string;
  hash: string;
}

export interface StoredConfig extends ConfigStore {
  readonly id: string;
  readonly store: Store;
  snapshot(): Promise<Snapshot | undefined>;
  /** `compareAndSwap`, with more records in the same transaction. */
  swapWith(baseHash: string, next: AgentConfig, writes: readonly RecordWrite[]): Promise<boolean>;
}

export interface StoredOptions {
  /** Makes a swap delete the agent. */
  remove?: boolean;
}

const snapshots = defineTable<Snapshot>('agent');

/** Earlier releases stored the hash of the config with its long numbers rounded. */
function withExactHash({ text, hash }: Snapshot): Snapshot {
  if (longNumbersIn(text).length === 0) return { text, hash };
  return { text, hash: configHash(parseExact(text) as AgentConfig) };
}

export function storedAgents(where: Scoped): Table<Snapshot> {
  const table = snapshots(where);
  return {
    ...table,
    async get(id) {
      const entry = await table.get(id);
      return entry && { ...entry, data: withExactHash(entry.data) };
    },
  };
}

/** Whether we read and write the config's text ourselves. A host's store deals in parsed JSON. */
export function keepsDigits(config: ConfigStore): boolean {
  return 'swapWith' in config || isConfigFile(config);
}

export function assertCanHold(config: ConfigStore, value: unknown): void {
  if (keepsDigits(config) || !holdsExactNumber(value)) return;
  const message = "A number is too long for this agent's store, and would be rounded.";
  throw invalidInput(message, 'Give it as a string.');
}

export function isStoredConfig(config: ConfigStore, store: Store): config is StoredConfig {
  return 'swapWith' in config && (config as StoredConfig).store === store;
}

/** An agent that lives in the store. */
export function storedConfig(
  where: Scoped,
  id: string,
  { remove }: StoredOptions = {},
): StoredConfig {
  const table = storedAgents(where);
  // What was last read, so that a swap needs no second read.
  let seen: Awaited<ReturnType<typeof table.get>> | null = null;

  async function snapshot(): Promise<Snapshot | undefined> {
    seen = await table.get(id);
    return seen?.data;
  }

  async function swapWith(
    baseHash: string,
    next: AgentConfig,
    writes: readonly RecordWrite[],
  ): Promise<boolean> {
    const current = seen === null ? await table.get(id) : seen;
    seen = null;
    if ((current?.data.hash ?? EMPTY_HASH) !== baseHash) return false;
    const data = remove ? null : { text: stringifyExact(next), hash: configHash(next) };
    return where.store.commit([
      table.write(id, data, { ifVersion: current?.version ?? null }),
      ...writes,
    ]);
  }

  return {
    id,
    store: where.store,
    snapshot,
    swapWith,
    read: async () => parseExact((await snapshot())?.text ?? 'null') as AgentConfig | null,
    compareAndSwap: (baseHash, next) => swapWith(baseHash, next, []),
  };
}
