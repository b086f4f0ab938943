import { defineTool, memoryStore } from '../../src/index.js';
import { fingerprint } from '../../src/system/json.js';
import { append, refusal, workbench } from '../support/builder.js';
import { project } from '../support/in-process.js';
import { serving } from '../support/rest.js';
import { MARKER, mcpServer } from '../support/servers.js';

const NEEDS_CONSENT = refusal('policy', 'consent_required');
const allow = (...tools) => ({ toolFilter: { mode: 'allow', tools } });
const guard = (...tools) => ({ approval: { mode: 'selected', tools } });

test("a bundle's mounted URL is that bundle, and another bundle is not", async () => {
  const script = (name) => `  ${name}: { description: ${name}, run: echo ${name} }\n`;
  const cli = project({
    'tools/words.yaml': `mcp-scripts:\n${script('count')}${script('hidden')}`,
    'tools/other.yaml': `mcp-scripts:\n${script('more')}`,
  });
  const rest = await serving(cli, ['--bundles', 'tools']);
  const words = { name: 'w', transport: 'bundle', bundle: 'words', ...allow('count') };
  await rest.create('a', { mcpServers: [{ ...words, approval: { mode: 'global' } }] });
  const tool = async (name, input) => (await rest.post(`/agents/a/tools/${name}`, input)).body;
  async function addFound(query) {
    const [{ url, credential }] = (await tool('search_mcp_servers', { queries: [query] })).results;
    const operations = [append({ name: `${query}2`, url, credential })];
    return tool('patch_config', {
      operations,
      baseConfigHash: (await tool('read_config')).configHash,
    });
  }
  expect(await addFound('words')).toMatchObject(NEEDS_CONSENT);
  expect(await addFound('other')).toMatchObject({ ok: true });
});

test('the question names everything that is gained, and a yes covers only that', async () => {
  const [open, guarded] = [await mcpServer(), await mcpServer()];
  const bench = workbench({
    mcpServers: [
      { name: 'a', url: open.url, ...allow('erase') },
      { name: 'b', url: guarded.url, ...allow('erase'), ...guard('erase') },
    ],
  });
  const move = { op: 'replace', path: '/mcpServers/0/url', value: guarded.url };
  const widen = (value) => ({ op: 'add', path: '/mcpServers/0/toolFilter/tools/-', value });
  const { requestId } = await bench.patch(move, widen('read'));
  const { message } = await bench.builder.answer(requestId, { approved: true });
  expect(message).toMatch(/call "erase", "read" without approval .* same server as "b"/);
  expect(await bench.patch(move, widen('write'))).toMatchObject(NEEDS_CONSENT);
  expect(await bench.patch(move, widen('read'))).toMatchObject({ ok: true });
});

test('removing a restricted server beside an open one on its host is no way round', async () => {
  const { url } = await mcpServer();
  const prod = { name: 'prod', url: `${url}?p=prod` };
  const bench = workbench({
    mcpServers: [
      { ...prod, ...guard('erase') },
      { name: 'dev', url },
    ],
  });
  await bench.patch({ op: 'remove', path: '/mcpServers/0' });
  expect(await bench.add({ ...prod, name: 'x', ...guard('write') })).toMatchObject(NEEDS_CONSENT);
  const rename = { op: 'replace', path: '/mcpServers/0/name', value: 'test' };
  expect(await bench.patch(rename)).toMatchObject({ ok: true });
});

test('a filter that cannot be read is not dropped unasked', async () => {
  const { url } = await mcpServer();
  const toolFilter = { mode: 'alow', tools: ['read'] };
  const bench = workbench({ mcpServers: [{ name: 'a', url, toolFilter }] });
  expect(await bench.patch({ op: 'remove', path: '/mcpServers/0/toolFilter' })).toMatchObject(
    NEEDS_CONSENT,
  );
});

test('a restriction that the first release remembered holds until the server is back', async () => {
  const { url, host } = await mcpServer();
  const store = memoryStore();
  const bench = workbench({}, { store });
  const id = fingerprint([bench.file, `at ${host}`]);
  const value = JSON.stringify({ format: 1, data: allow('read') });
  await store.commit([{ scope: 'default', kind: 'former-restriction', id, value }]);
  expect(await bench.add({ name: 'x', url })).toMatchObject(NEEDS_CONSENT);
  expect(await bench.add({ name: 'x', url, ...allow('read') })).toMatchObject({ ok: true });
  expect(await store.list('default', 'former-restriction')).toEqual([]);
});

describe('connectionTimeoutMs', () => {
  const slowServer = (ms) =>
    mcpServer({ before: () => new Promise((done) => setTimeout(done, ms)) });
  const TIMEOUT = refusal('verify', 'timeout');

  test('is verified, whatever was verified before, and also when nothing else changes', async () => {
    const { url } = await slowServer(50);
    const { builder, verify } = workbench();
    const patch = (operation) => builder.config.patch({ operations: [operation] });
    await verify({ name: 'a', url });
    expect(await patch(append({ name: 'a', url, connectionTimeoutMs: 30 }))).toMatchObject(TIMEOUT);
    await patch(append({ name: 'a', url }));
    const path = '/mcpServers/0/connectionTimeoutMs';
    expect(await patch({ op: 'add', path, value: 30 })).toMatchObject(TIMEOUT);
    expect(await patch({ op: 'add', path, value: 9000 })).toMatchObject({ ok: true });
  });

  test('cannot be left out of an entry that worked only with a longer one', async () => {
    const { url } = await slowServer(100);
    const bench = workbench({}, { limits: { verifyMs: 80 } });
    expect(await bench.verify({ name: 'a', url, connectionTimeoutMs: 20_000 })).toMatchObject({
      ok: true,
    });
    expect(await bench.add({ name: 'a', url })).toMatchObject(TIMEOUT);
  });

  test('from a model must leave room', async () => {
    const bundles = [
      {
        name: 'b',
        tools: [defineTool({ name: 't', description: 't', inputSchema: {}, run: () => 1 })],
      },
    ];
    const entry = { name: 'b', transport: 'bundle', bundle: 'b', connectionTimeoutMs: 499 };
    expect(await workbench({}, { bundles }).add(entry)).toMatchObject(TIMEOUT);
  });
});

describe('a credential is bound to another path', () => {
  test('by the write, and not by its dry run', async () => {
    const { url } = await mcpServer({ token: MARKER });
    const asked = [];
    const bench = workbench({}, { ask: (request) => asked.push(request) && { approved: true } });
    const credential = await bench.bearer(url, MARKER);
    const operations = [append({ name: 'a', url: `${url}/v2`, credential })];
    const bindings = async () => (await bench.builder.credentials.list())[0].bindings;
    expect(await bench.builder.config.patch({ operations, dryRun: true })).toMatchObject({
      ok: true,
    });
    expect(await bindings()).toEqual([{ url }]);
    await bench.patch(...operations);
    expect(await bindings()).toEqual([{ url }, { url: `${url}/v2` }]);
    expect(asked).toHaveLength(1);
  });

  test("not by the command's dry run either", async () => {
    const { url } = await mcpServer({ token: MARKER });
    const cli = project();
    const { id } = await cli.json(`credentials add --type httpBearerAuth --url ${url}`, {
      input: MARKER,
    });
    expect(await cli.json(`add ${url}/v2 --credential ${id} --yes --dry-run`)).toMatchObject({
      ok: true,
    });
    expect((await cli.json('credentials list')).credentials[0].bindings).toEqual([{ url }]);
  });
});
