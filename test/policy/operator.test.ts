import { append, refusal, SUGGESTED } from '../support/builder.js';
import { asModel, bay } from '../support/patchbay.js';
import { inProcess } from '../support/rest.js';
import { mcpServer, TOOLS, tool } from '../support/servers.js';

const denied = (stage, message = /./) =>
  refusal(stage, 'policy_denied', { message: expect.stringMatching(message) });

test('a denied server is not offered, contacted, written or run, by anyone', async () => {
  const { url, requests } = await mcpServer();
  const sources = [{ id: 's', search: async () => [{ name: 'crm', url }] }];
  const policy = { deniedMcpServers: [{ serverUrl: url }] };
  const { tools, verify, add, builder, patchbay, events } = bay(undefined, { policy, sources });
  const entry = { name: 'a', url: `${url}/?x=1` };
  expect(await tools.search_mcp_servers.run({ queries: ['crm'] })).toMatchObject({ results: [] });
  expect(await verify(entry)).toMatchObject({ code: 'policy_denied' });
  expect(await add(entry)).toMatchObject(denied('policy'));
  const operations = [append(entry)];
  expect(await builder.config.patch({ operations, noVerify: true })).toMatchObject(
    denied('policy'),
  );
  expect((await patchbay.connect({ mcpServers: [entry] })).servers).toMatchObject([
    { code: 'policy_denied' },
  ]);
  await expect(builder.startOAuth({ url, redirectUri: url })).rejects.toMatchObject({
    code: 'policy_denied',
  });
  expect(requests).toEqual([]);
  expect(events).toContainEqual(expect.objectContaining({ type: 'policy.deny', server: 'a' }));
});

test('a redirect does not lead to a denied address', async () => {
  const before = ({ url }) =>
    url.endsWith('/open') ? Response.redirect(new URL('/mcp', url), 307) : undefined;
  const { url, origin, requests } = await mcpServer({ before });
  const { verify } = bay(undefined, { policy: { deniedMcpServers: [{ serverUrl: url }] } });
  expect(await verify({ name: 'a', url: `${origin}/open` })).toMatchObject({
    code: 'policy_denied',
  });
  expect(requests.map((request) => request.url)).not.toContain('/mcp');
});

test('a name admits what the operator wrote, and nothing that a model or a tenant chose', async () => {
  const [{ url }, other] = [await mcpServer(), await mcpServer()];
  const policy = { allowedMcpServers: [{ serverName: 'crm' }] };
  const { add, patch, verify, builder, patchbay, config } = bay(undefined, { policy });
  const operations = [append({ name: 'crm', url })];
  expect(await add({ name: 'crm', url })).toMatchObject(denied('policy'));
  const tenant = patchbay.builder({ config, scope: 'tenant' });
  expect(await tenant.config.patch({ operations })).toMatchObject(denied('policy'));
  expect(await builder.config.patch({ operations })).toMatchObject({ ok: true });
  expect(await verify({ name: 'crm' })).toMatchObject({ ok: true });
  expect(await patch({ op: 'replace', path: '/mcpServers/0/url', value: other.url })).toMatchObject(
    denied('policy'),
  );
  expect((await patchbay.connect(config)).servers).toMatchObject([{ ok: true }]);
});

test.each([
  ['destructive', ['write', 'erase']],
  ['writes', ['write', 'erase', 'harmless']],
  ['all', ['read', 'write', 'erase', 'harmless']],
  [['r*d'], ['read']],
])(
  'requireApproval %j holds in a write, in suggested and at run time',
  async (requireApproval, guarded) => {
    const harmless = tool('harmless', { annotations: { destructiveHint: false } });
    const { url } = await mcpServer({ tools: [...TOOLS, harmless] });
    const { add, verify, patchbay, builder } = bay(undefined, { policy: { requireApproval } });
    const names = guarded.map((name) => `"${name}"`).join(', ');
    const operations = [append({ name: 'a', url })];
    expect(await builder.config.patch({ operations })).toMatchObject(
      denied('verify', `for ${names} of "a"`),
    );
    expect(
      await add({ name: 'a', url, ...(await verify({ name: 'a', url })).suggested }),
    ).toMatchObject({ ok: true });

    const asked = [];
    const approve = ({ tool: name }) => asked.push(name) > 0;
    const agent = await patchbay.connect({ mcpServers: [{ name: 'a', url }] }, { approve });
    for (const each of Object.values(agent.tools)) await each.run({});
    expect(asked).toEqual(guarded);
  },
);

