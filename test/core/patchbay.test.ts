import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createHandler } from '../../src/http/index.js';
import {
  configFile,
  createBuilder,
  createPatchbay,
  memoryStore,
  verifyServer,
} from '../../src/index.js';
import { append, refusal, workbench } from '../support/builder.js';
import { closing, tempDir } from '../support/cleanup.js';
import { asModel, bay } from '../support/patchbay.js';
import { until } from '../support/processes.js';
import { restClient, TOKEN } from '../support/rest.js';
import { MARKER, mcpServer, tool } from '../support/servers.js';

const never = () => new Promise(() => {});

test('a builder is free of I/O, and closing one leaves the others working', async () => {
  const home = tempDir();
  const patchbay = closing(createPatchbay({ home }));
  const config = configFile(join(home, 'agent.json'));
  const [first, second] = [patchbay.builder({ config }), patchbay.builder({ config })];
  expect(first.skill.instructions).toContain('patch_config');
  expect(readdirSync(home)).toEqual([]);
  await first.close();
  const search = { queries: ['jira'] };
  expect(await first.tools.search_mcp_servers.run(search)).toMatchObject({ code: 'cancelled' });
  expect(await second.tools.search_mcp_servers.run(search)).toMatchObject({ ok: true });
});

test('every result has ok', async () => {
  const one = { question: 'Which?', options: ['a'] };
  const { url } = await mcpServer();
  const { tools, patchbay } = bay();
  expect(await tools.ask_question.run(one)).toEqual({ ok: true, values: ['a'] });
  const agent = await patchbay.connect({ mcpServers: [{ name: 'a', url }] });
  expect(await agent.tools.a_read.run({})).toMatchObject({ ok: true });
  expect(await agent.tools.a_read.run({ text: 1 })).toMatchObject({ ok: false });
  await patchbay.close();
  expect(await agent.tools.a_read.run({})).toMatchObject({ ok: false, code: 'unreachable' });
});

test('builder.config reads, patches, tells of drift, lists the history and undoes', async () => {
  const server = await mcpServer();
  const { config } = bay({ apiKey: MARKER, mcpServers: [] }).builder;
  const { configHash: baseConfigHash, ...read } = await config.read();
  expect(read).toEqual({ ok: true, config: { apiKey: MARKER, mcpServers: [] } });
  const operations = [append({ name: 'a', url: server.url })];
  const { revision } = await config.patch({ operations, baseConfigHash });
  expect(await config.patch({ operations, baseConfigHash })).toMatchObject({ stage: 'stale' });

  server.tools = [...server.tools, tool('more')];
  expect(await config.verify()).toMatchObject({
    ok: true,
    servers: [{ drift: { added: ['more'] } }],
  });
  expect((await config.history()).revisions).toMatchObject([
    { id: revision, actor: 'person', diff: expect.stringContaining('+  "name": "a"') },
  ]);
  expect(await config.undo()).toMatchObject({ ok: true, configHash: baseConfigHash });
  expect(await config.undo()).toMatchObject(refusal('parse', 'unknown_revision'));
});

test('a handler serves the patchbay that it is given, and leaves it open', async () => {
  const { patchbay, builder, events } = bay();
  const handler = createHandler({ patchbay, token: TOKEN });
  const rest = restClient(handler.fetch, 'http://localhost');
  await rest.post('/credentials', { type: 'environment', secret: 'A=value' });
  await handler.close();
  expect(await builder.credentials.list()).toHaveLength(1);
  expect(events).toMatchObject([{ type: 'credential.change', actor: 'operator' }]);
  expect(await builder.tools.search_mcp_servers.run({ queries: ['jira'] })).toMatchObject({
    ok: true,
  });
});

