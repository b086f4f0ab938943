import { openAiTools } from '../../src/adapters/providers.js';
import { answerOf, json, on, rawServer, sseServer } from '../support/awkward.js';
import { oauthServers } from '../support/oauth.js';
import { bay } from '../support/patchbay.js';
import { until } from '../support/processes.js';
import { mcpServer, tool } from '../support/servers.js';

async function connect({ url }, options = {}, entry = {}) {
  const { patchbay } = bay(undefined, options);
  return patchbay.connect({ mcpServers: [{ name: 's', url, ...entry }] }, options.connect);
}
const callsOf = ({ requests }) => requests.filter(({ rpc }) => rpc === 'tools/call');
const rpcError = (id, code) => ({ jsonrpc: '2.0', id, error: { code, message: 'Bad session' } });

test.each([400, 404])('a call that ran and failed with HTTP %i is not repeated', async (status) => {
  const server = await rawServer({
    session: () => 'one',
    odd: on('tools/call', (response, { message }) =>
      json(response, rpcError(message.id, -32602), status),
    ),
  });
  expect((await (await connect(server)).tools.s_write.run()).ok).toBe(false);
  expect(callsOf(server)).toHaveLength(1);
});

test.each([
  [302, 1],
  [303, 1],
  [307, 2],
])('a call that is redirected with %i is sent %i times', async (status, times) => {
  const server = await rawServer({
    odd: ({ request, response, method }) =>
      method === 'tools/call' &&
      request.url === '/mcp' &&
      response.writeHead(status, { location: '/done' }).end(),
  });
  await (await connect(server)).tools.s_write.run();
  expect(callsOf(server)).toHaveLength(times);
});

test.each([400, 401, 403, 404])(
  'a session lost with HTTP %i ends after its last call',
  async (status) => {
    let session = 0;
    let finishSlowCall: (() => void) | undefined;
    const server = await rawServer({
      session: () => String(++session),
      odd({ request, response, message }) {
        if (message.params?.name === 'read') {
          finishSlowCall = () => json(response, answerOf(message));
          return true;
        }
        const isForgotten = finishSlowCall && request.headers['mcp-session-id'] === '1';
        return isForgotten && json(response, rpcError(null, -32000), status);
      },
    });
    const { tools } = await connect(server);
    const slow = tools.s_read.run();
    await until(() => finishSlowCall);
    expect((await tools.s_write.run()).ok).toBe(true);
    finishSlowCall?.();
    expect((await slow).ok).toBe(true);
    expect(server.requests.filter(({ rpc }) => rpc === 'DELETE')).toHaveLength(1);
  },
);

test.each([
  ['once when the tool passed on a 401', ['tools/call'], 1],
  ['again when its token was turned away', ['tools/call', 'ping'], 2],
])('a call is sent %s', async (_name, refusedMethods, times) => {
  const oauth = await oauthServers();
  const { patchbay, builder } = bay();
  const { credential } = await oauth.logIn(builder, { url: oauth.url });
  const mcpServers = [{ name: 's', url: oauth.url, credential: credential.id }];
  const { tools } = await patchbay.connect({ mcpServers });
  const methods = [];
  oauth.server.server.removeAllListeners('request').on('request', ({ headers }, response) => {
    const method = headers['mcp-method'];
    methods.push(method);
    response.writeHead(refusedMethods.includes(method) ? 401 : 200).end();
  });
  await tools.s_write.run();
  expect(methods.filter((method) => method === 'tools/call')).toHaveLength(times);
});

test('progress does not extend a call past maxCallMs', async () => {
  async function call({ _meta: { progressToken } }, { mcpReq }) {
    for (let progress = 1; !mcpReq.signal.aborted; progress++) {
      const params = { progressToken, progress };
      await mcpReq.notify({ method: 'notifications/progress', params });
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    return { content: [] };
  }
  const { tools } = await connect(await mcpServer({ call }), { maxCallMs: 200 });
  const result = await tools.s_read.run();
  expect(result.code).toBe('timeout');
  expect(result.content[0].text).toContain('maxCallMs');
});

describe('a call that is given up frees its socket', () => {
  const silent = on('tools/call', () => true);
  const streaming = on('tools/call', (response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write('id: 1\ndata:\n\n');
  });
  const never = () => new Promise(() => {});

  test.each(
    [
      ['before a reply', () => rawServer({ odd: silent })],
      ['in a stream', () => rawServer({ odd: streaming })],
      ['over SSE', () => sseServer({ odd: silent }), { transport: 'sse' }],
      ['in the modern protocol', () => mcpServer({ call: never })],
    ].map(([name, start, entry = {}]) => [name, start, entry]),
  )('%s', async (_name, start, entry) => {
    const server = await start();
    const { tools } = await connect(server, {}, entry);
    const cancel = new AbortController();
    const running = tools.s_read.run({}, { signal: cancel.signal });
    const { socket } = await until(() =>
      server.requests.find(({ rpc, headers }) => (rpc ?? headers['mcp-method']) === 'tools/call'),
    );
    cancel.abort();
    expect((await running).code).toBe('cancelled');
    await until(() => socket.destroyed, 5000);
  });
});

test('numbers are sent exactly or refused', async () => {
  const inputSchema = { type: 'object', properties: { price: { multipleOf: 0.01 } } };
  const server = await mcpServer({ tools: [tool('pay', { inputSchema })] });
  const { dispatch } = openAiTools(await connect(server));
  async function codeFor(text) {
    const { result } = await dispatch({ id: '1', function: { name: 's_pay', arguments: text } });
    return result.code;
  }
  for (const number of ['1234567890123456789', '-1.234567890123456789e18', '1e400']) {
    expect(await codeFor(`{"id": ${number}}`)).toBe('invalid_input');
  }
  expect(await codeFor('{"price": 19.991}')).toBe('invalid_input');
  await codeFor('{"price": 19.99, "id": "\\"1234567890123456789", "round": 1e19}');
  expect(server.calls.map((call) => call.arguments)).toEqual([
    { price: 19.99, id: '"1234567890123456789', round: 1e19 },
  ]);
});

test('a stream whose resumption is refused fails its call at once', async () => {
  const server = await rawServer({
    session: () => 'one',
    odd: on('tools/call', (response) =>
      response
        .writeHead(200, { 'content-type': 'text/event-stream' })
        .end('id: 1\nretry: 10\ndata: \n\n'),
    ),
  });
  const { tools } = await connect(server, { connect: { callTimeoutMs: Infinity } });
  expect(await tools.s_write.run()).toMatchObject({ code: 'unreachable' });
  expect(callsOf(server)).toHaveLength(1);
});
