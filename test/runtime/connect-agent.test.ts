import { inputRequired, inputResponse } from '@modelcontextprotocol/server';
import { connectAgent } from '../../src/index.js';
import { on, rawServer } from '../support/awkward.js';
import { LOCAL, workbench } from '../support/builder.js';
import { closing } from '../support/cleanup.js';
import { oauthServers } from '../support/oauth.js';
import { isAlive, until } from '../support/processes.js';
import { deadUrl, MARKER, mcpServer, tool } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const connect = async (mcpServers, options) =>
  closing(await connectAgent({ mcpServers }, { ...LOCAL, connectWaitMs: 30_000, ...options }));
const only = async ({ url }, options) =>
  Object.values((await connect([{ name: 's', url }], options)).tools)[0];
const textOf = (result) => result.content[0].text;

test('gives exactly the allowed tools, and a dead server costs no other', async () => {
  const { url } = await mcpServer();
  const agent = await connect([
    { name: 'a', url, toolFilter: { mode: 'allow', tools: ['read'] } },
    { name: 'down', url: await deadUrl() },
    { name: 'b', url, toolFilter: { mode: 'exclude', tools: ['read', 'erase'] } },
    { name: 'none', url, toolFilter: { mode: 'allow', tools: [] } },
    { name: 'broken' },
    stdioServer(),
  ]);
  expect(Object.keys(agent.tools)).toEqual(['a_read', 'b_write', 'local_read']);
  expect(agent.servers.map(({ code }) => code)).toEqual([
    undefined,
    'unreachable',
    undefined,
    undefined,
    'invalid_input',
    undefined,
  ]);
  const pid = textOf(await agent.tools.local_read.run());
  await agent.close();
  expect(isAlive(pid)).toBe(false);
});

test('is behind the network guard', async () => {
  const { url } = await mcpServer();
  expect((await connect([{ name: 'a', url }], { network: {} })).servers).toMatchObject([
    { code: 'blocked' },
  ]);
});

test('a tool that needs approval runs only when the callback agrees', async () => {
  const server = await mcpServer();
  const entry = { name: 'a', url: server.url, approval: { mode: 'selected', tools: ['write'] } };
  for (const approve of [undefined, () => false, () => 'yes']) {
    expect(await (await connect([entry], { approve })).tools.a_write.run()).toMatchObject({
      isError: true,
      code: approve ? 'declined' : 'approval_required',
    });
  }
  expect(server.calls).toEqual([]);
  const asked = [];
  const { tools } = await connect([entry], { approve: (request) => asked.push(request) > 0 });
  await Promise.all([tools.a_write.run({ text: 'x' }), tools.a_read.run()]);
  expect(asked).toEqual([
    { server: 'a', tool: 'write', name: 'a_write', arguments: { text: 'x' } },
  ]);
  expect(server.calls).toHaveLength(2);
});

test('cleaned names that would collide are told apart, and mapped back', async () => {
  const server = await mcpServer({ tools: [tool('Test Tool'), tool('Test.Tool')] });
  const { tools } = await connect([{ name: 's', url: server.url }]);
  for (const each of Object.values(tools)) await each.run();
  expect(server.calls).toEqual(['Test Tool', 'Test.Tool'].map((name) => ({ name, arguments: {} })));
});

test('a schema that is not an object is wrapped for the model, and the server gets the bare value', async () => {
  const shout = await only(
    await rawServer({
      list: () => ({ tools: [tool('shout', { inputSchema: { type: 'string' } })] }),
    }),
  );
  expect(shout.inputSchema).toMatchObject({ required: ['input'] });
  expect(textOf(await shout.run({ input: 'hi' }))).toBe('"hi"');
});

test('a schema is repaired for the provider, and arguments are checked against the original', async () => {
  const inputSchema = {
    type: 'object',
    properties: { $top: { type: 'integer' }, b: { type: 'string' } },
    anyOf: [{ required: ['$top'] }, { required: ['b'] }],
  };
  const server = await mcpServer({ tools: [tool('find', { inputSchema })] });
  const find = await only(server, { provider: 'anthropic' });
  expect([find.inputSchema.anyOf, Object.keys(find.inputSchema.properties)]).toEqual([
    undefined,
    ['_top', 'b'],
  ]);
  expect(await find.run({})).toMatchObject({ code: 'invalid_input' });
  await find.run({ _top: 1, b: null });
  expect(server.calls).toEqual([{ name: 'find', arguments: { $top: 1 } }]);
});

