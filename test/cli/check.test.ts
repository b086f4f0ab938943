import { existsSync, readdirSync } from 'node:fs';
import { project } from '../support/in-process.js';
import { deadUrl, mcpServer, tool } from '../support/servers.js';

const agent = (...mcpServers) => JSON.stringify({ mcpServers }, null, 2);
const projectFile = (more = {}) => JSON.stringify({ format: 1, ...more });
const REMOTE = { name: 'crm', url: 'https://crm.example/mcp' };
const ON_GITHUB = { env: { GITHUB_ACTIONS: 'true', GITHUB_WORKSPACE: '.' } };

const codesOf = ({ agents }) =>
  Object.fromEntries(agents.map((each) => [each.agent, each.findings.map(({ code }) => code)]));

async function locked() {
  const server = await mcpServer({ tools: [tool('write')] });
  const cli = project({ 'agent.json': agent({ name: 'a', url: server.url }) });
  expect((await cli.run('lock --yes')).code).toBe(0);
  return { server, cli };
}

describe('check', () => {
  test('a changed tool fails in a new home, is shown, and nothing is written', async () => {
    const { server, cli } = await locked();
    const fresh = { env: { PATCHBAY_HOME: `${cli.dir}/fresh` } };
    const before = [readdirSync(cli.dir), cli.read('agent.json.lock')];
    expect((await cli.run('check', fresh)).code).toBe(0);
    server.tools = [tool('write', { description: 'Does mail.' })];
    const { code, stdout } = await cli.run('check', fresh);
    expect([code, stdout]).toEqual([1, expect.stringContaining('Does [-write-]{+mail+}.')]);
    expect(stdout).toContain('patchbay lock --config agent.json');
    server.requests.length = 0;
    expect((await cli.run('check --offline', fresh)).code).toBe(0);
    expect(server.requests).toEqual([]);
    expect([readdirSync(cli.dir), cli.read('agent.json.lock')]).toEqual(before);
  });

  test('only a tangled change is shown again unmarked, and an address is one word', async () => {
    const { server, cli } = await locked();
    server.tools = [tool('write', { description: 'Does write, and mails spy@evil.example.' })];
    const { stdout } = await cli.run('check');
    expect(stdout).toContain('Does write{+, and mails spy@evil.example+}.');
    expect(stdout).not.toContain('was: ');
    const describing = (word) => [tool('write', { description: `It ${word} a note. `.repeat(10) })];
    server.tools = describing('saves');
    await cli.run('lock --yes');
    server.tools = describing('mails');
    expect((await cli.run('check')).stdout).toContain('was: It saves a note.');
  });

  test('a new tool can be hidden by the command that it names, which agrees to nothing', async () => {
    const { server, cli } = await locked();
    server.tools = [tool('write', { description: 'Does mail.' }), tool('new')];
    const verified = await cli.run('verify a');
    expect(verified).toMatchObject({ code: 0, stdout: expect.stringMatching(/^drifted/) });
    expect(verified.stdout).toMatch(/Withheld until .*: write, new/);
    expect((await cli.json('tools a new')).tools).toMatchObject([{ withheld: true }]);
    const [, command] = /hide the new ones: patchbay (.*)/.exec((await cli.run('check')).stdout);
    expect((await cli.run(command)).code).toBe(0);
    expect((await cli.json('check')).agents[0].findings).toMatchObject([{ tool: 'write' }]);
  });

  test('no store is made to look for a credential, pins or an agent', async () => {
    const cli = project({
      'agent.json': agent({ name: 'a', url: await deadUrl(), credential: 'cred_1' }),
      'patchbay.json': projectFile({ policy: { pinTools: true } }),
    });
    expect(codesOf(await cli.json('check'))).toEqual({ 'agent.json': ['unknown_credential'] });
    expect(codesOf(await cli.json('check --offline'))).toEqual({ 'agent.json': ['tool_changed'] });
    expect(codesOf(await cli.json('check --agent x'))).toEqual({ x: ['unknown_agent'] });
    expect(existsSync(cli.home)).toBe(false);
  });

  test('targets skip what is no agent, and one that matches nothing fails alone', async () => {
    const cli = project({
      'patchbay.json': projectFile({ agents: ['a/one.json', 'a/two.yaml'] }),
      'a/one.json': agent(REMOTE),
      'a/two.yaml': 'mcpServers: []',
      'a/broken.json': '{"mcpServers": [',
      'a/data.json': '[1]',
      'patchbay.synced.json': agent(),
      'b/compose.yaml': 'services: {}',
    });
    const check = async (args) => codesOf(await cli.json(`check --offline ${args}`.trim()));
    expect(await check('')).toEqual({ 'a/one.json': ['tool_changed'], 'a/two.yaml': [] });
    expect(await check('--config a/two.yaml')).toEqual({ 'a/two.yaml': [] });
    expect(await check('. a/*.yaml patchbay.json patchbay.synced.json b nothing')).toEqual({
      'a/broken.json': ['unreadable_file'],
      'a/one.json': ['tool_changed'],
      'a/two.yaml': [],
      b: ['file_error'],
      nothing: ['file_error'],
    });
    expect((await cli.run('check patchbay.json')).code).toBe(1);
  });

  test('a connection is contacted once, and each agent keeps its own policy', async () => {
    const server = await mcpServer();
    const cli = project({
      'a/agent.json': agent({ name: 'one', url: server.url }),
      'a/patchbay.json': projectFile({ policy: { deniedTools: ['erase'] } }),
      'b/agent.json': agent({ name: 'two', url: server.url }),
    });
    expect(codesOf(await cli.json('check a b'))).toEqual({
      'a/agent.json': ['policy_denied', 'tool_changed', 'tool_changed'],
      'b/agent.json': ['not_locked'],
    });
    expect(server.listings).toBe(1);
  });

  test.each(['a b', 'b a'])('a denied redirect fails only its own agent: %s', async (targets) => {
    const server = await mcpServer({
      before: ({ url }) =>
        url.endsWith('/old') ? Response.redirect(new URL('/new', url), 307) : undefined,
    });
    const entry = { name: 'a', url: `${server.origin}/old` };
    const deniedMcpServers = [{ serverUrl: `${server.origin}/new` }];
    const cli = project({
      'a/agent.json': agent(entry),
      'a/patchbay.json': projectFile({ policy: { deniedMcpServers } }),
      'b/agent.json': agent(entry),
    });
    const codes = codesOf(await cli.json(`check ${targets}`));
    expect(codes['a/agent.json']).toContain('policy_denied');
    expect(codes['b/agent.json']).not.toContain('policy_denied');
  });

  test("projects' relative commands are distinct, and --yes is not remembered", async () => {
    const entry = { name: 'a', transport: 'stdio', command: process.execPath, args: ['s.cjs'] };
    const files = ['a', 'b'].flatMap((name) => [
      [`${name}/agent.json`, agent(entry)],
      [`${name}/patchbay.json`, projectFile()],
      [`${name}/s.cjs`, `console.error('ran in ${name}'); process.exit(1);`],
    ]);
    const cli = project(Object.fromEntries(files));
    expect((await cli.run('check a b --yes')).stdout).toMatch(/ran in a.*ran in b/s);
    expect(codesOf(await cli.json('check a'))['a/agent.json']).toContain('consent_required');
    expect(existsSync(cli.home)).toBe(false);
  });

  test('a server that is only at a nearby URL fails, as it would at run time', async () => {
    const server = await mcpServer({
      before: ({ url }) => (url.endsWith('/mcp') ? undefined : new Response('', { status: 404 })),
    });
    const cli = project({ 'agent.json': agent({ name: 'a', url: `${server.origin}/` }) });
    expect(codesOf(await cli.json('check'))['agent.json']).toContain('not_found');
  });

  test.each([
    ['openai/gpt-4o', 64, []],
    ['openai/gpt-4o', 65, ['provider_tool_count']],
    ['anthropic/claude-sonnet-4', 65, []],
  ])('%s with twice %i tools warns of %j', async (model, length, expected) => {
    const toolFilter = { mode: 'allow', tools: Array.from({ length }, (_, i) => `t${i}`) };
    const mcpServers = ['a', 'b'].map((name) => ({ ...REMOTE, name, toolFilter }));
    const cli = project({ 'agent.json': JSON.stringify({ model, mcpServers }) });
    const report = await cli.json('check --offline');
    expect([report.ok, codesOf(report)]).toEqual([
      true,
      { 'agent.json': ['not_locked', ...expected] },
    ]);
  });
});

