import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { convert } from '../../src/clients/import-entry.js';
import { setEnv } from '../support/cleanup.js';
import { project } from '../support/in-process.js';
import { deadUrl, MARKER, mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const withFile = (mcpServers) => project({ '.mcp.json': JSON.stringify({ mcpServers }) });

test("a client's file is diagnosed in place, and its secret is not stored", async () => {
  const server = await mcpServer({ token: MARKER });
  const cli = withFile({
    crm: { type: 'http', url: server.url, headers: { Authorization: `Bearer ${MARKER}` } },
    gone: { type: 'http', url: await deadUrl() },
    off: { command: 'x', disabled: true },
    synced: { command: 'patchbay', args: ['run', 'crm'] },
  });
  const checked = await cli.json('check .mcp.json');
  expect(checked.agents[0].findings).toMatchObject([
    { server: 'gone', code: 'unreachable' },
    { code: 'secret_in_config' },
  ]);
  expect(existsSync(join(cli.home, 'patchbay.db'))).toBe(false);
  const listed = await cli.run('list --config .mcp.json');
  expect(listed.stdout).toContain(server.url);
  expect(listed.stdout).not.toContain(MARKER);
  expect(listed.stderr).toMatch(/off in .mcp.json is left out.*synced in .mcp.json is left out/s);
  expect((await cli.run('list .mcp.json')).stdout).toContain(server.url);
  const { servers } = await cli.json('verify --all --config .mcp.json');
  expect(servers.map(({ ok }) => ok)).toEqual([true, false]);
  expect((await cli.run('tools crm --config .mcp.json')).stdout).toContain('erase');
  expect((await cli.run('call crm read --config .mcp.json')).stdout).toContain('did read');
  expect((await cli.run('credentials list --json')).stdout).not.toContain('crm');
});

test('its commands start only after consent', async () => {
  const { command, args } = stdioServer({ before: "fs.writeFileSync('started', '')" });
  const cli = withFile({ local: { command, args } });
  for (const words of ['verify --all', 'verify local', 'tools local', 'call local read', 'check']) {
    const { stdout } = await cli.run(`${words} --config .mcp.json --json`);
    expect(stdout).toContain('consent_required');
  }
  expect(existsSync(join(cli.dir, 'started'))).toBe(false);
  expect((await cli.run('verify local --yes --config .mcp.json')).code).toBe(0);
  expect((await cli.run('call local read --config .mcp.json')).code).toBe(0);
});

test.each([
  'verify --all --config .mcp.json',
  'verify crm --config .mcp.json',
  'tools crm --config .mcp.json',
  'call crm read --config .mcp.json',
  'check .mcp.json',
  'init',
  'import .mcp.json',
  'import .mcp.json --dry-run',
])('`%s` sends a variable to a URL only after a yes', async (words) => {
  const server = await mcpServer({ token: MARKER });
  const crm = { type: 'http', url: server.url, headers: { Authorization: 'Bearer ${KEY}' } };
  const cli = project({ '.mcp.json': { mcpServers: { crm } } }, { KEY: MARKER });
  const { code, stdout, stderr } = await cli.run(words);
  expect([code, server.requests]).toEqual([1, []]);
  expect(stdout + stderr).toContain(`agree to send the value of KEY to ${server.url}`);
  expect(stdout + stderr).toContain('--yes');
  expect((await cli.run(`${words} --yes`)).code).toBe(0);
  expect(server.requests).not.toEqual([]);
});

test.each([
  ['https://crm.example/mcp?key=${KEY}', ['KEY']],
  ['https://${TENANT}.crm.example/${PART:-mcp}', ['TENANT']],
])('%s sends %j', (url, sends) => {
  setEnv({ TENANT: 'acme' });
  expect(convert({ name: 'a', url }, 'a').sends).toEqual(sends);
});

test('a write there points to init', async () => {
  const text = JSON.stringify({ servers: { crm: { url: 'https://crm.example/mcp' } } });
  const cli = project({ '.vscode/mcp.json': text });
  for (const words of ['remove crm', 'lock', 'verify --all --fix', 'add --stdio --name x node']) {
    expect((await cli.run(`${words} --config .vscode/mcp.json`)).stderr).toContain('patchbay init');
  }
  expect(cli.read('.vscode/mcp.json')).toBe(text);
});
