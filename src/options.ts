import type { BundleOptions } from './bundles/library.js';
import type { AgentSchema } from './config/schema.js';
import type { ConfigStore } from './config/store.js';
import type { CredentialStore } from './credentials/credential.js';
import type { OAuthOptions } from './credentials/oauth/settings.js';
import type { PolicySource } from './policy/operator/policy.js';
import type { SearchSource } from './registry/source.js';
import type { Ask } from './requests/questions.js';
import type { Store } from './store/store.js';
import type { OnEvent } from './system/events.js';
import type { NetworkOptions } from './system/guard.js';
import type { Limits } from './system/limits.js';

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
export interface CallerIdentity {
  /** Default: `default`. Any other makes the caller a tenant. */
  scope?: string;
  /** The person within the scope. */
  user?: string;
  /** Who is editing, for the history. */
  actor?: string;
  /** Default: the encrypted vault in the store. */
  credentials?: CredentialStore;
  ask?: Ask;
}

/** Who is at work, and on which agent. */
export interface Caller extends CallerIdentity {
  config?: ConfigStore;
}
