import { resolve } from 'node:path';
import {
  clientNamed,
  detectClients,
  findClientConfigs,
  readClientFile,
  serversIn,
} from '../../clients/files.js';
import type { Client } from '../../clients/formats/client.js';
import { planImport } from '../../clients/import.js';
import { invalidInput } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import { maskSecrets } from '../../system/mask.js';
import { count } from '../../system/text.js';
import { toWriteOptions } from '../../write/editor.js';
import { configName, confirmAndWrite, reportWrite, type WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { table } from '../output.js';
import { showServer } from '../show-server.js';
import { usageError } from '../usage.js';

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
  const { choose } = await import('../prompts.js');
  const choices = ids.map((value) => ({ value }));
  return clientNamed(await choose(`${problem} Which wrote it?`, choices));
}

export async function importFrom(
  cli: Cli<WriteFlags & { from?: string; allowLossy?: boolean }>,
  file: string | undefined,
): Promise<void> {
  if (!file) return listFound(cli);
  const { from, allowLossy, verify, json, config, agent } = cli.flags;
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

  const { servers, write } = await planImport(cli.context, found, {
    noVerify: verify === false,
    allowLossy,
    // A script that names a file has never had to give --yes for these.
    allowVariables: !cli.interactive,
  });
  const failed = servers.some(({ status }) => status === 'failed');
  if (!json) cli.print(undefined, () => servers.flatMap(showServer));
  const result = await confirmAndWrite(cli, (options) => write(toWriteOptions(options)));
  if (failed || !result.ok) cli.fail();
  const imported = servers.filter(({ status }) => status === 'imported').length;
  if (!json) {
    return void reportWrite(
      cli,
      result,
      `Imported ${count(imported, 'server')} into ${configName(cli)}.`,
    );
  }
  cli.print(
    {
      ...result,
      ok: result.ok && !failed,
      ...(result.ok && { config: maskSecrets(result.config) }),
      client: client.id,
      servers,
    },
    () => [],
  );
}
