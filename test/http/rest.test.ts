import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Hono } from 'hono';
import { ROUTES } from '../../src/http/api.js';
import { append } from '../support/builder.js';
import { tempDir } from '../support/cleanup.js';
import { oauthServers, quirkyProvider } from '../support/oauth.js';
import { until } from '../support/processes.js';
import { inProcess, restClient } from '../support/rest.js';
import { deadUrl, MARKER, mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

let url;
beforeAll(async () => {
  ({ url } = await mcpServer());
});
const authenticate = (request) =>
  /^Bearer tenant-(\w+)$/.exec(request.headers.get('authorization'))?.[1];

describe.each([
  ['the store', () => ({})],
  ['a folder', () => ({ agentsDir: tempDir() })],
])('with agents in %s', (_, options) => {
  test('a config is created, patched, replaced, undone and deleted, each under its precondition', async () => {
    const api = inProcess(options());
    const path = '/agents/a/config';
    const add = [append({ name: 's', url })];
    expect((await api.read('a')).status).toBe(404);
    const { status, etag } = await api.create('a', { name: 'a' });
    expect([status, (await api.create('a')).status]).toEqual([201, 412]);
    expect((await api.send('PATCH', path, add)).status).toBe(428);
    expect(
      (await api.send('PATCH', path, add, { 'if-match': etag, 'content-type': 'application/json' }))
        .status,
    ).toBe(415);
    expect((await api.patch('a', add, '?dryRun=true')).body.diff).toMatch(/^\+.*"name": "s"/m);
    expect((await api.send('GET', path, undefined, { 'if-none-match': etag })).status).toBe(304);

    const written = await api.patch('a', add);
    expect(await api.read('a')).toMatchObject({
      etag: `"${written.body.configHash}"`,
      body: written.body.config,
    });
    expect((await api.send('PATCH', path, add, { 'if-match': etag })).status).toBe(412);
    const refused = await api.send(
      'PUT',
      path,
      { mcpServers: [{ name: 's', url: await deadUrl() }] },
      { 'if-match': written.etag },
    );
    expect(refused).toMatchObject({ status: 422, body: { code: 'unreachable', stage: 'verify' } });
    expect(refused.headers.get('content-type')).toBe('application/problem+json');

    expect((await api.post('/agents/a/undo')).body.config.mcpServers ?? []).toEqual([]);
    expect((await api.get('/agents/a/revisions')).body.revisions).toHaveLength(3);
    expect((await api.send('DELETE', `${path}?dryRun=true`)).body.dryRun).toBe(true);
    expect((await api.send('DELETE', `${path}?dryrun=true`)).status).toBe(400);
    expect((await api.send('DELETE', path)).status).toBe(204);
    expect((await api.get('/agents')).body.agents).toEqual([]);
    expect((await api.post('/agents/a/undo')).body.config).toMatchObject({ name: 'a' });
  });

  test("one scope never sees another's agents, credentials, requests or verifications", async () => {
    const server = await mcpServer();
    const api = inProcess({ ...options(), authenticate, network: { allowHosts: [server.host] } });
    const [north, south] = [api.as('tenant-north'), api.as('tenant-south')];
    await north.create('a', { mcpServers: [{ name: 's', url: server.url }] });
    const { id } = (
      await north.post('/credentials', { type: 'httpBearerAuth', url: server.url, secret: MARKER })
    ).body;
    const { requestId } = (
      await north.post('/agents/a/tools/ask_question', { question: 'q', options: [] })
    ).body;
    for (const other of [south, api]) {
      for (const list of ['agents', 'credentials', 'requests'])
        expect((await other.get(`/${list}`)).body).toEqual({ [list]: [] });
      const tries = [
        other.read('a'),
        other.get('/agents/a/revisions'),
        other.send('DELETE', `/credentials/${id}`),
        other.post(`/requests/${requestId}/answer`, { skipped: true }),
      ];
      expect((await Promise.all(tries)).map(({ status }) => status)).toEqual([404, 404, 404, 404]);
    }
    await south.create('a', { mcpServers: [{ name: 's', url: server.url }] });
    expect(server.listings).toBe(2);
  });
});

test('a tenant gets no command, no private address and no skipped verification', async () => {
  const tenant = inProcess({ authenticate }).as('tenant-a');
  await tenant.create('a');
  for (const entry of [stdioServer(), { name: 's', url }]) {
    expect((await tenant.post('/verify', entry)).body.code).toBe('blocked');
    expect((await tenant.patch('a', [append(entry)])).body.code).toBe('blocked');
  }
  expect((await tenant.patch('a', [append({ name: 's', url })], '?noVerify=true')).status).toBe(
    422,
  );
});

test("an agent's id never leaves the folder", async () => {
  const outer = tempDir({ 'agents/.keep': '' });
  const api = inProcess({ agentsDir: join(outer, 'agents') });
  for (const id of ['../x', '..\\x', '/etc/x', 'a/../../x', '.hidden', 'a\0', 'con'])
    expect((await api.create(id)).status).toBe(400);
  expect(readdirSync(outer, { recursive: true })).toEqual(['agents', 'agents/.keep']);
});

test('integers beyond 2^53 survive a stored config', async () => {
  const api = inProcess();
  await api.create('a', '{"id": 12345678901234567891}');
  await api.patch('a', [append({ name: 's', url })]);
  expect((await api.read('a')).text).toContain('12345678901234567891');
});

test('every route needs the token, and the tools token opens only what a model needs', async () => {
  const api = inProcess({ toolsToken: 'for-models' });
  const open = [];
  for (const { method, path } of ROUTES) {
    const call = (token) => api.as(token).send(method.toUpperCase(), path.replace(/\{\w+\}/g, 'x'));
    expect((await call('wrong')).status).toBe(401);
    if ((await call('for-models')).status !== 403) open.push(path);
  }
  expect(open).toEqual(['/skill', '/agents/{id}/tools/{name}']);
  expect(
    (await api.as('for-models').post('/agents/a/tools/verify_mcp_server', { name: 's', url })).body
      .code,
  ).toBe('blocked');
});

test('Host and Origin are checked, and CORS is off until origins are named', async () => {
  const origin = 'https://app.example';
  const closed = inProcess();
  expect(
    (await restClient(closed.handler.fetch, 'http://rebound.example').get('/agents')).status,
  ).toBe(403);
  expect((await closed.send('GET', '/agents', undefined, { origin })).status).toBe(403);
  const { headers } = await inProcess({ corsOrigins: [origin] }).send('GET', '/agents', undefined, {
    origin,
  });
  expect([
    headers.get('access-control-allow-origin'),
    headers.get('access-control-expose-headers'),
  ]).toEqual([origin, 'ETag,Retry-After,Patchbay-Used-By']);
});

test('bodies and concurrent verifications are bounded', async () => {
  let release;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const slow = await mcpServer({ before: () => held });
  const api = inProcess({ maxVerifications: 1 });
  await api.create('a');
  expect((await api.patch('a', `["${'x'.repeat(2 ** 20)}"]`)).status).toBe(413);
  expect((await api.create('b', `{"a":"${'x'.repeat(2 ** 23)}"}`)).status).toBe(413);
  const first = api.post('/verify', { url: slow.url });
  await until(() => slow.requests.length > 0);
  expect([(await api.post('/verify', { url })).status, (await api.read('a')).status]).toEqual([
    429, 200,
  ]);
  release();
  expect([(await first).body.ok, (await api.post('/verify', { url })).body.ok]).toEqual([
    true,
    true,
  ]);
});

test("it mounts below a path of a host's own server", async () => {
  const { handler } = inProcess({ basePath: '/patchbay' });
  const app = new Hono().all('/patchbay/*', (c) => handler.fetch(c.req.raw));
  expect((await restClient(app.fetch, 'http://localhost/patchbay').create('a')).status).toBe(201);
  expect((await app.request('/patchbay')).headers.get('location')).toBe('/patchbay/');
  expect((await app.request('/patchbay/')).headers.get('location')).toBeNull();
  expect((await (await app.request('/patchbay/openapi.json')).json()).servers).toEqual([
    { url: '/patchbay' },
  ]);
});

test('a login starts over REST, ends at the open callback, and returns only to an allowed origin', async () => {
  const oauth = await oauthServers();
  const api = inProcess({ corsOrigins: ['https://app.example'] });
  expect(
    (await api.post('/oauth/start', { url: oauth.url, returnTo: 'https://evil.example' })).status,
  ).toBe(400);
  const { authorizationUrl, requestId } = (
    await api.post('/oauth/start', { url: oauth.url, returnTo: 'https://app.example/done' })
  ).body;
  const back = await api.handler.fetch(new Request(await oauth.authorize(authorizationUrl)));
  expect(back.headers.get('location')).toBe(`https://app.example/done?requestId=${requestId}`);
  const { credentialId: credential } = (await api.get(`/requests/${requestId}`)).body;
  expect((await api.post('/verify', { url: oauth.url, credential })).body.ok).toBe(true);
});

test('Deny declines the request, and returns to the app', async () => {
  const oauth = await oauthServers();
  const api = inProcess({ corsOrigins: ['https://app.example'] });
  const { authorizationUrl, requestId } = (
    await api.post('/oauth/start', { url: oauth.url, returnTo: 'https://app.example/done' })
  ).body;
  const denied = new URL(await oauth.authorize(authorizationUrl));
  denied.searchParams.delete('code');
  denied.searchParams.set('error', 'access_denied');
  expect((await api.handler.fetch(new Request(denied))).headers.get('location')).toBe(
    `https://app.example/done?requestId=${requestId}&error=oauth_failed`,
  );
  expect((await api.get(`/requests/${requestId}`)).body.status).toBe('declined');
  expect((await api.get('/requests')).body.requests).toEqual([]);
});

test('a login whose resource is refused goes round again, under the same request', async () => {
  const onLogin = ({ resource }) => resource && { error: 'invalid_target' };
  const oauth = await quirkyProvider({ resourceMetadata: false, onLogin });
  const api = inProcess();
  const { authorizationUrl, requestId } = (await api.post('/oauth/start', { url: oauth.url })).body;
  const visit = async (url) => api.handler.fetch(new Request(await oauth.authorize(url)));
  await visit((await visit(authorizationUrl)).headers.get('location'));
  expect((await api.get(`/requests/${requestId}`)).body.status).toBe('answered');
});

test('real replies fit the published shapes, and neither they nor the log hold a secret', async () => {
  const server = await mcpServer({ token: MARKER });
  const log = [];
  const api = inProcess({ log: (event) => log.push(event) });
  async function call(method, path, body, headers) {
    const reply = await api.send(method, path, body, headers);
    const route = ROUTES.find(
      (each) =>
        each.method === method.toLowerCase() &&
        new RegExp(`^${each.path.replace(/\{\w+\}/g, '[^/]+')}(\\?|$)`).test(path),
    );
    // Parsing drops unknown fields, so this also finds one that is not described.
    // Parsing drops a field that the shape lacks, and fills in an entry's defaults.
    expect(route.responses[reply.status].parse(reply.body)).toMatchObject(reply.body);
    log.push(reply.body);
    return reply.body;
  }
  const { id: credential } = await call('POST', '/credentials', {
    type: 'httpBearerAuth',
    url: server.url,
    secret: `${MARKER}-typo`,
  });
  const entry = { name: 's', url: server.url, credential };
  expect(await call('POST', '/verify', entry)).toMatchObject({ code: 'auth_rejected' });
  await call('PUT', `/credentials/${credential}`, { secret: MARKER });
  await call(
    'PUT',
    '/agents/a/config',
    { mcpServers: [{ ...entry, ...(await call('POST', '/verify', entry)).suggested }] },
    { 'if-none-match': '*' },
  );
  server.tools = server.tools.slice(1);
  expect((await call('POST', '/agents/a/verify')).servers[0].drift.removed).toEqual(['read']);
  const { requestId } = await call('POST', '/agents/a/tools/ask_credential', {
    credentialType: 'httpBearerAuth',
    url,
  });
  for (const path of [
    '/servers?q=github',
    '/servers?limit=100',
    '/skill',
    '/schema',
    '/agents',
    '/agents/a/revisions',
    '/credentials',
    '/requests',
  ])
    await call('GET', path);
  await call('POST', `/requests/${requestId}/answer`, { secret: MARKER });
  expect(log).toContainEqual(
    expect.objectContaining({ method: 'POST', path: '/v1/verify', status: 200 }),
  );
  expect(JSON.stringify(log)).not.toContain(MARKER);
});

test('in a folder, a deleted YAML agent comes back, and no integer is rounded silently', async () => {
  const api = inProcess({ agentsDir: tempDir({ 'y.yaml': 'name: y\n' }) });
  await api.send('DELETE', '/agents/y/config');
  expect((await api.post('/agents/y/undo')).body.config).toEqual({ name: 'y' });
  const { etag } = await api.create('a', '{"id": 12345678901234567891}');
  expect((await api.read('a')).text).toContain('12345678901234567891');
  const put = (text) => api.send('PUT', '/agents/a/config', text, { 'if-match': etag });
  await put('{"id": 12345678901234567892}');
  expect((await api.read('a')).text).toBe('{"id":12345678901234567892}');
  expect((await put('{"id": 1}')).body.code).toBe('stale_hash');
});
