// A write turns "@writes" and its like into names. One that is left in a config, as by an edit by
// hand, matches no tool, and so would guard or hide nothing.

import { namedTools } from '../config/servers.js';
import { isToolSet } from '../mcp/verify/tool-sets.js';
import { PatchbayError } from '../system/errors.js';
import { quote } from '../system/text.js';
import type { Restrictions } from './reach.js';

export function setsIn(entry: Restrictions): ReturnType<typeof namedTools> {
  return namedTools(entry).filter(({ tool }) => isToolSet(tool));
}

/** Throws if the entry names a set. A tool among `tools` that really has such a name is no set. */
export function assertNoLeftoverSet(entry: Restrictions, tools: readonly { name: string }[]): void {
  const left = setsIn(entry).find(({ tool }) => !tools.some(({ name }) => name === tool));
  if (!left) return;
  const message = `${quote(left.tool)} in its ${left.field} matches no tool: only a write turns it into names.`;
  throw new PatchbayError('unknown_tool', message, {
    hint: 'Put the names of the tools in its place.',
  });
}
