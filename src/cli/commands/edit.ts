import { parseValue } from '../../config/edit/document.js';
import { parseEntry } from '../../config/schema.js';
import { credentialIdOf } from '../../credentials/own.js';
import { usesOf } from '../../credentials/usage.js';
import { ignore } from '../../system/async.js';
import { readText } from '../../system/encoding.js';
import { own, toPointer } from '../../system/json.js';
import { quote } from '../../system/text.js';
import { confirmAndPatch, reportWrite, type WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { agentFiles, configName, entryNamed, usageError } from '../cli.js';
import { safe } from '../output.js';
import { approvalOf, assertOneFilter, narrowedFilter, type ToolFlags } from '../tool-flags.js';

export async function remove(cli: Cli<WriteFlags>, name: string): Promise<void> {
  // A script gets a wrong name as a refused write, whose words are those of a patch.
  const entry = cli.flags.json ? undefined : await entryNamed(cli, name);
  const operations = [{ op: 'remove', path: toPointer(['mcpServers', `name=${name}`]) }];
  const result = await confirmAndPatch(cli, operations);
  const isWritten = reportWrite(cli, result, `Removed ${quote(name)} from ${configName(cli)}.`);
  if (isWritten) await noteUnusedCredential(cli, entry);
}

export async function patch(
  cli: Cli<WriteFlags & { baseHash?: string }>,
  file: string,
): Promise<void> {
  const text = file === '-' ? await cli.readStdin() : await readText(file);
  const operations = await parseValue(text, file === '-' ? 'The patch' : file, cli.core.limits);
  const { baseHash } = cli.flags;
  const result = await confirmAndPatch(
    cli,
    operations,
    baseHash ? { baseConfigHash: baseHash } : {},
  );
  reportWrite(cli, result, `Wrote ${configName(cli)}.`);
}

async function unusedCredentialOf(cli: Cli, raw: unknown) {
  const { context } = cli;
  const { entry } = parseEntry(raw);
  const id = entry && (await credentialIdOf(context, entry));
  if (!id) return undefined;
  if ((await usesOf(context, id, agentFiles(cli))).length > 0) return undefined;
  return (await context.credentials.list()).find((each) => each.id === id);
}

/** For an entry as it was before a write. The write stands, so a vault that fails says nothing. */
async function noteUnusedCredential(cli: Cli, raw: unknown): Promise<void> {
  const unused = !cli.flags.json && (await unusedCredentialOf(cli, raw).catch(ignore));
  if (!unused) return;
  const kept = `The credential ${quote(unused.name)} stays in the vault, and nothing here uses it.`;
  const way = `If no agent elsewhere does: patchbay credentials remove ${unused.id}`;
  cli.say([safe(`${kept} ${way}`)]);
}

interface UpdateFlags extends WriteFlags, ToolFlags {
  url?: string;
  transport?: string;
  stdio?: boolean;
  /** `false` for `--no-credential`. */
  credential?: string | false;
}

/** The fields to set. `undefined` takes one away. */
function changesFor(flags: UpdateFlags, words: string[], entry: unknown): Map<string, unknown> {
  const { url, transport, stdio, credential, approval, tools, exclude } = flags;
  const changes = new Map<string, unknown>();
  if (url !== undefined) changes.set('url', url);
  if (transport) changes.set('transport', transport);
  if (changes.size > 0 && own(entry, 'url') === undefined) {
    throw usageError('That server has no URL.', 'To change its kind, remove it and add it again.');
  }
  if ((stdio || words.length > 0) && own(entry, 'transport') !== 'stdio') {
    throw usageError('Only a stdio server has arguments.', 'For a new address, give --url.');
  }
  if (stdio && words.length === 0) throw usageError('--stdio needs a command.');
  if (stdio) changes.set('command', words[0]);
  if (words.length > 0) changes.set('args', words.slice(stdio ? 1 : 0));
  if (credential !== undefined && credential !== own(entry, 'credential')) {
    changes.set('credential', credential || undefined);
    // The write fills it in again, from the new credential's type.
    changes.set('authentication', undefined);
  }
  if (approval) changes.set('approval', approvalOf(approval));
  if (changes.size === 0 && credential === undefined && !tools && !exclude) {
    throw usageError(
      'Nothing to update.',
      'Give --url, --credential, --tools, --exclude, --approval, or arguments after --.',
    );
  }
  return changes;
}

export async function update(cli: Cli<UpdateFlags>, name: string, words: string[]): Promise<void> {
  assertOneFilter(cli.flags);
  const entry = await entryNamed(cli, name);
  const server = ['mcpServers', `name=${name}`];
  const operations: object[] = [{ op: 'test', path: toPointer([...server, 'name']), value: name }];
  const changes = changesFor(cli.flags, words, entry);
  const filter = await narrowedFilter(cli, entry);
  if (filter) changes.set('toolFilter', filter);
  for (const [field, value] of changes) {
    const path = toPointer([...server, field]);
    const isThere = own(entry, field) !== undefined;
    if (value !== undefined) operations.push({ op: isThere ? 'replace' : 'add', path, value });
    else if (isThere) operations.push({ op: 'remove', path });
  }
  const result = await confirmAndPatch(cli, operations);
  const isWritten = reportWrite(cli, result, `Updated ${quote(name)} in ${configName(cli)}.`);
  if (isWritten && changes.has('credential')) await noteUnusedCredential(cli, entry);
}
