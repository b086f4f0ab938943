import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { clientFilesIn } from '../../clients/files.js';
import { addToProject } from '../../clients/project/file.js';
import type { Project } from '../../clients/project/project.js';
import { PROJECT_FILE, SYNCED_FILE } from '../../config/file.js';
import { assertServerArray } from '../../config/servers.js';
import { editPins } from '../../policy/pins/lock-store.js';
import { PatchbayError } from '../../system/errors.js';
import { isInside, realPath } from '../../system/paths.js';
import { writeConfig } from '../../write/write.js';
import type { WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { safe } from '../output.js';
import { openCli } from '../session.js';
import { showSynced } from '../show-sync.js';
import { usageError } from '../usage.js';
import type { ClientFlags } from './init-clients.js';
import { clientsFor, offerSkill } from './init-clients.js';
import { commitSteps, vaultSteps } from './init-commit.js';
import { type FileImport, importFile, say } from './init-import.js';
import { serverSteps } from './init-next.js';
import { offerSandbox } from './init-sandbox.js';
import { syncWith } from './sync.js';

type Flags = WriteFlags & ClientFlags;

/** A project ignores the saved bundle folders, so those that lie in it are carried over. */
function listsFor({ flags, options }: Cli, root: string) {
  const ofProject = (path: unknown): path is string =>
    typeof path === 'string' && existsSync(path) && isInside(root, realPath(path));
  return {
    agents: [flags.config],
    bundles: [...(flags.bundles ?? []), ...(options.bundles ?? []).filter(ofProject)],
    catalogs: [...(flags.catalog ?? []), ...(options.catalogs ?? []).filter(ofProject)],
  };
}

/** The lock comes before any import, since a write pins its tools only where there is one. */
async function createAgent({ context }: Cli): Promise<void> {
  if (!(await context.config.read())) {
    // The one sync comes after the imports.
    const unsynced = { ...context, afterWrite: undefined };
    const result = await writeConfig(unsynced, (before) => ({ mcpServers: [], ...before }), {
      note: 'init',
    });
    const [fault] = result.ok ? [] : result.errors;
    if (fault) throw new PatchbayError(fault.code, fault.message);
  }
  await editPins(context, { servers: new Map(), locked: true });
}

const succeeded = ({ error, servers }: FileImport['report']): boolean =>
  !error && servers.every(({ status }) => status !== 'failed');

/** For each server that was imported from a client's files, the name that it has there. */
function originsIn(imports: FileImport[], client: string): Map<string, string> {
  const written = imports.flatMap((each) => (each.report.client === client ? each.written : []));
  return new Map(written.map(({ name, origin }) => [name, origin]));
}

/** All that follows the making of the project file. Gives the command's report. */
async function fillProject(cli: Cli<Flags>, project: Project, files: string[]) {
  const { root } = project;
  const imports: FileImport[] = [];
  for (const { client, file } of clientFilesIn(root)) {
    imports.push(await importFile(cli, client, relative('.', file)));
  }
  // What was imported into another agent says nothing of the first one's servers.
  const isFirst = realPath(project.agents[0] ?? '') === cli.context.agent;
  const replaces = (client: string) => originsIn(isFirst ? imports : [], client);
  const synced =
    project.clients.length > 0 ? await syncWith(cli, project, { replaces }) : undefined;
  if (synced) say(cli, ['', ...showSynced(synced)]);
  const skill = await offerSkill(cli, root, project.clients);

  const written = synced?.files.flatMap(({ status, file }) => (status === 'written' && file) || []);
  const record = [relative('.', join(root, SYNCED_FILE))].filter(existsSync);
  const imported = new Set(imports.flatMap((each) => each.written.map(({ name }) => name)));
  const ofSecrets = await Promise.all(imports.map((each) => vaultSteps(each, synced)));
  const toCommit = [files, written ?? [], record, skill.written].flat();
  const next = [
    ...(await serverSteps(cli, imported)),
    ...ofSecrets.flat(),
    ...(await commitSteps(cli, root, toCommit)),
    'Teammates run `patchbay setup` in their clone, and CI runs `patchbay check`.',
  ];
  if (skill.lacking.length > 0) {
    next.push('`patchbay init --skill` installs the skill with which a coding agent adds servers.');
  }
  const reports = imports.map(({ report }) => report);
  const ok = reports.every(succeeded) && synced?.ok !== false;
  if (!ok) next.unshift('Mend what failed, and run `patchbay init` again.');
  return { ok, imports: reports, synced, next };
}

export async function init(outside: Cli<Flags>): Promise<void> {
  const { flags, namesAgent } = outside;
  if (flags.agent) throw usageError("A project's agents are files.", 'Name one with --config.');
  assertServerArray((await outside.context.config.read()) ?? {});
  const root = outside.project?.root ?? realPath('.');
  const file = join(root, PROJECT_FILE);
  const files = [relative('.', file), flags.config, `${flags.config}.lock`];
  const created = files.filter((each) => !existsSync(each));
  const project = await addToProject(file, listsFor(outside, root), clientsFor(outside, root));
  await offerSandbox(outside, file);

  // Opened anew, so that all the rest happens under the project.
  const cli = { ...(await openCli(flags)), namesAgent };
  try {
    await createAgent(cli);
    const verb = (each: string): string => (created.includes(each) ? 'Wrote' : 'Kept');
    say(
      cli,
      files.map((each) => `${verb(each)} ${each}`),
    );
    const { ok, ...report } = await fillProject(cli, project, files);
    if (!ok) cli.fail();
    cli.print({ ok, project: file, created, ...report }, () => [
      '',
      'Next:',
      ...report.next.map((step) => `  ${safe(step)}`),
    ]);
  } finally {
    await cli.close();
  }
}
