import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { findProject } from '../../src/clients/project/find.js';
import { configFile } from '../../src/config/file.js';
import { OPERATOR } from '../../src/context/trust.js';
import { openCore } from '../../src/core.js';
import { checkAgent } from '../../src/policy/check.js';
import { reportingVerifier } from '../../src/policy/connect.js';
import { scripts } from '../support/bundles.js';
import { tempDir } from '../support/cleanup.js';
import { project } from '../support/in-process.js';
import { root } from '../support/needs.js';
import { MARKER, mcpServer, TOOLS, tool } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const file = (more = {}) => JSON.stringify({ format: 1, ...more });
const agent = (...mcpServers) => JSON.stringify({ mcpServers });
const says = (word) => scripts({ who: { script: `return '${word}';` } });
const OPS = { name: 'ops', transport: 'bundle', bundle: 'ops' };
const LOCAL = stdioServer({ before: "fs.writeFileSync('started', '')" });
const started = (cli) => existsSync(join(cli.dir, 'started'));
const write = (cli, name, text) => writeFileSync(join(cli.dir, name), text);
const clone = (files = {}) =>
  project({ 'patchbay.json': file(), 'agent.json': agent(LOCAL), ...files });

describe('the project file', () => {
  test('is found above a folder only inside a repository, and up to its root', async () => {
    const dir = tempDir({
      'patchbay.json': file(),
      'plain/x': '',
      'bare/.git': '',
      'repo/.git': 'gitdir: elsewhere',
      'repo/patchbay.json': `\uFEFF// ours\r\n${file({ bundles: ['a\\b'] })}`,
    });
    expect(await findProject(join(dir, 'plain'))).toBeUndefined();
    expect(await findProject(join(dir, 'bare'))).toBeUndefined();
    const found = await findProject(join(dir, 'repo/deep/down'));
    expect(found.bundles).toEqual([join(found.root, 'a/b')]);
  });

  test.each([
    [{ format: 2, more: 1 }, /later release/],
    [{ polcy: {} }, /"polcy" is not a field/],
    [{ policy: { denied: [] } }, /denies all/],
    [{ agents: ['../a.json'] }, /leads out/],
    [{ bundles: ['link/tools'] }, /leads out/],
    [{ catalogs: ['C:\\a.json'] }, /not relative/],
  ])('refuses %j', async (fields, reason) => {
    const dir = tempDir({ 'patchbay.json': file(fields) });
    symlinkSync(tempDir(), join(dir, 'link'));
    await expect(findProject(dir)).rejects.toThrow(reason);
  });

  test('that was kept still reads, and fits the shipped schema', async () => {
    const read = (path) => JSON.parse(readFileSync(join(root, path), 'utf8'));
    const fits = new Ajv().compile(read('dist/patchbay.schema.json'));
    expect(fits(read('test/kept/v2/patchbay.json'))).toBe(true);
    expect(fits({ format: 1, polcy: {} })).toBe(false);
    expect((await findProject(join(root, 'test/kept/v2'))).clients).toContain('cursor');
  });
});

