import { relative, resolve } from 'node:path';
import {
  clientFilesIn,
  clientNamed,
  detectClients,
  findClientConfigs,
  readClientFile,
  serversIn,
} from '../../clients/files.js';
import type { Client, Portable } from '../../clients/formats/client.js';
import { type ImportedServer, planImport } from '../../clients/import.js';
import { hasPlainSecret } from '../../clients/plain-secret.js';
import { isSyncedEntry } from '../../clients/synced-entry.js';
import { leaveDisputed, serversToTake } from '../../clients/takeover.js';
import { toServerName } from '../../registry/listing.js';
import { invalidInput, PatchbayError } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import { count } from '../../system/text.js';
import { toWriteOptions } from '../../write/editor.js';
import type { WriteResult } from '../../write/result.js';
import { confirmAndWrite, reportWrite, type WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { configName, usageError } from '../cli.js';
import { colors, safe, table } from '../output.js';
import * as prompts from '../prompts.js';
import { explained } from '../wording.js';
import { showServer } from './sync.js';

async function listFound(cli: Cli): Promise<void> {
  const configs = await findClientConfigs(cli.core.limits);
  const rows = configs.map(({ client, file, servers, error }) => [
    client,
    file,
    error ?? (servers.join(', ') || '-'),
  ]);
  cli.print({ configs }, () =>
    rows.length > 0
      ? [
          ...table(['CLIENT', 'FILE', 'SERVERS'], rows),
          '',
          'Import one with `patchbay import FILE`.',
        ]
      : ["No client's config was found."],
  );
}

async function dialectOf(cli: Cli, file: string, document: JsonObject): Promise<Client> {
  const clients = await detectClients(file, document, cli.core.limits);
  const ids = clients.map(({ id }) => id);
  if (clients.length === 1 && clients[0]) return clients[0];
  const example = 'a URL without a type, for one, is SSE only in Cline';
  const problem = `Clients read ${file} differently: ${example}.`;
  if (!cli.interactive) {
    throw invalidInput(problem, `Say which wrote it with --from: ${ids.join(', ')}.`);
  }
  const choices = ids.map((value) => ({ value }));
  return clientNamed(await prompts.choose(`${problem} Which wrote it?`, choices));
}

/** Plans the import, prints the plan as `show` words it, and writes after a yes. */
async function importServers(
  cli: Cli<WriteFlags & { allowLossy?: boolean }>,
  found: Portable[],
  show: (servers: ImportedServer[]) => string[],
): Promise<{ servers: ImportedServer[]; result: WriteResult }> {
  const { verify, allowLossy } = cli.flags;
  const { servers, write } = await planImport(cli.context, found, {
    noVerify: verify === false,
    allowLossy,
  });
  cli.say(show(servers));
  return {
    servers,
    result: await confirmAndWrite(cli, (options) => write(toWriteOptions(options))),
  };
}

export async function importFrom(
  cli: Cli<WriteFlags & { from?: string; allowLossy?: boolean }>,
  file: string | undefined,
): Promise<void> {
  if (!file) return listFound(cli);
  const { from, json, config, agent } = cli.flags;
  if (!agent && resolve(file) === resolve(config)) {
    throw usageError(
      `${file} cannot be imported into itself.`,
      'Name the agent with --config OTHER.json.',
    );
  }
  const { limits } = cli.core;
  const named = from ? clientNamed(from) : undefined;
  const document = await readClientFile(file, named, limits);
  const client = named ?? (await dialectOf(cli, file, document));
  const found = await serversIn(file, document, client, limits);
  if (found.length === 0 && !json) cli.note(`${file} has no servers under "${client.container}".`);

  const { servers, result } = await importServers(cli, found, (plan) => plan.flatMap(showServer));
  const imported = count(servers.filter(({ status }) => status === 'imported').length, 'server');
  const ok = result.ok && servers.every(({ status }) => status !== 'failed');
  const done = `Imported ${imported} into ${configName(cli)}.`;
  reportWrite(cli, result, done, { ok, client: client.id, servers });
}

export interface FileImport {
  report: { client: string; file: string; servers: ImportedServer[]; error?: string };
  /** The servers that were written, with the name that each has in the file. */
  written: { name: string; origin: string }[];
  /** The servers whose secret stands in the file as text. */
  withSecret: string[];
}

function showPlan(found: Portable[], servers: ImportedServer[]): string[] {
  if (servers.length === 0) return ['It has no servers.'];
  const managed = found.filter(isSyncedEntry).map(({ name }) => name);
  const others = servers.filter((_, index) => !isSyncedEntry(found[index] as Portable));
  return [
    ...(managed.length > 0 ? [safe(`Already managed: ${managed.join(', ')}.`)] : []),
    ...others.flatMap(showServer),
  ];
}

function writtenOf(found: Portable[], servers: ImportedServer[]): FileImport['written'] {
  return servers.flatMap(({ name, status }, index) => {
    const theirs = found[index];
    if (!theirs || status !== 'imported') return [];
    return { name, origin: theirs.name };
  });
}

interface ToTake {
  client: Client;
  file: string;
  servers: Portable[];
  error?: unknown;
}

/** The project's files, with each server that `init` has to leave marked as skipped. */
export async function filesToTake({ core: { limits } }: Cli, root: string): Promise<ToTake[]> {
  const files = await Promise.all(
    clientFilesIn(root).map(({ client, file: path }) => {
      const file = relative('.', path);
      return readClientFile(file, client, limits)
        .then(async (document) => ({
          client,
          file,
          servers: await serversToTake(file, document, client, limits),
        }))
        .catch((error) => ({ client, file, servers: [], error }));
    }),
  );
  leaveDisputed(root, files);
  return files;
}

/** The part of `init` that takes over the servers of one client's file. */
export async function importFile(
  cli: Cli<WriteFlags>,
  { client, file, servers: found, error: unreadable }: ToTake,
): Promise<FileImport> {
  // One sync follows all imports, since the other files' entries are still in its way.
  const context = { ...cli.context, afterWrite: undefined };
  const about = { client: client.id, file };
  const failed = (error: string): FileImport => {
    cli.say([`${colors.red('failed')}    ${safe(error)}`]);
    return { report: { ...about, servers: [], error }, written: [], withSecret: [] };
  };
  cli.say(['', `From ${file}:`]);
  try {
    if (unreadable) throw unreadable;
    const { servers, result } = await importServers({ ...cli, context }, found, (plan) =>
      showPlan(found, plan),
    );
    if (!result.ok) {
      const reasons = result.errors.map(({ message }) => message);
      return failed(`Nothing of it was written. ${reasons.join(' ')}`);
    }
    if (cli.flags.json) cli.warn(result.warnings);
    if (result.dryRun && result.changes.length > 0) cli.say(['Nothing was written.']);
    const written = result.dryRun ? [] : writtenOf(found, servers);
    const withSecret = found.flatMap((theirs, index) =>
      hasPlainSecret(theirs) ? toServerName(servers[index]?.name ?? theirs.name) : [],
    );
    return { report: { ...about, servers }, written, withSecret };
  } catch (error) {
    if (!(error instanceof PatchbayError) || error.code === 'cancelled') throw error;
    return failed(explained(error));
  }
}
