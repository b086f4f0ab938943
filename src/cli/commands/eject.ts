import { relative } from 'node:path';
import { planEject } from '../../clients/eject.js';
import { editProject } from '../../clients/project/file.js';
import { readRecord, writeRecord } from '../../clients/sync/record.js';
import { configFile } from '../../config/file.js';
import { indexOfServer, validEntries } from '../../config/servers.js';
import { invalidInput } from '../../system/errors.js';
import { listNames } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { confirms } from '../cli.js';
import { safe } from '../output.js';
import { showEjected } from './sync.js';

export async function eject(cli: Cli<{ dryRun?: boolean }>, names: string[]): Promise<void> {
  const { project, flags } = cli;
  const [first] = project?.agents ?? [];
  if (!project || !first)
    throw invalidInput('This folder is in no project.', 'There is nothing to eject.');
  const context = await cli.contextOf(configFile(first, cli.core));
  const config = (await context.config.read()) ?? {};
  for (const name of names) indexOfServer(config, name);
  const entries = validEntries(config).filter(
    ({ name }) => names.length === 0 || names.includes(name),
  );
  const plans = await planEject(
    context,
    project,
    entries.map((entry) => ({ name: entry.name, entry })),
  );
  const servers = plans.flatMap((plan) => plan.servers);
  const files = plans.map(({ file, servers }) => ({ file, servers }));
  const stop = (ok: boolean, why: string): void =>
    cli.print({ ok, files, written: false }, () => [`Nothing was written.${why}`]);
  cli.say(showEjected(plans));
  if (servers.some(({ status }) => status === 'failed'))
    return stop(false, ' Mend what failed, or name the other servers.');
  if (flags.dryRun) return stop(true, '');
  const isLossy = servers.some(({ lost }) => lost.length > 0);
  if (
    isLossy &&
    !(await confirms(cli, 'The clients will then allow more than the agent does. Go on?'))
  ) {
    return stop(false, cli.interactive ? '' : ' To give up those restrictions, give --yes.');
  }
  // First, so that no sync takes them back.
  await editProject(project.file, (value) =>
    names.length === 0
      ? { ...value, clients: undefined, ejected: undefined }
      : { ...value, ejected: [...new Set([...project.ejected, ...names])] },
  );
  for (const plan of plans) await plan.write();
  // A direct entry that sync wrote is now the person's own, and must not be taken out.
  const { direct } = await readRecord(project.root);
  await writeRecord(
    project.root,
    direct.filter(({ name }) => !entries.some((entry) => entry.name === name)),
  );
  const own = [project.file, first, `${first}.lock`].map((file) => relative('.', file)).join(', ');
  cli.print({ ok: true, files, written: true }, () => [
    safe(
      names.length > 0
        ? `The clients reach ${listNames(names)} themselves again.`
        : `The clients no longer use patchbay. You may delete ${own}.`,
    ),
    '`patchbay init` takes them over again.',
  ]);
}
