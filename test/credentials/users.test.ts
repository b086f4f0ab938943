import { readFileSync } from 'node:fs';
import { refusal, SUGGESTED, workbench } from '../support/builder.js';
import { tempDir } from '../support/cleanup.js';
import { project } from '../support/in-process.js';
import { asModel, bay } from '../support/patchbay.js';
import { inProcess } from '../support/rest.js';
import { MARKER, mcpServer } from '../support/servers.js';

const BEARER = 'httpBearerAuth';

/** A server that takes any token, and an agent whose one entry is `@user`. */
async function team(options = {}) {
  const before = ({ headers }) =>
    headers.has('authorization') ? undefined : new Response('', { status: 401 });
  const server = await mcpServer({ before });
  const { url } = server;
  const setup = bay({ mcpServers: [{ name: 'a', url, credential: '@user' }] }, options);
  const { patchbay, config } = setup;
  const as = (user, more) => patchbay.builder({ config, scope: 'acme', user, ...more });
  const connect = (user) => patchbay.connect(config, { scope: 'acme', user });
  const own = (user) =>
    as(user).credentials.add({ type: BEARER, url, secret: `token-of-${user}`, personal: true });
  async function tokenUsedBy(user) {
    await (await connect(user)).tools.a_read.run({});
    return server.requests.at(-1).headers.authorization;
  }
  return { ...setup, server, url, as, connect, own, tokenUsedBy };
}

test('each person runs the agent as themselves, and never with a shared credential', async () => {
  const { as, url, own, connect, tokenUsedBy } = await team();
  await as(undefined).credentials.add({ type: BEARER, url, secret: 'shared' });
  await own('u1');
  const [status] = (await connect('u2')).servers;
  expect(status).toMatchObject({ code: 'auth_required', credentialType: BEARER });
  expect((await connect('u2')).servers[0].requestId).toBe(status.requestId);
  await as('u2').answer(status.requestId, { secret: 'token-of-u2' });
  expect([await tokenUsedBy('u1'), await tokenUsedBy('u2')]).toEqual([
    'Bearer token-of-u1',
    'Bearer token-of-u2',
  ]);
  expect((await connect(undefined)).servers).toMatchObject([{ code: 'auth_required' }]);
});

function hostVault() {
  const held = new Map();
  return {
    list: async () => [...held.values()].map(({ secret: _, ...info }) => info),
    get: async (id) => held.get(id),
    save: async ({ id, name, type, bindings, secret }) =>
      void held.set(id, { id, name, type, bindings, secret }),
    remove: async (id) => void held.delete(id),
  };
}

test.each([
  ['our vault', () => ({})],
  ["a host's vault", () => ({ credentials: hostVault() })],
])(
  "in %s, nobody can list, use, replace or remove another user's credential",
  async (_, options) => {
    const { as, own, url, patchbay } = await team(options());
    const { id } = await own('u1');
    expect(await as('u1').credentials.list()).toMatchObject([{ id, personal: true }]);
    for (const user of ['u2', undefined]) {
      const { credentials, tools } = as(user);
      const unknown = { code: 'unknown_credential' };
      expect(await credentials.list()).toEqual([]);
      await expect(credentials.replace(id, { secret: 'x' })).rejects.toMatchObject(unknown);
      await expect(credentials.remove(id)).rejects.toMatchObject(unknown);
      expect(await patchbay.verify({ url, credential: id }, { scope: 'acme', user })).toMatchObject(
        unknown,
      );
      expect(await tools.ask_credential.run({ credentialType: BEARER, replace: id })).toMatchObject(
        unknown,
      );
    }
  },
);

test("nobody sees or answers another user's request, or gets its answer or consent", async () => {
  const { as } = await team();
  const question = { question: 'Which?', options: [] };
  const { requestId } = await as('u1').tools.ask_question.run(question);
  for (const other of [as('u2'), as(undefined)]) {
    expect(await other.requests()).toEqual([]);
    await expect(other.answer(requestId, { values: ['x'] })).rejects.toMatchObject({
      code: 'unknown_request',
    });
  }
  await as('u1').answer(requestId, { values: ['mine'] });
  expect(await as('u2').tools.ask_question.run(question)).toMatchObject({ pending: true });
  expect(await as('u1').tools.ask_question.run(question)).toMatchObject({ values: ['mine'] });
});

