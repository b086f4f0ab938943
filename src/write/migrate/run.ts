import { relative } from 'node:path';
import { isConfigFile } from '../../config/file.js';
import type { ConfigStore } from '../../config/store.js';
import { underLimits } from '../../config/store.js';
import type { Context } from '../../context/context.js';
import { sharedVerifier } from '../../mcp/verify/shared-verifier.js';
import { exclusively } from '../../store/lease.js';
import { invalidInput } from '../../system/errors.js';
import { quote } from '../../system/text.js';
import { timeOrderedId } from '../history.js';
import { refused } from '../result.js';
import { type AgentOutcome, migrateAgent } from './agent.js';
import { openLedgers } from './ledger.js';
import { defineMigration, type Migration } from './migration.js';

export type { AgentOutcome };

export interface MigrationRunOptions {
  /** Writes nothing, and gives each agent's diff. */
  dryRun?: boolean;
  noVerify?: boolean;
  /**
   * Lets a credential's binding follow its server to another origin. Within its origin it always
   * does.
   */
  moveCredentials?: boolean;
  /** Stops the run once this many agents have failed or need a login. */
  maxFailures?: number;
  /** Told of each agent as it is done. */
  onAgent?(outcome: AgentOutcome): void;
}

export interface MigrationReport {
  /** False when an agent failed or needs a login. */
  ok: boolean;
  /** What `undo` takes. */
  run: string;
  counts: Record<AgentOutcome['status'], number>;
  /** True when `maxFailures` ended the run before its last agent. */
  stopped: boolean;
  /** Every agent but the unchanged ones. */
  agents: AgentOutcome[];
}

// Agents that are written at the same time share their waits for the disk.
const MOST_AT_ONCE = 64;

export const labelOf = (config: ConfigStore): string =>
  isConfigFile(config) ? relative('.', config.id) : (config.id ?? 'default');

/** Gives the context in which a run works on one agent. */
export type ContextOf = (config: ConfigStore) => Promise<Context>;

/** Every agent under the same options. */
export function alike(base: Context): ContextOf {
  return async (config) => ({
    ...base,
    config: underLimits(config, base.limits),
    agent: config.id ?? 'default',
  });
}

export async function runMigrations(
  base: Context,
  migrations: readonly Migration[],
  configs: AsyncIterable<ConfigStore>,
  {
    dryRun,
    noVerify,
    moveCredentials,
    maxFailures = Number.POSITIVE_INFINITY,
    onAgent,
  }: MigrationRunOptions,
  contextOf = alike(base),
): Promise<MigrationReport> {
  const ids = migrations.map((migration) => defineMigration(migration).id);
  const twice = ids.find((id, i) => ids.indexOf(id) < i);
  if (twice) {
    throw invalidInput(`Two migrations have the id ${quote(twice)}.`, 'Give each its own.');
  }

  const run = timeOrderedId('run_');
  const counts = { migrated: 0, pending: 0, unchanged: 0, needs_login: 0, failed: 0 };
  const report: MigrationReport = { ok: true, run, counts, stopped: false, agents: [] };
  const ledgers = openLedgers(base);
  // Unasked, a credential follows its server within an origin, but not for a tenant.
  const byDefault = base.trust.waivesRules ? 'origin' : undefined;
  const moving = moveCredentials ? 'anywhere' : byDefault;
  const options = {
    run,
    dryRun,
    noVerify,
    moveCredentials: moving,
    verifier: sharedVerifier(),
  } as const;

  async function migrateOne(config: ConfigStore): Promise<void> {
    let context = await alike(base)(config);
    let result: Omit<AgentOutcome, 'agent'>;
    try {
      context = await contextOf(config);
      result = await migrateAgent(context, migrations, await ledgers.of(config), options);
    } catch (error) {
      result = { status: 'failed', errors: refused(context, error).errors };
    }
    const outcome = { agent: labelOf(config), ...result };
    counts[outcome.status]++;
    if (outcome.status !== 'unchanged') report.agents.push(outcome);
    onAgent?.(outcome);
  }

  async function migrateAll(): Promise<void> {
    const running = new Set<Promise<void>>();
    const seen = new Set<string | undefined>();
    // No more agents are under way than may still fail, so that a run which goes wrong stops at
    // exactly its limit.
    const room = (): number =>
      Math.min(MOST_AT_ONCE, maxFailures - counts.failed - counts.needs_login);
    try {
      for await (const config of configs) {
        if (config.id && seen.has(config.id)) continue;
        seen.add(config.id);
        while (running.size > 0 && running.size >= room()) await Promise.race(running);
        report.stopped = room() <= 0;
        if (report.stopped) break;
        const work = migrateOne(config).finally(() => running.delete(work));
        running.add(work);
      }
    } finally {
      await Promise.all(running);
      await ledgers.flush();
    }
  }

  await (dryRun ? migrateAll() : exclusively(base, 'migrate', migrateAll));
  report.agents.sort((a, b) => (a.agent < b.agent ? -1 : 1));
  return { ...report, ok: counts.failed + counts.needs_login === 0 };
}
