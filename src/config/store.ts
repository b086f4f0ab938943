import type { AgentConfig } from './schema.js';

/** Where one agent's config lives. A host implements this over its own database. */
export interface ConfigStore {
  /** Tells this agent's requests, consents and history from those of others in the same scope. Default: `default`. */
  readonly id?: string;
  /** `null` when there is no config yet, which counts as `{}`. */
  read(): Promise<AgentConfig | null>;
  /** In one atomic step: stores `next` if the present config's `configHash` is `baseHash`, and says whether it did. */
  compareAndSwap(baseHash: string, next: AgentConfig): Promise<boolean>;
}
