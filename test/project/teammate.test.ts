// What a second person meets in a clone of a project whose servers need keys.

import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { project } from '../support/in-process.js';
import { MARKER, mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const before = `if (!/^right/.test(process.env.NOTES_KEY)) { console.error('bad key'); process.exit(1) }`;
const NOTES = {
  ...stdioServer({ before }),
  name: 'notes',
  env: { WORKSPACE: 'acme' },
  credential: '@user',
  metadata: { variables: ['NOTES_KEY'] },
};
const BUMPED = { ...NOTES, args: [...NOTES.args, 'v2'] };

const clone = (...mcpServers) =>
  project({ 'patchbay.json': { format: 1 }, 'agent.json': { mcpServers } });
const write = (cli, file, value) => writeFileSync(join(cli.dir, file), JSON.stringify(value));
const pull = (cli, ...mcpServers) => write(cli, 'agent.json', { mcpServers });
const stored = async (cli) => (await cli.json('credentials list')).credentials;
const says = (code, text) => ({ code, stdout: expect.stringContaining(text) });

describe("a command's variables", () => {
  test('are named in the file that init writes, and to a teammate', async () => {
    const { command, args } = NOTES;
    const notes = { command, args, env: { WORKSPACE: 'acme', NOTES_KEY: 'right-ann' } };
    const cli = project({ '.mcp.json': { mcpServers: { notes } } });
    await cli.run('init --yes --no-verify');
    expect(JSON.parse(cli.read()).mcpServers).toMatchObject([{ metadata: NOTES.metadata }]);

    rmSync(join(cli.dir, '.mcp.json'));
    const bob = { env: { PATCHBAY_HOME: `${cli.home}-2` } };
    const { stdout } = await cli.run('setup', bob);
    expect(stdout.match(/notes in agent.json/g)).toHaveLength(1);
    expect(stdout).toMatch(/not agreed +notes.*WORKSPACE=acme .*needs NOTES_KEY/s);
    expect(existsSync(join(cli.dir, '.mcp.json'))).toBe(false);
    await cli.run('setup --yes', bob);
    expect(readFileSync(join(cli.dir, '.mcp.json'), 'utf8')).toContain('"notes"');
  });

  test('are named in the entry that add writes', async () => {
    const cli = clone();
    await cli.run('add --name notes --env NOTES_KEY=right-ann --no-verify --stdio -- notes');
    expect(cli.servers()).toMatchObject([{ metadata: NOTES.metadata }]);
  });

  test.each([
    ['NOTES_TOKEN=right', 'takes only NOTES_KEY'],
    ['NOTES_KEY=right\nOTHER=1', 'takes only NOTES_KEY'],
    ['NOTES_KEY=', 'NOTES_KEY is missing or empty'],
    ['\n', 'Nothing came on stdin'],
  ])('are not kept from %j', async (input, text) => {
    const cli = clone(NOTES);
    expect(await cli.run('setup notes --yes', { input })).toMatchObject(says(1, text));
    expect(await stored(cli)).toEqual([]);
  });

  test('are kept with a note when the command exits, since a script cannot try again', async () => {
    const cli = clone(NOTES);
    expect(await cli.run('setup notes --yes', { input: 'wrong' })).toMatchObject(
      says(0, 'bad key'),
    );
  });

  test('are stored untried before a yes, and later input replaces nothing', async () => {
    const cli = clone(NOTES);
    const input = 'right+b64==\n';
    expect(await cli.run('setup notes', { input })).toMatchObject(says(0, 'not tried'));
    const again = await cli.run('setup notes --yes', { input: 'next-server' });
    expect(again).toMatchObject(says(0, 'patchbay credentials replace notes'));
    expect((await cli.run('verify notes')).code).toBe(0);
  });

  test('need not include a setting that the environment gives later', async () => {
    const cli = clone({ ...NOTES, env: { REGION: '${REGION}' } });
    expect((await cli.run('setup notes --yes', { input: 'right' })).code).toBe(0);
    expect((await cli.run('verify notes', { env: { REGION: 'eu' } })).code).toBe(0);
  });

  test("are named in a model's request, and replaced by the value alone", async () => {
    const cli = clone(NOTES);
    await cli.tool('ask_credential', { credentialType: 'environment', server: 'notes' });
    expect((await cli.json('answer')).requests).toMatchObject([NOTES.metadata]);
    await cli.run('setup notes', { input: 'wrong' });
    await cli.run('credentials replace notes', { input: 'right\n' });
    expect((await cli.run('verify notes --yes')).code).toBe(0);
  });

  test('are asked for again when one is added, and the others stay', async () => {
    const cli = clone(NOTES);
    await cli.run('setup notes', { input: 'right' });
    pull(cli, { ...NOTES, metadata: { variables: ['NOTES_KEY', 'PIN'] } });
    expect(await cli.run('setup --yes')).toMatchObject(says(1, 'needs PIN'));
    expect((await cli.run('setup notes', { input: '1234' })).code).toBe(0);
    expect((await cli.run('setup')).code).toBe(0);
  });
});

describe('after a command has changed', () => {
  async function bumped() {
    const cli = clone(NOTES);
    await cli.run('setup --yes');
    await cli.run('setup notes', { input: 'right' });
    pull(cli, BUMPED);
    return cli;
  }

  test('a yes carries the credential over', async () => {
    const cli = await bumped();
    expect((await cli.run('credentials list')).stdout).toContain('another command of notes');
    expect(await cli.run('setup')).toMatchObject(says(1, 'earlier command'));
    expect(await cli.run('setup --yes')).toMatchObject(says(0, ' v2'));
    expect((await cli.run('verify notes')).code).toBe(0);
  });

  test('without a yes, a new value leaves the old credential to the old command', async () => {
    const cli = await bumped();
    await cli.run('setup notes', { input: 'wrong' });
    expect((await stored(cli)).map(({ bindings }) => bindings.length)).toEqual([1, 1]);
    pull(cli, NOTES);
    expect((await cli.run('verify notes')).code).toBe(0);
  });

  test('neither another project nor another agent gets it by the name', async () => {
    const cli = await bumped();
    const other = clone(BUMPED);
    const sameHome = { env: { PATCHBAY_HOME: cli.home } };
    expect(await other.run('setup --yes', sameHome)).toMatchObject(says(1, 'missing'));
    pull(cli, NOTES);
    write(cli, 'staging.json', { mcpServers: [BUMPED] });
    write(cli, 'patchbay.json', { format: 1, agents: ['agent.json', 'staging.json'] });
    expect(await cli.run('setup --yes')).toMatchObject(says(1, 'missing'));
    expect((await stored(cli))[0].bindings).toHaveLength(1);
  });
});

test('setup names a variable that the environment lacks', async () => {
  const { url } = await mcpServer();
  const { command, args } = NOTES;
  const mcpServers = {
    notes: { command, args, env: { NOTES_KEY: '${NOTES_KEY}', LEVEL: '${LEVEL:-1}' } },
    crm: { type: 'http', url, headers: { Authorization: 'Bearer ${CRM_TOKEN}' } },
  };
  const cli = project({ '.mcp.json': { mcpServers } });
  await cli.run('init --yes --no-verify');
  for (const env of [{}, { PATCHBAY_HOME: `${cli.home}-2` }]) {
    const { code, stdout } = await cli.run('setup --yes', { env });
    expect([code, stdout]).toEqual([1, expect.stringMatching(/needs NOTES_KEY .*CRM_TOKEN/s)]);
  }
  const piped = await cli.run('setup notes', { input: 'NOTES_KEY=right' });
  expect(piped).toMatchObject(says(1, '"credential": "@user"'));
  expect((await cli.run('setup', { env: { NOTES_KEY: 'a', CRM_TOKEN: 'b' } })).code).toBe(0);
});

describe('a remote server', () => {
  async function withCrm() {
    const { url } = await mcpServer({ token: MARKER });
    const cli = clone({ name: 'crm', url, authentication: 'bearerAuth', credential: '@user' });
    return { cli, url };
  }

  test("that setup has a key for leaves no request, and a person's hints name commands", async () => {
    const { cli } = await withCrm();
    const { stdout } = await cli.run('check');
    expect(stdout).toContain('`patchbay setup crm`');
    expect(stdout).not.toContain('ask_credential');
    await cli.run('verify crm');
    expect((await cli.json('answer')).requests).toHaveLength(1);
    await cli.run('setup crm', { input: MARKER });
    expect((await cli.json('answer')).requests).toEqual([]);
  });

  test('refuses a mistyped answer, and the request stays open', async () => {
    const { cli } = await withCrm();
    const { requestId } = await cli.json('verify crm');
    const mistyped = await cli.json(`answer ${requestId}`, { input: 'mistyped' });
    expect(mistyped.code).toBe('invalid_input');
    expect((await cli.run(`answer ${requestId}`, { input: MARKER })).code).toBe(0);
    expect(await stored(cli)).toMatchObject([{ name: 'crm' }]);
  });

  test('gives its name to replace and remove, and setup sees a rejected key', async () => {
    const { cli, url } = await withCrm();
    const add = `credentials add --type httpBearerAuth --name crm --url ${url}`;
    await cli.run(`${add}/elsewhere`, { input: 'x' });
    expect((await cli.json('credentials remove crm --yes')).code).toBe('unknown_credential');
    await cli.run('setup crm', { input: MARKER });
    await cli.run('credentials replace crm', { input: 'mistyped' });
    expect(await cli.run('setup')).toMatchObject(says(1, 'refused'));

    pull(cli);
    const [first, second] = await stored(cli);
    expect(first.name).not.toBe(second.name);
    await cli.run(`credentials rename ${first.id} spare`);
    await cli.run('credentials remove spare');
    expect(await stored(cli)).toHaveLength(1);
  });

  test('that a model cannot reach is asked for with a warning and the way out', async () => {
    const { cli, url } = await withCrm();
    const way = expect.stringContaining('patchbay settings add allowHosts 127.0.0.1:');
    const blocked = await cli.tool('verify_mcp_server', { name: 'other', url });
    expect(blocked).toMatchObject({ code: 'blocked', hint: way });
    const asked = await cli.tool('ask_credential', { credentialType: 'httpBearerAuth', url });
    expect(asked).toMatchObject({ pending: true, hint: way });
    expect((await cli.json('answer')).requests).toMatchObject([{ message: way }]);
  });
});

test('setup goes through when the lock has merge markers', async () => {
  const cli = clone(NOTES);
  write(cli, 'patchbay.json', { format: 1, clients: ['claude-code'] });
  writeFileSync(join(cli.dir, 'agent.json.lock'), '<<<<<<< a\n=======\n>>>>>>> b\n');
  await cli.run('setup notes --yes', { input: 'right' });
  expect(await cli.run('setup --yes')).toMatchObject(says(0, 'merge markers'));
});
