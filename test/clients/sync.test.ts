import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { scripts } from '../support/bundles.js';
import { tempDir } from '../support/cleanup.js';
import { newClient } from '../support/clients.js';
import { project } from '../support/in-process.js';
import { root } from '../support/needs.js';
import { start } from '../support/processes.js';
import { EVERYTHING, MARKER, mcpServer } from '../support/servers.js';

const remote = (name, url, more) => ({ name, transport: 'streamableHttp', url, ...more });
const CRM = remote('crm', 'https://crm.example/mcp');
const GUARDED = { ...CRM, toolFilter: { mode: 'allow', tools: ['read'] } };
const BUNDLE = scripts({ hello: { script: 'return 1;' } });

const team = (clients, mcpServers, files = {}, more = {}) =>
  project({
    'patchbay.json': JSON.stringify({ format: 1, clients, ...more }),
    'agent.json': JSON.stringify({ mcpServers }),
    ...files,
  });
const write = (cli, name, value) => writeFileSync(join(cli.dir, name), JSON.stringify(value));
const statuses = ({ files }) => files[0].servers.map(({ name, status }) => `${status} ${name}`);
const codes = async (cli) =>
  (await cli.json('check --offline')).agents[0].findings
    .map(({ code }) => code)
    .filter((code) => code !== 'tool_changed');

/** The same files in another folder, with an empty home. */
function cloneOf(cli) {
  const clone = project();
  cpSync(cli.dir, clone.dir, { recursive: true, filter: (path) => path !== cli.home });
  return clone;
}

function install(folder) {
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(root, join(folder, 'node_modules/mcp-patchbay'), 'junction');
}

async function toolsThrough({ command, args }, cwd, env) {
  const client = newClient(2);
  const options = { command, args, cwd, env: { ...process.env, ...env }, stderr: 'ignore' };
  await client.connect(new StdioClientTransport(options));
  return (await client.listTools()).tools.map(({ name }) => name);
}

test('init replaces what it imported, in every client, and leaves no secret', async () => {
  const server = await mcpServer({ token: MARKER });
  const entry = { type: 'http', url: server.url, headers: { Authorization: `Bearer ${MARKER}` } };
  const text = JSON.stringify({ mcpServers: { 'acme/crm': entry } });
  const cli = project({ '.mcp.json': text, '.cursor/mcp.json': text });
  const { code, stdout } = await cli.run('init --yes --skill --client codex');
  expect(stdout.match(/replaced +acme.crm/g)).toHaveLength(2);
  expect(stdout.match(/into your vault/g)).toHaveLength(2);
  expect(stdout).not.toContain(MARKER);
  expect(code).toBe(0);
  expect(JSON.parse(cli.read('patchbay.json')).clients).toEqual(['claude-code', 'cursor', 'codex']);
  expect(Object.keys(cli.servers('.cursor/mcp.json'))).toHaveLength(1);
  for (const file of ['.mcp.json', '.cursor/mcp.json', '.codex/config.toml']) {
    expect(cli.read(file)).toContain('run');
    for (const text of [MARKER, server.url, cli.dir]) expect(cli.read(file)).not.toContain(text);
  }
  expect(cli.read('.claude/skills/agent-builder-mcp/SKILL.md')).toContain('patchbay');
  expect(await codes(cloneOf(cli))).toEqual([]);
});

