import { invalidInput } from '../system/errors.js';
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
