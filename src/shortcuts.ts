// Each makes a patchbay for one use, and closes it with that use.

import type { Builder } from './builder.js';
import type { ServerInput } from './config/entry.js';
import type { AgentConfig } from './config/schema.js';
import type { ConfigStore } from './config/store.js';
import type { VerifyOptions } from './mcp/verify/connection.js';
import type { VerifyResult } from './mcp/verify/result.js';
import type { CallerOptions, ConnectOptions, MigrateOptions, PatchbayOptions } from './options.js';
import { createPatchbay } from './patchbay.js';
import type { Agent } from './runtime/agent.js';
import type { Migration } from './write/migrate/migration.js';
import type { MigrationReport } from './write/migrate/run.js';
import type { Target } from './write/migrate/targets.js';

/**
 * `createPatchbay(options).builder(options)`.
 *
 * @example
 * const builder = createBuilder({ config: configFile('agent.json'), ask });
 * await builder.tools.read_config.run();
 * await builder.close();
 */
export function createBuilder<Config extends object = AgentConfig>(
  options: PatchbayOptions & CallerOptions & { config: ConfigStore<Config> },
): Builder<Config> {
  const patchbay = createPatchbay(options);
  return Object.assign(patchbay.builder(options), { close: patchbay.close });
}

/** `createPatchbay(options).connect(config, options)`. */
export async function connectAgent(
  config: object,
  options?: PatchbayOptions & ConnectOptions,
): Promise<Agent> {
  const patchbay = createPatchbay(options);
  try {
    return withClose(await patchbay.connect(config, options), patchbay.close);
  } catch (error) {
    await patchbay.close();
    throw error;
  }
}

/** `createPatchbay(options).verify(entry, options)`. */
export async function verifyServer(
  entry: Partial<ServerInput>,
  options?: PatchbayOptions & CallerOptions & VerifyOptions,
): Promise<VerifyResult> {
  const patchbay = createPatchbay({ ...options });
  return patchbay.verify(entry, { ...options }).finally(patchbay.close);
}

/** `createPatchbay(options).migrate(migrations, targets, options)`. */
export async function migrate(
  migrations: readonly Migration[] | Migration | string,
  targets: Iterable<Target> | AsyncIterable<Target>,
  options?: PatchbayOptions & MigrateOptions,
): Promise<MigrationReport> {
  const patchbay = createPatchbay(options);
  return patchbay.migrate(migrations, targets, options).finally(patchbay.close);
}

/** A copy, since closing the patchbay closes the agent. Spreading would freeze its getters. */
function withClose(agent: Agent, close: Agent['close']): Agent {
  return Object.defineProperties({} as Agent, {
    ...Object.getOwnPropertyDescriptors(agent),
    close: { value: close, enumerable: true },
  });
}
