import { setTimeout as sleep } from 'node:timers/promises';
import { createBuilder } from '../../src/index.js';
import { workbench } from '../support/builder.js';
import { closing } from '../support/cleanup.js';
import { MARKER, mcpServer } from '../support/servers.js';

const url = 'https://crm.example/mcp';
const need = { credentialType: 'httpBearerAuth', url };

test('a request survives a restart, is answered once, and is delivered once', async () => {
  const bench = workbench({}, { store: undefined });
  const question = { question: 'Which?', options: ['a', 'b'] };
  const { requestId } = await bench.tools.ask_question.run(question);
  expect(await bench.tools.ask_question.run(question)).toMatchObject({ pending: true, requestId });
  await bench.builder.close();

  const builder = closing(createBuilder(bench.options));
  await expect(builder.answer(requestId, { values: ['a', 'b'] })).rejects.toThrow('one answer');
  const answers = await Promise.allSettled(
    [1, 2, 3].map(() => builder.answer(requestId, { values: ['b'] })),
  );
  expect(answers.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  expect(await builder.tools.ask_question.run(question)).toEqual({ ok: true, values: ['b'] });
  expect(await builder.tools.ask_question.run(question)).toMatchObject({ pending: true });
});

test('a request expires, and belongs to its scope', async () => {
  const bench = workbench({}, { requestTtlMs: 300 });
  const { requestId } = await bench.askCredential(need);
  const stranger = createBuilder({ ...bench.options, scope: 'other' });
  await expect(stranger.answer(requestId, { secret: 'x' })).rejects.toMatchObject({
    code: 'unknown_request',
  });
  await sleep(320);
  await expect(bench.builder.answer(requestId, { secret: 'x' })).rejects.toThrow('expired');
});

test('the person may decline, or answer later', async () => {
  expect(await workbench({}, { ask: () => ({ skipped: true }) }).askCredential(need)).toEqual({
    ok: true,
    skipped: true,
    hint: expect.stringContaining('declined'),
  });
  expect(await workbench({}, { ask: () => 'later' }).askCredential(need)).toMatchObject({
    pending: true,
  });
});

test('a lone credential for that very URL is returned, and several that fit are offered', async () => {
  const bench = workbench();
  const id = await bench.bearer(url, MARKER);
  await bench.bearer('https://other.example/mcp', MARKER);
  expect(await bench.askCredential(need)).toEqual({
    ok: true,
    credentialId: id,
    credentialName: 'crm.example',
    credentials: { httpBearerAuth: { id, name: 'crm.example' } },
  });
  const second = await bench.bearer(url, MARKER);
  const request = await bench.builder.request((await bench.askCredential(need)).requestId);
  expect(request.candidates.map((each) => each.id).sort()).toEqual([id, second].sort());
  await bench.builder.answer(request.id, { credentialId: second });
  expect(await bench.askCredential(need)).toMatchObject({ credentialId: second });
});

test("a model that knows only n8n's workflow connects a custom URL, past a mistyped token", async () => {
  const server = await mcpServer({ token: MARKER });
  const asked = [];
  const bench = workbench(
    {},
    {
      ask: (request) => ({
        secret: asked.push(request) === 1 ? 'typo' : MARKER,
        url: request.serverUrl ?? server.url,
      }),
    },
  );
  const attempt = async () => {
    const { credentialId: credential } = await bench.askCredential({
      credentialType: 'httpBearerAuth',
      purpose: 'CRM',
    });
    return { credential, ...(await bench.verify({ name: 'crm', url: server.url, credential })) };
  };
  const { credential } = await attempt();
  expect(asked.map(({ problem }) => problem)).toEqual([
    undefined,
    expect.stringContaining('refused'),
  ]);
  expect(await bench.add({ name: 'crm', url: server.url, credential })).toMatchObject({ ok: true });
});

test('without a URL, each server gets a request of its own, and its own answer', async () => {
  const bench = workbench();
  const ask = () => bench.askCredential({ credentialType: 'httpBearerAuth' });
  const requests = [];
  for (const server of [await mcpServer({ token: MARKER }), await mcpServer({ token: MARKER })]) {
    await bench.verify({ name: 'a', url: server.url });
    requests.push(await bench.builder.request((await ask()).requestId));
    expect(requests.at(-1).serverUrl).toBe(server.url);
  }
  const first = await bench.builder.answer(requests[0].id, { secret: MARKER });
  expect(await ask()).toMatchObject({ requestId: requests[1].id });
  const second = await bench.builder.answer(requests[1].id, { secret: MARKER });
  expect([(await ask()).credentialId, (await ask()).credentialId]).toEqual([
    second.credentialId,
    first.credentialId,
  ]);
});

test('a URL whose key the model saw masked means the configured one, or is refused', async () => {
  const keyed = `${(await mcpServer()).origin}/Zk3xQ9vLm27RtYb8Wc41NpHs/mcp`;
  const bench = workbench({ mcpServers: [{ name: 'a', url: keyed }] });
  const [shown] = (await bench.tools.read_config.run()).config.mcpServers;
  const asked = await bench.askCredential({ ...need, url: shown.url });
  await bench.builder.answer(asked.requestId, { secret: MARKER });
  expect(await bench.builder.credentials.list()).toMatchObject([{ bindings: [{ url: keyed }] }]);
  expect(await workbench().askCredential({ ...need, url: shown.url })).toMatchObject({
    error: expect.stringContaining('masked'),
  });
});

test('calls that overlap share one request', async () => {
  const bench = workbench();
  await Promise.all([1, 2, 3].map(() => bench.askCredential(need)));
  expect(await bench.builder.requests()).toHaveLength(1);
});