describe('events', () => {
  test('tell of a whole job, with no secret, argument or result', async () => {
    const { url } = await mcpServer({ token: MARKER });
    const { patchbay, config, events, file } = bay();
    const who = { scope: 'acme', user: 'u1', actor: 'chat' };
    const model = asModel(patchbay.builder({ ...who, config, ask: () => ({ secret: MARKER }) }));
    const need = { credentialType: 'httpBearerAuth', url };
    const { credentialId: credential } = await model.tools.ask_credential.run(need);
    await model.add({ name: 'a', url, credential });
    const agent = await patchbay.connect(config, { ...who, approve: () => true });
    await agent.tools.a_write.run({ text: 'private words' });

    expect(events).toMatchObject([
      { type: 'request.open', kind: 'credential' },
      { type: 'credential.change', credentialId: credential, change: 'added' },
      { type: 'request.answer', status: 'answered' },
      { type: 'server.verify', server: 'a', ok: true },
      { type: 'config.write', servers: ['a'] },
      { type: 'request.open', kind: 'approval' },
      { type: 'request.answer', approved: true },
      { type: 'tool.approval', approved: true },
      { type: 'tool.call', server: 'a', tool: 'write', ok: true },
    ]);
    for (const event of events) {
      expect(event).toMatchObject({ ...who, agent: file, at: expect.any(String) });
    }
    expect(JSON.stringify(events)).not.toMatch(new RegExp(`${MARKER}|private words|did write`));
  });

  test.each([
    ['throws', () => JSON.parse('{')],
    ['rejects', async () => JSON.parse('{')],
  ])('a listener that %s harms nothing', async (_, onEvent) => {
    const { url } = await mcpServer();
    expect(await bay(undefined, { onEvent }).add({ name: 'a', url })).toMatchObject({ ok: true });
  });

  const thrown = new Error('connect ECONNREFUSED db.corp.example:5432');
  const fail = () => Promise.reject(thrown);
  const vault = { list: fail, get: fail, save: fail, remove: fail };
  const readable = { read: async () => ({}), compareAndSwap: fail };
  test.each([
    ['config, on reading', {}, { config: { read: fail, compareAndSwap: fail } }, (m) => m.read()],
    ['config, on writing', {}, { config: readable }, (m, url) => m.add({ name: 'a', url })],
    ['vault', { credentials: vault }, {}, (m, url) => m.add({ name: 'a', url, credential: 'c' })],
    [
      'store',
      { store: { ...memoryStore(), commit: fail } },
      {},
      (m, url) => m.verify({ name: 'a', url }),
    ],
    ['ask', {}, { ask: fail }, (m) => m.tools.ask_question.run({ question: '?', options: [] })],
    [
      'source',
      { sources: [{ id: 's', search: fail }] },
      {},
      (m) => m.tools.search_mcp_servers.run({ queries: ['a'] }),
    ],
  ])(
    "what the host's %s throws goes to the host, and not to the model",
    async (_, options, caller, call) => {
      const { patchbay, config, events } = bay(undefined, options);
      const result = await call(
        asModel(patchbay.builder({ config, ...caller })),
        (await mcpServer()).url,
      );
      expect(JSON.stringify(result)).toMatch(/internal_error|source_failed/);
      expect(JSON.stringify(result)).not.toContain('corp.example');
      expect(events.filter(({ type }) => type === 'error').map(({ error }) => error)).toEqual([
        thrown,
      ]);
    },
  );

  test('so does what approve throws', async () => {
    const { url } = await mcpServer();
    const { patchbay, events } = bay();
    const mcpServers = [{ name: 'a', url, approval: { mode: 'global' } }];
    const agent = await patchbay.connect({ mcpServers }, { approve: fail });
    expect(JSON.stringify(await agent.tools.a_read.run({}))).not.toContain('corp.example');
    expect(events).toMatchObject([
      { type: 'request.open' },
      { error: thrown },
      { type: 'tool.call', code: 'internal_error' },
    ]);
  });
});