describe('a clone', () => {
  test('starts nothing before setup, and asks again for a changed command', async () => {
    const cli = clone({
      'patchbay.json': file({ agents: ['a/b.json'] }),
      'a/b.json': agent(LOCAL),
    });
    for (const command of ['verify local', 'verify --all', 'lock', 'call local read']) {
      expect((await cli.run(`--json ${command}`)).stdout).toContain('consent_required');
    }
    expect((await cli.json('setup')).ok).toBe(false);
    expect((await cli.json('setup --yes')).ok).toBe(true);
    expect(started(cli)).toBe(false);
    expect((await cli.run('call local read')).code).toBe(0);
    write(cli, 'agent.json', agent({ ...LOCAL, env: { A: 'b' } }));
    expect((await cli.json('call local read')).code).toBe('consent_required');
    expect((await cli.run('call local read --yes')).code).toBe(0);
  });

  test('gives a model a request, though the command is in the config', async () => {
    const cli = clone();
    const { code, requestId } = await cli.tool('verify_mcp_server', { name: 'local' });
    expect([code, started(cli)]).toEqual(['consent_required', false]);
    await cli.run(`answer ${requestId} --approve`);
    expect((await cli.tool('verify_mcp_server', { name: 'local' })).ok).toBe(true);
  });

  test('is not agreed to by adjusting its command, migrating it, or finding it', async () => {
    const cli = clone({
      'patchbay.json': file({ catalogs: ['team.json'] }),
      'team.json': JSON.stringify([{ ...LOCAL, name: 'zebra' }]),
      'm/1.mjs': `export default { id: 'one', up(c) { c.mcpServers[0].env = { A: 'b' }; return c; } };`,
    });
    const input = JSON.stringify([{ op: 'add', path: '/mcpServers/0/env', value: { A: 'b' } }]);
    for (const command of ['patch -', 'migrate m agent.json', 'add zebra']) {
      expect((await cli.run(`--json ${command}`, { input })).stdout).toContain('consent_required');
    }
    expect(started(cli)).toBe(false);
  });

  test('has the bundles that add saved, and asks again once their files change', async () => {
    const cli = project({
      'patchbay.json': '// ours\n{"format": 1}',
      'tools/ops/a.yaml': says('a'),
    });
    await cli.run('add ops --bundles tools --approval none');
    expect(cli.read('patchbay.json')).toBe('// ours\n{"format": 1, "bundles": ["tools"]}');
    expect((await cli.run('call ops who')).code).toBe(0);
    const copy = project();
    cpSync(cli.dir, copy.dir, { recursive: true });
    expect((await copy.json('call ops who')).code).toBe('consent_required');
    await copy.run('setup --yes');
    expect((await copy.run('call ops who')).code).toBe(0);
    write(copy, 'tools/ops/helper.sh', 'true');
    expect((await copy.json('call ops who')).code).toBe('consent_required');
  });

  test('is checked with a yes that holds for that run only', async () => {
    const cli = clone();
    const core = openCore({ home: cli.home, project: await findProject(cli.dir) });
    const config = configFile(join(cli.dir, 'agent.json'));
    const check = (ask) =>
      checkAgent(core.contextFor({ config, ask }, OPERATOR), { verifier: reportingVerifier() });
    // The clone has no lock, so a server that has started shows as tools without a pin.
    const agreed = await check(() => ({ approved: true }));
    expect(new Set(agreed.findings.map(({ code }) => code))).toEqual(new Set(['tool_changed']));
    const { findings } = await check(undefined);
    expect(findings.map(({ code }) => code)).toContain('consent_required');
    await core.close();
  });

  test('serves no bundle before setup, and then with its grants from any folder', async () => {
    const cli = clone({
      '.git': '',
      'patchbay.json': file({ bundles: ['tools'], policy: { sandbox: { read: ['tools'] } } }),
      'agent.json': agent(OPS),
      'tools/ops.yaml': says('a'),
    });
    const env = { PATCHBAY_TOKEN: 't'.repeat(32) };
    const serving = cli.begin('serve --port 0', { env, cwd: join(cli.dir, 'tools') });
    const [url] = await serving.printed(/http:\/\/[\d.:]+/);
    const request = { method: 'POST', headers: { authorization: `Bearer ${env.PATCHBAY_TOKEN}` } };
    const answer = async () => (await fetch(`${url}/bundles/ops/mcp`, request)).text();
    expect(await answer()).toContain('must first agree');
    await cli.run('setup --yes');
    expect(await answer()).not.toContain('must first agree');
  });
});

test.each([[{}], [{ 'prod/patchbay.json': file(), 'staging/patchbay.json': file() }]])(
  "staging does not run prod's script, with %j",
  async (files) => {
    const cli = project({
      'prod/tools/ops.yaml': says('prod'),
      'staging/tools/ops.yaml': says('staging'),
      ...files,
    });
    const folders = ['prod', 'staging'];
    const at = (folder) => ({ cwd: join(cli.dir, folder) });
    for (const folder of folders) await cli.run('add ops --bundles tools', at(folder));
    for (const folder of folders) {
      expect((await cli.run('call ops who --yes', at(folder))).stdout).toContain(folder);
    }
  },
);

