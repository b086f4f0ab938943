import type { ServerEntry } from '../config/entry.js';
import { requireEntry } from '../config/servers.js';
import { verifyUnlessRecent } from '../mcp/verify/connection.js';
import type { Verified } from '../mcp/verify/result.js';
import { expandSets, isToolSet } from '../mcp/verify/tool-sets.js';
import { accessOf, blankTool, mayRun } from '../policy/access.js';
import { verifyEntry } from '../policy/connect.js';
import type { Restrictions } from '../policy/reach.js';
import { restrictionOf } from '../policy/removed-servers.js';
import { PatchbayError } from '../system/errors.js';
import { listNames, offerNearest, quote } from '../system/text.js';
import type { WriteFlags } from './change.js';
import type { Cli } from './cli.js';
import { usageError } from './cli.js';
import { safe } from './output.js';
import * as prompts from './prompts.js';

export interface ToolFlags {
  tools?: string[];
  exclude?: string[];
  approval?: string[];
  for?: string[];
}

/** The tools that fit `--for`, best first. */
async function fitting(cli: Cli, entry: ServerEntry, tasks: string[]): Promise<string[]> {
  const { suggestTools } = await import('../registry/suggest-tools.js');
  const { tools } = await verifyUnlessRecent(cli.context, entry);
  const usable = tools.filter(({ denied }) => !denied);
  const asked = suggestTools(
    usable.map(({ definition }) => definition),
    tasks,
  );
  if (asked.length > 0) return asked.map(({ name }) => name);
  throw new PatchbayError(
    'unknown_tool',
    `No tool of ${quote(entry.name)} fits ${listNames(tasks)}.`,
    {
      hint: 'Try other words, or see them all with `patchbay tools URL` and give --tools.',
    },
  );
}

export function assertOneFilter({ tools, exclude }: ToolFlags): void {
  if (tools && exclude) throw usageError('Give --tools or --exclude, not both.');
}

function approvalFor(tools: string[]): Restrictions['approval'] {
  return tools.length > 0 ? { mode: 'selected', tools } : undefined;
}

/** `--approval` takes tool names, or the single word `all` or `none`. */
export function approvalOf(words: string[]): Restrictions['approval'] {
  const word = words.join();
  if (word === 'all') return { mode: 'global' };
  return word === 'none' ? undefined : approvalFor(words);
}

/** The filter and the approval: from the flags, else from the person, else as verify suggests. */
export async function chooseTools(
  cli: Cli<ToolFlags>,
  entry: ServerEntry,
  verified: Verified | undefined,
): Promise<Restrictions> {
  const { flags } = cli;
  const offered = verified?.tools ?? [];
  const usable = offered.filter(({ denied }) => !denied);
  const asks = cli.interactive && !flags.yes && usable.length > 0;
  const choices = usable.map(({ name, description }) => ({ value: name, hint: description }));

  async function chooseFilter(): Promise<ServerEntry['toolFilter']> {
    const named = (list: string[], among = offered): string[] =>
      verified ? expandSets(list, among) : list;
    if (flags.exclude) return { mode: 'exclude', tools: named(flags.exclude) };
    if (flags.tools) return { mode: 'allow', tools: named(flags.tools, usable) };
    if (!verified) return undefined;
    const preselected = flags.for
      ? await fitting(cli, entry, flags.for)
      : verified.suggested.toolFilter.tools;
    const first = new Set(preselected);
    const sorted = choices.toSorted(
      (a, b) => Number(first.has(b.value)) - Number(first.has(a.value)),
    );
    const ticked =
      asks && (await prompts.tick('Which tools may the agent use?', sorted, preselected));
    return { mode: 'allow', tools: ticked || preselected };
  }

  const toolFilter = await chooseFilter();
  const { tools } = accessOf({
    entry: { ...entry, toolFilter },
    policy: await cli.context.policy(),
    pins: { level: 'off' },
    listed: usable.map(({ name }) => blankTool(name)),
  });
  const allowed = new Set(tools.filter(mayRun).map(({ name }) => name));
  const visible = choices.filter(({ value }) => allowed.has(value));
  const suggested = new Set(verified?.suggested.approval?.tools);
  const risky = usable
    .filter(({ name, readOnly }) => allowed.has(name) && (!readOnly || suggested.has(name)))
    .map(({ name }) => name);
  const mayAsk = asks && visible.length > 0 && !flags.approval;
  const ticked = mayAsk
    ? await prompts.tick('Which need approval on each call?', visible, risky)
    : undefined;
  const approval = flags.approval ? approvalOf(flags.approval) : approvalFor(ticked ?? risky);
  return { toolFilter, approval };
}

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
export async function narrowedFilter(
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
