import { count } from '../../system/text.js';
import type { Change } from '../../write/delta.js';
import { editing } from '../../write/editor.js';
import { getRevision } from '../../write/history.js';
import { confirmAndWrite, reportWrite, type WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { commandFor, configName } from '../cli.js';
import { colorDiff, colors, safe } from '../output.js';

function inWords({ type, name, from, path, fields }: Change): string {
  const which = fields?.length && type === 'changed' ? ` (${fields.join(', ')})` : '';
  return `${type} ${from ? `${from} to ` : ''}${name ?? path}${which}`;
}

export async function history(cli: Cli<{ limit: number }>): Promise<void> {
  const revisions = await editing(cli.context).history({ limit: cli.flags.limit });
  const lines = revisions.flatMap(({ id, at, actor, note, run, undoes, changes, diff }) => {
    const facts = [at, actor, note, run, undoes && `undoes ${undoes}`].filter(Boolean);
    return [
      `${colors.yellow(id)}  ${safe(facts.join('  '))}`,
      ...changes.map((change) => safe(inWords(change))),
      colorDiff(diff),
      '',
    ];
  });
  cli.print({ revisions }, () =>
    lines.length > 0 ? lines.slice(0, -1) : [`${configName(cli)} has no revisions.`],
  );
}

async function undoWholeRun(cli: Cli<WriteFlags>, run: string): Promise<void> {
  const { dryRun, verify } = cli.flags;
  const { undoRun } = await import('../../write/migrate/undo-run.js');
  const options = { dryRun, noVerify: verify === false };
  const agents = await undoRun(cli.context, run, options, cli.contextOf);
  const kept = agents.filter(({ ok }) => !ok);
  const already = agents.filter((agent) => agent.already).length;
  const undone = agents.filter((agent) => agent.ok && !agent.already);
  const reverted = count(undone.length, 'agent');
  const redo = `To redo it, run \`patchbay migrate\` again: the migrations of ${run} are pending.`;
  const earlier = already > 0 ? `${already} undone earlier, ` : '';
  cli.print({ ok: kept.length === 0, agents }, () => [
    ...kept.flatMap(({ agent, errors = [] }) => [
      `${colors.red('refused')}  ${safe(agent)}`,
      ...errors.map(({ message }) => `  ${safe(message)}`),
    ]),
    `${reverted} ${dryRun ? 'would be ' : ''}reverted, ${earlier}${kept.length} refused.`,
    ...(undone.length > 0 && !dryRun ? [safe(redo)] : []),
  ]);
}

/** What the undo that is the revision `id` did, and how to take it back. */
async function describeUndo(cli: Cli, id: string): Promise<string> {
  const { context } = cli;
  const { undoes = '', changes = [] } = (await getRevision(context, id)) ?? {};
  const { note } = (await getRevision(context, undoes)) ?? {};
  const what = note ? `${undoes} (${note})` : undoes;
  const lines = [`Reverted ${what} in ${configName(cli)}: ${changes.map(inWords).join(', ')}.`];
  return [...lines, `To redo it: ${commandFor(cli, 'undo', id)}`].join('\n');
}

export async function undo(cli: Cli<WriteFlags>, id: string | undefined): Promise<void> {
  if (id?.startsWith('run_')) return undoWholeRun(cli, id);
  const result = await confirmAndWrite(cli, (options) =>
    editing(cli.context).undo({ ...options, revision: id }),
  );
  const revision = result.ok && result.revision;
  reportWrite(cli, result, revision ? await describeUndo(cli, revision) : '');
}
