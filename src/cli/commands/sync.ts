import type { Project } from '../../clients/project/project.js';
import { bypassesOf, type Synced, type SyncOptions, syncProject } from '../../clients/sync/sync.js';
import { configFile } from '../../config/file.js';
import { invalidInput } from '../../system/errors.js';
import type { Cli } from '../cli.js';
import { showWarnings } from '../output.js';
import { showSynced } from '../show-sync.js';
import { usageError } from '../usage.js';

export async function syncWith(cli: Cli, project: Project, options: SyncOptions): Promise<Synced> {
  const [first] = project.agents;
  if (!first) throw invalidInput(`${project.file} lists no agent.`, 'Run `patchbay init`.');
  const context = await cli.contextOf(configFile(first, { limits: cli.core.limits }));
  return syncProject(context, project, options);
}

export async function sync(
  cli: Cli<{ dryRun?: boolean; outside?: boolean; replace?: string[] }>,
): Promise<void> {
  const { project, flags } = cli;
  if (flags.agent) throw usageError("A project's agents are files.", 'Leave out --agent.');
  if (!project) throw invalidInput('This folder is in no project.', 'Run `patchbay init`.');
  if (project.clients.length === 0) {
    throw invalidInput(
      `${project.file} lists no clients.`,
      'Name them, as in `patchbay init --client claude-code,cursor`.',
    );
  }
  const { dryRun, outside, replace = [] } = flags;
  const replaces = () => new Map(replace.map((name) => [name, name]));
  const result = await syncWith(cli, project, { dryRun, outside, replaces });
  if (!result.ok) cli.fail();
  cli.print(result, () => [
    ...showSynced(result),
    ...showWarnings(result.files.flatMap(bypassesOf)),
  ]);
}