test('a synced entry works in a clone, wherever the client starts', async () => {
  const server = await mcpServer();
  const cli = project();
  await cli.run('init --client claude-code,cursor');
  const added = await cli.run(['add', server.url, '--name', 'crm', '--tools', 'read']);
  expect(added.stderr).toContain('Synced .mcp.json: added crm.');
  const { dir, env: own, servers } = cloneOf(cli);
  const env = { ...own, CLAUDE_PROJECT_DIR: '' };
  const { crm } = servers('.mcp.json');
  const elsewhere = tempDir();

  const PATH = tempDir();
  const bare = await start(process.execPath, crm.args, { cwd: dir, env: { ...env, PATH } }).done;
  expect(bare).toMatchObject({ code: 1, stderr: expect.stringContaining('Install mcp-patchbay') });
  const lost = await start(process.execPath, crm.args, { cwd: elsewhere, env }).done;
  expect(lost.stderr).toContain('No patchbay.json');

  install(PATH);
  const global = { ...env, PATH: [PATH, dirname(process.execPath)].join(delimiter) };
  expect(await toolsThrough(crm, join(dir, '.cursor'), global)).toEqual(['read']);
  install(dir);
  expect(await toolsThrough(crm, elsewhere, { ...env, CLAUDE_PROJECT_DIR: dir })).toEqual(['read']);
  const cursor = servers('.cursor/mcp.json').crm;
  const args = cursor.args.map((word) => word.replace('${workspaceFolder}', dir));
  expect(await toolsThrough({ ...cursor, args }, elsewhere, env)).toEqual(['read']);
});

test('a clone removes what sync wrote, and every other byte stays', async () => {
  const theirs = '{\n  // Mine.\n  "mcpServers": {\n    "mine": {"command":   "x"}\n  }\n}\n';
  const cli = team(
    ['cursor'],
    [GUARDED, remote('docs', 'https://docs.example/mcp')],
    {
      '.cursor/mcp.json': theirs,
    },
    { direct: ['docs'] },
  );
  expect(statuses(await cli.json('sync --dry-run'))).toEqual(['added crm', 'added docs']);
  expect(cli.read('.cursor/mcp.json')).toBe(theirs);
  expect(await codes(cli)).toEqual(['out_of_sync', 'unmanaged_server']);
  const { files } = await cli.json('sync');
  expect(files[0].servers.map(({ via }) => via)).toEqual(['patchbay', 'direct']);

  const clone = cloneOf(cli);
  expect(await codes(clone)).toEqual(['unmanaged_server']);
  write(clone, 'agent.json', { mcpServers: [] });
  expect(statuses(await clone.json('sync'))).toEqual(['removed crm', 'removed docs']);
  expect(clone.read('.cursor/mcp.json')).toBe(theirs);
  expect(existsSync(join(clone.dir, 'patchbay.synced.json'))).toBe(false);
});

test("someone else's entry is kept, and the write that meets it stands", async () => {
  const server = await mcpServer();
  const theirs = JSON.stringify({ mcpServers: { crm: { command: 'mine' } } });
  const cli = team(['claude-code'], [], { '.mcp.json': theirs });
  const value = remote('crm', server.url);
  const { code, stderr } = await cli.run(['add', value.url, '--name', 'crm']);
  expect([code, cli.servers().length, cli.read('.mcp.json')]).toEqual([0, 1, theirs]);
  expect(stderr).toContain('patchbay sync --replace crm');
  expect(await codes(cli)).toEqual(['sync_failed']);
  expect((await cli.run('sync')).code).toBe(1);
  expect(statuses(await cli.json('sync --replace crm'))).toEqual(['replaced crm']);
});

test('an entry of the same connection is replaced, unless it holds more', async () => {
  const { url } = CRM;
  const cli = team(['cursor', 'claude-code'], [GUARDED], {
    '.cursor/mcp.json': JSON.stringify({ mcpServers: { crm: { url } } }),
    '.mcp.json': JSON.stringify({ mcpServers: { crm: { type: 'http', url, headersHelper: 'x' } } }),
  });
  const { files } = await cli.json('sync');
  expect(files.map(({ servers }) => servers[0].status)).toEqual(['replaced', 'failed']);
});

test.each([
  ['opencode', 'opencode.json', { mcp: { crm: { command: ['x', '--token', MARKER] } } }],
  ['opencode', 'opencode.json', { mcp: { crm: { command: ['x'], environment: { A: MARKER } } } }],
  ['cursor', '.cursor/mcp.json', { mcpServers: { crm: { url: CRM.url, headers: { A: MARKER } } } }],
])('the diff of a file of %s shows no secret (%#)', async (client, file, document) => {
  const { stdout } = await team([client], [GUARDED], { [file]: document }).run(
    'sync --replace crm',
  );
  expect(stdout).toContain('@@');
  expect(stdout).not.toContain(MARKER);
});

