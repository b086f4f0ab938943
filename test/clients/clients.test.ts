import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { exportTo } from '../../src/clients/export.js';
import { CLIENTS, parseClientText, serversIn } from '../../src/clients/files.js';
import { planImport } from '../../src/clients/import.js';
import { configHash } from '../../src/config/servers.js';
import { storedConfig } from '../../src/config/stored.js';
import { OPERATOR } from '../../src/context/trust.js';
import { openCore } from '../../src/core.js';
import { memoryStore } from '../../src/index.js';
import { scripts } from '../support/bundles.js';
import { tempDir } from '../support/cleanup.js';
import { fuzz } from '../support/fuzz.js';
import { project } from '../support/in-process.js';
import { MARKER, mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const url = 'https://crm.example/mcp';

describe.each(CLIENTS.map((client) => [client.id, client]))('%s', (_, client) => {
  const tools = fc.subarray(['read', 'write', 'a.b'], { minLength: 1 });
  const word = fc.constantFrom('x', 'two words', 'é"\\', '--flag=1', '', 'C:\\Program Files');
  const connection = fc.oneof(
    fc.record({ url: fc.constant(url), transport: fc.constantFrom('streamableHttp', 'sse') }),
    fc.record(
      {
        transport: fc.constant('stdio'),
        command: fc.constant('node'),
        args: fc.array(word, { minLength: 1, maxLength: 3 }),
        env: fc.record({ MODE: word, HOME_DIR: fc.constantFrom('a', '${HOME_DIR}') }),
        cwd: fc.constant('/srv'),
      },
      { requiredKeys: ['transport', 'command'] },
    ),
  );
  const rules = fc.record(
    {
      toolFilter: fc.record({ mode: fc.constantFrom('allow', 'exclude'), tools }),
      approval: fc.oneof(
        fc.constant({ mode: 'global' }),
        fc.record({ mode: fc.constant('selected'), tools }),
      ),
      connectionTimeoutMs: fc.constant(2500),
    },
    { requiredKeys: [] },
  );
  const visible = ({ toolFilter }) =>
    ['read', 'write', 'a.b', 'other'].filter(
      (tool) => !toolFilter || toolFilter.tools.includes(tool) === (toolFilter.mode === 'allow'),
    );
  const guarded = (entry, among) =>
    visible(among).filter(
      (tool) => entry.approval?.mode === 'global' || entry.approval?.tools.includes(tool),
    );

  test('round-trips any server, apart from the losses that it reports', async () => {
    const home = tempDir();
    const property = fc.asyncProperty(connection, rules, async (how, limits) => {
      const entry = { name: 'crm', ...how, ...limits };
      const core = openCore({ store: memoryStore(), home });
      const where = { store: core.store, scope: 'default' };
      const [from, to] = ['from', 'to'].map((id) =>
        core.contextFor({ config: storedConfig(where, id) }, OPERATOR),
      );
      await from.config.compareAndSwap(configHash({}), { mcpServers: [entry] });
      const exported = await exportTo(from, client, undefined, { allowLossy: true });
      const [{ status, lost, notes }] = exported.servers;
      if (status === 'skipped')
        return void expect([client.id, entry.transport]).toEqual(['n8n-workflow', 'stdio']);
      const file = join(home, 'client');
      const { value } = await parseClientText(exported.text, file, client, to.limits);
      const servers = await serversIn(file, value, client, to.limits);
      const back = (
        await (await planImport(to, servers, { noVerify: true })).write({ noVerify: true })
      ).config.mcpServers[0];

      const REPORTED = {
        transport: /detects the transport/,
        cwd: /no cwd/,
        env: /expands no variables/,
        connectionTimeoutMs: /no connection timeout/,
      };
      for (const field of [
        'name',
        'url',
        'transport',
        'command',
        'args',
        'env',
        'cwd',
        'connectionTimeoutMs',
      ]) {
        if (!notes.some((note) => REPORTED[field]?.test(note)))
          expect({ [field]: back[field] }).toEqual({ [field]: entry[field] });
      }
      // Only verification tells that OpenCode's `a_b` is `a.b`.
      if (notes.some((note) => /spells/.test(note))) return;
      if (!lost.includes('filter')) expect(visible(back)).toEqual(visible(entry));
      if (notes.some((note) => /ask for all/.test(note)))
        expect(back.approval).toEqual({ mode: 'global' });
      else if (!lost.includes('approval'))
        expect(guarded(back, entry)).toEqual(guarded(entry, entry));
    });
    await fc.assert(property, fuzz(60));
  });
});

test('import verifies, turns a bridge into a remote entry, and moves secrets into the vault', async () => {
  const server = await mcpServer({ token: MARKER });
  const mcpServers = {
    'Café CRM': {
      command: 'npx',
      args: [
        '-y',
        'mcp-remote',
        server.url,
        '--header',
        'Authorization:${AUTH}',
        '--ignore-tool',
        'era*',
      ],
      env: { AUTH: `Bearer ${MARKER}` },
    },
    kept: { url: server.url },
    off: { command: 'x', disabled: true },
  };
  const cli = project({
    'claude_desktop_config.json': { mcpServers },
    'agent.json': { mcpServers: [{ name: 'kept', url }] },
  });
  const { code, stdout } = await cli.run('import claude_desktop_config.json');
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/imported +Cafe_CRM[\s\S]*skipped +kept[\s\S]*skipped +off/),
  ]);
  expect(cli.servers()).toMatchObject([
    { url },
    {
      url: server.url,
      authentication: 'bearerAuth',
      toolFilter: { mode: 'exclude', tools: ['erase'] },
    },
  ]);
  expect(stdout + cli.read()).not.toContain(MARKER);
  expect(await cli.json('verify Cafe_CRM')).toMatchObject({ ok: true });
});

