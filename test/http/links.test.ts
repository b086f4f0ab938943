import { jest } from '@jest/globals';
import { OPERATOR } from '../../src/context/trust.js';
import { createPatchbay } from '../../src/index.js';
import { coreOf } from '../../src/patchbay.js';
import { openRequest } from '../../src/requests/requests.js';
import { memoryStore } from '../../src/store/memory.js';
import { closing, tempDir } from '../support/cleanup.js';
import { oauthServers, quirkyProvider } from '../support/oauth.js';
import { inProcess } from '../support/rest.js';
import { MARKER, mcpServer } from '../support/servers.js';

/** A token is a user's name, `model-` before it for their model, or `tenant`. */
function authenticate(request) {
  const token = request.headers.get('authorization')?.slice('Bearer '.length);
  if (!token || token === 'tenant') return token && 'default';
  return { scope: 'default', user: token.replace('model-', ''), toolsOnly: /^model-/.test(token) };
}

const NEED = { credentialType: 'httpBearerAuth', url: 'https://a.example/mcp' };
const ask = async (api, need = NEED) =>
  (await api.post('/agents/a/tools/ask_credential', need)).body.requestId;
const link = (api, id) => api.post(`/requests/${id}/link`);
const visit = ({ handler }, url) => handler.fetch(new Request(url));
const submit = ({ handler }, url, fields) =>
  handler.fetch(
    new Request(url, {
      method: 'POST',
      headers: { origin: 'null' },
      body: new URLSearchParams(fields),
    }),
  );

afterEach(() => jest.restoreAllMocks());

test('a key is given once, for the server that was asked for, and the link is kept nowhere', async () => {
  const { url: server } = await mcpServer({ token: MARKER });
  const store = memoryStore();
  const kept = [];
  const keep = (value) => kept.push(value);
  const commit = (writes) => keep(writes) && store.commit(writes);
  const api = inProcess({ store: { ...store, commit }, log: keep, onEvent: keep, basePath: '/p' });
  const need = { ...NEED, url: server, purpose: '<script>' };
  const id = await ask(api, need);
  const { url } = (await link(api, id)).body;
  expect(url).toMatch(/^http:\/\/localhost\/p\/answer\?key=\w{64}$/);

  const page = await visit(api, `${url}&choice=no`);
  expect(await page.text()).toContain('&lt;script&gt;');
  expect(page.headers.get('referrer-policy')).toBe('no-referrer');
  expect(page.headers.get('content-security-policy')).toContain("frame-ancestors 'none'");
  const stored = (
    await api.post('/credentials', { type: 'httpBearerAuth', url: NEED.url, secret: 'k' })
  ).body.id;
  expect((await submit(api, url, { choice: 'yes', credentialId: stored })).status).toBe(400);
  const fields = { choice: 'yes', secret: MARKER, url: NEED.url };
  expect((await submit(api, url, fields)).status).toBe(200);
  expect((await submit(api, url, fields)).status).toBe(404);
  expect((await link(api, id)).status).toBe(409);

  const { credentialId: credential } = (await api.get(`/requests/${id}`)).body;
  expect((await api.post('/verify', { url: server, credential })).body.ok).toBe(true);
  keep((await api.post('/agents/a/tools/ask_credential', need)).body);
  expect(JSON.stringify(kept)).not.toContain(url.split('=')[1]);
});

test("only the request's user and the operator can make one, and it lasts ten minutes", async () => {
  const api = inProcess({ authenticate, network: { allowHosts: ['127.0.0.1'] } });
  const need = { ...NEED, url: (await mcpServer()).url };
  const shared = await ask(api.as('model-ann'), need);
  expect((await link(api.as('ann'), shared)).status).toBe(403);
  const id = await ask(api.as('model-ann'), { ...need, personal: true });
  const statusFor = async (token) => (await link(api.as(token), id)).status;
  const tokens = ['ann', 'bob', 'tenant', 'model-ann'];
  expect(await Promise.all(tokens.map(statusFor))).toEqual([200, 404, 404, 403]);
  const { url } = (await link(api, id)).body;
  expect((await visit(api, `${url}0`)).status).toBe(404);
  const now = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 601_000);
  expect((await visit(api, url)).status).toBe(404);
  now.mockRestore();
  expect((await submit(api, url, { choice: 'yes', secret: 'key' })).status).toBe(200);
  expect((await api.as('ann').get('/credentials')).body.credentials).toHaveLength(1);
  expect((await api.as('bob').get('/credentials')).body.credentials).toEqual([]);
});

