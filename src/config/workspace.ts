// `${workspaceFolder}` in a command's entry is the project's folder, wherever that is checked out.

import { compact, mapValues } from '../system/json.js';
import type { ServerEntry, StdioEntry } from './entry.js';

const WORKSPACE = '${workspaceFolder}';

function mapTexts<Entry extends Partial<StdioEntry>>(
  entry: Entry,
  map: (text: string) => string,
): Entry {
  const { command, args, env, cwd } = entry;
  return compact({
    ...entry,
    command: command && map(command),
    args: args?.map(map),
    env: env && mapValues(env, map),
    cwd: cwd && map(cwd),
  });
}

export function inFolder<Entry extends ServerEntry>(entry: Entry, root = '.'): Entry {
  if (entry.transport !== 'stdio') return entry;
  return mapTexts(entry as StdioEntry, (text) => text.split(WORKSPACE).join(root)) as Entry;
}

/** The entry without this machine's path to the project. */
export function forEveryClone(entry: ServerEntry, root: string | undefined): ServerEntry {
  if (entry.transport !== 'stdio' || !root) return entry;
  const path = new RegExp(`(?<![\\w./-])${root.replace(/\W/g, '\\$&')}(?![\\w.-])`, 'g');
  return mapTexts(entry, (text) => text.replace(path, () => WORKSPACE));
}
