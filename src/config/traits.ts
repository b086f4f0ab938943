import type { Limits } from '../system/limits.js';
import type { AgentConfig } from './schema.js';
import type { ConfigStore } from './store.js';

/** What our own config stores can do beyond the public interface. */
export interface Traits {
  /** The same store under the limits of whoever uses it. */
  withLimits?(limits: Partial<Limits>): ConfigStore;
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