test('a login by link answers the request, refreshes and is revoked', async () => {
  const oauth = await oauthServers();
  const api = inProcess({ network: { allowHosts: ['127.0.0.1'] } });
  const need = { credentialType: 'mcpOAuth2Api', url: oauth.url };
  const id = await ask(api, need);
  const { url } = (await link(api, id)).body;
  const location = (await submit(api, url, { choice: 'yes' })).headers.get('location');
  await visit(api, await oauth.authorize(location));
  expect((await submit(api, url, { choice: 'yes' })).status).toBe(404);
  expect((await api.get(`/requests/${id}`)).body.status).toBe('answered');
  const { credentialId: credential } = (await api.post('/agents/a/tools/ask_credential', need))
    .body;

  await oauth.expire();
  const entry = { name: 'crm', url: oauth.url, credential };
  expect((await api.post('/agents/a/tools/verify_mcp_server', entry)).body).toMatchObject({
    ok: true,
  });
  expect(oauth.grants).toEqual(['authorization_code', 'refresh_token']);
  await api.send('DELETE', `/credentials/${credential}`);
  expect(await oauth.isLive()).toBe(false);
});

async function loginLink() {
  const provider = await quirkyProvider();
  const events = [];
  const onEvent = (event) => events.push(event);
  const api = inProcess({ authenticate, onEvent, network: { allowHosts: ['127.0.0.1'] } });
  const need = { credentialType: 'mcpOAuth2Api', url: provider.url, personal: true };
  const { url } = (await link(api, await ask(api.as('model-ann'), need))).body;
  /** Presses Log in, and gives the address that the provider sends the browser back to. */
  const start = async () =>
    provider.authorize((await submit(api, url, { choice: 'yes' })).headers.get('location'));
  const read = async (address) => (await visit(api, address)).text();
  const stored = async () => (await api.as('ann').get('/credentials')).body.credentials;
  return { provider, events, api, url, start, read, stored };
}

test("a link outlasts Back and a provider's 500, and stores one login, as the user's", async () => {
  const { provider, events, url, start, read, stored } = await loginLink();
  const abandoned = await start();
  expect(await read(url)).toContain('agent <strong>a</strong> asks <strong>ann</strong>');
  provider.onToken = () => new Response(null, { status: 500 });
  const failed = await start();
  expect(await read(failed)).toContain('The login failed');
  expect(await read(failed)).not.toContain('You are logged in');
  provider.onToken = undefined;

  const tabs = [await start(), await start()];
  const worked = (await Promise.all(tabs.map(read))).map((text) => text.includes('are logged in'));
  expect(worked.toSorted()).toEqual([false, true]);
  expect(await read(tabs[worked.indexOf(true)])).toContain('You are logged in');
  expect(await read(abandoned)).toContain('was not kept');
  expect(await stored()).toHaveLength(1);
  const who = { user: 'ann', actor: 'link from operator' };
  expect(events.filter(({ type }) => /credential.change|request.answer/.test(type))).toMatchObject([
    who,
    { ...who, answeredBy: 'ann' },
  ]);
});

test('Decline on a link also ends the login that it started', async () => {
  const { api, url, start, read, stored } = await loginLink();
  const back = await start();
  await submit(api, url, { choice: 'no' });
  expect(await read(back)).toContain('was not kept');
  expect(await stored()).toEqual([]);
});

test.each([
  [{ kind: 'approval', server: 's', tool: 't', arguments: { to: '<b>' } }, 'yes', 'answered'],
  [{ kind: 'consent', items: [{ action: 'add', message: '<b>' }] }, 'no', 'declined'],
])('%j is shown as text, and takes %s', async (question, choice, status) => {
  const patchbay = closing(createPatchbay({ home: tempDir() }));
  const context = coreOf(patchbay).contextFor({}, OPERATOR);
  const { id } = await openRequest(context, 'call', { message: 'May I?', ...question });
  const api = inProcess({ patchbay });
  const { url } = (await link(api, id)).body;
  expect(await (await visit(api, url)).text()).toContain('&lt;b&gt;');
  expect((await submit(api, url, {})).status).toBe(400);
  await submit(api, url, { choice });
  expect((await api.get(`/requests/${id}`)).body.status).toBe(status);
});

test('a question has no link, and the origin null opens nothing else', async () => {
  const api = inProcess();
  const asked = await api.post('/agents/a/tools/ask_question', { question: 'q', options: [] });
  expect((await link(api, asked.body.requestId)).status).toBe(400);
  expect((await api.send('GET', '/agents', undefined, { origin: 'null' })).status).toBe(403);
});
