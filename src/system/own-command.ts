import { realPath } from './paths.js';

/** Starts this very installation, which may be on no PATH. It works on this machine only. */
export function ownCommand(args: string[]): { command: string; args: string[] } {
  return { command: process.execPath, args: [realPath(process.argv[1] ?? ''), ...args] };
}