test('any JSON is taken as structured output, and checked', async () => {
  const call = ({ arguments: { text } }) => ({ content: [], structuredContent: JSON.parse(text) });
  const list = await only(
    await mcpServer({
      tools: [tool('list', { outputSchema: { type: 'array', items: { type: 'number' } } })],
      call,
    }),
  );
  expect(await list.run({ text: '[1]' })).toMatchObject({ structuredContent: [1] });
  expect(await list.run({ text: '["a"]' })).toMatchObject({ code: 'invalid_output' });
});

test("a server's question goes to ask, and is declined when there is no valid answer", async () => {
  const requestedSchema = {
    type: 'object',
    properties: { size: { type: 'number' } },
    required: ['size'],
  };
  const server = await mcpServer({
    call: (_params, { mcpReq: { inputResponses } }) =>
      inputResponses
        ? { content: [], structuredContent: inputResponse(inputResponses, 'q') }
        : inputRequired({
            inputRequests: { q: inputRequired.elicit({ message: 'Size?', requestedSchema }) },
          }),
  });
  const answered = async (ask) => (await (await only(server, { ask })).run()).structuredContent;
  expect(await answered(({ message }) => ({ content: { size: message.length } }))).toMatchObject({
    action: 'accept',
    content: { size: 5 },
  });
  expect(await answered(() => ({ content: { size: 'big' } }))).toMatchObject({ action: 'decline' });
  expect(await (await only(server)).run()).toMatchObject({ code: 'input_required' });
});

test('a call times out, and can be cancelled', async () => {
  const server = await rawServer({ odd: on('tools/call', () => {}) });
  expect(await (await only(server, { callTimeoutMs: 100 })).run()).toMatchObject({
    code: 'timeout',
  });
  expect(await (await only(server)).run({}, { signal: AbortSignal.timeout(100) })).toMatchObject({
    code: 'cancelled',
  });
});

test('a lost session is renewed, and a call that may have run is never repeated', async () => {
  let [session, drop] = [0, false];
  const server = await rawServer({
    session: () => String(++session),
    odd: ({ request, response, method }) =>
      method === 'tools/call' &&
      (drop
        ? response.destroy()
        : request.headers['mcp-session-id'] === '1' && response.writeHead(404).end()),
  });
  const read = await only(server);
  expect([textOf(await read.run()), session]).toEqual(['{}', 2]);
  drop = true;
  server.requests.length = 0;
  expect(textOf(await read.run())).toContain('was not repeated');
  expect(server.requests.filter(({ rpc }) => rpc === 'tools/call')).toHaveLength(1);
});

test('a stdio server that died is started again', async () => {
  const { local_read } = (await connect([stdioServer()])).tools;
  const pid = textOf(await local_read.run());
  process.kill(Number(pid));
  await until(async () => /^\d+$/.test(textOf(await local_read.run())) && !isAlive(pid));
});

test('a token is refreshed during a run, and an echoed secret is masked', async () => {
  const oauth = await oauthServers();
  const echo = await mcpServer({
    token: MARKER,
    call: () => ({ content: [{ type: 'text', text: MARKER }] }),
  });
  const bench = workbench();
  const { id } = (await oauth.logIn(bench.builder, { url: oauth.url })).credential;
  const entries = [
    { name: 'a', url: oauth.url, credential: id },
    { name: 'b', url: echo.url, credential: await bench.bearer(echo.url, MARKER) },
  ];
  const { tools } = await connect(entries, bench.options);
  await oauth.expire();
  expect((await Promise.all([1, 2, 3].map(() => tools.a_read.run()))).map(textOf)).toEqual(
    Array(3).fill('did read'),
  );
  expect(oauth.grants).toEqual(['authorization_code', 'refresh_token']);
  expect(textOf(await tools.b_read.run())).toBe('[REDACTED]');
});

test('progress keeps a long call from timing out', async () => {
  async function call({ _meta: { progressToken } }, { mcpReq }) {
    for (let progress = 1; progress <= 20; progress++) {
      await mcpReq.notify({
        method: 'notifications/progress',
        params: { progressToken, progress },
      });
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
    return { content: [{ type: 'text', text: 'done' }] };
  }
  expect(textOf(await (await only(await mcpServer({ call }), { callTimeoutMs: 1500 })).run())).toBe(
    'done',
  );
});
