import { CommanderError } from 'commander';
import { hintOf, messageOf, PatchbayError } from '../system/errors.js';
import { printJson, showError } from './output.js';
import { createProgram } from './program.js';
import { explained, FOR_TERMINAL } from './wording.js';

/** Prints a failure for a person or a script, and gives the exit code. */
export function report(error: unknown, args: string[]): number {
  const end = args.includes('--') ? args.indexOf('--') : undefined;
  const wantsJson = args.slice(0, end).includes('--json');
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return 0;
    // Commander has printed it already.
    const hint = 'See `patchbay --help`.';
    if (wantsJson) {
      printJson({ ok: false, error: error.message.replace(/^error: /, ''), code: 'usage', hint });
    }
    return 2;
  }
  const hint = 'Set PATCHBAY_DEBUG=1 to see where this happened.';
  const known =
    error instanceof PatchbayError
      ? error
      : new PatchbayError('internal_error', messageOf(error), { hint });
  if (process.env.PATCHBAY_DEBUG) console.error(error);
  const { next: _, ...details } = { ...known.details, hint: hintOf(known, FOR_TERMINAL) };
  if (wantsJson) printJson({ ok: false, error: known.message, code: known.code, ...details });
  else console.error(showError(explained(known)));
  return known.code === 'usage' ? 2 : 1;
}

/** Runs one command line, and sets the exit code if it fails. */
export async function execute(args: string[]): Promise<void> {
  try {
    await createProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = report(error, args);
  }
}
