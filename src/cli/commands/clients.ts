import { resolve } from 'node:path';
import { exportTo as exportFile } from '../../clients/export.js';
import {
  clientNamed,
  detectClients,
  findClientConfigs,
  readClientFile,
  serversIn,
} from '../../clients/files.js';
import type { Client } from '../../clients/formats/client.js';
import { planImport } from '../../clients/import.js';
import { maskSecrets } from '../../config/mask.js';
import { invalidInput } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import { count } from '../../system/text.js';
import { toWriteOptions } from '../../write/editor.js';
import { configName, confirmAndWrite, reportWrite, type WriteFlags } from '../change.js';
import { colorDiff, colors, safe, table } from '../output.js';
import { type Cli, usageError } from '../session.js';

function showServer({
  name,
  status,
  reason,
  notes,
}: {
  name: string;
  status: string;
  reason?: string;
  notes: string[];
}): string[] {
  const paint =
    status === 'failed' ? colors.red : status === 'skipped' ? colors.yellow : colors.green;
  return [
    `${paint(status.padEnd(8))}  ${safe(name)}`,
    ...[reason ?? [], notes].flat().map((line) => `          ${safe(line)}`),
  ];
}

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
  const problem = `Clients read ${file} differently: a URL without a type, for one, is SSE only in Cline.`;
  if (!cli.interactive)
    throw invalidInput(problem, `Say which wrote it with --from: ${ids.join(', ')}.`);
  return clientNamed(
    await (await import('../prompts.js')).choose(
      `${problem} Which wrote it?`,
      ids.map((value) => ({ value })),
    ),
  );
}

export async function importFrom(
  cli: Cli<WriteFlags & { from?: string; allowLossy?: boolean }>,
  file: string | undefined,
): Promise<void> {
  if (!file) return listFound(cli);
  const { from, allowLossy, verify, json, config, agent } = cli.flags;
  if (!agent && resolve(file) === resolve(config))
    throw usageError(
      `${file} cannot be imported into itself.`,
      'Name the agent with --config OTHER.json.',
    );
  const { limits } = cli.core;
  const named = from ? clientNamed(from) : undefined;
  const document = await readClientFile(file, named, limits);
  const client = named ?? (await dialectOf(cli, file, document));
  const found = await serversIn(file, document, client, limits);
  if (found.length === 0 && !json) cli.note(`${file} has no servers under "${client.container}".`);

  const { servers, write } = await planImport(cli.context, found, {
    noVerify: verify === false,
    allowLossy,
  });
  const failed = servers.some(({ status }) => status === 'failed');
  if (!json) cli.print(undefined, () => servers.flatMap(showServer));
  const result = await confirmAndWrite(cli, (options) => write(toWriteOptions(options)));
  if (failed || !result.ok) cli.fail();
  const imported = servers.filter(({ status }) => status === 'imported').length;
  if (!json)
    return void reportWrite(
      cli,
      result,
      `Imported ${count(imported, 'server')} into ${configName(cli)}.`,
    );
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

export async function exportTo(
  cli: Cli<{ to: string; out?: string; allowLossy?: boolean; dryRun?: boolean }>,
): Promise<void> {
  const { to, out, json } = cli.flags;
  if (!(await cli.context.config.read()))
    throw invalidInput(`There is no ${configName(cli)}.`, 'Name the agent with --config.');
  const result = await exportFile(cli.context, clientNamed(to), out, cli.flags);
  const { ok, servers, diff, text, backup, written } = result;
  const report = servers.flatMap((server) =>
    showServer({
      ...server,
      status: ok ? server.status : server.lost.length > 0 || server.widensFile ? 'failed' : 'ready',
      notes: [...server.lost.map((what) => `${to} cannot hold its ${what}.`), ...server.notes],
    }),
  );
  const outcome = !ok
    ? 'Nothing was written: it would let the agent do more. --allow-lossy accepts that.'
    : written
      ? `Wrote ${out}.${backup ? ` The old file is in ${backup}.` : ''}`
      : diff
        ? 'Nothing was written.'
        : 'Nothing to change.';
  if (!ok) cli.fail();
  if (!json && text !== undefined) cli.note(report.join('\n'));
  cli.print(result, () =>
    text !== undefined
      ? [text.trimEnd()]
      : [...report, ...(ok && diff ? [colorDiff(diff)] : []), outcome],
  );
}