test('import keeps a reference as a reference, and runs a command only with consent', async () => {
  const { command, args } = stdioServer({ before: 'fs.writeFileSync("ran", "")' });
  const cli = project(
    {
      '.vscode/mcp.json': {
        servers: { local: { command, args, env: { API_KEY: '${env:SOURCE}' } } },
      },
    },
    { SOURCE: MARKER },
  );
  expect(await cli.run('import .vscode/mcp.json')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('--yes'),
  });
  expect(existsSync(join(cli.dir, 'ran'))).toBe(false);
  await cli.run('import .vscode/mcp.json --yes');
  expect(cli.servers()[0].env).toEqual({ API_KEY: '${SOURCE}' });
});

test('import asks when clients would read a file differently, and lists the configs that it finds', async () => {
  const cli = project({
    'some.json': { mcpServers: { a: { url } } },
    '.codex/config.toml': `[mcp_servers.b]\nurl = "${url}"\n`,
  });
  expect(await cli.json('import some.json')).toMatchObject({
    ok: false,
    hint: expect.stringContaining('--from'),
  });
  expect(await cli.json('import some.json --from cline --no-verify')).toMatchObject({
    config: { mcpServers: [{ transport: 'sse' }] },
  });
  const { configs } = await cli.json('import', {
    env: { HOME: cli.dir, XDG_CONFIG_HOME: cli.dir, CLAUDE_CONFIG_DIR: cli.dir },
  });
  expect(configs).toMatchObject([{ client: 'codex', servers: ['b'] }]);
});

