import { writeFileSync } from 'node:fs';
import { inputRequired, inputResponse } from '@modelcontextprotocol/server';
import { connectAgent, createPatchbay } from '../../src/index.js';
import { LOCAL } from '../support/builder.js';
import { closing } from '../support/cleanup.js';
import { bay } from '../support/patchbay.js';
import { everything, mcpServer, tool } from '../support/servers.js';

const GLOBAL = { approval: { mode: 'global' } };
const ANN = { user: 'ann', session: 's1' };
const ARGS = { text: 'hi' };
const YES = { approved: true };

async function waiting(entry = GLOBAL, serverOptions = {}) {
  const server = await mcpServer(serverOptions);
  const setup = bay({ mcpServers: [{ name: 'a', url: server.url, ...entry }] });
  const { patchbay, config, home, store } = setup;
  async function call(args = ARGS, caller = ANN, on = patchbay, name = 'a_write') {
    const agent = await on.connect(config, caller);
    return agent.tools[name].run(args).finally(agent.close);
  }
  const replica = () => closing(createPatchbay({ ...LOCAL, home, store }));
  return { ...setup, server, call, replica, ann: patchbay.builder({ config, user: 'ann' }) };
}

test('an approved call runs once, however many replicas try at once', async () => {
  const { server, call, replica, ann } = await waiting();
  const first = await call();
  expect(first).toMatchObject({ ok: false, code: 'approval_required' });
  expect((await call()).requestId).toBe(first.requestId);
  expect(await ann.request(first.requestId)).toMatchObject({
    kind: 'approval',
    server: 'a',
    tool: 'write',
    arguments: ARGS,
  });
  await ann.answer(first.requestId, YES);
  const results = await Promise.all([1, 2, 3, 4, 5].map(() => call(ARGS, ANN, replica())));
  expect(results.filter(({ ok }) => ok)).toHaveLength(1);
  expect(server.calls).toEqual([{ name: 'write', arguments: ARGS }]);
});

test('an approval covers no other arguments, user, session, tool or definition', async () => {
  const { server, call, replica, ann, patchbay } = await waiting();
  await ann.answer((await call()).requestId, YES);
  const original = server.tools;
  const others = [
    await call({ text: 'other' }),
    await call(ARGS, { ...ANN, user: 'bob' }),
    await call(ARGS, { ...ANN, session: 's2' }),
    await call(ARGS, ANN, patchbay, 'a_erase'),
  ];
  server.tools = [tool('write', { description: 'Now it pays.' })];
  others.push(await call(ARGS, ANN, replica()));
  expect(others.map(({ code }) => code)).toEqual(Array(5).fill('approval_required'));
  expect(server.calls).toEqual([]);
  server.tools = original;
  expect(await call()).toMatchObject({ ok: true });
});

test('an approval does not follow its entry to another server', async () => {
  const { server, call, ann, file } = await waiting();
  await ann.answer((await call()).requestId, YES);
  const other = await mcpServer();
  writeFileSync(file, JSON.stringify({ mcpServers: [{ name: 'a', url: other.url, ...GLOBAL }] }));
  expect(await call()).toMatchObject({ code: 'approval_required' });
  expect([...server.calls, ...other.calls]).toEqual([]);
});

test('a no is told once, and a yes by callback withdraws the stored request', async () => {
  const { server, call, ann } = await waiting();
  await ann.answer((await call()).requestId, { approved: false });
  expect(await call()).toMatchObject({ code: 'declined' });
  expect(await call()).toMatchObject({ code: 'approval_required' });
  expect(await call(ARGS, { ...ANN, approve: () => true })).toMatchObject({ ok: true });
  expect(await ann.requests()).toEqual([]);
  expect(server.calls).toHaveLength(1);
});

test("connectAgent waits on 'later', and without a callback", async () => {
  const { config, home, store, builder } = await waiting();
  const run = async (approve) =>
    closing(await connectAgent(config, { ...LOCAL, home, store, approve })).tools.a_write.run(ARGS);
  expect(await run()).toMatchObject({ code: 'approval_required' });
  await builder.answer((await run(() => 'later')).requestId, YES);
  expect((await run(() => 'later')).isError).toBeUndefined();
});

