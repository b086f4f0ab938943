// After `init` a client starts each server as before, and after `eject` its file is what it was.
import { execFileSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import fc from 'fast-check';
import { stringify as toToml } from 'smol-toml';
import { CLIENTS, projectFilesOf } from '../../src/clients/files.js';
import { project } from '../support/in-process.js';
import { needs } from '../support/needs.js';
import { answeringCode } from '../support/packages.js';
import { MARKER, mcpServer } from '../support/servers.js';

// It answers backwards, since a secret in a result is masked.
const SEES = `JSON.stringify({ args: process.argv.slice(2), cwd: process.cwd(),
  env: Object.fromEntries(Object.entries(process.env).filter(([name]) => /^(NOTES_API|TOKEN_CACHE|REGION)/.test(name))) })`;
const SCRIPT = { 'server.cjs': answeringCode(`[...${SEES}].reverse().join('')`) };
const LOCAL = { command: 'node', args: ['server.cjs'] };
const KEYED = { ...LOCAL, env: { NOTES_API_KEY: MARKER } };
const seen = async (cli, name = 's') =>
  JSON.parse([...(await cli.run(`call ${name} read`)).stdout].reverse().join(''));
const git = ({ dir }, ...args) => execFileSync('git', args, { cwd: dir, stdio: 'ignore' });
const ignore = () => {};

const someOf = (values) => fc.subarray(Object.entries(values)).map(Object.fromEntries);
const setups = fc.record({
  args: fc.subarray([
    'a b',
    '--flag=1',
    `postgresql://app:${MARKER}@db.example/app`,
    `--token=${MARKER}x`,
  ]),
  env: someOf({ NOTES_API_KEY: MARKER, TOKEN_CACHE_DIR: './cache', REGION: 'eu' }),
  headers: someOf({ Authorization: `Bearer ${MARKER}`, 'X-Region': 'eu' }),
  fields: someOf({ description: 'Mine.', timeout: 9000, alwaysLoad: true }),
  foreign: fc.constantFrom({}, {}, {}, { envFile: '.env' }, { dev: { watch: '*.js' } }),
  indent: fc.constantFrom('', '  ', '\t'),
  eol: fc.constantFrom('\n', '\r\n'),
});
const inProjects = CLIENTS.filter((client) => projectFilesOf(client, '/p').length > 0);

test.each(inProjects.map((client) => [client.id, client]))('any file of %s', async (id, client) => {
  const remote = await mcpServer();
  const file = projectFilesOf(client, '/p')[0].slice(3);
  async function holds({ args, env, headers, fields, foreign, indent, eol }) {
    const document = { theme: 'dark' };
    const losses = { note: ignore, widens: ignore, leaves: ignore, skip: ignore };
    client.write(
      document,
      { name: 's', command: 'node', args: ['server.cjs', ...args], env },
      losses,
    );
    client.write(document, { name: 'r', url: remote.url, transport: 'streamableHttp' }, losses);
    const { s, r } = document[client.container];
    Object.assign(s, fields, foreign);
    r[id === 'codex' ? 'http_headers' : 'headers'] = headers;
    const body =
      id === 'codex'
        ? `# Mine\n${toToml(document)}`
        : `// Mine\n${JSON.stringify(document, null, indent)}`;
    const text = body.replaceAll('\n', eol);
    const cli = project({ ...SCRIPT, [file]: text });

    const { ok, taken, left } = await cli.json('init --yes');
    const isLeft = Object.keys(foreign).length > 0;
    expect([ok, taken, left.map(({ name }) => name)]).toEqual([
      true,
      isLeft ? ['r'] : ['s', 'r'],
      isLeft ? ['s'] : [],
    ]);
    for (const key of Object.keys({ ...fields, ...foreign })) expect(cli.read(file)).toContain(key);
    expect(cli.read() + cli.read('agent.json.lock') + (isLeft ? '' : cli.read(file))).not.toContain(
      MARKER,
    );
    if (!isLeft) expect(await seen(cli)).toEqual({ args, env, cwd: realpathSync(cli.dir) });
    await cli.run('call r read');
    for (const [name, value] of Object.entries(headers))
      expect(remote.requests.at(-1).headers[name.toLowerCase()]).toBe(value);

    await cli.run('eject');
    expect(cli.read(file)).toBe(text);
  }
  await fc.assert(fc.asyncProperty(setups, holds), {
    numRuns: 3,
    seed: id.length,
    endOnFailure: true,
  });
});

test('a bare map is edited as one, and a setting stays in the config', async () => {
  const bare = { s: { ...KEYED, env: { ...KEYED.env, TOKEN_CACHE_DIR: './cache' } } };
  const cli = project({ ...SCRIPT, '.mcp.json': bare });
  await cli.run('init --yes');
  expect(Object.keys(JSON.parse(cli.read('.mcp.json')))).toEqual(['s']);
  expect(cli.read('.mcp.json')).not.toContain(MARKER);
  expect((await cli.run('export --to cursor')).stdout).toContain('"TOKEN_CACHE_DIR": "./cache"');
});

test('two spellings of the folder are one server, and each file gets its own back', async () => {
  const at = (folder) => ({ ...LOCAL, args: ['server.cjs', folder] });
  const files = {
    '.cursor/mcp.json': {
      mcpServers: { s: at('${workspaceFolder}'), only: at('${workspaceFolder}/src') },
    },
    '.mcp.json': { mcpServers: { s: at('.') } },
  };
  const cli = project({ ...SCRIPT, ...files });
  const before = Object.keys(files).map((file) => cli.read(file));
  expect(await cli.json('init --yes')).toMatchObject({ ok: true, left: [] });
  expect(cli.read()).not.toContain(cli.dir);
  expect((await seen(cli, 'only')).args).toEqual([`${realpathSync(cli.dir)}/src`]);
  await cli.run('eject');
  expect(Object.keys(files).map((file) => cli.read(file))).toEqual(before);
});

test('a name that two files give to different servers stays theirs', async () => {
  const cli = project({
    ...SCRIPT,
    '.mcp.json': { mcpServers: { s: LOCAL } },
    '.cursor/mcp.json': { mcpServers: { s: KEYED } },
  });
  const { code, stdout } = await cli.run('init --yes');
  expect([code, await cli.servers()]).toEqual([0, []]);
  expect(stdout).toContain('Left s in .mcp.json as it is. .cursor/mcp.json has another server');
});

for (const command of ['eject', 'undo'])
  needs('git').test(`${command} puts a secret back only where git does not track it`, async () => {
    const document = { mcpServers: { s: KEYED } };
    const cli = project({ ...SCRIPT, '.mcp.json': document, '.cursor/mcp.json': document });
    git(cli, 'init');
    git(cli, 'add', '.cursor');
    await cli.run('init --yes');
    await cli.run(command);
    expect(JSON.parse(cli.read('.mcp.json'))).toEqual(document);
    expect(JSON.parse(cli.read('.cursor/mcp.json')).mcpServers.s.env).toEqual({
      NOTES_API_KEY: '${env:NOTES_API_KEY}',
    });
  });

test('a changed server is exported after a yes, and sync leaves it alone', async () => {
  const cli = project({ ...SCRIPT, '.mcp.json': { mcpServers: { s: KEYED, t: LOCAL } } });
  await cli.run('init --yes');
  await cli.run('update s --approval all --yes');
  expect((await cli.run('eject s')).stdout).toMatch(/cannot hold its approval[\s\S]*give --yes/);
  await cli.run('eject s --yes');
  expect((await cli.run('sync')).code).toBe(0);
  const { s, t } = JSON.parse(cli.read('.mcp.json')).mcpServers;
  expect([s, t.args.at(-1)]).toMatchObject([KEYED, 't']);
});
