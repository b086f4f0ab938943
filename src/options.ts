import type { BundleOptions } from './bundles/library.js';
import type { AgentSchema } from './config/schema.js';
import type { CredentialStore, OAuthOptions } from './context/credential.js';
import type { SearchSource } from './context/listing.js';
import type { PolicySource } from './context/policy.js';
import type { Ask } from './context/questions.js';
import type { AgentOptions } from './runtime/agent.js';
import type { PoolOptions } from './runtime/pool.js';
import type { Store } from './store/store.js';
import type { OnEvent } from './system/events.js';
import type { NetworkOptions } from './system/guard.js';
import type { Limits } from './system/limits.js';
import type { MigrationRunOptions } from './write/migrate/run.js';

/** What the operator decides, for all agents and tenants alike. */
export interface PatchbayOptions extends BundleOptions {
  /** Default: SQLite in `home`. A store that you give is yours to close. */
  store?: Store;
  /**
   * The folder for the default store, the key file and caches. Default: `PATCHBAY_HOME`, or the
   * platform's data folder.
   */
  home?: string;
  /** Encrypts the vault. Default: `PATCHBAY_SECRET_KEY`, or a generated key file in `home`. */
  secretKey?: string;
  /** The host's own vault, or the one for each scope. Default: the encrypted one in the store. */
  credentials?: CredentialStore | ((scope: string) => CredentialStore);
  /** Puts a request to the person. Without it, requests wait in the store. */
  ask?: Ask;
  /** `compact`, the default, keeps each result of a builder's tool under 12,000 characters. */
  results?: 'compact' | 'full';
  /** The longest that a tool call may take, unless `connect` gives its own. Default: 10 minutes. */
  maxCallMs?: number;
  /** The connections that stay open between one `connect` and the next. */
  pool?: PoolOptions;
  network?: NetworkOptions;
  /** The name of the OAuth client, and clients that are registered already. */
  oauth?: OAuthOptions;
  limits?: Partial<Limits>;
  /** Replaces the built-in catalog and the synced registries. */
  sources?: readonly SearchSource[];
  /** The team's own catalog files. */
  catalogs?: readonly string[];
  /** A registry to ask on every search: its URL, or `true` for the official one. Default: none. */
  liveRegistry?: string | boolean;
  /**
   * JSON Pointers below which a model may write. Default: `['/mcpServers']`. The write rules see
   * only that array, so for servers that are kept elsewhere use `configView`.
   */
  writablePaths?: readonly string[];
  /** The host's zod schema of a whole agent. Writes must fit it, and the skill describes it. */
  agentSchema?: AgentSchema;
  /** How long a request waits for its answer. Default: an hour. */
  requestTtlMs?: number;
  /** The page on which a person answers a request. */
  requestUrl?: (requestId: string) => string;
  /** Which servers and tools are allowed. Of several policies, all hold. */
  policy?: PolicySource | readonly PolicySource[];
  /** A program that makes the policy's sandbox in place of bubblewrap, as on macOS. */
  sandboxCommand?: string;
  /** Told of writes, verifications, calls, requests and failures. It may throw without harm. */
  onEvent?: OnEvent;
  /** Keeps an audit trail in the store. Default: false. */
  audit?: boolean;
  /** For how many days history and the audit trail are kept. Default: for ever. */
  retention?: { historyDays?: number; auditDays?: number };
}

/** Who is at work. */
export interface CallerOptions {
  /** Default: `default`. Any other makes the caller a tenant. */
  scope?: string;
  /** The person within the scope. */
  user?: string;
  /** Who is editing, for the history. */
  actor?: string;
  /** In place of the patchbay's vault. */
  credentials?: PatchbayOptions['credentials'];
  /** In place of the patchbay's `ask`. */
  ask?: Ask;
}

export interface ConnectOptions extends CallerOptions, AgentOptions {}

export interface MigrateOptions extends CallerOptions, MigrationRunOptions {}