test("a model gets @user for a personal credential, and one user's check is not another's", async () => {
  const { as, file } = await team();
  const { url } = await mcpServer({ token: MARKER });
  const need = { credentialType: BEARER, url, personal: true };
  const first = asModel(as('u1', { ask: () => ({ secret: MARKER }) }));
  expect(await first.tools.ask_credential.run(need)).toMatchObject({ credentialId: '@user' });
  const entry = { name: 'b', url, credential: '@user' };
  await first.verify(entry);

  const second = asModel(as('u2'));
  expect(await second.tools.ask_credential.run(need)).toMatchObject({ pending: true });
  expect(await second.add(entry)).toMatchObject(refusal('verify', 'auth_required'));
  const [{ id }] = await as('u1').credentials.list();
  expect(await first.add({ ...entry, credential: id })).toMatchObject({ ok: true });
  expect(JSON.parse(readFileSync(file, 'utf8')).mcpServers[1]).toEqual({
    ...entry,
    ...SUGGESTED,
    authentication: 'bearerAuth',
  });
});

test("in a project, add writes @user, which a teammate's home fills with its own", async () => {
  const { url } = await mcpServer({ token: MARKER });
  const cli = project();
  await cli.run('init --yes');
  const store = `credentials add --type ${BEARER} --url ${url}`;
  await cli.run(store, { input: MARKER });
  await cli.run(`add ${url} --name a`);
  expect(cli.servers()).toMatchObject([{ credential: '@user' }]);
  const env = { PATCHBAY_HOME: tempDir() };
  expect(await cli.json('call a read', { env })).toMatchObject({ code: 'auth_required' });
  await cli.run(store, { input: MARKER, env });
  expect(await cli.run('call a read', { env })).toMatchObject({ code: 0 });
  expect(await cli.json('call a read --user u2', { env })).toMatchObject({ code: 'auth_required' });
  await cli.run(`${store} --personal --user u2`, { input: MARKER, env });
  expect(await cli.run('call a read --user u2', { env })).toMatchObject({ code: 0 });
  expect(await cli.json('credentials rotate-key', { env })).toMatchObject({ credentials: 2 });
});

test('over REST, a user has their own requests and credentials, and nothing else', async () => {
  const authenticate = ({ headers }) => {
    const [user, toolsOnly] = headers.get('authorization').slice('Bearer '.length).split('+');
    return {
      scope: 'acme',
      user: user === 'admin' ? undefined : user,
      toolsOnly: Boolean(toolsOnly),
    };
  };
  const rest = inProcess({ authenticate });
  const { url } = await mcpServer();
  const [admin, user] = [rest.as('admin'), rest.as('u1')];
  const shared = (await admin.post('/credentials', { type: BEARER, url, secret: 'x' })).body;
  const need = { credentialType: BEARER, url, personal: true };
  const { requestId } = (await rest.as('u1+model').post('/agents/a/tools/ask_credential', need))
    .body;
  expect((await rest.as('u2').get(`/requests/${requestId}`)).status).toBe(404);
  expect(
    (await user.post(`/requests/${requestId}/answer`, { credentialId: shared.id })).status,
  ).toBe(404);
  await user.post(`/requests/${requestId}/answer`, { secret: 'mine' });
  await user.post('/credentials', { type: BEARER, url, secret: 'also mine' });
  expect((await user.get('/credentials')).body.credentials).toMatchObject([
    { personal: true },
    { personal: true },
  ]);
  expect((await admin.get('/credentials')).body.credentials).toEqual([shared]);
  expect((await user.send('DELETE', `/credentials/${shared.id}`)).status).toBe(404);
  for (const reply of [await user.get('/agents'), await user.create('a')])
    expect(reply.status).toBe(403);
});

describe('a question about a credential', () => {
  test('does not call a healthy one rejected, and its answer does not overwrite it', async () => {
    const server = await mcpServer({ token: 'another' });
    const { url } = server;
    const asked = [];
    const bench = workbench({}, { ask: (request) => asked.push(request) && { secret: 'another' } });
    const credential = await bench.bearer(url, MARKER);
    const { credentialId } = await bench.askCredential({
      credentialType: BEARER,
      replace: credential,
    });
    expect(asked[0].message).not.toContain('rejected');
    expect(credentialId).not.toBe(credential);
    server.token = MARKER;
    expect(await bench.verify({ name: 'a', url, credential })).toMatchObject({ ok: true });
  });

  test("neither offers nor takes another server's when the URL is only proposed", async () => {
    const bench = workbench();
    const credentialId = await bench.bearer('https://other.example/mcp', MARKER);
    await bench.verify({ name: 'a', url: (await mcpServer({ token: 'x' })).url });
    const { requestId } = await bench.askCredential({ credentialType: BEARER });
    expect(await bench.builder.request(requestId)).toMatchObject({
      proposed: true,
      candidates: [],
    });
    await expect(bench.builder.answer(requestId, { credentialId })).rejects.toThrow(
      /other\.example/,
    );
  });

  test('takes no empty set of variables', async () => {
    const { builder } = workbench();
    const adding = builder.credentials.add({
      type: 'environment',
      secret: { variables: { A: '', B: ' ' } },
    });
    await expect(adding).rejects.toMatchObject({ code: 'invalid_input' });
  });
});