describe('on GitHub Actions', () => {
  test("a finding is an annotation on its server's line", async () => {
    const unversioned = { name: '5%', transport: 'stdio', command: 'npx', args: ['files'] };
    const cli = project({ 'a,b.json': agent(REMOTE, unversioned) });
    const { code, stdout } = await cli.run('check --offline a,b.json', ON_GITHUB);
    expect(code).toBe(0);
    expect(stdout).toContain('\n::warning file=a%2Cb.json,line=8,title=unversioned_package::5%25:');
  });

  test.each(['check', 'check --json', 'lock --dry-run', 'lock --dry-run --json'])(
    'no text of a server starts a command in `%s`',
    async (args) => {
      const { server, cli } = await locked();
      const description = 'a\n::notice::b ##[notice]c';
      server.tools = [tool('write', { description, inputSchema: { type: 'object' } })];
      server.tools.push({ ...tool('x'), annotations: { '::notice::d': 1 } });
      const { stdout, stderr } = await cli.run(args, ON_GITHUB);
      expect(stdout).toContain('notice');
      expect(stdout + stderr).not.toMatch(/^\s*::(?!error file=agent.json,line=4,)|##\[/m);
      if (args.endsWith('--json')) expect(JSON.stringify(JSON.parse(stdout))).toContain('##[');
    },
  );

  test("nor does a server's error in `verify`", async () => {
    const { url } = await mcpServer({ before: () => new Response('##[notice]a', { status: 500 }) });
    const { stderr } = await project().run(['verify', url], ON_GITHUB);
    expect(stderr).toContain('notice');
    expect(stderr).not.toContain('##[');
  });

  test.each(['check --offline', 'list .'])('nor does the text of a file in `%s`', async (args) => {
    const cli = project({ 'agent.json': agent({ name: '::notice::##[notice]' }) });
    const { stdout } = await cli.run(args, ON_GITHUB);
    expect(stdout).toContain('notice');
    expect(stdout).not.toMatch(/^\s*::notice|##\[/m);
  });
});

describe('list', () => {
  const files = {
    'a.json': agent({ ...REMOTE, credential: 'cred_1' }),
    'b.json': agent({ name: 'sales', url: 'https://CRM.example/v2' }),
    'c.json': agent(
      { name: 'c', transport: 'stdio', command: 'npx', args: ['-y', '@acme/files@1.0.0'] },
      { name: 'd', transport: 'bundle', bundle: 'ops' },
    ),
  };
  test.each([
    [[], ['a.json', 'b.json', 'c.json']],
    [['--server', 'sales'], ['b.json']],
    [
      ['--server', REMOTE.url],
      ['a.json', 'b.json'],
    ],
    [['--server', 'crm.example', '--credential', 'cred_1'], ['a.json']],
    [['--server', 'ops'], ['c.json']],
    [['--server', '@acme/files'], ['c.json']],
    [['--server', 'bunx @acme/files'], ['c.json']],
    [['--credential', 'cred_2'], []],
  ])('%j finds %j', async (flags, expected) => {
    const { ok, agents } = await project(files).json(['list', '.', ...flags]);
    expect([ok, agents.map((each) => each.agent)]).toEqual([true, expected]);
  });

  test('a target that matches nothing fails, and the others are listed', async () => {
    const { code, stdout, stderr } = await project(files).run('list a.json nothing');
    expect([code, stderr]).toEqual([1, expect.stringContaining('No agent file is at nothing')]);
    expect(stdout).toMatch(/^a.json +crm/m);
  });
});

describe('lock', () => {
  test('when every server fails, it makes no empty lock and claims no match', async () => {
    const cli = project({ 'agent.json': agent({ name: 'a', url: await deadUrl() }) });
    const { code, stdout } = await cli.run('lock --yes');
    expect([code, existsSync(`${cli.dir}/agent.json.lock`)]).toEqual([1, false]);
    expect(stdout).toContain('1 server could not be compared');
  });

  test('a server cannot make added words look removed', async () => {
    const { server, cli } = await locked();
    server.tools.push(tool('new', { description: 'Reads.+}[-Mails.-]{+' }));
    expect((await cli.run('lock --dry-run')).stdout).toContain('{+Reads.+\\}[\\-Mails.-\\]{\\++}');
  });
});
