import { ensureBuilt, handOver } from './ensure-built.mjs';

ensureBuilt();
handOver([
  '--experimental-vm-modules',
  '--disable-warning=ExperimentalWarning',
  'node_modules/jest/bin/jest.js',
  ...process.argv.slice(2),
]);
