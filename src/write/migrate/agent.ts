import { previewDiff } from '../../config/diff.js';
import { diffPatch, type PatchOperation } from '../../config/json-patch.js';
import type { AgentConfig, Fault } from '../../config/schema.js';
import { assertServerArray, configHash } from '../../config/servers.js';
import type { Context } from '../../context/context.js';
import { explain, PatchbayError } from '../../system/errors.js';
import { sameJson } from '../../system/json.js';
import { maskSecrets } from '../../system/mask.js';
import { type WriteOptions, writeConfig } from '../write.js';
import type { Ledger } from './ledger.js';
import { type Migration, runUp } from './migration.js';

export interface AgentOutcome {
  agent: string;
  /** `pending` is what a dry run gives in place of `migrated`. */
  status: 'migrated' | 'pending' | 'unchanged' | 'needs_login' | 'failed';
  /** The migrations that changed it, or would. */
  migrations?: string[];
  errors?: Fault[];
  /** In a dry run. Secrets are masked in both. */
  patch?: PatchOperation[];
  diff?: string;
}

const LOGIN_CODES = ['auth_required', 'auth_rejected', 'credential_not_allowed'];

/**
 * The ids of the migrations that this agent has had. Settles a write that was cut off by a kill.
 */
async function appliedTo(
  { config }: Context,
  ledger: Ledger,
  dryRun: boolean | undefined,
): Promise<Set<string>> {
  const applied = new Set(
    ledger.entries.flatMap((entry) => (entry.state === 'applied' ? entry.migrations : [])),
  );
  const last = ledger.entries.at(-1);
  if (last?.state !== 'started') return applied;
  const hash = configHash((await config.read()) ?? {});
  if (hash === last.before) return applied;
  if (hash !== last.after) {
    const message = `The run ${last.run} was cut off here, and the config has been edited since.`;
    const hint =
      `If it has ${last.migrations.join(', ')}, change "started" to "applied" ` +
      'in its last ledger entry. If not, delete that entry.';
    throw new PatchbayError('unsettled', message, { hint });
  }
  if (!dryRun) await ledger.add({ state: 'applied', run: last.run, migrations: last.migrations });
  return new Set([...applied, ...last.migrations]);
}

/** The report of an earlier run may lie among the agents' files, and must be left alone. */
function isRunReport({ run, counts }: AgentConfig): boolean {
  return /^run_/.test(String(run)) && Boolean(counts);
}

/** Applies all that is pending for one agent as one write. */
export async function migrateAgent(
  context: Context,
  all: readonly Migration[],
  ledger: Ledger,
  options: WriteOptions & { run: string },
): Promise<Omit<AgentOutcome, 'agent'>> {
  const { run, dryRun } = options;
  const applied = await appliedTo(context, ledger, dryRun);
  const pending = all.filter(({ id }) => !applied.has(id));
  if (pending.length === 0) return { status: 'unchanged' };
  const ids = pending.map(({ id }) => id);
  let original: AgentConfig = {};
  let migrations: string[] = [];
  let started = false;

  async function edit(before: AgentConfig): Promise<AgentConfig> {
    assertServerArray(before);
    original = before;
    migrations = [];
    if (isRunReport(before)) return before;
    let config = before;
    for (const migration of pending) {
      const next = await runUp(migration, config).catch((cause) => {
        const message = `The migration ${migration.id} failed: ${explain(cause)}`;
        throw new PatchbayError('migration_failed', message, { cause });
      });
      if (!sameJson(next, config)) migrations.push(migration.id);
      config = next;
    }
    return config;
  }

  const result = await writeConfig(context, edit, {
    ...options,
    note: `migrate ${ids.join(', ')}`,
    async beforeSwap({ beforeHash, afterHash }) {
      await ledger.add({
        state: 'started',
        run,
        migrations: ids,
        before: beforeHash,
        after: afterHash,
      });
      started = true;
    },
  });
  if (!result.ok) {
    // Without this, an edit by hand before the next run would leave the started entry in doubt.
    if (started && configHash((await context.config.read()) ?? {}) === configHash(original)) {
      await ledger.add({ state: 'applied', run, migrations: [] });
    }
    const needsLogin = result.errors.every(({ code }) => LOGIN_CODES.includes(code));
    return { status: needsLogin ? 'needs_login' : 'failed', migrations, errors: result.errors };
  }
  if (!dryRun) await ledger.add({ state: 'applied', run, migrations: ids });
  if (result.changes.length === 0) return { status: 'unchanged' };
  if (!dryRun) return { status: 'migrated', migrations };
  const patch = diffPatch(maskSecrets(original), maskSecrets(result.config));
  return {
    status: 'pending',
    migrations,
    patch,
    diff: await previewDiff(context.config, result.config),
  };
}
