import { append } from '../support/builder.js';
import { oauthServers } from '../support/oauth.js';
import { asModel, bay } from '../support/patchbay.js';
import { mcpServer } from '../support/servers.js';

const TENANT = '3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c';
const forTenant = (more = {}) =>
  mcpServer({
    ...more,
    before: ({ headers }) =>
      headers.get('x-tenant') === TENANT ? undefined : new Response('', { status: 400 }),
  });
const setTenant = (value) => ({
  op: 'add',
  path: '/mcpServers/0/headers',
  value: { 'X-Tenant': value },
});
const codeOf = ({ errors }) => errors?.[0].code;

test('plain headers are sent, and a change is verified anew', async () => {
  const { url } = await forTenant();
  const { add, verify, patch } = bay(undefined, { ask: () => ({ approved: true }) });
  expect((await verify({ name: 's', url, headers: [`X-Tenant: ${TENANT}`] })).ok).toBe(true);
  expect((await add({ name: 's', url, headers: { 'X-Tenant': TENANT } })).ok).toBe(true);
  expect(await patch(setTenant('other'))).toMatchObject({ ok: false, stage: 'verify' });
});

test.each([
  ['Authorization', 'x', 'secret'],
  ['X-Custom', 'ghp_A1b2C3d4E5f6G7h8I9j0', 'secret'],
  ['Mcp-Param-Region', 'x', 'protocol'],
  ['Host', 'x', 'protocol'],
  ['X-Tenant', 'a\r\nb', 'one line'],
  ['X-Tenant', '${HOME}', 'Variables'],
])('%s: %j is refused', async (name, value, why) => {
  const { url } = await mcpServer();
  const { errors } = await bay().add({ name: 's', url, headers: { [name]: value } });
  expect(errors[0].message).toContain(why);
});

test('a model needs consent to change them on a restricted server', async () => {
  const { url, requests } = await forTenant();
  const { patch } = bay({ mcpServers: [{ name: 's', url, approval: { mode: 'global' } }] });
  expect([codeOf(await patch(setTenant(TENANT))), requests]).toEqual(['consent_required', []]);
});

test('a model needs consent to send them with a credential, once', async () => {
  const { url, requests } = await forTenant({ token: 'the-token' });
  const { builder, add, verify, patchbay, config } = bay();
  const { id } = await builder.credentials.add({
    type: 'httpBearerAuth',
    url,
    secret: 'the-token',
  });
  const entry = { name: 's', url, credential: id, headers: { 'X-Tenant': TENANT } };
  expect((await verify(entry)).code).toBe('consent_required');
  expect([codeOf(await add(entry)), requests]).toEqual(['consent_required', []]);

  const asked = [];
  const ask = async ({ message }) => asked.push(message) && { approved: true };
  const agreeing = asModel(patchbay.builder({ config, ask }));
  expect((await agreeing.verify(entry)).ok).toBe(true);
  expect((await agreeing.add(entry)).ok).toBe(true);
  expect((await verify({ name: 's' })).ok).toBe(true);
  expect(asked).toEqual([expect.stringContaining(`x-tenant: ${TENANT}`)]);
});

test('removing a restricted server first does not drop its headers unasked', async () => {
  const { url } = await mcpServer();
  const bare = { name: 's', url, approval: { mode: 'global' } };
  const entry = { ...bare, headers: { 'X-Readonly': 'true' } };
  const { patch, add } = bay({ mcpServers: [entry] });
  await patch({ op: 'remove', path: '/mcpServers/0' });
  expect(codeOf(await add(bare))).toBe('consent_required');
  expect((await add(entry)).ok).toBe(true);
});

test('a model needs consent to change the query that goes with a credential', async () => {
  const { url, requests } = await mcpServer();
  const { builder, patch, add, verify, patchbay, config } = bay();
  const { id } = await builder.credentials.add({ type: 'httpBearerAuth', url, secret: 'token' });
  const toolFilter = { mode: 'allow', tools: ['read'] };
  const at = (query) => ({ name: 's', url: url + query, credential: id, toolFilter });
  await builder.config.patch({ operations: [append(at('?project=dev&read_only=true'))] });
  const other = at(`?project=${TENANT}`);
  const change = { op: 'replace', path: '/mcpServers/0/url', value: other.url };
  requests.length = 0;
  expect(codeOf(await patch(change))).toBe('consent_required');
  expect((await verify(other)).code).toBe('consent_required');
  await patch({ op: 'remove', path: '/mcpServers/0' });
  for (const entry of [other, at('')]) expect(codeOf(await add(entry))).toBe('consent_required');
  expect(requests).toEqual([]);

  const asked = [];
  const ask = async ({ message }) => asked.push(message) && { approved: true };
  const agreeing = asModel(patchbay.builder({ config, ask }));
  expect((await agreeing.add(at(`?team=${TENANT}`))).ok).toBe(true);
  expect(asked).toEqual([expect.stringContaining(`?team=${TENANT}`)]);
});

test('they go beside OAuth, and not to the authorization server', async () => {
  const oauth = await oauthServers();
  const { builder, patchbay, config } = bay();
  await oauth.logIn(builder, { url: oauth.url });
  const [{ id }] = await builder.credentials.list();
  await oauth.expire();
  const { verify } = asModel(patchbay.builder({ config, ask: async () => ({ approved: true }) }));
  const entry = { name: 's', url: oauth.url, credential: id, headers: { 'X-Tenant': TENANT } };
  expect((await verify(entry)).ok).toBe(true);
  const gotIt = ({ requests }) => requests.some(({ headers }) => headers['x-tenant']);
  expect(oauth.grants).toContain('refresh_token');
  expect([gotIt(oauth.server), gotIt(oauth.issuer)]).toEqual([true, false]);
});

test('a query needs no consent when it is the first that goes with a credential', async () => {
  const { url } = await mcpServer();
  const { builder, add } = bay();
  const { id } = await builder.credentials.add({ type: 'httpBearerAuth', url, secret: 'token' });
  expect((await add({ name: 's', url: `${url}?project=dev`, credential: id })).ok).toBe(true);
});

test("a consent masks a key that the URL's query had already", async () => {
  const key = 'Zk3xQ9vLm27RtYb8Wc41NpHs';
  const toolFilter = { mode: 'allow', tools: ['read'] };
  const url = `${(await mcpServer()).url}?s=${key}&team=a`;
  const { builder, patch } = bay({ mcpServers: [{ name: 's', url, toolFilter }] });
  await patch({ op: 'add', path: '/mcpServers/0/headers', value: { 'X-Tenant': 'b' } });
  const [{ message }] = await builder.requests();
  expect(message).toContain('?s=[REDACTED]&team=a');
});
