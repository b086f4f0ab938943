import { openAiTools } from '../../src/adapters/providers.js';
import { bay } from '../support/patchbay.js';
import { project, until } from '../support/processes.js';
import { inProcess } from '../support/rest.js';
import { echoEntry, WAYS } from '../support/texts.js';

const ID = '1234567890123456789';
const NEXT = '1234567890123456790';
const ARGUMENTS =
  `{"id":${ID},"ids":[-${ID},-${NEXT}],"text":"\\"${ID}\\\\",` +
  '"more":[0.1234567890123456789012,0.10000000000000001,1e400,-1E-400,9007199254740992,19.99]}';
const ID_SCHEMA = `{"type":"integer","maximum":9223372036854775807,"enum":[${ID},7]}`;
const schema = `{"type":"object","properties":{"id":${ID_SCHEMA},"ids":{"uniqueItems":true}}}`;

/** Starts `patchbay run`, and gives what sends a request and waits for the text of its reply. */
async function relayed(entry) {
  const cli = project({ 'agent.json': { mcpServers: [entry] } });
  const running = cli.begin(['run'], { input: null });
  let last = 0;
  function request(method, params) {
    const id = ++last;
    running.child.stdin.write(
      `{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${params}}\n`,
    );
    const lines = () => running.stdout.split('\n').slice(0, -1);
    return until(() => lines().find((line) => JSON.parse(line).id === id));
  }
  const clientInfo = { name: 'c', version: '1' };
  const hello = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo };
  await request('initialize', JSON.stringify(hello));
  const call = (args) => request('tools/call', `{"name":"echo","arguments":${args}}`);
  return { cli, request, call };
}

test.each(WAYS)('run keeps every digit in both directions, over %s', async (way) => {
  const { cli, request, call } = await relayed(await echoEntry(way, { schema }));
  expect(await request('tools/list', '{}')).toContain(ID_SCHEMA);
  expect(await call(ARGUMENTS)).toContain(`"structuredContent":${ARGUMENTS}`);
  const byHand = async (id) => (await cli.run(['call', 's', 'echo', `{"id":${id}}`])).stdout;
  expect(await byHand(ID)).toContain(`"id": ${ID}`);
  expect(await byHand(NEXT)).toContain(`must be equal to enum [${ID},7]`);
});

test('an approval shows all digits, and is not for a number that rounds alike', async () => {
  const approval = { mode: 'selected', tools: ['echo'] };
  const { cli, call } = await relayed({ ...(await echoEntry('json')), approval });
  const [request] = /req_\w+/.exec(await call(`{"id":${ID}}`));
  expect((await cli.run(['answer'])).stdout).toContain(ID);
  await cli.run(['answer', request, '--approve']);
  expect(await call(`{"id":${NEXT}}`)).toContain('approval_required');
  expect(await call(`{"id":${ID}}`)).toContain(`"structuredContent":{"id":${ID}}`);
});

test('a host and its model get the digits, and a rounded number is not sent', async () => {
  const config = { mcpServers: [await echoEntry('json', { schema })] };
  const agent = await bay().patchbay.connect(config);
  const { run, inputSchema } = agent.tools.s_echo;
  expect(inputSchema.properties.id).toEqual({
    type: 'integer',
    maximum: 2 ** 63,
    description: `(enum: [${ID},7])`,
  });
  const id = { $exactNumber: ID };
  const result = await run({ id, price: { $exactNumber: '0.10000000000000001' } });
  expect(result.structuredContent).toEqual({ id, price: 0.1 });
  expect(await run({ other: Number(ID) })).toMatchObject({ code: 'invalid_input' });

  const { dispatch } = openAiTools(agent);
  const call = (text) => dispatch({ id: '1', function: { name: 's_echo', arguments: text } });
  expect((await call(JSON.stringify({ id }))).reply.content).toBe(`ok\n{"id":${ID}}`);
  expect((await call('{"a":0.1234567890123456789012}')).result.code).toBe('invalid_input');
});

test('a call over REST keeps every digit', async () => {
  const api = inProcess();
  await api.create('a', { mcpServers: [await echoEntry('json', { schema })] });
  const call = `{"tool":"echo","arguments":${ARGUMENTS}}`;
  const { body } = await api.post('/agents/a/servers/s/call', call);
  expect(body.text.replace(/\s/g, '')).toBe(`ok${ARGUMENTS}`);
});
