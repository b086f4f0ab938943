import { join } from 'node:path';
import Database from 'libsql';
import { project } from '../support/in-process.js';
import { inProcess, serving } from '../support/rest.js';
import { MARKER, mcpServer } from '../support/servers.js';

const CREDENTIAL = { type: 'httpBearerAuth', url: 'https://crm.example/mcp', secret: MARKER };

test('a tenant reads only its own trail, and a user or a model none', async () => {
  const callers = {
    north: { scope: 'north' },
    south: { scope: 'south' },
    ann: { scope: 'north', user: 'ann' },
    model: { scope: 'north', toolsOnly: true },
  };
  const authenticate = (request) => callers[request.headers.get('authorization').slice(7)];
  const api = inProcess({ audit: true, authenticate, toolsToken: 'tools' });
  await api.as('north').post('/credentials', CREDENTIAL);
  await api.as('ann').post('/credentials', { ...CREDENTIAL, personal: true });
  const read = (token, query = '') => api.as(token).get(`/audit${query}`);
  expect((await read('north')).body.entries).toHaveLength(2);
  expect((await read('north', '?user=ann&since=1h')).body.entries).toMatchObject([{ user: 'ann' }]);
  expect((await read('south')).body).toEqual({ entries: [] });
  expect((await read('south', '?scope=north')).body.code).toBe('invalid_input');
  for (const token of ['ann', 'model', 'tools']) expect((await read(token)).status).toBe(403);
});

test.each([
  [[], 1],
  [['--no-audit'], 0],
])('serve %j leaves %i entries when it stops', async (flags, count) => {
  const cli = project();
  const { post, running } = await serving(cli, flags);
  await post('/credentials', CREDENTIAL);
  running.child.kill();
  await running.done;
  expect((await cli.json('audit')).entries).toHaveLength(count);
});

test('commands record with the flag or the setting, and audit filters and pages', async () => {
  const { url } = await mcpServer();
  const cli = project({ 'agent.json': { mcpServers: [{ name: 'a', url }] } });
  await cli.run('call a erase {}');
  expect((await cli.run('audit')).stdout).toContain('settings set audit on');
  await cli.run('call a read {} --audit --user ann');
  expect((await cli.run('settings set audit yes')).code).toBe(2);
  await cli.run('settings set audit on');
  await cli.run('call a write {}');

  const { stdout, stderr } = await cli.run('audit --limit 1 --config agent.json');
  expect(stdout).toMatch(/tool\.call .*agent\.json +a\/write ok \d+ ms\n$/);
  const older = await cli.json(`audit ${/--cursor \S+/.exec(stderr)[0]}`);
  expect(older).toEqual({ entries: [expect.objectContaining({ tool: 'read' })] });
  expect(await cli.json('audit --user ann')).toEqual(older);
  expect(await cli.json('audit --agent other')).toEqual({ entries: [] });
});

test('call --audit says so when the trail cannot be stored', async () => {
  const { url, calls } = await mcpServer();
  const cli = project();
  await cli.run(['add', url, '--name', 'crm']);
  const database = new Database(join(cli.home, 'patchbay.db'));
  database.exec(`create trigger refuse before insert on patchbay_records when new.kind = 'audit'
    begin select raise(abort, 'disk full'); end`);
  database.close();
  expect((await cli.run('call crm read --audit')).stderr).toContain('trail was not stored');
  expect((await cli.run('call crm write --audit --yes')).code).toBe(1);
  expect(calls.map(({ name }) => name)).toEqual(['read']);
});
