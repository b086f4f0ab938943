import { type Exported, exportTo as exportFile } from '../../clients/export.js';
import { clientNamed } from '../../clients/files.js';
import type { Client, Portable } from '../../clients/formats/client.js';
import { throughPatchbay, withShortLaunchers } from '../../clients/sync/launcher.js';
import { projectFileOf } from '../../clients/sync/places.js';
import type { ServerEntry } from '../../config/entry.js';
import { isInside, realPath } from '../../system/paths.js';
import type { Cli } from '../cli.js';
import { configName, requireConfig, usageError } from '../cli.js';
import { colorDiff, safe } from '../output.js';
import { showServer } from './sync.js';

/** Gives the `patchbay run` entry for those servers that an export writes so. */
function entriesThroughPatchbay(
  { flags, project, context }: Cli<{ out?: string; viaPatchbay?: boolean }>,
  client: Client,
): (entry: ServerEntry) => Portable | undefined {
  const { out, viaPatchbay, agent } = flags;
  if (viaPatchbay && agent) {
    throw usageError('--via-patchbay needs an agent file.', 'Name one with --config.');
  }
  if (viaPatchbay && client.id === 'n8n-workflow') {
    throw usageError('n8n starts no commands.', 'Leave out --via-patchbay.');
  }
  const isShared =
    project &&
    !agent &&
    (out ? isInside(project.root, realPath(out)) : projectFileOf(client, project.root));
  const anchor = { agent: context.agent, root: isShared ? project.root : undefined };
  // In a file that is shared, a bundle cannot be named by its path on this machine.
  const needsIt = (entry: ServerEntry) => isShared && entry.transport === 'bundle';
  return (entry) =>
    viaPatchbay || needsIt(entry) ? throughPatchbay(client, entry, anchor) : undefined;
}

function exportOutcome({ ok, written, backup, diff }: Exported, out: string | undefined): string {
  if (!ok) {
    return 'Nothing was written: it would let the agent do more. --allow-lossy accepts that.';
  }
  if (written) return `Wrote ${out}.${backup ? ` The old file is in ${backup}.` : ''}`;
  return diff ? 'Nothing was written.' : 'Nothing to change.';
}

export async function exportTo(
  cli: Cli<{ to: string; out?: string; allowLossy?: boolean; dryRun?: boolean }>,
): Promise<void> {
  const { to, out, json } = cli.flags;
  await requireConfig(cli);
  const client = clientNamed(to);
  const instead = entriesThroughPatchbay(cli, client);
  const result = await exportFile(cli.context, client, out, { ...cli.flags, instead });
  const { ok, servers, diff, text } = result;
  const report = servers.flatMap((server) => {
    const widens = server.lost.length > 0 || server.widensFile;
    const statusIfRefused = widens ? 'failed' : 'ready';
    const losses = server.lost.map((what) => `${to} cannot hold its ${what}.`);
    return showServer({
      ...server,
      status: ok ? server.status : statusIfRefused,
      notes: [...losses, ...server.notes],
    });
  });
  if (result.onlyInFile.length > 0) {
    const names = safe(result.onlyInFile.join(', '));
    report.push(`Not in ${configName(cli)}, and left in ${out}: ${names}.`);
  }
  const outcome = exportOutcome(result, out);
  if (!json && text !== undefined) cli.note(report.join('\n'));
  cli.print(result, () =>
    text !== undefined
      ? [text.trimEnd()]
      : [...report, ...(ok && diff ? [colorDiff(withShortLaunchers(diff))] : []), outcome],
  );
}
