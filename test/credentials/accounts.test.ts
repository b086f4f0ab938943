// Two agents at one server never end up with each other's account.
import { join } from 'node:path';
import { configFile } from '../../src/index.js';
import { tempDir } from '../support/cleanup.js';
import { asModel, bay } from '../support/patchbay.js';
import { MARKER, mcpServer } from '../support/servers.js';

async function twoAgents() {
  const server = await mcpServer({ token: MARKER });
  const { patchbay, builder: first } = bay();
  const second = patchbay.builder({
    config: configFile(join(tempDir({ 'b.json': {} }), 'b.json')),
  });
  const ask = ({ tools }) =>
    tools.ask_credential.run({ credentialType: 'httpBearerAuth', url: server.url });
  async function give(builder) {
    return (await builder.answer((await ask(builder)).requestId, { secret: MARKER })).credentialId;
  }
  return { server, first, second, ask, give };
}

test("an open request stays open when another agent's is answered", async () => {
  const { first, second, ask, give } = await twoAgents();
  const { requestId } = await ask(second);
  const id = await give(first);
  expect(await ask(first)).toMatchObject({ credentialId: id });
  expect(await ask(second)).toMatchObject({ requestId });
  await second.answer(requestId, { secret: MARKER });
  expect((await ask(second)).credentialId).not.toBe(id);
  expect((await first.credentials.list()).map(({ name }) => name).sort()).toEqual([
    expect.stringMatching(/:\d+$/),
    expect.stringMatching(/:\d+ 2$/),
  ]);
});

test("after a no, a model gets no other agent's token, not even by its id", async () => {
  const { server, first, second, ask, give } = await twoAgents();
  const credential = await give(first);
  const { requestId } = await ask(second);
  expect((await second.request(requestId)).candidates).toMatchObject([
    { id: credential, agents: [expect.stringContaining('agent.json')], rejected: false },
  ]);
  await second.answer(requestId, { skipped: true });
  await ask(second);
  expect(await ask(second)).not.toHaveProperty('credentialId');
  const entry = { name: 'crm', url: server.url, credential };
  const { add, verify } = asModel(second);
  expect(await verify(entry)).toMatchObject({ code: 'consent_required' });
  const refused = await add(entry);
  expect(refused.errors).toMatchObject([{ code: 'consent_required' }]);
  await second.answer(refused.requestId, { approved: true });
  expect(await add(entry)).toMatchObject({ ok: true });
});

test('a credential that no agent has is given unasked, but not after a no', async () => {
  const { server, first, second, ask } = await twoAgents();
  await second.answer((await ask(second)).requestId, { skipped: true });
  await ask(second);
  const { id } = await first.credentials.add({
    type: 'httpBearerAuth',
    url: server.url,
    secret: MARKER,
  });
  expect(await ask(second)).not.toHaveProperty('credentialId');
  expect(await ask(first)).toMatchObject({ credentialId: id });
});

test('a wrong secret is not kept, and the person is asked again with the reason', async () => {
  const { url } = await mcpServer({ token: MARKER });
  const problems = [];
  const ask = ({ problem }) => ({ secret: problems.push(problem) > 1 ? MARKER : 'wrong-token' });
  const { tools, builder } = bay(undefined, { ask });
  await tools.ask_credential.run({ credentialType: 'httpBearerAuth', url });
  expect(problems).toEqual([undefined, expect.stringContaining('refused that secret')]);
  expect(await builder.credentials.list()).toHaveLength(1);
});

describe('renewing variables', () => {
  const BASE64 = 'c2VjcmV0dmFsdWUxMg==';
  async function holding(secret) {
    const { credentials } = bay().builder;
    const { id } = await credentials.add({ type: 'environment', secret });
    return (secret) => credentials.replace(id, { secret });
  }

  test.each(['API_KYE=new', 'api_key=new', BASE64, BASE64.slice(0, -1), 'OTHER=x\nAPI_KY=new'])(
    'refuses %j',
    async (given) => {
      const error = await (await holding('API_KEY=old\nOTHER=old'))(given).catch((error) => error);
      expect(error.code).toBe('invalid_input');
      expect(error.message).not.toContain('c2Vj');
    },
  );

  test('takes a bare value for the only variable, and a new name', async () => {
    const replace = await holding('API_KEY=old');
    await replace(BASE64);
    await expect(replace('API_KY=x')).rejects.toThrow('none of API_KEY,');
    await replace('REGION_NAME=eu');
    await expect(replace('API_KY=x')).rejects.toThrow('none of API_KEY, REGION_NAME,');
  });
});