describe.each(['abort', 'close'])('%s cancels', (how) => {
  async function cancelled(options, name, input, hasBegun) {
    const { builder } = workbench({}, options);
    const controller = new AbortController();
    const running = builder.tools[name].run(input, { signal: controller.signal });
    await until(hasBegun);
    await (how === 'abort' ? controller.abort() : builder.close());
    expect(await running).toMatchObject({ ok: false, code: 'cancelled' });
    return builder;
  }

  test('a search', async () => {
    let signal;
    function search(_query, given) {
      signal = given;
      return never();
    }
    await cancelled(
      { sources: [{ id: 's', search }] },
      'search_mcp_servers',
      { queries: ['a'] },
      () => signal,
    );
    expect(signal.aborted).toBe(true);
  });

  test('a waiting ask, whose request can still be answered', async () => {
    let asked;
    function ask(request) {
      asked = request;
      return never();
    }
    const builder = await cancelled(
      { ask },
      'ask_question',
      { question: '?', options: [] },
      () => asked,
    );
    expect(await builder.answer(asked.id, { values: ['a'] })).toMatchObject({ status: 'answered' });
  });

  test('a waiting approval, and the call does not run', async () => {
    const server = await mcpServer();
    let asked;
    function approve() {
      asked = true;
      return never();
    }
    const mcpServers = [{ name: 'a', url: server.url, approval: { mode: 'global' } }];
    const agent = await bay().patchbay.connect({ mcpServers }, { approve });
    const controller = new AbortController();
    const running = agent.tools.a_write.run({}, { signal: controller.signal });
    await until(() => asked);
    await (how === 'abort' ? controller.abort() : agent.close());
    expect(await running).toMatchObject({ code: 'cancelled' });
    expect(server.calls).toEqual([]);
  });
});

test("the builder's limits reach its file, unless the file has its own", async () => {
  const home = tempDir({ 'agent.json': { text: 'x'.repeat(200) } });
  const read = (config) => {
    const builder = closing(createBuilder({ home, config, limits: { configBytes: 100 } }));
    return builder.tools.read_config.run();
  };
  const file = join(home, 'agent.json');
  expect(await read(configFile(file))).toMatchObject(refusal('parse', 'too_large'));
  expect(await read(configFile(file, { limits: { configBytes: 999 } }))).toMatchObject({
    ok: true,
  });
});

test.each([
  [{}, { scope: '' }],
  [{}, { user: 5 }],
  [null, undefined],
  [{}, null],
])('verifyServer(%j, %j) does not throw', async (entry, options) => {
  expect(await verifyServer(entry, options)).toMatchObject({ ok: false, code: 'invalid_input' });
});

test('patchbay.migrate and patchbay.verify use the one store', async () => {
  const { url } = await mcpServer();
  const { patchbay, builder, file, home } = bay();
  expect(await patchbay.verify({ url })).toMatchObject({ ok: true });
  const up = ({ mcpServers }) => void mcpServers.push({ name: 'a', url });
  expect(await patchbay.migrate({ id: 'add', up }, [file])).toMatchObject({
    counts: { migrated: 1 },
  });
  expect(readFileSync(file, 'utf8')).toContain(url);
  expect((await builder.config.history()).revisions).toMatchObject([{ actor: 'migration' }]);
  expect(existsSync(join(home, 'patchbay.db'))).toBe(false);
});

test('the skill names the paths that are writable, and where servers belong', () => {
  const { instructions } = workbench({}, { writablePaths: ['/tools/mcp', '/prompt'] }).builder
    .skill;
  expect(instructions).toMatch(/only below \/tools\/mcp or \/prompt\.[\s\S]*configView/);
  expect(workbench().builder.skill.instructions).toContain('only below /mcpServers.');
});

test("a model's write is recorded under the actor that its host named", async () => {
  const { patchbay, config, store, builder } = bay({ mcpServers: [{ name: 'a' }, { name: 'b' }] });
  const options = { config, actor: 'alice' };
  for (const each of [patchbay.builder(options), closing(createBuilder({ ...options, store }))]) {
    await asModel(each).patch({ op: 'remove', path: '/mcpServers/0' });
  }
  const { revisions } = await builder.config.history();
  expect(revisions.map(({ actor }) => actor)).toEqual(['alice', 'alice']);
});
