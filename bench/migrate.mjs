// `patchbay migrate` moves a URL in every file, with verification, history and the ledger on.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { migrate } from 'mcp-patchbay';
import {
  at,
  BIN,
  folder,
  median,
  report,
  serve,
  shown,
  timed,
  withPeakMemory,
} from './measure.mjs';

const { url } = await serve([at('bench/fixtures/plain-server.mjs')]);
const patch = JSON.stringify([{ op: 'replace', path: '/mcpServers/1/url', value: url }]);
const migration = join(folder({ 'move.json': patch }), 'move.json');
const mcpServers = ['a', 'b', 'c'].map((name) => ({
  name,
  url: `https://${name}.example/mcp`,
  toolFilter: { mode: 'allow', tools: ['read'] },
}));
const agent = (i) => [
  `agent-${i}.json`,
  `${JSON.stringify({ name: `Agent ${i}`, model: 'm', mcpServers }, null, 2)}\n`,
];

const fleet = (length) => folder(Object.fromEntries(Array.from({ length }, (_, i) => agent(i))));

async function measure(length, argsFor, check = () => {}) {
  const args = argsFor(fleet(length));
  let result;
  const ms = await timed(async () => {
    result = await withPeakMemory(args, { env: { PATCHBAY_HOME: folder() } });
  });
  check(result.stdout);
  return { ms, mib: result.mib };
}
const ours = (length) =>
  measure(
    length,
    (dir) => [BIN, 'migrate', migration, dir],
    (text) => assert(text.includes(`${length} migrated`), text),
  );

const rounds = [];
for (let round = 0; round < 3; round++) {
  rounds.push([
    await ours(10_000),
    await measure(10_000, (dir) => [at('bench/fixtures/bare-migration.mjs'), dir, patch]),
    await ours(1000),
  ]);
}
const [large, bare, small] = [0, 1, 2].map((i) => ({
  ms: median(rounds.map((each) => each[i].ms)),
  mib: median(rounds.map((each) => each[i].mib)),
}));
const seconds = (...runs) => runs.map(({ ms }) => `${shown(ms / 1000)} s`).join(', ');
report('10,000 files, time over a bare script', large.ms / bare.ms, {
  atMost: 4,
  detail: seconds(large, bare),
});
report('Time per file at 10,000, over 1,000', large.ms / small.ms / 10, {
  atMost: 1.5,
  detail: seconds(large, small),
});
report('Peak memory at 10,000, over 1,000', large.mib / small.mib, {
  atMost: 1.5,
  detail: `${shown(large.mib)} MiB, ${shown(small.mib)} MiB`,
});

// Peak memory also counts garbage that V8 has not collected yet, so what a run really holds is measured apart.
const held = [];
let done = 0;
function onAgent() {
  if (++done !== 1000 && done !== 9000) return;
  globalThis.gc();
  held.push(process.memoryUsage().heapUsed);
}
await migrate(migration, [fleet(10_000)], { onAgent });
report('Heap held for each further agent', (held[1] - held[0]) / 8000, { unit: ' bytes' });
process.exit();
