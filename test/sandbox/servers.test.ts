import { execFileSync } from 'node:child_process';
import { readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectAgent, memoryStore } from '../../src/index.js';
import { startProcess } from '../../src/system/process.js';
import { cleanUp, closing, setEnv, tempDir } from '../support/cleanup.js';
import { needs, root } from '../support/needs.js';
import { bay } from '../support/patchbay.js';
import { project } from '../support/processes.js';
import { listen, MARKER } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const sandboxed = needs('sandbox');
const connect = async (entry, policy) =>
  closing(
    await connectAgent({ mcpServers: [entry] }, { home: tempDir(), store: memoryStore(), policy }),
  );
/** A server whose tool answers with the value of this expression. */
const answering = (expression) =>
  stdioServer({
    each: `if (m.method === 'tools/call') return (async () => String(await (${expression})))()
      .then((text) => send({ id: m.id, result: { content: [{ type: 'text', text }] } }))`,
  });
const answer = async (agent) => (await agent.tools.local_read.run({})).content[0].text;

sandboxed.test('a folder and an argument grant nothing, and the hint names the grant', async () => {
  const cwd = tempDir({ 'server.cjs': stdioServer().args[1] });
  const entry = { ...stdioServer(), cwd, args: [join(cwd, 'server.cjs')] };
  expect((await connect(entry, { sandbox: true })).servers).toMatchObject([
    { code: 'spawn_failed', hint: expect.stringMatching(/in a sandbox.*"read"/) },
  ]);
  expect((await connect(entry, { sandbox: { read: [cwd] } })).servers).toMatchObject([
    { ok: true },
  ]);
});

needs('sandbox', 'npx').test(
  "the reference server runs through npx, from the project's packages",
  async () => {
    const entry = { ...stdioServer(), command: 'npx', args: ['mcp-server-everything'], cwd: root };
    const agent = await connect(entry, {
      sandbox: { read: [root, realpathSync(join(root, 'node_modules'))] },
    });
    expect((await agent.tools.local_echo.run({ message: 'hi' })).content[0].text).toContain('hi');
  },
);

sandboxed.test('a process is not used again under other grants', async () => {
  const dir = tempDir({ note: '' });
  let sandbox = false;
  const agent = await connect(answering(`fs.existsSync('${dir}/note')`), () => ({ sandbox }));
  expect(await answer(agent)).toBe('true');
  sandbox = true;
  expect(await answer(agent)).toBe('false');
  sandbox = { read: [dir] };
  expect(await answer(agent)).toBe('true');
});

sandboxed.test(
  'variables reach the process, but not the wrapper, and it sees no other process',
  async () => {
    const sandbox = { network: false, read: [], write: [], home: tempDir() };
    const args = ['-c', `test -e /proc/${process.pid}/fd/0 || echo "$TOKEN"; read line`];
    const running = await startProcess({
      command: '/bin/sh',
      args,
      env: { TOKEN: MARKER },
      sandbox,
    });
    cleanUp.push(running.stop);
    expect(String(await new Promise((got) => running.child.stdout.once('data', got)))).toContain(
      MARKER,
    );
    for (const file of ['cmdline', 'environ']) {
      expect(readFileSync(`/proc/${running.child.pid}/${file}`, 'utf8')).not.toContain(MARKER);
    }
    await expect(
      startProcess({ command: '/bin/sh', args, env: { A: 'a\0b' }, sandbox }),
    ).rejects.toMatchObject({ details: { hint: expect.stringContaining('NUL') } });
  },
);

needs('sandbox', 'npx').test(
  'npx installs with the network, and the server runs without',
  async () => {
    const { port } = await listen((request, response) => {
      if (request.url.endsWith('.tgz')) return response.end(readFileSync(join(source, 'p.tgz')));
      const dist = { tarball: `${registry}/p.tgz` };
      const versions = { '1.0.0': { ...manifest, dist } };
      response.end(JSON.stringify({ name: 'wombat', 'dist-tags': { latest: '1.0.0' }, versions }));
    });
    const registry = `http://127.0.0.1:${port}`;
    const manifest = { name: 'wombat', version: '1.0.0', bin: { serve: 'index.js' } };
    const server = answering(`fetch('${registry}').then(() => 'online', () => process.argv[2])`);
    const source = tempDir({
      'package/package.json': manifest,
      'package/index.js': `#!/usr/bin/env node\n${server.args[1]}`,
    });
    execFileSync('tar', ['czf', 'p.tgz', 'package'], { cwd: source });
    setEnv({ npm_config_userconfig: join(tempDir({ npmrc: 'update-notifier=false' }), 'npmrc') });
    const env = { npm_config_registry: registry };
    const entry = { ...server, command: 'npx', args: ['-y', 'wombat', 'offline'], env };
    expect(await answer(await connect(entry, { sandbox: true }))).toBe('offline');
  },
  60_000,
);

