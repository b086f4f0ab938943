import type { AgentConfig, ServerInput } from './config/schema.js';
import type { ConfigStore } from './config/store.js';
import { type Caller, DEFAULT_SCOPE, openServices, type PatchbayOptions } from './core.js';
import type { Migration } from './migrate/migration.js';
import type { MigrationReport, RunOptions } from './migrate/run.js';
import type { Target } from './migrate/targets.js';
import type { Agent, AgentOptions } from './runtime/agent.js';
import { memoryStore } from './store/memory.js';
import { verifyMcpServer } from './tools/verify-mcp-server.js';
import type { VerifyOptions } from './verify/connection.js';
import type { VerifyResult } from './verify/result.js';

export type VerifyServerOptions = PatchbayOptions & Omit<Caller, 'config'> & VerifyOptions;
export type ConnectAgentOptions = PatchbayOptions & Omit<Caller, 'config'> & AgentOptions;

/**
 * Connects to one server and lists its tools, or says why that failed. It never throws. The entry is the caller's
 * own, so a stdio command starts without consent; a private address still needs `network.allowHosts`.
 */
export async function verifyServer(
  entry: Partial<ServerInput>,
  options: VerifyServerOptions = {},
): Promise<VerifyResult> {
  // Only a stored credential is a reason to open the default store.
  const services = openServices({
    ...options,
    store: options.store ?? (entry.credential && !options.credentials ? undefined : memoryStore()),
  });
  const limits = options.timeoutMs
    ? { verifyMs: options.timeoutMs, verifyStdioMs: options.timeoutMs }
    : {};
  const context = services.contextFor(options, 'person');
  try {
    const tool = verifyMcpServer({ ...context, limits: { ...context.limits, ...limits } });
    return await tool.run({ name: 'server', provider: options.provider, ...entry }, options);
  } finally {
    await services.close();
  }
}

/** Connects to an agent's servers, all at once, and gives the tools that its config allows. Close it when done. */
export async function connectAgent(
  config: AgentConfig | ConfigStore,
  options: ConnectAgentOptions = {},
): Promise<Agent> {
  const source = typeof config.read === 'function' ? (config as ConfigStore) : undefined;
  const value = source ? ((await source.read()) ?? {}) : (config as AgentConfig);
  const services = openServices(options);
  const { openAgent } = await import('./runtime/agent.js');
  const agent = await openAgent(
    services.contextFor({ ...options, config: source }, 'person'),
    value,
    options,
  );
  return { ...agent, close: () => agent.close().finally(services.close) };
}

export type MigrateOptions = PatchbayOptions & Omit<Caller, 'config'> & RunOptions;

/**
 * Applies the migrations that each agent has not had yet, as one write under the write rules. `migrations` may be the
 * path of a file or a folder. The caller is the operator, unless a `scope` makes it a tenant.
 */
export async function migrate(
  migrations: readonly Migration[] | Migration | string,
  targets: Iterable<Target> | AsyncIterable<Target>,
  options: MigrateOptions = {},
): Promise<MigrationReport> {
  const [{ loadMigrations }, { runMigrations }, { configsOf }] = await Promise.all([
    import('./migrate/load.js'),
    import('./migrate/run.js'),
    import('./migrate/targets.js'),
  ]);
  const services = openServices(options);
  try {
    const role = (options.scope ?? DEFAULT_SCOPE) === DEFAULT_SCOPE ? 'operator' : 'tenant';
    const context = services.contextFor({ actor: 'migration', ...options }, role);
    const path = typeof migrations === 'string' ? [migrations] : [];
    const loaded =
      typeof migrations === 'string'
        ? await loadMigrations(context, migrations)
        : [migrations].flat();
    return await runMigrations(
      context,
      loaded,
      configsOf(typeof targets === 'string' ? [targets] : targets, context.limits, path),
      options,
    );
  } finally {
    await services.close();
  }
}
