// What sync makes of a client's file that git or a person has changed.

import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { project } from '../support/in-process.js';
import { MARKER } from '../support/servers.js';

const direct = (name) => ({ name, transport: 'streamableHttp', url: `https://${name}.example/` });
const guarded = (name) => ({ ...direct(name), toolFilter: { mode: 'allow', tools: ['read'] } });
const team = (client, files, direct) =>
  project({ 'patchbay.json': { format: 1, clients: [client], direct }, ...files });
const write = (cli, name, text) => writeFileSync(join(cli.dir, name), text);
const findings = async (cli) =>
  (await cli.json('check --offline')).agents[0].findings.filter(
    ({ code }) => code !== 'tool_changed',
  );
const conflict = (ours, theirs) => `<<<<<<< HEAD\n${ours}=======\n${theirs}>>>>>>> other\n`;

function syncTo(cli, ...mcpServers) {
  write(cli, 'agent.json', JSON.stringify({ mcpServers }));
  return cli.run('sync');
}

test.each([
  ['claude-code', '.mcp.json', ''],
  [
    'cursor',
    '.cursor/mcp.json',
    '{\r\n\t"mcpServers": {\r\n\t\t"mine": {"command": "x"}\r\n\t}\r\n}',
  ],
  ['codex', '.codex/config.toml', ''],
])('a server that comes back to %s takes its old place', async (client, file, text) => {
  const cli = team(client, { [file]: text });
  const [a, b, c] = ['a', 'b', 'c'].map(guarded);
  await syncTo(cli, a, b, c);
  const before = cli.read(file);
  for (const rest of [
    [b, c],
    [a, c],
  ]) {
    await syncTo(cli, ...rest);
    await syncTo(cli, a, b, c);
    expect(cli.read(file)).toBe(before);
  }
});

test.each([
  ['claude-code', '.mcp.json', guarded],
  ['claude-code', '.mcp.json', direct],
  ['codex', '.codex/config.toml', guarded],
])('merge markers around what sync wrote for %s are mended (%#)', async (client, file, entry) => {
  const cli = team(client, {}, entry === direct ? ['a', 'b'] : []);
  const files = entry === direct ? [file, 'patchbay.synced.json'] : [file];
  const sides = [];
  for (const name of ['a', 'b']) {
    await syncTo(cli, entry(name));
    sides.push(files.map(cli.read));
  }
  for (const [at, name] of files.entries()) write(cli, name, conflict(sides[0][at], sides[1][at]));
  write(cli, 'agent.json', JSON.stringify({ mcpServers: [entry('a'), entry('b')] }));
  expect((await findings(cli)).map(({ message }) => message)).toEqual(
    files.map((name) => `${name} has merge markers. Run \`patchbay sync\`.`),
  );
  expect(await cli.run('sync')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('merge markers'),
  });
  expect(await findings(cli)).toEqual([]);
});

test.each(['{"mcpServers": {"mine": {"command": "x"}}}\n', '// Mine.\n{}\n', '{\n'])(
  'merge markers around %j are left, with the way out',
  async (theirs) => {
    const text = conflict('{}\n', theirs);
    const cli = team('claude-code', { '.mcp.json': text });
    const { code, stdout } = await syncTo(cli, guarded('a'));
    expect([code, cli.read('.mcp.json')]).toEqual([1, text]);
    expect(stdout).toMatch(/merge markers.* Take either side/);
  },
);

test('an entry with a secret is reported, and a missing file is called so', async () => {
  const headers = { Authorization: `Bearer ${MARKER}` };
  const mcpServers = { wiki: { type: 'http', url: 'https://wiki.example/', headers } };
  const cli = team('claude-code', { '.mcp.json': { mcpServers } });
  const message =
    '"wiki" in .mcp.json holds a secret as plain text, in its header "Authorization". `patchbay init` moves it into the vault.';
  expect(await syncTo(cli, guarded('a'))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(message),
  });
  expect(await findings(cli)).toEqual([{ code: 'secret_in_config', message }]);
  rmSync(join(cli.dir, '.mcp.json'));
  expect(await findings(cli)).toMatchObject([{ message: expect.stringContaining('is missing') }]);
});