test("a server's two questions wait in turn, under the one approval", async () => {
  const requestedSchema = {
    type: 'object',
    properties: { n: { type: 'number' } },
    required: ['n'],
  };
  const question = (message, requestState) =>
    inputRequired({
      requestState,
      inputRequests: { [message]: inputRequired.elicit({ message, requestedSchema }) },
    });
  const { call, ann } = await waiting(GLOBAL, {
    call(_, { mcpReq: { inputResponses = {} } }) {
      if (inputResponses.second)
        return { content: [], structuredContent: inputResponse(inputResponses, 'second') };
      return question(inputResponses.first?.content?.n === 1 ? 'second' : 'first');
    },
  });
  await ann.answer((await call()).requestId, YES);
  const first = await call();
  expect(first).toMatchObject({ ok: false, code: 'input_required' });
  expect((await call()).requestId).toBe(first.requestId);
  await expect(ann.answer(first.requestId, { content: { n: 'one' } })).rejects.toThrow(
    'does not fit',
  );
  await ann.answer(first.requestId, { content: { n: 1 } });
  const second = await call();
  expect(await ann.request(second.requestId)).toMatchObject({ message: 'second' });
  await ann.answer(second.requestId, { content: { n: 2 } });
  expect((await call()).structuredContent).toMatchObject({ action: 'accept', content: { n: 2 } });
  expect(await call()).toMatchObject({ code: 'approval_required' });
});

test("the reference server's question waits under the id that ask was given", async () => {
  const { patchbay, config, builder } = bay({
    mcpServers: [{ name: 'a', url: await everything('streamableHttp') }],
  });
  const asked = [];
  const ask = ({ id }) => asked.push(id) && 'later';
  const { tools } = await patchbay.connect(config, { ask });
  const run = () => tools['a_trigger-elicitation-request'].run({});
  expect(await run()).toMatchObject({ code: 'input_required', requestId: asked[0] });
  await builder.answer(asked[0], { content: { name: 'Quince' } });
  expect(JSON.stringify(await run())).toContain('Quince');
  expect(asked).toHaveLength(1);
});

test('the page of error -32042 goes to the person, and not to the model', async () => {
  const url = 'https://pay.example/visit?state=abc';
  let visited = false;
  const { call, ann } = await waiting(
    {},
    {
      async before(request) {
        const { id, method } = await request
          .clone()
          .json()
          .catch(() => ({}));
        if (visited || method !== 'tools/call') return undefined;
        const elicitations = [{ mode: 'url', url, message: 'Pay first.', elicitationId: 'e' }];
        return Response.json({
          jsonrpc: '2.0',
          id,
          error: { code: -32042, message: 'Visit', data: { elicitations } },
        });
      },
    },
  );
  const result = await call();
  expect(result).toMatchObject({ code: 'input_required' });
  expect(JSON.stringify(result)).not.toContain('pay.example');
  expect(await ann.request(result.requestId)).toMatchObject({ pageUrl: url });
  visited = true;
  await ann.answer(result.requestId, YES);
  expect(await call()).toMatchObject({ ok: true });
});

test('a missing or refused login waits too, on the agent that is connected', async () => {
  const server = await mcpServer({ token: 'first-token' });
  const { patchbay, config, builder, add } = bay();
  await builder.credentials.add({ type: 'httpBearerAuth', url: server.url, secret: server.token });
  expect(await add({ name: 'a', url: server.url, credential: '@user' })).toMatchObject({
    ok: true,
  });
  const ann = patchbay.builder({ config, user: 'ann' });
  const agent = await patchbay.connect(config, ANN);
  const missing = await agent.tools.a_read.run({});
  expect(missing).toMatchObject({ code: 'auth_required', requestId: expect.any(String) });
  await ann.answer(missing.requestId, { secret: server.token });
  expect(await agent.tools.a_read.run({})).toMatchObject({ ok: true });
  server.token = 'second-token';
  const refused = await agent.tools.a_read.run({});
  expect(refused).toMatchObject({ code: 'auth_rejected' });
  await ann.answer(refused.requestId, { secret: server.token });
  expect(await agent.tools.a_read.run({})).toMatchObject({ ok: true });
  expect(await ann.credentials.list()).toHaveLength(2);
});

test('an answer carries on no approval that was never given', async () => {
  const requestedSchema = { type: 'object', properties: {} };
  const ask = inputRequired.elicit({ message: 'Sure?', requestedSchema });
  const { call, ann } = await waiting(
    {},
    {
      call: (_, { mcpReq }) =>
        mcpReq.inputResponses ? undefined : inputRequired({ inputRequests: { ask } }),
    },
  );
  await ann.answer((await call()).requestId, { content: {} });
  const guard = { op: 'add', path: '/mcpServers/0/approval', value: GLOBAL.approval };
  await ann.config.patch({ operations: [guard] });
  expect(await call()).toMatchObject({ code: 'approval_required' });
});

test('an approval spells out every character that a person could not see', async () => {
  const { call, ann } = await waiting();
  const { requestId } = await call({ text: 'a\ufe0f\u3164\u202e\u2028\u{e0041}' });
  const { message } = await ann.request(requestId);
  expect(message).toContain('a\\u{fe0f}\\u{3164}\\u{202e}\\u{2028}\\u{e0041}');
});
