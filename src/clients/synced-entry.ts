import { own } from '../system/json.js';
import type { Portable } from './formats/client.js';

/** How the script of a project's entry begins. */
export const LAUNCHER_MARK = '/* patchbay */';

const OUR_COMMAND = /(^|[\\/])(mcp-)?patchbay(\.\w+|@[\w.^~-]+)?$/;

/** Whether a client's entry starts `patchbay run`. Importing it would make patchbay call itself. */
export function isSyncedEntry({ command = '', args = [] }: Portable): boolean {
  const at = args.indexOf('run');
  const isOurs = (word: string): boolean =>
    word.startsWith(LAUNCHER_MARK) || OUR_COMMAND.test(word);
  return at >= 0 && [command, ...args.slice(0, at)].some(isOurs);
}

/** For an entry that sync wrote: the server that it runs. */
export function serverRunBy(entry: unknown): unknown {
  return [own(entry, 'args') ?? own(entry, 'command')].flat().at(-1);
}