test('a name that the client respells harms no other entry, and outlasts a fault', async () => {
  const mine = { command: 'mine' };
  const entry = remote('my.crm', CRM.url);
  const cli = team(
    ['claude-code'],
    [entry],
    { '.mcp.json': { mcpServers: { 'my.crm': mine } } },
    { direct: ['my.crm'] },
  );
  const both = { 'my.crm': mine, my_crm: { type: 'http', url: CRM.url } };
  await cli.run('sync');
  expect(cli.servers('.mcp.json')).toEqual(both);
  write(cli, 'agent.json', { mcpServers: [{ ...entry, approval: 'mistyped' }] });
  expect(statuses(await cli.json('sync'))).toEqual(['failed my.crm']);
  expect(cli.servers('.mcp.json')).toEqual(both);
});

test("a model's write and an undo sync too, and a broken file is a warning", async () => {
  const server = await mcpServer();
  const cli = team(['claude-code', 'cursor'], [], { '.cursor/mcp.json': '{' });
  const { configHash } = await cli.tool('read_config', {});
  const operations = [{ op: 'add', path: '/mcpServers/-', value: remote('crm', server.url) }];
  const input = { operations, baseConfigHash: configHash };
  const result = await cli.tool('patch_config', input, '--allow-host', server.host);
  expect(result.warnings).toContainEqual(expect.objectContaining({ code: 'sync_failed' }));
  expect(Object.keys(cli.servers('.mcp.json'))).toEqual(['crm']);
  await cli.run('undo --yes');
  expect(cli.servers('.mcp.json')).toEqual({});
});

test('an entry that is no longer marked as direct goes behind patchbay', async () => {
  const { url } = await mcpServer();
  const cli = team(['claude-code'], [remote('crm', url)], {}, { direct: ['crm'] });
  await cli.run('sync');
  expect(cli.servers('.mcp.json').crm.url).toBe(url);
  write(cli, 'patchbay.json', { format: 1, clients: ['claude-code'] });
  await cli.run('sync');
  expect(cli.read('.mcp.json')).not.toContain(url);
});

test('a write over REST syncs', async () => {
  const cli = team(['claude-code'], [GUARDED]);
  await cli.run('sync');
  const serving = cli.begin('serve --port 0 --agents .', { env: { PATCHBAY_TOKEN: MARKER } });
  const [url] = await serving.printed(/http:\S+\/v1/);
  const config = `${url}/agents/agent/config`;
  const headers = { authorization: `Bearer ${MARKER}`, 'content-type': 'application/json' };
  headers['if-match'] = (await fetch(config, { headers })).headers.get('etag');
  const response = await fetch(config, { method: 'PUT', headers, body: '{"mcpServers": []}' });
  expect([response.ok, cli.servers('.mcp.json')]).toEqual([true, {}]);
});

test('sync says what a direct entry loses', async () => {
  const cli = project();
  await cli.run('init --client claude-code');
  await cli.run(['add', '--name', 'all', '--stdio', '--', 'node', EVERYTHING]);
  write(cli, 'patchbay.json', { format: 1, clients: ['claude-code'], direct: ['all'] });
  const { stdout } = await cli.run('sync');
  expect(stdout).toContain('goes without: filter, approval, pins, consent');
  expect(cli.servers('.mcp.json').all.args).toEqual([EVERYTHING]);
});