const CLEAN = `{\n  "mcpServers": {\n    "a": { "type": "http", "url": "${url}" }\n  }\n}\n`;
test.each([
  ['a byte-order mark', `\ufeff${CLEAN}`],
  ['UTF-16', Buffer.from(`\ufeff${CLEAN.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['comments and trailing commas', CLEAN.replace('" }', '", }, // note')],
  ['no outer braces', CLEAN.slice(1, -2)],
])('a file with %s imports as a clean one does', async (_, content) => {
  const cli = project({ 'my café.json': content });
  await cli.run(['import', 'my café.json', '--no-verify']);
  expect(cli.servers()).toEqual([{ name: 'a', transport: 'streamableHttp', url }]);
});

test('export edits in place after a backup, writes references, and needs a flag to widen access', async () => {
  const settings = '{\n  // mine\n  "inputs": [],\n  "servers": {}\n}\n';
  const cli = project({
    'mcp.json': settings,
    'broken.json': '{"a"',
    'tools/kit.yaml': scripts({ a: { script: '1' } }),
  });
  const { id } = await cli.json(['credentials', 'add', '--type', 'httpBearerAuth', '--url', url], {
    input: MARKER,
  });
  await cli.run(['add', url, '--credential', id, '--tools', 'read', '--no-verify']);
  await cli.run('add kit --bundles tools');
  expect(await cli.run('export --to vscode --out mcp.json')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('--allow-lossy'),
  });
  expect(cli.read('mcp.json')).toBe(settings);

  await cli.run('export --to vscode --out mcp.json --allow-lossy');
  expect(cli.read('mcp.json')).toMatch(
    /\/\/ mine[\s\S]*Bearer \$\{env:CRM_TOKEN\}[\s\S]*patchbay\.cjs"[\s\S]*"host"/,
  );
  expect([cli.read('mcp.json.bak'), statSync(join(cli.dir, 'mcp.json.bak')).mode & 0o777]).toEqual([
    settings,
    0o600,
  ]);
  expect((await cli.run('export --to claude-desktop --allow-lossy')).stdout).toContain(
    'mcp-remote',
  );
  expect(await cli.json('export --to cursor --out broken.json --allow-lossy')).toMatchObject({
    code: 'unreadable_file',
  });
  expect([cli.read('broken.json'), readdirSync(cli.dir).includes('broken.json.bak')]).toEqual([
    '{"a"',
    false,
  ]);
});

test.each([
  [{ tools: { 'cr*': false } }, { toolFilter: { mode: 'allow', tools: [] } }],
  [
    { tools: { '*': true, 'crm_*': false, crm_read: true } },
    { toolFilter: { mode: 'allow', tools: ['read'] } },
  ],
  [
    { agent: { build: { tools: { crm_erase: false } } } },
    { toolFilter: { mode: 'exclude', tools: ['erase'] } },
  ],
  [{ permission: { '*_era??': 'deny' } }, { toolFilter: { mode: 'exclude', tools: ['erase'] } }],
  [{ permission: { '*': 'deny', 'cr?_*': 'ask' } }, { approval: { mode: 'global' } }],
])("OpenCode's %j is carried over", async (rules, expected) => {
  const server = await mcpServer();
  const cli = project({
    'opencode.json': { mcp: { crm: { type: 'remote', url: server.url } }, ...rules },
  });
  await cli.run('import opencode.json');
  expect(cli.servers()).toEqual([
    { name: 'crm', transport: 'streamableHttp', url: server.url, ...expected },
  ]);
});

test("import takes rules from the user's settings, tells names apart, and leaves no secret in the config", async () => {
  const env = {
    HEADERS: JSON.stringify({ Authorization: `Bearer ${MARKER}` }),
    API_KEY: `\${OTHER:-${MARKER}}`,
  };
  const cli = project({
    'work/.mcp.json': {
      mcpServers: {
        crm: { type: 'http', url },
        日本: { command: 'a', env },
        中文: { command: 'b' },
        mixed: { command: 'c', env: { PASSWORD: `${MARKER}\${X}` } },
      },
    },
    'me/settings.json': { permissions: { deny: ['mcp__crm__erase'] } },
  });
  await cli.run('import work/.mcp.json --no-verify', {
    env: { CLAUDE_CONFIG_DIR: join(cli.dir, 'me') },
  });
  expect(cli.servers()).toMatchObject([
    { toolFilter: { tools: ['erase'] } },
    { name: 'server', env: { API_KEY: '${OTHER}' } },
    { name: 'server_2' },
  ]);
  expect(cli.read()).not.toContain(MARKER);
});

test("export keeps what the user gave or forbade in the client's file", async () => {
  const local = { name: 'local', transport: 'stdio', command: 'a', env: { TOKEN: '${TOKEN}' } };
  const cli = project({
    'agent.json': {
      mcpServers: [
        { name: 'crm', url, approval: { mode: 'selected', tools: ['erase', 'write'] } },
        local,
      ],
    },
    'opencode.json': { permission: { crm_erase: 'deny', 'crm_w*': 'allow' } },
    'open.json': { mcpServers: [{ name: 'crm', url }, local] },
    'desktop.json': {
      mcpServers: {
        crm: { command: 'npx', args: ['mcp-remote', url, '--ignore-tool', 'erase'] },
        local: { command: 'a', env: { TOKEN: MARKER } },
      },
    },
  });
  await cli.run('export --to opencode --out opencode.json');
  expect(JSON.parse(cli.read('opencode.json')).permission).toEqual({
    crm_erase: 'deny',
    crm_write: 'ask',
  });
  const command = 'export --config open.json --to claude-desktop --out desktop.json';
  expect(await cli.run(command)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('now hides tools'),
  });
  expect((await cli.run(`${command} --allow-lossy`)).stdout).not.toContain(MARKER);
  expect(cli.servers('desktop.json').local.env).toEqual({ TOKEN: MARKER });
});
