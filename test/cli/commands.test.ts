import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import Module from 'node:module';
import { join } from 'node:path';
import { append } from '../support/builder.js';
import { cleanUp } from '../support/cleanup.js';
import { project } from '../support/in-process.js';
import { needs } from '../support/needs.js';
import { BIN, until, project as withProcesses } from '../support/processes.js';
import { deadUrl, MARKER, mcpServer } from '../support/servers.js';

test.each([
  ['frobnicate', 2],
  ['verify', 2],
  ['verify x --timeout-ms soon', 2],
  ['tool nope', 2],
  ['init --client n8n-workflow', 2],
  ['settings set colour red', 2],
  ['credentials add --type httpBearerAuth', 2],
  ['remove nobody', 1],
  ['patch missing.json', 1],
  ['list --config .', 1],
  ['add xqzvbnm', 1],
  ['answer req_0', 1],
  ['call a b {', 1],
  ['host missing', 1],
  ['migrate missing .', 1],
  ['undo', 1],
])('`%s` exits with %i and says why, and --json prints one value', async (args, code) => {
  const cli = project();
  const [plain, json] = [await cli.run(args), await cli.run(`${args} --json`)];
  expect(plain).toMatchObject({ code, stderr: expect.stringContaining('error:') });
  expect([json.code, JSON.parse(json.stdout).ok, existsSync(join(cli.dir, 'agent.json'))]).toEqual([
    code,
    false,
    false,
  ]);
});

test.each([
  ['frobnicate', 2],
  ['remove nobody', 1],
])('the built command exits as `%s` says', async (args, code) => {
  expect((await withProcesses().run(args)).code).toBe(code);
});

test('add, list and remove do what their flags say, and show the diff', async () => {
  const { url, host } = await mcpServer();
  const cli = project({ 'a.yaml': 'name: mine # kept\n' });
  const run = (args) => cli.run(`${args} --config a.yaml`);
  expect((await run(`add ${url} --name crm --dry-run`)).stdout).toContain('+  - name: crm');
  expect(cli.read('a.yaml')).toBe('name: mine # kept\n');
  await run(
    `add ${url} --name crm --exclude erase --approval all --allow-host ${host} --allow-host unused`,
  );
  expect((await run('list')).stdout).toMatch(/crm +streamableHttp +2 tools +all/);
  expect(await cli.json('settings')).toEqual({ allowHosts: [host] });
  expect((await run('remove crm')).stdout).toContain('-  - name: crm');
  expect(cli.read('a.yaml')).toBe('name: mine # kept\nmcpServers: []\n');
});

test('the operator may reach a private address and skip verification, and `tool` may not', async () => {
  const { url } = await mcpServer();
  const cli = project();
  expect(await cli.json(['verify', url])).toMatchObject({ ok: true });
  expect(await cli.tool('verify_mcp_server', { name: 'a', url })).toMatchObject({
    code: 'blocked',
  });
  const input = JSON.stringify([append({ name: 'a', url: await deadUrl() })]);
  expect([
    (await cli.json('patch -', { input })).ok,
    (await cli.json('patch - --no-verify', { input })).ok,
  ]).toEqual([false, true]);
});

test("Node's compile cache is kept in the home, and a damaged one costs only time", async () => {
  const cli = withProcesses({}, { NODE_COMPILE_CACHE: '' });
  await cli.run('search jira');
  await cli.run('search jira');
  const files = readdirSync(cli.home, { recursive: true }).filter((name) =>
    /^compiled[\\/].+[\\/]/.test(name),
  );
  expect(files.length > 0).toBe('enableCompileCache' in Module);
  for (const name of files) writeFileSync(join(cli.home, name), 'garbage');
  expect((await cli.json('search jira')).results[0].name).toBe('atlassian');
});

needs('tmux').test('on a terminal, add is a wizard that hides the secret', async () => {
  const { url } = await mcpServer({ token: MARKER });
  const cli = project({ 'team.json': [{ name: 'wombat', url, credentialType: 'httpBearerAuth' }] });
  const tmux = (...args) =>
    execFileSync('tmux', ['-u', '-S', join(cli.dir, 'tmux'), ...args], {
      cwd: cli.dir,
      env: { ...process.env, ...cli.env },
      encoding: 'utf8',
    });
  tmux(
    'new-session',
    '-d',
    '-x',
    '110',
    '-y',
    '90',
    `'${process.execPath}' '${BIN}' add wombat --catalog team.json; echo ended; sleep 60`,
  );
  cleanUp.push(() => tmux('kill-server'));
  const screen = () => tmux('capture-pane', '-p');
  for (const [prompt, ...keys] of [
    ['Which server?', 'Enter'],
    ['A name for it', 'Enter'],
    ['How do you sign in', 'Enter'],
    ['The token', MARKER, 'Enter'],
    ['Which tools may', 'Down', 'Down', 'Space', 'Enter'],
    ['Which need approval', 'Enter'],
    ['Write this to agent.json?', 'Enter'],
    ['Added "wombat"'],
    // The command still writes its compile cache after its last line, into the folder that goes.
    ['\nended'],
  ]) {
    await until(() => screen().includes(prompt));
    for (const key of keys) tmux('send-keys', key);
  }
  expect(screen()).not.toContain(MARKER);
  expect(cli.servers()).toMatchObject([
    { toolFilter: { tools: ['read', 'write'] }, approval: { tools: ['write'] } },
  ]);
});

test('call prints the data that the text does not hold', async () => {
  const { url } = await mcpServer({
    call: ({ arguments: { text } }) => ({
      content: [{ type: 'text', text }],
      structuredContent: { n: 2 },
    }),
  });
  const cli = project({ 'agent.json': { mcpServers: [{ name: 'a', url }] } });
  const printed = async (text) =>
    (await cli.run(['call', 'a', 'write', JSON.stringify({ text }), '--config', 'agent.json']))
      .stdout;
  expect(await printed('Found some.')).toBe('Found some.\n{\n  "n": 2\n}\n');
  expect(await printed('{"n":2}')).toBe('{"n":2}\n');
});
