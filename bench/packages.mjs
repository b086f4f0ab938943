// The time to the first tool list of server-everything: pinned behind `run`, and with plain `npx -y`.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { configFile, createPatchbay } from '../dist/index.js';
import { at, BIN, folder, median, report, run, shown } from './measure.mjs';

const NAME = '@modelcontextprotocol/server-everything';
const ROUNDS = 7;

/** A registry of what is in this project's node_modules. */
async function serveInstalled() {
  const { packages } = JSON.parse(readFileSync(at('package-lock.json'), 'utf8'));
  const tarballs = new Map();
  function manifestAt(path) {
    const options = { cwd: at(path), maxBuffer: 2 ** 28 };
    if (!tarballs.has(path))
      tarballs.set(
        path,
        execFileSync(
          'tar',
          ['cz', '--exclude=./node_modules', '--transform=s,^\\.,package,', '.'],
          options,
        ),
      );
    const dist = {
      tarball: `${origin}/-/${path}`,
      integrity: `sha512-${hash('sha512', tarballs.get(path), 'base64')}`,
    };
    return { ...JSON.parse(readFileSync(at(`${path}/package.json`), 'utf8')), dist };
  }
  const server = createServer(({ url }, response) => {
    state.requests++;
    const name = decodeURIComponent(url.slice(1));
    if (name.startsWith('-/')) return response.end(tarballs.get(name.slice(2)));
    const paths = Object.keys(packages).filter(
      (path) => path.endsWith(`node_modules/${name}`) && existsSync(at(path)),
    );
    const versions = Object.fromEntries(paths.map(manifestAt).map((each) => [each.version, each]));
    response.end(
      JSON.stringify({ name, versions, 'dist-tags': { latest: Object.keys(versions)[0] } }),
    );
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  const state = { origin, requests: 0 };
  return state;
}

const registry = await serveInstalled();
const entry = { name: 's', transport: 'stdio', command: 'npx', args: ['-y', NAME] };
const cwd = folder({ 'agent.json': JSON.stringify({ mcpServers: [entry] }) });
Object.assign(process.env, {
  PATCHBAY_HOME: folder(),
  npm_config_registry: registry.origin,
  npm_config_cache: folder(),
  npm_config_userconfig: join(cwd, 'none'),
  npm_config_update_notifier: 'false',
  npm_config_audit: 'false',
});
for (const name of ['npm_config_local_prefix', 'npm_config_prefix']) delete process.env[name];
process.env.PATH = process.env.PATH.replace(/[^:]*node_modules\/\.bin:/g, '');
process.chdir(cwd);

/** The time until the tools are listed. */
async function firstList(command, args) {
  const startedAt = performance.now();
  const client = new Client({ name: 'bench', version: '1' });
  const transport = new StdioClientTransport({ command, args, env: process.env, stderr: 'ignore' });
  await client.connect(transport);
  await client.listTools();
  const ms = performance.now() - startedAt;
  await client.close();
  return { ms };
}

function processesBelow(pid) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')
    .split(' ')
    .filter(Boolean);
  return children.flatMap((child) => [child, ...processesBelow(child)]);
}

/** The agent is not locked, so its server is started and asked. */
async function inLibrary() {
  const startedAt = performance.now();
  const patchbay = createPatchbay();
  const agent = await patchbay.connect(configFile('agent.json'));
  const ms = performance.now() - startedAt;
  if (!agent.tools.s_echo) throw new Error(JSON.stringify(agent.servers));
  const processes = processesBelow(process.pid).length;
  await patchbay.close();
  return { ms, processes };
}

await run(process.execPath, [BIN, 'verify', '--all'], { cwd });
const ways = [
  () => firstList('npx', entry.args),
  inLibrary,
  () => firstList(process.execPath, [BIN, 'run', 's']),
];
const results = ways.map(() => []);
let requests = 0;
for (let round = 0; round <= ROUNDS; round++) {
  for (const [index, way] of ways.entries()) {
    const before = registry.requests;
    const result = await way();
    if (round > 0) results[index].push(result);
    if (index > 0) requests += registry.requests - before;
  }
}
const [plain, library, relayed] = results.map((each) => median(each.map(({ ms }) => ms)));
const against = (ms) => `${shown(ms)} ms against ${shown(plain)} ms`;
report('First tool list, against `npx -y` with a warm cache', plain / library, {
  atLeast: 2,
  detail: against(library),
});
report('The same through `patchbay run`', plain / relayed, { detail: against(relayed) });
report('Requests to the registry', requests, { atMost: 0, unit: '' });
report('Processes beside the server', results[1][0].processes - 1, { atMost: 0, unit: '' });
