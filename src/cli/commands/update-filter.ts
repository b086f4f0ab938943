import type { ServerEntry } from '../../config/entry.js';
import { requireEntry } from '../../config/servers.js';
import { expandSets, isToolSet } from '../../mcp/verify/tool-sets.js';
import { verifyEntry } from '../../policy/connect.js';
import { restrictionOf } from '../../policy/removed-servers.js';
import { offerNearest, quote } from '../../system/text.js';
import type { WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { safe } from '../output.js';
import { usageError } from '../usage.js';
import type { ToolFlags } from './add-tools.js';

/** A write turns the sets in a filter into names, but these are to be taken out of one. */
async function namesOf(cli: Cli<WriteFlags>, raw: unknown, words: string[]): Promise<string[]> {
  if (!words.some(isToolSet)) return words;
  if (cli.flags.verify === false) {
    throw usageError('Only verification can tell what a set stands for.', 'Give names.');
  }
  const entry = requireEntry(raw);
  return expandSets(words, (await verifyEntry(cli.context, entry, { configured: [entry] })).tools);
}

/** `--tools` replaces the filter. `--exclude` only takes away, so it never shows a hidden tool. */
export async function filterFor(
  cli: Cli<WriteFlags & ToolFlags>,
  raw: unknown,
): Promise<ServerEntry['toolFilter']> {
  const { tools, exclude } = cli.flags;
  if (tools) return { mode: 'allow', tools };
  if (!exclude) return undefined;
  const { mode = 'exclude', tools: listed = [] } = restrictionOf(raw).toolFilter ?? {};
  if (mode === 'exclude') return { mode, tools: [...new Set([...listed, ...exclude])] };

  for (const name of exclude.filter((each) => !isToolSet(each) && !listed.includes(each))) {
    cli.note(
      safe(`note: ${quote(name)} is not among its allowed tools.${offerNearest(name, listed)}`),
    );
  }
  const hidden = new Set(await namesOf(cli, raw, exclude));
  return { mode, tools: listed.filter((name) => !hidden.has(name)) };
}
