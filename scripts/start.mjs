import { join } from 'node:path';
import { ensureBuilt, handOver, root } from './ensure-built.mjs';

ensureBuilt();
const args = process.argv.slice(2);
if (args.length === 0) handOver(['examples/demo.mjs']);
// npm moves to the package's folder; the user's paths are relative to where they typed the command.
else
  handOver([join(root, 'dist/bin/patchbay.cjs'), ...args], process.env.INIT_CWD ?? process.cwd());
