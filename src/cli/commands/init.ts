import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { clientFilesIn, clientNamed } from '../../clients/files.js';
import { addToProject, editProject } from '../../clients/project/file.js';
import type { Project } from '../../clients/project/project.js';
import { PROJECT_FILE, SYNCED_FILE } from '../../config/file.js';
import { assertServerArray } from '../../config/servers.js';
import { editPins } from '../../policy/pins/lock-store.js';
import { PatchbayError } from '../../system/errors.js';
import { isInside, realPath } from '../../system/paths.js';
import { assertAvailable } from '../../system/sandbox/wrap.js';
import { writeConfig } from '../../write/write.js';
import type { WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { configOf, usageError } from '../cli.js';
import { safe } from '../output.js';
import * as prompts from '../prompts.js';
import { openCli } from '../session.js';
import { type FileImport, filesToTake, importFile } from './import.js';
import { commitSteps, serverSteps, vaultSteps } from './init-next.js';
import { installSkill } from './model.js';
import { showSynced, syncWith } from './sync.js';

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
async function createAgent({ context, warn }: Cli): Promise<void> {
  if (!(await context.config.read())) {
    // The one sync comes after the imports.
    const unsynced = { ...context, afterWrite: undefined };
    const result = await writeConfig(unsynced, (before) => ({ mcpServers: [], ...before }), {
      note: 'init',
    });
    const [fault] = result.ok ? [] : result.errors;
    if (fault) throw new PatchbayError(fault.code, fault.message);
    if (result.ok) warn(result.warnings);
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
  const found = await filesToTake(cli, root);
  for (const each of found) imports.push(await importFile(cli, each));
  // What was imported into another agent says nothing of the first one's servers.
  const isFirst = realPath(project.agents[0] ?? '') === cli.context.agent;
  const replaces = (client: string) => originsIn(isFirst ? imports : [], client);
  const synced =
    project.clients.length > 0 ? await syncWith(cli, project, { replaces }) : undefined;
  if (synced) cli.say(['', ...showSynced(synced)]);
  const skill = await offerSkill(cli, root, project.clients);

  const written = synced?.files.flatMap(({ status, file }) => (status === 'written' && file) || []);
  const record = [relative('.', join(root, SYNCED_FILE))].filter(existsSync);
  const ofSecrets = await Promise.all(imports.map((each) => vaultSteps(each, synced)));
  const toCommit = [files, written ?? [], record, skill.written].flat();
  const next = [
    ...(await serverSteps(cli)),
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
  const taken = (synced?.files ?? []).flatMap(({ servers }) =>
    servers.filter(({ status }) => status === 'replaced').map(({ name }) => name),
  );
  const left = found.flatMap(({ file, servers }, at) =>
    servers.flatMap(({ name, skip }, index) => {
      const { status, reason } = reports[at]?.servers[index] ?? {};
      return skip || status === 'failed' ? { file, name, reason: skip ?? reason } : [];
    }),
  );
  if (taken.length > 0) next.push('To go back, run `patchbay eject`.');
  return { ok, imports: reports, synced, taken: [...new Set(taken)], left, next };
}

export async function init(outside: Cli<Flags>): Promise<void> {
  const { flags, namesAgent } = outside;
  if (flags.agent) throw usageError("A project's agents are files.", 'Name one with --config.');
  assertServerArray(await configOf(outside));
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
    cli.say(files.map((each) => `${verb(each)} ${each}`));
    const { ok, ...report } = await fillProject(cli, project, files);
    cli.print({ ok, project: file, created, ...report }, () => [
      '',
      ...(report.taken.length > 0
        ? [
            safe(
              `Took over ${report.taken.join(', ')}. Your clients now start them through patchbay.`,
            ),
          ]
        : []),
      ...report.left.map(({ file, name, reason }) =>
        safe(`Left ${name} in ${file} as it is. ${reason}`),
      ),
      'Next:',
      ...report.next.map((step) => `  ${safe(step)}`),
    ]);
  } finally {
    await cli.close();
  }
}

interface ClientFlags {
  client?: string[];
  skill?: boolean;
}

/** Those that the flag names, and those that have a file in the project. */
function clientsFor({ flags }: Cli<ClientFlags>, root: string): string[] {
  const named = (flags.client ?? []).map((id) => clientNamed(id).id);
  // Once recorded, it would fail every sync.
  if (named.includes('n8n-workflow')) {
    throw usageError('n8n has no file to sync.', 'Use `patchbay export --to n8n-workflow`.');
  }
  // Of the clients that read one file, the first stands for all.
  const found = new Map<string, string>();
  for (const { client, file } of clientFilesIn(root))
    if (!found.has(file)) found.set(file, client.id);
  return [...new Set([...found.values(), ...named])];
}

const skillFolderOf = (client: string): string =>
  join(client === 'claude-code' ? '.claude' : '.agents', 'skills');

/** Installs the skill if the person wants it. Gives its files, and the folders that lack it. */
async function offerSkill(cli: Cli<ClientFlags>, root: string, clients: string[]) {
  const { skill, yes } = cli.flags;
  const lacking = [...new Set(clients.map(skillFolderOf))]
    .map((folder) => relative('.', join(root, folder)))
    .filter((folder) => !existsSync(join(folder, 'agent-builder-mcp')));
  if (skill === false || lacking.length === 0) return { written: [], lacking: [] };
  if (!skill) {
    // It is text that a model will follow, so --yes alone does not install it.
    if (!cli.interactive || yes) return { written: [], lacking };
    const question = `Install the skill for adding servers into ${lacking.join(' and ')}?`;
    if (!(await prompts.confirm(question))) return { written: [], lacking: [] };
  }
  const written = await Promise.all(lacking.map((folder) => installSkill(cli, folder)));
  return { written, lacking: [] };
}

function hasSandbox({ context }: Cli): boolean {
  try {
    assertAvailable(context.sandboxHost);
    return true;
  } catch {
    return false;
  }
}

/** Only for a new project, so that a no is not asked about again. */
async function offerSandbox(cli: Cli, file: string): Promise<void> {
  if (cli.project || !cli.interactive || cli.flags.yes || !hasSandbox(cli)) return;
  const question = 'Run bundles and local servers in a sandbox, with only what you grant them?';
  // Servers that are about to be imported may need grants first.
  if (!(await prompts.confirm(question, false))) return;
  await editProject(file, (value) => ({
    ...value,
    policy: { ...(value.policy as object), sandbox: true },
  }));
}