test('consent to a command says whether it is sandboxed', async () => {
  for (const [sandbox, said] of [
    [false, '(not in a sandbox)'],
    [{ write: ['/data'] }, '(in a sandbox, without the network; writing "/data")'],
  ]) {
    const { patchbay, config } = bay(undefined, { policy: { sandbox } });
    const asked = [];
    const ask = (request) => asked.push(request.message) && { approved: false };
    await patchbay.builder({ config, ask }).tools.verify_mcp_server.run(stdioServer());
    expect(asked).toEqual([expect.stringContaining(said)]);
  }
});

sandboxed.test('a project that loosens its sandbox is asked about again', async () => {
  const cli = project({
    'patchbay.json': { format: 1, policy: { sandbox: true } },
    'agent.json': { mcpServers: [stdioServer()] },
  });
  expect((await cli.run('lock --yes')).code).toBe(0);
  expect((await cli.run('call local read')).code).toBe(0);
  writeFileSync(join(cli.dir, 'patchbay.json'), '{"format": 1}');
  expect((await cli.run('call local read')).stderr).toContain('must first agree');
});

sandboxed.test(
  'the filesystem server sees the one granted folder, whatever it is told',
  async () => {
    const dir = tempDir({ 'granted/note': 'wombat', 'other/note': 'quince' });
    const modules = realpathSync(join(root, 'node_modules'));
    const program = join(modules, '@modelcontextprotocol/server-filesystem/dist/index.js');
    const sandbox = { read: [modules], write: [join(dir, 'granted')] };
    const { tools } = await connect({ ...stdioServer(), args: [program, dir] }, { sandbox });
    const read = (path) => tools.local_read_text_file.run({ path: join(dir, path) });
    expect((await read('granted/note')).content[0].text).toBe('wombat');
    expect(await read('other/note')).toMatchObject({ isError: true });
    await tools.local_write_file.run({ path: join(dir, 'granted/new'), content: 'kept' });
    expect(readFileSync(join(dir, 'granted/new'), 'utf8')).toBe('kept');
  },
);

sandboxed.test('a write that is not granted fails, wherever it goes', async () => {
  const [dir, HOME] = [tempDir({ 'granted/note': '' }), tempDir()];
  setEnv({ HOME });
  const modules = realpathSync(join(root, 'node_modules'));
  const program = join(modules, '@modelcontextprotocol/server-filesystem/dist/index.js');
  const entry = { ...stdioServer(), cwd: dir, args: [program, '.', HOME, '/tmp'] };
  const sandbox = { read: [modules], write: [join(dir, 'granted')] };
  const { tools } = await connect(entry, { sandbox });
  for (const folder of [dir, HOME, '/tmp']) {
    const written = await tools.local_write_file.run({ path: join(folder, 'new'), content: '' });
    expect(written).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('EROFS') }],
    });
  }
});

sandboxed.test("a server has a temporary folder, and this machine's certificates", async () => {
  setEnv({ SSL_CERT_FILE: join(tempDir({ 'ca.pem': 'wombat' }), 'ca.pem') });
  const copy = `require('os').tmpdir() + '/copy'`;
  const server = answering(
    `(fs.copyFileSync(process.env.SSL_CERT_FILE, ${copy}), fs.readFileSync(${copy}))`,
  );
  expect(await answer(await connect(server, { sandbox: true }))).toBe('wombat');
});

test("a server gets this machine's network settings, and no token", async () => {
  const settings = {
    no_proxy: 'localhost,127.0.0.1',
    REQUESTS_CA_BUNDLE: '/home/ann@acme/ca.pem',
    npm_config_registry: 'https://npm.acme.example/@acme/',
    UV_INDEX_URL: 'https://pypi.acme.example/simple',
  };
  setEnv({
    ...settings,
    HTTPS_PROXY: `ann:${MARKER}@proxy.acme.example:3128`,
    PIP_INDEX_URL: `https://ann:${MARKER}@pypi.acme.example/simple`,
    npm_config__authToken: MARKER,
    UV_INDEX_ACME_PASSWORD: MARKER,
  });
  const seen = await answer(await connect(answering('JSON.stringify(process.env)')));
  expect(JSON.parse(seen)).toMatchObject({
    ...settings,
    HTTPS_PROXY: '[REDACTED]@proxy.acme.example:3128',
    PIP_INDEX_URL: 'https://pypi.acme.example/simple',
  });
  expect(seen).not.toContain(MARKER);
});
