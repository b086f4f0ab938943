// What `init` leaves for the person to do.

import { relative } from 'node:path';
import { showsSecret } from '../../clients/export-server.js';
import { clientFilesIn, readClientFile, serversIn } from '../../clients/files.js';
import { hasPlainSecret } from '../../clients/plain-secret.js';
import { isIgnored, isTracked } from '../../clients/project/git.js';
import type { Synced } from '../../clients/sync/sync.js';
import { validEntries } from '../../config/servers.js';
import { pinsOf } from '../../policy/pins/lock.js';
import { readPins } from '../../policy/pins/lock-store.js';
import { projectConsent } from '../../policy/start-consent.js';
import { listNames } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { configOf } from '../cli.js';
import type { FileImport } from './import.js';

/** What the servers still need. */
export async function serverSteps(cli: Cli): Promise<string[]> {
  const { context } = cli;
  const entries = validEntries(await configOf(cli));
  const pins = await readPins(context);
  const needs = await Promise.allSettled(entries.map((entry) => projectConsent(context, entry)));
  const unpinned = entries
    .filter((entry) => !pinsOf(pins.lock, entry)?.tools.size)
    .map(({ name }) => name);
  const steps: string[] = [];
  if (entries.length === 0) steps.push('Add a server with `patchbay add QUERY-OR-URL`.');
  if (needs.some((need) => need.status === 'rejected' || need.value)) {
    steps.push("Run `patchbay setup`. Until then the agent's commands and bundles do not start.");
  }
  if (unpinned.length > 0) {
    steps.push(
      `Run \`patchbay lock\`. Until then the tools of ${unpinned.join(', ')} are withheld.`,
    );
  }
  return steps;
}

/** A second file with the same server is not imported, but sync takes the secret out of it too. */
export async function vaultSteps(
  { report, withSecret }: FileImport,
  synced?: Synced,
): Promise<string[]> {
  const { file } = report;
  const inFile = synced?.files.find((each) => each.file === file)?.servers ?? [];
  const taken = inFile.filter(({ status }) => status === 'replaced');
  const names = withSecret.filter((name) => taken.some((server) => server.name === name));
  if (names.length === 0) return [];
  const moved = `The secrets of ${listNames(names)} went from ${file} into your vault.`;
  const inHistory = ' Git tracks that file, and its history keeps what was committed: rotate them.';
  return [moved + ((await isTracked(file)) ? inHistory : '')];
}

/** For each of the project's files that still holds a secret as text, the servers that do. */
async function secretsLeft(cli: Cli, root: string): Promise<Map<string, string[]>> {
  const { limits } = cli.core;
  const entries = validEntries(await configOf(cli));
  const left = new Map([[cli.flags.config, entries.filter(showsSecret).map(({ name }) => name)]]);
  for (const { client, file } of clientFilesIn(root)) {
    // A file that cannot be read has been reported by the import.
    const servers = await readClientFile(file, client, limits)
      .then((document) => serversIn(file, document, client, limits))
      .catch(() => []);
    left.set(
      relative('.', file),
      servers.filter(hasPlainSecret).map(({ name }) => name),
    );
  }
  return new Map([...left].filter(([, names]) => names.length > 0));
}

export async function commitSteps(cli: Cli, root: string, files: string[]): Promise<string[]> {
  const secrets = await secretsLeft(cli, root);
  const steps: string[] = [];
  const ready: string[] = [];
  const ignored: string[] = [];
  for (const file of new Set([...files, ...secrets.keys()])) {
    const names = secrets.get(file);
    if (await isIgnored(file)) ignored.push(file);
    else if (!names) ready.push(file);
    else steps.push(`Do not commit ${file} yet: it holds a secret of ${listNames(names)}.`);
  }
  if (ready.length > 0) steps.push(`Commit ${ready.join(', ')}.`);
  if (ignored.length > 0) {
    const way = "In a clone, `patchbay sync` writes a client's file.";
    steps.push(`Git ignores ${ignored.join(', ')}. ${way}`);
  }
  return steps;
}
