import { CommanderError } from 'commander';
import { codeOf, explain, messageOf, PatchbayError } from '../system/errors.js';
import { setFrontIsCommand } from '../system/front.js';
import { errorColors, printJson, safe } from './output.js';
import { createProgram } from './program.js';

setFrontIsCommand(true);

const args = process.argv.slice(2);
const wantsJson = args
  .slice(0, args.includes('--') ? args.indexOf('--') : undefined)
  .includes('--json');

/** Prints a failure for a person or a script, and gives the exit code. */
function report(error: unknown): number {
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
  if (wantsJson) printJson({ ok: false, error: known.message, code: known.code, ...known.details });
  else console.error(`${errorColors.red('error:')} ${safe(explain(known))}`);
  return known.code === 'usage' ? 2 : 1;
}

// As in `patchbay list | head -1`.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));
process.on('uncaughtException', (error) => process.exit(report(error)));

createProgram()
  .parseAsync(process.argv)
  .catch((error) => {
    process.exitCode = report(error);
  });
