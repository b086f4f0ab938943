import type { Builder } from './builder.js';
import { builderFor } from './builder.js';
import type { ServerInput } from './config/entry.js';
import type { AgentConfig } from './config/schema.js';
import type { ConfigStore } from './config/store.js';
import { assertConfigStore } from './config/store.js';
import type { Context } from './context/context.js';
import type { Trust } from './context/trust.js';
import { EMBEDDER, OPERATOR, trustInScope } from './context/trust.js';
import type { Core } from './core.js';
import { openCore } from './core.js';
import { createVault } from './credentials/vault.js';
import type { VerifyOptions } from './mcp/verify/connection.js';
import type { VerifyResult } from './mcp/verify/result.js';
import { failureOf } from './mcp/verify/result.js';
import type { CallerOptions, ConnectOptions, MigrateOptions, PatchbayOptions } from './options.js';
import type { Agent } from './runtime/agent.js';
import type { AuditPage, AuditQuery } from './store/audit/read.js';
import type { Removed } from './store/remove.js';
import { DEFAULT_SCOPE } from './store/store.js';
import { invalidInput } from './system/errors.js';
import { verifyInFull } from './tools/verify-mcp-server.js';
import type { Migration } from './write/migrate/migration.js';
import type { MigrationReport } from './write/migrate/run.js';
import type { Target } from './write/migrate/targets.js';

export interface Patchbay {
  /** The skill and the tools for a model, and the config for the person. Free of I/O. */
  builder<Config extends object = AgentConfig>(
    options: CallerOptions & { config: ConfigStore<Config> },
  ): Builder<Config>;
  /** Runs an agent, which is given as a config or as its store. `close` hands its connections back. */
  connect(config: object, options?: ConnectOptions): Promise<Agent>;
  /** Connects to one server and lists its tools, or says why that failed. It never throws. */
  verify(
    entry: Partial<ServerInput>,
    options?: CallerOptions & VerifyOptions,
  ): Promise<VerifyResult>;
  /**
   * Applies the migrations that each agent has not had yet, as one write under the write rules.
   * `migrations` may be the path of a file or a folder. The caller is the operator, unless a
   * `scope` makes it a tenant.
   */
  migrate(
    migrations: readonly Migration[] | Migration | string,
    targets: Iterable<Target> | AsyncIterable<Target>,
    options?: MigrateOptions,
  ): Promise<MigrationReport>;
  /** A page of one scope's audit trail. It is for the host: `user` only filters. */
  audit(query?: AuditQuery & { scope?: string }): Promise<AuditPage>;
  /** Deletes a user's credentials, requests, logins, consents and audit entries in one scope. */
  eraseUser(options: { scope?: string; user: string; dryRun?: boolean }): Promise<Removed>;
  /** Cancels what is running, closes the agents, and closes the store unless you gave it. */
  close(): Promise<void>;
}

/**
 * `scope: req.tenant` must not give the host's rights and credentials when there is no tenant, and
 * `user: req.user` must not give those of the home's owner.
 */
function assertNamed(caller: CallerOptions): void {
  const isEmpty = (field: 'scope' | 'user'): boolean => field in caller && !caller[field];
  const inDefault = (caller.scope ?? DEFAULT_SCOPE) === DEFAULT_SCOPE;
  const field = isEmpty('scope') ? 'scope' : inDefault && isEmpty('user') && 'user';
  if (!field) return;
  throw invalidInput(
    `"${field}" is given, but is empty.`,
    'Give a name, or leave it out to act as the host.',
  );
}

const cores = new WeakMap<Patchbay, Core>();

/** For the fronts that take a `patchbay`. */
export function coreOf(patchbay: Patchbay): Core {
  const core = cores.get(patchbay);
  if (!core) throw invalidInput('"patchbay" must be what createPatchbay returned.');
  return core;
}

/**
 * Opens the store, the vault, the bundles and the caches once. Make one for each process.
 *
 * @example
 * const patchbay = createPatchbay({ onEvent: (event) => log.info(event) });
 * const builder = patchbay.builder({ config: configFile('agent.json'), ask });
 * const agent = await patchbay.connect(configFile('agent.json'), { approve });
 * await patchbay.close();
 */
export function createPatchbay(options: PatchbayOptions = {}): Patchbay {
  const core = openCore(options);
  function contextFor(caller: CallerOptions, config?: ConfigStore, inDefault?: Trust): Context {
    assertNamed(caller);
    return core.contextFor({ ...caller, config }, trustInScope(caller.scope, inDefault));
  }

  const patchbay: Patchbay = {
    builder<Config extends object>(caller: CallerOptions & { config: ConfigStore<Config> }) {
      assertConfigStore(caller?.config, 'A builder');
      return builderFor(contextFor(caller, caller.config as ConfigStore)) as Builder<Config>;
    },

    async connect(given, caller = {}) {
      const isStore = typeof (given as ConfigStore).read === 'function';
      const store = isStore ? (given as ConfigStore) : undefined;
      const context = contextFor(caller, store);
      const config = store ? ((await context.config.read()) ?? {}) : (given as AgentConfig);
      return core.connect(context, config, caller);
    },

    async verify(entry, caller = {}) {
      try {
        return await verifyInFull(contextFor(caller), entry, caller);
      } catch (error) {
        // With our own vault, since opening the host's may be what has failed.
        const credentials = createVault({ store: core.store, scope: DEFAULT_SCOPE }, core.keyring);
        return failureOf(core.contextFor({ credentials }, EMBEDDER), error);
      }
    },

    async migrate(migrations, targets, caller = {}) {
      const { loadMigrations } = await import('./write/migrate/load.js');
      const { runMigrations } = await import('./write/migrate/run.js');
      const { configsOf } = await import('./write/migrate/targets.js');
      const context = contextFor({ actor: 'migration', ...caller }, undefined, OPERATOR);
      const isPath = typeof migrations === 'string';
      const loaded = isPath ? await loadMigrations(context, migrations) : [migrations].flat();
      const list = typeof targets === 'string' ? [targets] : targets;
      const configs = configsOf(list, context.limits, isPath ? [migrations] : []);
      return runMigrations(context, loaded, configs, caller);
    },

    async audit(given = {}) {
      const { scope = DEFAULT_SCOPE, ...query } = given;
      if ('scope' in given) assertNamed({ scope: given.scope });
      return core.audit(scope, query);
    },
    async eraseUser(given) {
      // Without a user, the whole scope would go.
      if (!given?.user) throw invalidInput('eraseUser needs a "user".');
      const { scope, user } = contextFor(given);
      const { eraseOwner } = await import('./erase.js');
      return eraseOwner(core, { scope, user }, { dryRun: given.dryRun });
    },
    close: core.close,
  };
  cores.set(patchbay, core);
  return patchbay;
}