test('a denied tool is never suggested, written or called, also after the policy changes', async () => {
  const { url, calls } = await mcpServer();
  const deniedTools = ['era*'];
  const { add, verify, patchbay } = bay(undefined, { policy: async () => ({ deniedTools }) });
  expect(await add({ name: 'a', url, ...SUGGESTED })).toMatchObject(
    denied('verify', /denies "erase"/),
  );
  expect((await verify({ name: 'a', url })).suggested.toolFilter.tools).toEqual(['read', 'write']);
  const agent = await patchbay.connect({ mcpServers: [{ name: 'a', url }] });
  expect(Object.keys(agent.tools)).toEqual(['a_read', 'a_write']);
  deniedTools.push('write');
  expect(await agent.tools.a_write.run({})).toMatchObject({ code: 'policy_denied' });
  expect(calls).toEqual([]);
});

test("a tenant's PUT cannot remove an approval, nor can the operator's unverified one", async () => {
  const { url } = await mcpServer();
  const rest = inProcess({
    network: { allowHosts: ['127.0.0.1'] },
    authenticate: () => 'tenant',
    policy: { requireApproval: 'destructive' },
  });
  for (const [client, query] of [
    [rest.as('other'), ''],
    [rest, '?noVerify=true'],
  ]) {
    await client.create('x', { mcpServers: [{ name: 'a', url, approval: { mode: 'global' } }] });
    const body = { mcpServers: [{ name: 'a', url }] };
    const reply = await client.send('PUT', `/agents/x/config${query}`, body, { 'if-match': '*' });
    expect(reply).toMatchObject({ status: 422, body: { code: 'policy_denied' } });
  }
});

test('consentToNewServers asks a model, and only for a server that is new', async () => {
  const { url } = await mcpServer();
  const { add, patch, builder } = bay(undefined, { policy: { consentToNewServers: true } });
  const { requestId } = await add({ name: 'a', url });
  expect((await builder.answer(requestId, { approved: true })).message).toContain(url);
  expect(await add({ name: 'a', url })).toMatchObject({ ok: true });
  expect(await patch({ op: 'replace', path: '/mcpServers/0/name', value: 'b' })).toMatchObject({
    ok: true,
  });
});

test.each([
  ['has an unknown field', { deniedTool: ['erase'] }],
  ['has a faulty list', { allowedMcpServers: [{ url: 'https://a.example' }] }],
  ['is null', null],
  ['gives nothing', () => {}],
  ['throws', () => Promise.reject(new Error('db.corp.example is away'))],
  ['is one of two that denies', [{}, { allowedMcpServers: [] }]],
])('a policy that %s denies', async (_, policy) => {
  const { url, requests } = await mcpServer();
  const { add, verify } = bay(undefined, { policy });
  const results = [await verify({ name: 'a', url }), await add({ name: 'a', url })];
  expect(results).toMatchObject([{ code: 'policy_denied' }, denied('policy')]);
  expect(JSON.stringify(results)).not.toContain('corp.example');
  expect(requests).toEqual([]);
});

test('a function gets the scope and the user', async () => {
  const { url } = await mcpServer();
  const policy = ({ scope, user }) =>
    scope === 's' && user === 'u' ? {} : { allowedMcpServers: [] };
  const { patchbay, config } = bay(undefined, { policy });
  const verify = (user) =>
    asModel(patchbay.builder({ config, scope: 's', user })).verify({ name: 'a', url });
  expect([await verify('u'), await verify('v')]).toMatchObject([{ ok: true }, { ok: false }]);
});
