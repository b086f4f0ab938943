import type { ServerEntry } from '../../config/entry.js';
import { namedTools } from '../../config/servers.js';
import { PatchbayError } from '../../system/errors.js';
import { quote } from '../../system/text.js';

/** What a set needs to know of a tool. */
interface Member {
  name: string;
  readOnly?: boolean;
}

const SETS = new Map<string, (tool: Member) => boolean>([
  ['@all', () => true],
  ['@read-only', (tool) => tool.readOnly === true],
  ['@writes', (tool) => !tool.readOnly],
]);

export const isToolSet = (name: unknown): boolean => SETS.has(name as string);

/** The names that a list stands for. A tool that really has a set's name is that tool. */
export function expandSets(list: readonly string[], tools: readonly Member[]): string[] {
  const real = new Set(tools.map(({ name }) => name));
  const names = [...new Set(list)].flatMap((name) => {
    const isMember = real.has(name) ? undefined : SETS.get(name);
    return isMember ? tools.filter(isMember).map((tool) => tool.name) : [name];
  });
  return [...new Set(names)];
}

// A write turns "@writes" and its like into names. One that is left in a config, as by an edit by
// hand, matches no tool, and so would guard or hide nothing.

export function setsIn(entry: ServerEntry): ReturnType<typeof namedTools> {
  return namedTools(entry).filter(({ tool }) => isToolSet(tool));
}

/** The error for an entry that names a set. A tool among `tools` that really has such a name is no set. */
export function leftoverSet(
  entry: ServerEntry,
  tools: readonly { name: string }[],
): PatchbayError | undefined {
  const left = setsIn(entry).find(({ tool }) => !tools.some(({ name }) => name === tool));
  if (!left) return undefined;
  const message = `${quote(left.tool)} in its ${left.field} matches no tool: only a write turns it into names.`;
  return new PatchbayError('unknown_tool', message, {
    hint: 'Put the names of the tools in its place.',
  });
}
