// The part of `init` that takes over the servers of one client's file.

import { readClientFile, serversIn } from '../../clients/files.js';
import type { Client, Portable } from '../../clients/formats/client.js';
import { type ImportedServer, planImport } from '../../clients/import.js';
import { hasSecretValue } from '../../clients/plain-secret.js';
import { isSyncedEntry } from '../../clients/synced-entry.js';
import { toServerName } from '../../registry/listing.js';
import { PatchbayError } from '../../system/errors.js';
import { toWriteOptions } from '../../write/editor.js';
import { confirmAndWrite, type WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { colors, safe } from '../output.js';
import { showServer } from '../show-server.js';
import { explained } from '../wording.js';

export interface FileImport {
  report: { client: string; file: string; servers: ImportedServer[]; error?: string };
  /** The servers that were written, with the name that each has in the file. */
  written: { name: string; origin: string }[];
  /** The servers whose secret stands in the file as text. */
  withSecret: string[];
}

/** Prints on the way, except under `--json`. */
export function say(cli: Cli, lines: string[]): void {
  if (!cli.flags.json) cli.print(undefined, () => lines);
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

export async function importFile(
  cli: Cli<WriteFlags>,
  client: Client,
  file: string,
): Promise<FileImport> {
  const { limits } = cli.core;
  const noVerify = cli.flags.verify === false;
  // One sync follows all imports, since the other files' entries are still in its way.
  const context = { ...cli.context, afterWrite: undefined };
  const about = { client: client.id, file };
  const failed = (error: string): FileImport => {
    say(cli, [`${colors.red('failed')}    ${safe(error)}`]);
    return { report: { ...about, servers: [], error }, written: [], withSecret: [] };
  };
  say(cli, ['', `From ${file}:`]);
  try {
    const found = await serversIn(file, await readClientFile(file, client, limits), client, limits);
    const { servers, write } = await planImport(context, found, {
      noVerify,
      allowVariables: !cli.interactive,
    });
    say(cli, showPlan(found, servers));
    const result = await confirmAndWrite(cli, (options) => write(toWriteOptions(options)));
    if (!result.ok) {
      const reasons = result.errors.map(({ message }) => message);
      return failed(`Nothing of it was written. ${reasons.join(' ')}`);
    }
    if (result.dryRun && result.changes.length > 0) say(cli, ['Nothing was written.']);
    const written = result.dryRun ? [] : writtenOf(found, servers);
    const withSecret = found.flatMap((theirs, index) =>
      hasSecretValue(theirs) ? toServerName(servers[index]?.name ?? theirs.name) : [],
    );
    return { report: { ...about, servers }, written, withSecret };
  } catch (error) {
    if (!(error instanceof PatchbayError) || error.code === 'cancelled') throw error;
    return failed(explained(error));
  }
}
