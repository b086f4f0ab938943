import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';

/** The absolute path with its links followed, as far as it exists. */
export function realPath(given: string): string {
  const path = resolve(given);
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

/** Whether `path` is the folder or lies below it, as they are spelt. */
export function isInside(folder: string, path: string): boolean {
  const isPlainlyBelow = path.startsWith(folder + sep) && !path.includes('..', folder.length);
  if (isPlainlyBelow) return true;
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

/** Where state lives: `PATCHBAY_HOME`, or else the platform's data folder. */
export function defaultHome(
  env: NodeJS.ProcessEnv = process.env,
  platform: string = process.platform,
): string {
  if (env.PATCHBAY_HOME) return resolve(env.PATCHBAY_HOME);
  if (platform === 'win32') {
    return join(env.LOCALAPPDATA ?? join(homedir(), 'AppData', 'Local'), 'mcp-patchbay');
  }
  if (platform === 'darwin') {
    return join(homedir(), 'Library', 'Application Support', 'mcp-patchbay');
  }
  return join(env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'mcp-patchbay');
}

/** Starts this very installation, which may be on no PATH. It works on this machine only. */
export function ownCommand(args: string[]): { command: string; args: string[] } {
  return { command: process.execPath, args: [realPath(process.argv[1] ?? ''), ...args] };
}
