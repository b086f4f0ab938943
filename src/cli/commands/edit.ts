import { parseValue } from '../../config/edit/document.js';
import type { ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { maskSecrets } from '../../config/mask.js';
import { parseEntry } from '../../config/schema.js';
import { assertServerArray, configHash, nameOf, serversOf } from '../../config/servers.js';
import { readText } from '../../system/encoding.js';
import { toPointer } from '../../system/json.js';
import { count, quote, shellWords } from '../../system/text.js';
import { editing } from '../../write/editor.js';
import { configName, confirmAndWrite, reportWrite, type WriteFlags } from '../change.js';
import { table } from '../output.js';
import type { Cli } from '../session.js';

export async function remove(cli: Cli<WriteFlags>, name: string): Promise<void> {
  const operations = [{ op: 'remove', path: toPointer(['mcpServers', `name=${name}`]) }];
  const result = await confirmAndWrite(cli, (options) =>
    editing(cli.context).patch(operations, options),
  );
  reportWrite(cli, result, `Removed ${quote(name)} from ${configName(cli)}.`);
}

export async function patch(
  cli: Cli<WriteFlags & { baseHash?: string }>,
  file: string,
): Promise<void> {
  const text = file === '-' ? await cli.readStdin() : await readText(file);
  const operations = await parseValue(text, file === '-' ? 'The patch' : file, cli.core.limits);
  const { baseHash } = cli.flags;
  const result = await confirmAndWrite(cli, (options) =>
    editing(cli.context).patch(operations, {
      ...options,
      ...(baseHash && { baseConfigHash: baseHash }),
    }),
  );
  reportWrite(cli, result, `Wrote ${configName(cli)}.`);
}

function describe(entry: ServerEntry): string[] {
  const { name, transport, toolFilter, approval, credential = '-' } = entry;
  const named = count(toolFilter?.tools.length ?? 0, 'tool');
  const target = isRemote(entry)
    ? entry.url
    : entry.transport === 'bundle'
      ? entry.bundle
      : shellWords([entry.command, ...(entry.args ?? [])]);
  return [
    name,
    transport,
    !toolFilter ? 'all' : toolFilter.mode === 'allow' ? named : `all but ${named}`,
    !approval ? '-' : approval.mode === 'global' ? 'all' : count(approval.tools.length, 'tool'),
    credential,
    target,
  ];
}

export async function list(cli: Cli): Promise<void> {
  const config = (await cli.context.config.read()) ?? {};
  assertServerArray(config);
  const servers = serversOf(maskSecrets(config));
  const rows = servers.map((raw, index) => {
    const { entry, faults } = parseEntry(raw);
    return entry
      ? describe(entry)
      : [nameOf(raw) ?? `#${index}`, 'not valid', '', '', '', faults[0]?.message ?? ''];
  });
  cli.print({ servers, configHash: configHash(config) }, () =>
    rows.length === 0
      ? [`${configName(cli)} has no servers. Add one with \`patchbay add QUERY\`.`]
      : table(['NAME', 'TRANSPORT', 'ALLOWS', 'APPROVAL', 'CREDENTIAL', 'SERVER'], rows),
  );
}
