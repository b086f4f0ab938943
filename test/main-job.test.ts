import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { append, names, workbench } from './support/builder.js';
import { project } from './support/processes.js';
import { everything, MARKER, mcpServer } from './support/servers.js';

describe.each(['streamableHttp', 'sse'])('server-everything over %s', (transport) => {
  let url;
  beforeAll(async () => {
    url = await everything(transport);
  });
  const entry = () => ({
    name: 'everything',
    url,
    transport,
    toolFilter: { mode: 'allow', tools: expect.arrayContaining(['echo', 'get-sum', 'get-env']) },
  });

  test('the library ends with its real tools in the filter', async () => {
    const bench = workbench();
    const verified = await bench.verify({ name: 'everything', url, transport });
    expect(verified).toMatchObject({ ok: true, warnings: [] });
    await bench.add({ name: 'everything', url, transport, ...verified.suggested });
    expect(await bench.servers()).toMatchObject([entry()]);
    expect((await bench.servers())[0].toolFilter.tools).toEqual(names(verified));
  });

  test('the command finds the transport, writes the entry and calls a tool', async () => {
    const cli = project();
    expect(await cli.run(['add', url, '--name', 'everything'])).toMatchObject({ code: 0 });
    expect(cli.servers()).toMatchObject([entry()]);
    expect((await cli.run(['call', 'everything', 'echo', '{"message":"hi"}'])).stdout).toBe(
      'Echo: hi\n',
    );
  });
});

test('a model with a shell goes through the five steps, and the secret shows nowhere', async () => {
  const { url, host } = await mcpServer({ token: MARKER });
  const cli = project({ 'team.json': [{ name: 'ledger', url, credentialType: 'httpBearerAuth' }] });
  await cli.run('settings add catalogs team.json');
  await cli.run(`settings add allowHosts ${host}`);
  const seen = [];
  const see = (result) => seen[seen.push(result) - 1];
  const call = async (name, input) => see(await cli.tool(name, input));
  const answer = async ({ requestId }, input) =>
    see(await cli.run(['answer', requestId], { input }));

  const [found] = (await call('search_mcp_servers', { queries: ['ledger'] })).results;
  expect(found.url).toBe(url);
  const need = { credentialType: found.credentialType, url };
  const request = await call('ask_credential', need);
  expect((await answer(request, `${MARKER}-typo\n`)).code).toBe(1);
  expect(await call('ask_credential', need)).toMatchObject({ pending: true });

  await answer(request, `Bearer ${MARKER}\n`);
  const { credentialId: credential } = await call('ask_credential', need);
  const { suggested } = await call('verify_mcp_server', { ...found, credential });
  const { configHash: baseConfigHash } = await call('read_config', {});
  await call('patch_config', {
    operations: [append({ name: 'ledger', url, credential, ...suggested })],
    baseConfigHash,
  });

  expect(cli.servers()).toEqual([
    {
      name: 'ledger',
      url,
      credential,
      authentication: 'bearerAuth',
      toolFilter: { mode: 'allow', tools: ['read', 'write', 'erase'] },
      approval: { mode: 'selected', tools: ['write', 'erase'] },
    },
  ]);
  for (const command of [
    'list',
    'history',
    'credentials list',
    'verify --all',
    'export --to codex',
  ]) {
    expect(see(await cli.run(command))).toMatchObject({ code: 0 });
  }
  const stored = readdirSync(cli.home).map((name) => readFileSync(join(cli.home, name), 'latin1'));
  expect(JSON.stringify([seen, cli.read(), stored])).not.toContain(MARKER);
});
