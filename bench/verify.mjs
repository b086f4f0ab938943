import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { memoryStore, verifyServer } from 'mcp-patchbay';
import { OPERATOR } from '../dist/context/trust.js';
import { openCore } from '../dist/core.js';
import { verifyAgent } from '../dist/write/drift.js';
import {
  at,
  BIN,
  folder,
  race,
  report,
  run,
  serve,
  shown,
  skip,
  withPeakMemory,
} from './measure.mjs';

async function everything() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  probe.close();
  const program = at('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
  await serve(
    ['--require', at('test/support/loopback.cjs'), program, 'streamableHttp'],
    { PORT: port },
    /on port/,
    'stderr',
  );
  return `http://127.0.0.1:${port}/mcp`;
}

const peers = process.env.PATCHBAY_TEST_PEERS;
if (peers) {
  const url = await everything();
  const cwd = folder({ 'empty.json': '{"mcpServers":{},"imports":[]}' });
  const env = {
    HOME: cwd,
    MCP_INSPECTOR_SECRET_STORE: 'memory',
    MCPORTER_CONFIG: 'empty.json',
    MCPORTER_NO_KEEPALIVE: '1',
  };
  env.NODE_OPTIONS = `--require ${JSON.stringify(at('test/support/loopback.cjs'))}`;
  env.NODE_EXTRA_CA_CERTS = undefined; // Where it is set, every Node start spends time on it.
  const listing = (program, args) => async () =>
    assert.match(
      await run(join(peers, 'node/bin/node'), [program, ...args.split(' ')], { cwd, env }),
      /get-sum/,
    );
  const [ours, inspector, mcporter] = await race(21, [
    listing(BIN, `verify ${url} --json`),
    listing(
      join(peers, 'node_modules/.bin/mcp-inspector'),
      `--cli ${url} --transport http --method tools/list`,
    ),
    listing(
      join(peers, 'node_modules/.bin/mcporter'),
      `list --http-url ${url} --allow-http --json`,
    ),
  ]);
  const detail = `${shown(ours)} ms, Inspector ${shown(inspector)} ms, mcporter ${shown(mcporter)} ms`;
  report(
    '`patchbay verify URL`, speed over the faster peer',
    Math.min(inspector, mcporter) / ours,
    {
      atLeast: 1.5,
      detail,
    },
  );
} else {
  skip('`patchbay verify URL` beside its peers', 'PATCHBAY_TEST_PEERS is not set');
}

const { url } = await serve([at('bench/fixtures/plain-server.mjs')]);

const core = openCore({ home: folder() });
const fleet = (length) => async () => {
  const mcpServers = Array.from({ length }, (_, i) => ({ name: `s${i}`, url: `${url}/slow/${i}` }));
  const { servers } = await verifyAgent(
    core.contextFor({ config: { read: async () => ({ mcpServers }) } }, OPERATOR),
  );
  assert(servers.every(({ ok }) => ok));
};
const [fifty, one] = await race(5, [fleet(50), fleet(1)]);
report('50 servers that take 100 ms a reply, time over one', fifty / one, {
  atMost: 3,
  detail: `${shown(fifty)} ms, ${shown(one)} ms`,
});

const options = { store: memoryStore(), network: { allowHosts: ['127.0.0.1'] } };
async function after(verifications) {
  for (let i = 0; i < verifications; i++) assert((await verifyServer({ url }, options)).ok);
  await sleep(100);
  globalThis.gc();
  return {
    handles: process.getActiveResourcesInfo().filter((kind) => /TCP|Timeout|Process/.test(kind))
      .length,
    mib: process.memoryUsage().heapUsed / 2 ** 20,
  };
}
const [warm, done] = [await after(200), await after(1000)];
report('Sockets, timers and children left by 1,000 verifications', done.handles - warm.handles, {
  atMost: 0,
  unit: '',
});
report('Heap after them, over the heap before', done.mib / warm.mib, {
  atMost: 1.1,
  detail: `${shown(done.mib)} MiB, ${shown(warm.mib)} MiB`,
});

const { mib, stdout } = await withPeakMemory([BIN, 'verify', `${url}/huge`, '--json'], {
  mayFail: true,
});
assert.equal(JSON.parse(stdout).code, 'too_large');
report('Peak memory while refusing a 256 MiB reply', mib, { atMost: 200, unit: ' MiB' });
process.exit();
