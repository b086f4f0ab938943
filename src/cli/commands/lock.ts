import pLimit from 'p-limit';
import type { ToolChange } from '../../policy/pins/tool-change.js';
import { describeChange } from '../../policy/pins/tool-change.js';
import { count } from '../../system/text.js';
import { editing } from '../../write/editor.js';
import type { LockReport } from '../../write/lock.js';
import type { Cli } from '../cli.js';
import { configName, confirms, requireConfig } from '../cli.js';
import { colors, safe } from '../output.js';
import { showChange } from '../show-change.js';

interface Flags {
  tools?: string[];
  dryRun?: boolean;
  update?: boolean;
}

/** One line for each server, so that a narrowed filter does not bury a changed text. */
function showDropped(changes: ToolChange[]): string[] {
  const dropped = changes.filter(({ type }) => type === 'dropped');
  return [...new Set(dropped.map(({ server }) => server))].flatMap((server) => {
    const tools = dropped.filter((each) => each.server === server).map(({ tool }) => tool);
    return [`${colors.bold(safe(server))}: the agent no longer sees ${safe(tools.join(', '))}`, ''];
  });
}

function showPlan({ changes, failures, warnings = [] }: LockReport): string[] {
  return [
    ...showDropped(changes),
    ...changes.flatMap((change) => (change.type === 'dropped' ? [] : [...showChange(change), ''])),
    ...warnings.map(
      ({ server, message }) => `${colors.yellow('warning')}  ${safe(`${server}: ${message}`)}`,
    ),
    ...failures.map(
      ({ name, error, hint }) => `${colors.red('failed')}  ${safe(`${name}: ${error} ${hint}`)}`,
    ),
  ];
}

export async function lock(cli: Cli<Flags>, server: string | undefined): Promise<void> {
  const { dryRun, tools, update } = cli.flags;
  await requireConfig(cli);
  // Servers are compared side by side, and the person is asked about one at a time.
  const inTurn = pLimit(1);
  function mayStart(change: ToolChange): Promise<boolean> {
    if (dryRun || !(cli.flags.yes || cli.interactive)) return Promise.resolve(false);
    return inTurn(() =>
      confirms(cli, `${describeChange(change)}\nStart this code, to compare its tools?`),
    );
  }
  const { report, locked, record } = await editing(cli.context).planLock({
    server,
    tools,
    dryRun,
    update,
    mayStart,
  });
  const where = cli.flags.agent || (update && !locked) ? 'the store' : `${configName(cli)}.lock`;
  const what = count(report.changes.length, 'change');
  if (!report.ok) cli.fail();
  cli.say(showPlan(report));

  if (dryRun) return cli.print(report, () => [`${what}. Nothing was recorded.`]);
  // A first lock with nothing in it would withhold every tool of the servers that failed.
  if (!report.ok && report.changes.length === 0) {
    // With no change this agrees to nothing, but it joins the sides of a merge.
    if (locked) await record();
    const unseen = count(report.failures.length, 'server');
    return cli.print(report, () => [`Nothing was recorded, and ${unseen} could not be compared.`]);
  }
  if ((locked || update) && report.changes.length === 0) {
    return cli.print(await record(), () => [
      update ? 'Nothing is newer.' : 'Nothing differs from the pins.',
    ]);
  }
  if (await confirms(cli, `Record ${what} in ${where}?`)) {
    return cli.print(await record(), () => [`Recorded ${what} in ${where}.`]);
  }
  const way = cli.interactive ? '' : ' If you agree to these, give --yes.';
  cli.print({ ...report, ok: false }, () => [`Nothing was recorded.${way}`]);
}
