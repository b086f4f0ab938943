import { inProcess } from '../support/rest.js';
import { mcpServer } from '../support/servers.js';

const idsOf = (list) => list.map(({ id }) => id);
const addKey = async (api, url, secret = 'right') =>
  (await api.post('/credentials', { type: 'httpBearerAuth', url, secret })).body.id;

test('agents are found by a part of their id, in pages', async () => {
  const api = inProcess();
  for (const id of ['Sales-eu', 'billing', 'presales', 'support']) await api.create(id);
  const first = (await api.get('/agents?q=SALES&limit=1')).body;
  const second = (await api.get(`/agents?q=SALES&limit=1&cursor=${first.nextCursor}`)).body;
  expect(idsOf([...first.agents, ...second.agents])).toEqual(['Sales-eu', 'presales']);
  expect(second.nextCursor).toBeUndefined();
});

test('credentials come in pages only when asked to', async () => {
  const api = inProcess();
  const ids = [];
  for (const host of 'abc') ids.push(await addKey(api, `https://${host}.example/mcp`));
  expect((await api.get('/credentials')).body.credentials).toHaveLength(3);
  const first = (await api.get('/credentials?limit=2')).body;
  const second = (await api.get(`/credentials?limit=2&cursor=${first.nextCursor}`)).body;
  expect(idsOf([...first.credentials, ...second.credentials])).toEqual(ids.sort());
  expect(second.nextCursor).toBeUndefined();
});

test('a credential shows that it was rejected, and who uses it, but not to a user', async () => {
  const { url } = await mcpServer({ token: 'right' });
  const api = inProcess({ authenticate: () => ({ scope: 'default', user: 'ann' }) });
  const [credential, wrong] = [await addKey(api, url), await addKey(api, url, 'wrong')];
  await api.post('/verify', { url, credential: wrong });
  const { credentials } = (await api.get('/credentials')).body;
  expect(idsOf(credentials.filter(({ rejected }) => rejected))).toEqual([wrong]);

  await api.create('a', { mcpServers: ['s', 't'].map((name) => ({ name, url, credential })) });
  const uses = (id) => `/credentials/${id}/uses`;
  expect((await api.get(uses(credential))).body.agents).toEqual([
    { agent: 'a', servers: ['s', 't'] },
  ]);
  expect((await api.get(uses(wrong))).body.agents).toEqual([]);
  expect((await api.get(uses('none'))).status).toBe(404);
  expect((await api.as('ann').get(uses(credential))).status).toBe(403);
});

test('requests are filtered by agent and by kind', async () => {
  const api = inProcess();
  for (const agent of 'ab') {
    await api.post(`/agents/${agent}/tools/ask_question`, { question: 'q', options: [] });
  }
  const need = { credentialType: 'httpBearerAuth', url: 'https://a.example/mcp' };
  await api.post('/agents/a/tools/ask_credential', need);
  const found = async (query) =>
    (await api.get(`/requests?${query}`)).body.requests.map(({ agent, kind }) => [agent, kind]);
  expect(await found('agent=b')).toEqual([['b', 'question']]);
  expect(await found('kind=credential')).toEqual([['a', 'credential']]);
  expect((await api.get('/requests?kind=other')).status).toBe(400);
});
