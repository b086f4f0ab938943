// `npm run bench [-- NAME...]`. Each benchmark runs in a process of its own, held to loopback.
import { spawnSync } from 'node:child_process';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { ensureBuilt, root } from '../scripts/ensure-built.mjs';

const ALL = [
  'verify',
  'bundles',
  'sandbox',
  'search-quality',
  'search-speed',
  'tools',
  'rest',
  'migrate',
  'pins',
  'packages',
  'pool',
  'relay',
  'worst',
];
const FILES = { tools: 'tool-search', worst: 'worst-inputs' };
const names = process.argv.length > 2 ? process.argv.slice(2) : ALL;
if (!names.every((name) => ALL.includes(name))) {
  console.error(`The benchmarks are ${ALL.join(', ')}.`);
  process.exit(2);
}

ensureBuilt();
console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
);
for (const name of names) {
  console.log(`\n## ${name}\n\n| Measure | Result | Target | Detail |\n| --- | --- | --- | --- |`);
  const args = [
    '--expose-gc',
    '--require',
    join(root, 'test/support/loopback.cjs'),
    join(root, `bench/${FILES[name] ?? name}.mjs`),
  ];
  if (spawnSync(process.execPath, args, { stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}