test('a direct entry holds no secret, and is current where its credential is missing', async () => {
  const server = await mcpServer({ token: MARKER });
  const entry = { type: 'http', url: server.url, headers: { Authorization: `Bearer ${MARKER}` } };
  const files = { '.mcp.json': JSON.stringify({ mcpServers: { crm: entry } }) };
  const cli = team([], [], files, { direct: ['crm'] });
  await cli.run('init --yes');
  expect(cli.servers('.mcp.json').crm.headers.Authorization).toMatch(/^Bearer \$\{CRM/);
  expect(await codes(cloneOf(cli))).toEqual([]);
});

test('a file outside the project is written only when told to', async () => {
  const outside = tempDir({ 'mcp.json': '{}' });
  const cli = team(['cline', 'cursor'], [GUARDED]);
  symlinkSync(outside, join(cli.dir, '.cursor'), 'junction');
  const env = { HOME: outside, USERPROFILE: outside, XDG_CONFIG_HOME: outside, APPDATA: outside };
  const { files } = await cli.json('sync', { env });
  expect(files.map(({ status }) => status)).toEqual(['skipped', 'skipped']);
  expect([existsSync(files[0].file), cli.read('.cursor/mcp.json')]).toEqual([false, '{}']);
  await cli.run('sync --outside', { env });
  expect(readFileSync(files[0].file, 'utf8')).toContain('patchbay.cjs');
  expect(statuses(await cli.json('sync --outside', { env }))).toEqual(['current crm']);
});

test('every kind of project file is stable, and keeps what a person added to an entry', async () => {
  const clients = ['claude-code', 'cursor', 'vscode', 'gemini', 'codex', 'opencode', 'zed'];
  const cli = team(clients, [{ ...GUARDED, credential: '@user' }]);
  expect((await cli.json('sync')).files.map(({ status }) => status)).toEqual(
    clients.map(() => 'written'),
  );
  const { crm } = cli.servers('.mcp.json');
  write(cli, '.mcp.json', { mcpServers: { crm: { ...crm, env: { A: 'b' } } } });
  expect(await codes(cli)).toEqual([]);
});

test('export --via-patchbay loses nothing, and a bundle needs no global patchbay', async () => {
  const server = await mcpServer();
  const mcpServers = [{ ...GUARDED, url: server.url }];
  const cli = project({ 'agent.json': JSON.stringify({ mcpServers }), 'tools/ops.yaml': BUNDLE });
  const exported = async (...flags) =>
    JSON.parse((await cli.run(['export', '--to', 'cursor', ...flags])).stdout).mcpServers;
  expect(await toolsThrough((await exported('--via-patchbay')).crm, tempDir(), cli.env)).toEqual([
    'read',
  ]);
  write(cli, 'agent.json', { mcpServers: [{ name: 'ops', transport: 'bundle', bundle: 'ops' }] });
  const { ops } = await exported('--bundles', 'tools');
  expect(await toolsThrough(ops, tempDir(), { ...cli.env, PATH: tempDir() })).toContain('hello');
  write(cli, 'patchbay.json', { format: 1, bundles: ['tools'] });
  expect(JSON.stringify(await exported())).not.toContain(cli.dir);
});

test('an entry names what its client withholds', async () => {
  const cli = team(['codex', 'gemini'], [CRM]);
  await cli.run('sync');
  for (const name of ['PATCHBAY_SECRET_KEY', 'HTTPS_PROXY', 'no_proxy', 'NODE_EXTRA_CA_CERTS']) {
    expect(cli.read('.codex/config.toml')).toContain(`"${name}"`);
  }
  expect(cli.servers('.gemini/settings.json').crm.env).toEqual({
    PATCHBAY_SECRET_KEY: '${PATCHBAY_SECRET_KEY}',
    NODE_EXTRA_CA_CERTS: '${NODE_EXTRA_CA_CERTS}',
  });
});

test('adding and removing a server leaves config.toml as it was', async () => {
  const cli = team(['codex'], [CRM], { '.codex/config.toml': 'model = "m"\n' });
  await cli.run('sync');
  const before = cli.read('.codex/config.toml');
  await cli.run('add https://b.example/mcp --name b --no-verify');
  expect(cli.read('.codex/config.toml')).toContain('[mcp_servers.b]');
  await cli.run('remove b --yes');
  expect(cli.read('.codex/config.toml')).toBe(before);
});
