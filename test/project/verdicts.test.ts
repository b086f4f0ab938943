// What check, sync and setup say of a project, and what a dry run leaves behind.

import { realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { placesOfSecrets } from '../../src/config/plain-secret.js';
import { sqliteStore } from '../../src/index.js';
import { project } from '../support/in-process.js';
import { MARKER, mcpServer } from '../support/servers.js';

const team = (files, fields, env) =>
  project(
    { 'patchbay.json': { format: 1, ...fields }, 'agent.json': { mcpServers: [] }, ...files },
    env,
  );
const command = (more) => ({ name: 'db', transport: 'stdio', command: 'db-mcp', ...more });
const findings = async (cli, more = '') =>
  (await cli.json(`check --offline${more}`)).agents[0].findings;
const errors = async (cli, more) =>
  (await findings(cli, more)).filter(({ warning }) => !warning).map(({ code }) => code);

test.each([
  { args: ['postgresql://app:PASSWORD@db.example/app'] },
  { args: ['--password', 'hunter2'] },
  { args: ['--api-key=hunter2'] },
  { args: ['-e', 'DB_PASSWORD=hunter2'] },
  { args: ['-c', 'db-mcp --token hunter2'] },
  { args: ['--header', 'Authorization: Bearer hunter2'] },
  { args: ['Server=db;Password=hunter2'] },
  { env: { DB: 'mysql://app:hunter2@${HOST}/app' } },
  { env: { API_KEY: '${KEY:-hunter2}' } },
  { url: 'https://a.example/mcp?api_key=hunter2' },
  { headers: { 'X-Api-Key': 'hunter2' } },
])('%j holds a secret', (entry) => expect(placesOfSecrets(entry)).toHaveLength(1));

test.each([
  { args: ['postgresql://app:${PASSWORD}@db.example/app', 'git+ssh://git@a.example/b'] },
  { args: ['--token', '${TOKEN}', '--no-auth', 'x', '--auth', 'oauth', '--use-token', '-v'] },
  { args: ['--tenant', '123e4567-e89b-12d3-a456-426614174000', '-e', 'API_KEY'] },
  { args: ['--header', 'Authorization: Bearer ${TOKEN}'] },
  { env: { TOKEN_CACHE_DIR: './cache', APP_CREDENTIALS: '/etc/app/key.json', KEY: '$KEY' } },
  { headers: { 'X-Api-Key': '${process.env.DOCS_API_KEY}', Authorization: 'Bearer ${input:a}' } },
  { url: 'https://a.example/mcp?api_key={KEY}' },
])('%j holds none', (entry) => expect(placesOfSecrets(entry)).toEqual([]));

test('a secret in the agent fails, and is not shown', async () => {
  const args = [`postgresql://app:${MARKER}@db.example/app`];
  const cli = team({ 'agent.json': { mcpServers: [command({ args })] } });
  expect(await errors(cli)).toContain('secret_in_config');
  expect((await cli.run('check --offline')).stdout).not.toContain(MARKER);
});

describe.each([[['claude-code']], [[]]])('with the clients %j', (clients) => {
  const servers = {
    rogue: { command: 'rogue-mcp' },
    s: { command: 's-mcp', env: { SERVICE_API_KEY: MARKER } },
  };
  test.each([{ mcpServers: servers }, servers, { ...servers, mcpServers: {} }])(
    'a denied server and a secret fail (%#)',
    async (file) => {
      const policy = { deniedMcpServers: [{ serverName: 'rogue' }] };
      const cli = team({ '.mcp.json': file }, { clients, policy });
      expect(await errors(cli)).toEqual(['policy_denied', 'secret_in_config']);
    },
  );
});

test('what init would refuse is a warning that does not name it, and fails with --strict', async () => {
  const headers = { 'X-Api-Key': '${process.env.DOCS_API_KEY}' };
  const mcpServers = { docs: { type: 'http', url: 'https://docs.example/', headers } };
  const cli = team({ '.mcp.json': { mcpServers } }, { clients: ['claude-code'] });
  expect(await findings(cli)).toEqual([
    { code: 'unmanaged_server', message: expect.not.stringMatching(/init|secret/), warning: true },
  ]);
  expect((await cli.run('check --offline')).code).toBe(0);
  expect((await cli.run('check --offline --strict')).code).toBe(1);
});

const theirs = { db: { command: 'db-mcp' } };
test.each([
  ['claude-code', '.claude.json', (dir) => ({ projects: { [dir]: { mcpServers: theirs } } })],
  ['gemini', 'system.json', () => ({ mcpServers: theirs })],
  [
    'opencode',
    '.opencode/opencode.json',
    () => ({ mcp: { db: { type: 'local', command: ['x'] } } }),
  ],
])('an entry that overrides ours in %s is reported', async (client, file, make) => {
  const files = { 'agent.json': { mcpServers: [command()] }, [file]: {} };
  const cli = team(
    files,
    { clients: [client] },
    { GEMINI_CLI_SYSTEM_SETTINGS_PATH: 'system.json' },
  );
  expect((await cli.run('setup --yes')).code).toBe(0);
  writeFileSync(join(cli.dir, file), JSON.stringify(make(realpathSync(cli.dir))));
  expect(await errors(cli)).toContain('overridden_server');
  expect((await cli.run('sync')).stdout).toContain('overrides');
  expect(await cli.run('setup')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('overrides'),
  });
});

test('no dry run stores anything', async () => {
  const { url } = await mcpServer();
  const cli = team({
    'agent.json': { mcpServers: [command(), { name: 'crm', transport: 'streamableHttp', url }] },
    'theirs.json': { mcpServers: { s: { command: 's-mcp', env: { API_KEY: MARKER } } } },
  });
  const before = ['agent.json', 'patchbay.json'].map(cli.read);
  for (const line of [
    `add ${url} --name more`,
    'update db --exclude write',
    'remove crm',
    'import theirs.json',
    'lock',
    'sync',
    'export --to cursor --out out.json',
  ]) {
    for (const flags of [
      '--dry-run',
      ...(/^(sync|export)/.test(line) ? [] : ['--dry-run --yes']),
    ]) {
      const { code, stdout, stderr } = await cli.run(`${line} ${flags}`);
      expect([line, code, stdout + stderr]).toEqual([
        line,
        code === 0 ? 0 : 1,
        expect.not.stringMatching(/patchbay answer/),
      ]);
    }
  }
  const store = sqliteStore(join(cli.home, 'patchbay.db'));
  const kinds = [];
  for await (const { kind } of store.dump()) kinds.push(kind);
  await store.close();
  expect(kinds).toEqual([]);
  expect(['agent.json', 'patchbay.json'].map(cli.read)).toEqual(before);
});
