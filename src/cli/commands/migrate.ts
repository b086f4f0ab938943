import { updateFile } from '../../system/files.js';
import { count } from '../../system/text.js';
import { loadMigrations } from '../../write/migrate/load.js';
import {
  type AgentOutcome,
  type ContextOf,
  type MigrationReport,
  runMigrations,
} from '../../write/migrate/run.js';
import { configsInStore, configsOf } from '../../write/migrate/targets.js';
import type { WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { usageError } from '../cli.js';
import { colorDiff, colors, safe, showProgress } from '../output.js';
import { projectAgents } from '../targets.js';

interface Flags extends WriteFlags {
  store?: boolean;
  check?: boolean;
  moveCredentials?: boolean;
  maxFailures?: number;
  report?: string;
}

function showAgent(
  { agent, status, migrations = [], errors = [], diff }: AgentOutcome,
  withDiff: boolean,
): string[] {
  const paint = status === 'pending' ? colors.bold : colors.red;
  const moved = errors.some(({ code }) => code === 'credential_not_allowed');
  const ids = migrations.length > 0 ? `  (${migrations.join(', ')})` : '';
  return [
    `${paint(status.replace('_', ' '))}  ${safe(agent + ids)}`,
    ...errors.map(({ message }) => `  ${safe(message)}`),
    ...(moved ? ['  If the same credential is meant to go there, give --move-credentials.'] : []),
    ...(diff && withDiff ? [colorDiff(diff)] : []),
  ];
}

function summary({ counts, run, stopped }: MigrationReport): string[] {
  const total = Object.values(counts).reduce((sum, n) => sum + n);
  const parts = Object.entries(counts).flatMap(([status, n]) =>
    n > 0 ? `${n} ${status.replace('needs_', 'need a new ')}` : [],
  );
  return [
    `${count(total, 'agent')}${total > 0 ? `: ${parts.join(', ')}` : ''}.`,
    ...(stopped ? ['The run stopped at --max-failures. The other agents were not looked at.'] : []),
    ...(counts.migrated > 0 ? [`To revert it: patchbay undo ${run}`] : []),
  ];
}

export async function migrate(cli: Cli<Flags>, path: string, given: string[]): Promise<void> {
  const { store, check, dryRun, verify, moveCredentials, maxFailures } = cli.flags;
  const reportFile = cli.flags.report;
  const { context } = cli;
  const targets = given.length > 0 || store ? given : projectAgents(cli);
  if (targets.length === 0 && !store) {
    throw usageError('Name the agents: files, folders, globs, or --store.');
  }
  const migrations = await loadMigrations(context, path);
  async function* configs() {
    yield* configsOf(targets, context.limits, reportFile ? [path, reportFile] : [path]);
    if (store) yield* configsInStore(context);
  }

  const progress = showProgress();
  let done = 0;
  // Many agents are under way at once, so nobody can be prompted for one of them.
  const ask = cli.flags.yes ? context.ask : undefined;
  const unattended: ContextOf = async (config) => ({ ...(await cli.contextOf(config)), ask });
  const options = {
    dryRun: dryRun || check,
    noVerify: verify === false || check,
    moveCredentials,
    maxFailures,
    onAgent: () => progress.update(`${count(++done, 'agent')} done`),
  };
  const running = runMigrations(context, migrations, configs(), options, unattended);
  const report = await running.finally(progress.end);
  if (check && report.counts.pending > 0) cli.fail();
  cli.print(report, () => [
    ...report.agents
      .filter(({ status }) => status !== 'migrated')
      .flatMap((agent) => showAgent(agent, Boolean(dryRun))),
    ...summary(report),
  ]);
  if (reportFile) {
    await updateFile(reportFile, () => Buffer.from(`${JSON.stringify(report, null, 2)}\n`));
  }
}