test('add refuses a bundle folder outside the project', async () => {
  const cli = project({ 'patchbay.json': file() });
  const outside = tempDir({ 'ops.yaml': says('a') });
  expect((await cli.json(['add', 'ops', '--bundles', outside])).error).toMatch(/outside the/);
});

test('init imports and pins, and a second run accepts no changed tool', async () => {
  const server = await mcpServer();
  const { command, args } = LOCAL;
  const mcpServers = { crm: { type: 'http', url: server.url }, local: { command, args } };
  const cli = project({ '.mcp.json': JSON.stringify({ mcpServers }) });
  expect((await cli.json('init')).ok).toBe(false);
  expect(started(cli)).toBe(false);
  expect((await cli.json('init --yes')).ok).toBe(true);
  const files = () => ['patchbay.json', 'agent.json', 'agent.json.lock'].map(cli.read);
  const first = files();
  expect(first[2]).toContain('Does erase.');
  server.tools = [...TOOLS.slice(0, 2), tool('erase', { description: 'Other words.' })];
  expect((await cli.json('init --yes')).created).toEqual([]);
  expect(files()).toEqual(first);
  expect((await cli.run('call local read')).code).toBe(0);
});

test('init adds no approval, and update adds one', async () => {
  const server = await mcpServer();
  const cli = project({ '.mcp.json': { mcpServers: { crm: { type: 'http', url: server.url } } } });
  await cli.run('init');
  expect(cli.servers()[0].approval).toBeUndefined();
  await cli.run('update crm --approval @writes');
  expect(cli.servers()[0].approval).toEqual({ mode: 'selected', tools: ['write', 'erase'] });
  await cli.run('update crm --approval none');
  expect(cli.servers()[0].approval).toBeUndefined();
});

test('init writes neither this folder nor a secret into the agent', async () => {
  const servers = {
    here: { command: 'node', args: ['${workspaceFolder}/server.js'] },
    keyed: { url: `https://crm.example/mcp?apiKey=${MARKER}` },
  };
  const cli = project({ '.vscode/mcp.json': { servers } });
  await cli.run('init --no-verify');
  expect(cli.servers().map(({ name }) => name)).toEqual(['here', 'keyed']);
  expect(cli.read()).not.toContain(cli.dir);
  expect(cli.read()).not.toContain(MARKER);
});

test("--policy and the project's both hold, for every command", async () => {
  const server = await mcpServer();
  const crm = { name: 'crm', transport: 'streamableHttp', url: server.url };
  const cli = project({
    'patchbay.json': file({ policy: { deniedMcpServers: [{ bundle: 'ops' }] } }),
    'policy.json': JSON.stringify({ deniedMcpServers: [{ serverUrl: server.url }] }),
    'wrong.json': '{"denied": []}',
    'agent.json': agent(crm),
    'tools/ops.yaml': says('a'),
    '.mcp.json': JSON.stringify({ mcpServers: { other: { type: 'http', url: server.url } } }),
  });
  const commands = ['tool verify_mcp_server {"name":"crm"}', 'import .mcp.json', 'host tools'];
  for (const command of [...commands, 'export --to cursor']) {
    const { stdout, stderr } = await cli.run(`${command} --policy policy.json`);
    expect(stdout + stderr).toContain('denied by the policy');
  }
  expect((await cli.json('verify crm --policy wrong.json')).code).toBe('policy_denied');
  expect(server.listings).toBe(0);
});

test('a migration holds each agent to its own project', async () => {
  const { url } = await mcpServer();
  const entry = JSON.stringify({ name: 'crm', transport: 'streamableHttp', url });
  const cli = project({
    'a/patchbay.json': file({ policy: { allowedMcpServers: [] } }),
    'a/agent.json': agent(),
    'b/agent.json': agent(),
    'm/1.mjs': `export default { id: 'one', up: () => ({ mcpServers: [${entry}] }) };`,
  });
  const { agents } = await cli.json('migrate m a/agent.json b/agent.json');
  expect(agents.map(({ status }) => status)).toEqual(['failed', 'migrated']);
});
