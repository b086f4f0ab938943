import type { Cli } from './cli.js';

/** True for `--yes`, or else for a yes from the person, if one is there. */
export async function confirms({ flags, interactive }: Cli, question: string): Promise<boolean> {
  if (flags.yes) return true;
  return interactive && (await import('./prompts.js')).confirm(question, false);
}
