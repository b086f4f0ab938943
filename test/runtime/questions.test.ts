// An answer counts only for the call and the question that the person saw.

import { setTimeout as sleep } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { inputRequired } from '@modelcontextprotocol/server';
import { closing } from '../support/cleanup.js';
import { bay } from '../support/patchbay.js';
import { mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const requestedSchema = { type: 'object', properties: { word: { type: 'string' } } };
const said = (text) => ({ content: [{ type: 'text', text }] });
const asking = (message) =>
  inputRequired({ inputRequests: { q: inputRequired.elicit({ message, requestedSchema }) } });

async function agentOf(entry, options) {
  const setup = bay({ mcpServers: [{ ...entry, name: 's' }] });
  const agent = closing(await setup.patchbay.connect(setup.config, options));
  return { ...setup, run: (text) => agent.tools.s_read.run({ text }) };
}

/** Each asks "Drop TEXT?", and gives back the answer. */
const SERVERS = {
  '2026-07-28': async () => ({
    url: (
      await mcpServer({
        call: ({ arguments: { text } }, { mcpReq: { inputResponses } }) =>
          inputResponses ? said(inputResponses.q.content?.word ?? 'none') : asking(`Drop ${text}?`),
      })
    ).url,
  }),
  'an older revision': async () =>
    stdioServer({
      each: `if (m.method === 'tools/call') return setTimeout(send, 50, { id: 'q' + m.id, method: 'elicitation/create',
          params: { message: 'Drop ' + m.params.arguments.text + '?', requestedSchema: ${JSON.stringify(requestedSchema)} } });
        if (!m.method) return send({ id: Number(m.id.slice(1)),
          result: { content: [{ type: 'text', text: m.error?.message ?? m.result.content?.word ?? 'none' }] } })`,
    }),
};

describe.each(Object.keys(SERVERS))('calls side by side in %s', (revision) => {
  test('each stop for their own question, and get only its answer', async () => {
    const { run, builder } = await agentOf(await SERVERS[revision]());
    const both = () => Promise.all([run('scratch'), run('customers')]);
    const [scratch, customers] = await both();
    expect(await builder.request(scratch.requestId)).toMatchObject({
      message: 'Drop scratch?',
      arguments: { text: 'scratch' },
    });
    expect((await builder.request(customers.requestId)).message).toBe('Drop customers?');
    await builder.answer(scratch.requestId, { content: { word: 'yes' } });
    expect(await both()).toMatchObject([said('yes'), { requestId: customers.requestId }]);
  });

  test("are answered at once by the host, off the server's clock", async () => {
    const ask = ({ message }) => sleep(1500, { content: { word: message } });
    const { run } = await agentOf(await SERVERS[revision](), { ask, callTimeoutMs: 1200 });
    expect(await Promise.all([run('a'), run('b')])).toMatchObject([
      said('Drop a?'),
      said('Drop b?'),
    ]);
  });
});

test('a server that asks again gets a new answer', async () => {
  const { url } = await mcpServer({
    call: (_, { mcpReq: { inputResponses } }) =>
      inputResponses?.q.content.word === 'right' ? said('in') : asking('Password?'),
  });
  const { run, builder } = await agentOf({ url });
  for (const word of ['wrong', 'right']) {
    await builder.answer((await run()).requestId, { content: { word } });
  }
  expect(await run()).toMatchObject(said('in'));
});

test('a server may keep asking for a page while the person is on it', async () => {
  let visited;
  const page = inputRequired.elicitUrl({ message: 'Pay.', url: 'https://pay.example/1' });
  const { url } = await mcpServer({
    call: () => (Date.now() > visited ? said('paid') : inputRequired({ inputRequests: { page } })),
  });
  const ask = jest.fn(() => {
    visited = Date.now() + 2800;
    return { approved: true };
  });
  const { run } = await agentOf({ url }, { ask });
  expect(await run()).toMatchObject(said('paid'));
  expect(ask).toHaveBeenCalledTimes(1);
});

test('nobody is asked for a login before a call', async () => {
  const { url } = await mcpServer();
  const personal = { url, authentication: 'bearerAuth', credential: '@user' };
  const mcpServers = ['a', 'b', 'c'].map((name) => ({ name, ...personal }));
  const { patchbay, config } = bay({ mcpServers });
  const ask = jest.fn(() => 'later');
  closing(await patchbay.connect(config, { user: 'ann', ask }));
  expect(ask).not.toHaveBeenCalled();
});
