import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { project } from '../support/in-process.js';
import { deadUrl, mcpServer, tool } from '../support/servers.js';

const columns = ({ stdout }, name) =>
  stdout
    .split('\n')
    .map((line) => line.split(/ {2,}/))
    .find(([first]) => first === name)
    .slice(2, 4);

test('list says what the entry and the policy leave, and makes no store', async () => {
  const url = await deadUrl();
  const filter = (mode, ...tools) => ({ toolFilter: { mode, tools } });
  const mcpServers = [
    { name: 'open', url },
    { name: 'most', url, ...filter('exclude', 'erase'), approval: { mode: 'global' } },
    {
      name: 'some',
      url,
      ...filter('allow', 'read', 'write'),
      approval: { mode: 'selected', tools: ['write', 'erase'] },
    },
  ];
  const cli = project({
    'agent.json': { mcpServers },
    'none.json': { allowedMcpServers: [] },
    'policy.json': { deniedTools: ['write'] },
  });
  const listed = await cli.run('list');
  expect(columns(listed, 'open')).toEqual(['all', '-']);
  expect(columns(listed, 'most')).toEqual(['all but 1 tool', 'all']);
  expect(columns(listed, 'some')).toEqual(['2 tools', '1 tool']);
  expect(columns(await cli.run('list --policy policy.json'), 'some')).toEqual([
    '1 tool, 1 denied',
    '-',
  ]);
  expect(columns(await cli.run('list --policy none.json'), 'open')).toEqual(['denied', '-']);
  expect((await cli.run('list agent.json')).stdout).toMatch(
    /some +streamableHttp +2 tools +1 tool/,
  );
  expect(existsSync(join(cli.home, 'patchbay.db'))).toBe(false);
});

test('list counts by the pins without asking the server, and outlasts a damaged lock', async () => {
  const server = await mcpServer();
  const entry = { name: 'a', url: server.url };
  const cli = project({ 'agent.json': { mcpServers: [entry] } });
  await cli.run('lock --yes');
  const asked = server.requests.length;
  expect(columns(await cli.run('list'), 'a')).toEqual(['3 tools', '-']);
  const toolFilter = { mode: 'allow', tools: ['read', 'unpinned'] };
  const mcpServers = [{ ...entry, toolFilter }];
  writeFileSync(join(cli.dir, 'agent.json'), JSON.stringify({ mcpServers }));
  expect(columns(await cli.run('list'), 'a')).toEqual(['1 tool, 1 withheld', '-']);
  expect(server.requests).toHaveLength(asked);
  writeFileSync(join(cli.dir, 'agent.json.lock'), '{');
  const damaged = await cli.run('list');
  expect([columns(damaged, 'a'), damaged.stderr]).toEqual([
    ['?', '?'],
    expect.stringContaining('agent.json.lock'),
  ]);
});

test.each([
  ['verify --all', 'verify --all --accept'],
  ['lock --yes', 'lock'],
])('after `%s`, a withheld tool waits for `%s`', async (pinning, way) => {
  const server = await mcpServer({
    tools: [tool('read', { annotations: { readOnlyHint: true } })],
  });
  const cli = project({ 'agent.json': { mcpServers: [{ name: 'a', url: server.url }] } });
  await cli.run(pinning);
  server.tools = [tool('read', { annotations: { readOnlyHint: false } })];
  for (const words of ['verify a', 'verify --all', 'tools a']) {
    expect((await cli.run(words)).stdout).toContain(`ithheld until \`patchbay ${way}\``);
  }
  expect((await cli.run('check')).stdout.includes('verify --all --accept')).toBe(way !== 'lock');
});
