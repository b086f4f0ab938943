import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { codeOf } from '../system/errors.js';
import { execute, report } from './execute.js';

const args = process.argv.slice(2);

// As in `patchbay list | head -1`.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));
process.on('uncaughtException', (error) => process.exit(report(error, args)));

// V8 would optimise undici's WebAssembly parser for a tenth of a second, and exit waits for that.
// A changed flag voids the compiled code of what loads later, so it is set as late as it can be.
subscribe('undici:client:beforeConnect', async function keepParserPlain() {
  unsubscribe('undici:client:beforeConnect', keepParserPlain);
  const { setFlagsFromString } = await import('node:v8');
  setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');
});

void execute(args);
