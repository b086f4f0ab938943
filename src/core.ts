import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { type BundleOptions, createBundleLibrary } from './bundles/library.js';
import type { ConfigStore } from './config/store.js';
import type { CredentialStore, Trust } from './credentials/credential.js';
import { createKeyring, type Keyring, NO_KEYRING } from './credentials/keyring.js';
import { createVault } from './credentials/vault.js';
import type { AgentSchema, Context } from './policy/refusal.js';
import type { PublishBundle } from './registry/bundle-source.js';
import type { SearchSource } from './registry/source.js';
import type { Ask } from './requests/questions.js';
import { sqliteStore } from './store/sqlite.js';
import type { Store } from './store/store.js';
import { invalidInput } from './system/errors.js';
import type { NetworkOptions } from './system/guard.js';
import { defaultHome } from './system/home.js';
import { compact } from './system/json.js';
import { DEFAULT_LIMITS, type Limits } from './system/limits.js';

/** What the operator decides, for all agents and tenants alike. */
export interface PatchbayOptions extends BundleOptions {
  /** Default: SQLite in `home`. A store that you give is yours to close. */
  store?: Store;
  /** The folder for the default store, the key file and caches. Default: `PATCHBAY_HOME`, or the platform's data folder. */
  home?: string;
  /** Encrypts the vault. Default: `PATCHBAY_SECRET_KEY`, or a generated key file in `home`. */
  secretKey?: string;
  network?: NetworkOptions;
  limits?: Partial<Limits>;
  /** Replaces the built-in catalog and the synced registries. */
  sources?: readonly SearchSource[];
  /** The team's own catalog files. */
  catalogs?: readonly string[];
  /** A registry to ask on every search: its URL, or `true` for the official one. Default: none. */
  liveRegistry?: string | boolean;
  /** JSON Pointers below which a model may write. Default: `['/mcpServers']`. */
  writablePaths?: readonly string[];
  /** The host's zod 3 or zod 4 schema of a whole agent. Writes must fit it, and the skill describes it. */
  agentSchema?: AgentSchema;
  /** How long a request waits for its answer. Default: an hour. */
  requestTtlMs?: number;
  /** The page on which a person answers a request. */
  requestUrl?: (requestId: string) => string;
}

/** Whose agent it is, and who is at work on it. */
export interface Caller {
  config?: ConfigStore;
  /** Default: `default`. Any other makes the caller a tenant. */
  scope?: string;
  /** Who is editing, for the history. */
  actor?: string;
  /** Default: the encrypted vault in the store. */
  credentials?: CredentialStore;
  ask?: Ask;
}

export interface Services {
  store: Store;
  keyring: Keyring;
  home: string;
  limits: Limits;
  /** Cheap enough to call per request. Only an `operator` reaches private addresses without `allowHosts`. */
  contextFor(
    caller: Caller & { publishBundle?: PublishBundle },
    role: 'operator' | 'tenant' | 'person',
  ): Context;
  close(): Promise<void>;
}

export const DEFAULT_SCOPE = 'default';

const NO_AGENT: ConfigStore = {
  read: async () => null,
  compareAndSwap: () => Promise.reject(invalidInput('No config was given to write to.')),
};

/** The same agent and scope, with a model's trust. */
export function asModel(context: Context): Context {
  return {
    ...context,
    trust: { ...context.trust, model: true },
    network: { ...context.network, allowPrivate: false },
  };
}

/** Wires the core together. Nothing is opened, read or loaded until it is used. */
export function openServices(options: PatchbayOptions): Services {
  const home = options.home ?? defaultHome();
  const store = options.store ?? sqliteStore(join(home, 'patchbay.db'));
  const key = options.secretKey || process.env.PATCHBAY_SECRET_KEY;
  const keyring = createKeyring(store, key ? { key } : { file: join(home, 'secret.key') });
  const limits = { ...DEFAULT_LIMITS, ...compact(options.limits ?? {}) };
  const bundles = createBundleLibrary(options, home);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);

  async function sourcesFor(user: { scope: string; trust: Trust }): Promise<SearchSource[]> {
    const { allSources } = await import('./registry/sources.js');
    return allSources(
      { ...options, store, limits, library: options.bundles?.length ? bundles : undefined },
      user,
    );
  }

  return {
    store,
    keyring,
    home,
    limits,
    contextFor(
      { config = NO_AGENT, scope = DEFAULT_SCOPE, actor, credentials, ask, publishBundle },
      role,
    ) {
      if (typeof scope !== 'string' || !/^[^\0]{1,200}$/.test(scope))
        throw invalidInput('A scope must be a text of 1 to 200 characters.');
      const trust = {
        model: false,
        tenant: role === 'tenant' || (role === 'person' && scope !== DEFAULT_SCOPE),
      };
      // A host with its own vault and store must not get a key file on its disk.
      const ring = credentials && options.store && !key ? NO_KEYRING : keyring;
      return {
        store,
        scope,
        trust,
        limits,
        bundles,
        config,
        ask,
        publishBundle,
        signal: closing.signal,
        agent: config.id ?? 'default',
        actor: actor ?? role,
        keyring: ring,
        credentials: credentials ?? createVault({ store, scope }, ring),
        network: {
          allowHosts: options.network?.allowHosts,
          caFile: options.network?.caFile,
          allowPrivate: role === 'operator',
        },
        sources: () => sourcesFor({ scope, trust }),
        writablePaths: options.writablePaths ?? ['/mcpServers'],
        agentSchema: options.agentSchema,
        requestTtlMs: options.requestTtlMs ?? 3600_000,
        requestUrl: options.requestUrl,
      };
    },
    async close() {
      closing.abort();
      await bundles.close();
      if (!options.store) await store.close();
    },
  };
}
