import { createServer } from 'node:net';
import { createBundleLibrary } from '../../src/bundles/library.js';
import { callTool } from '../../src/bundles/server.js';
import { postgresStore } from '../../src/store/postgres.js';
import { cleanUp, closing, tempDir } from '../support/cleanup.js';
import { until } from '../support/processes.js';
import { inProcess } from '../support/rest.js';
import { listen, mcpServer } from '../support/servers.js';

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  cleanUp.push(open);
  return { open, opened };
}

test('hanging verifications leave other tenants a share, up to twice the limit', async () => {
  const { open, opened } = gate();
  const slow = await mcpServer({ before: () => opened });
  const api = inProcess({
    token: undefined,
    maxVerifications: 2,
    network: { allowHosts: [slow.host] },
    authenticate: (request) => request.headers.get('authorization').slice('Bearer '.length),
  });
  const outcomes = [];
  const replies = [];
  for (const tenant of ['a', 'a', 'a', 'b', 'b', 'c', 'd']) {
    const seen = slow.requests.length;
    let status;
    const reply = api.as(tenant).post('/verify', { url: slow.url });
    replies.push(reply.then((answer) => (status = answer.status)));
    outcomes.push(await until(() => status ?? (slow.requests.length > seen && tenant)));
  }
  expect(outcomes).toEqual(['a', 'a', 429, 'b', 429, 'c', 429]);
  open();
  await Promise.all(replies);
  expect((await api.as('d').post('/verify', { url: slow.url })).body.ok).toBe(true);
});

test("a tenant that fills the bundles' pool and its queue holds up only itself", async () => {
  const { open, opened } = gate();
  const library = closing(createBundleLibrary({}, tempDir()));
  let started = 0;
  const hang = () => {
    started++;
    return opened;
  };
  function call(scope, run, signal = new AbortController().signal) {
    const runtime = library.runtime('b', { scope, trust: { usesHost: false } }, {});
    return callTool({ ...tool, run }, {}, runtime, signal);
  }
  const tool = { name: 't', description: '', inputSchema: { type: 'object' } };
  const leaving = new AbortController();
  const hanging = times(16 + 255, () => call('a', hang));
  const last = call('a', hang, leaving.signal);
  expect((await call('a', hang)).content[0].text).toMatch('Too many calls are waiting');
  const others = await Promise.all(times(5, () => call('b', () => 'done')));
  expect(others.map(({ isError }) => isError)).toEqual(times(5, () => false));
  leaving.abort();
  expect([(await last).isError, started]).toEqual([true, 16]);
  open();
  await Promise.all(hanging);
  expect(started).toBe(16 + 255);
});

test.each([
  ['the same hash', (etag) => etag, 1],
  ['any hash', () => '*', 200],
])('200 patches of one file at once, on %s, are all answered', async (_, tagOf, written) => {
  const api = inProcess({ agentsDir: tempDir({ 'a.json': {} }), writablePaths: [''] });
  const headers = { 'if-match': tagOf((await api.read('a')).etag) };
  const add = (i) => [{ op: 'add', path: `/n${i}`, value: i }];
  const replies = await Promise.all(
    times(200, (i) => api.send('PATCH', '/agents/a/config', add(i), headers)),
  );
  const count = (wanted) => replies.filter(({ status }) => status === wanted).length;
  expect([count(200), count(412)]).toEqual([written, 200 - written]);
  expect(Object.keys((await api.read('a')).body)).toHaveLength(written);
});

test('/ready gives up on a database that never answers, before its driver does', async () => {
  const hung = await listen(() => {}, createServer());
  const store = closing(postgresStore(`postgres://user@${hung.host}/db`));
  const response = await inProcess({ store }).handler.fetch(new Request('http://localhost/ready'));
  const { detail } = await response.json();
  expect([response.status, detail]).toEqual([503, 'The store does not answer.']);
});

test('an agent file whose comment is full of quotes can be read', async () => {
  const text = `{"a": 1} // ${'\\"'.repeat(400_000)}`;
  const api = inProcess({ agentsDir: tempDir({ 'a.json': text }) });
  expect((await api.read('a')).body).toEqual({ a: 1 });
});
