import { invalidInput } from '../system/errors.js';
import type { Limits } from '../system/limits.js';
import type { Texts } from './edit/restore.js';
import type { AgentConfig } from './schema.js';

/** Where one agent's config lives. A host implements this over its own database. */
export interface ConfigStore<Config extends object = AgentConfig> {
  /** Tells this agent's requests, consents and history from those of others in the same scope. Default: `default`. */
  readonly id?: string;
  /** `null` when there is no config yet, which counts as `{}`. */
  read(): Promise<Config | null>;
  /** In one atomic step: stores `next` if the present config's `configHash` is `baseHash`, and says whether it did. */
  compareAndSwap(baseHash: string, next: Config): Promise<boolean>;
}

export function assertConfigStore(config: unknown, caller: string): void {
  if (typeof (config as ConfigStore | undefined)?.compareAndSwap === 'function') return;
  const hint = "For a file, give config: configFile('agent.json').";
  throw invalidInput(`${caller} needs a config.`, hint);
}

/** The config of a caller that gave none. */
export const NO_AGENT: ConfigStore = {
  read: async () => null,
  compareAndSwap: () => Promise.reject(invalidInput('No config was given to write to.')),
};

/** What our own config stores can do beyond the public interface. */
export interface Traits {
  /** The same store under the limits of whoever uses it. */
  withLimits?(limits: Partial<Limits>): ConfigStore;
  /** For a file: its texts around this write, if undoing it would need them for its comments. */
  textsToKeep?(next: AgentConfig): Promise<Texts | undefined>;
  /** For a file: the same store, whose next write brings back the comments of these texts. */
  restoring?(undone: readonly Texts[]): ConfigStore;
  /** For a view: the host's document with `config` in it, and what reading that would give. */
  project?(config: AgentConfig): Promise<{ document: AgentConfig; config: AgentConfig }>;
}

// Not members of the store, so that a host's `{...store, read}` does not inherit them and get
// bypassed.
const traits = new WeakMap<object, Traits>();

export function withTraits<T extends ConfigStore>(store: T, given: Traits): T {
  traits.set(store, given);
  return store;
}

export function traitsOf(store: object): Traits {
  return traits.get(store) ?? {};
}

export function underLimits(store: ConfigStore, limits: Partial<Limits> | undefined): ConfigStore {
  return (limits && traitsOf(store).withLimits?.(limits)) ?? store;
}
