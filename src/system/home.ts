import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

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
