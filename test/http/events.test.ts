import { OPERATOR } from '../../src/context/trust.js';
import { createClient } from '../../src/http/client/index.js';
import { createPatchbay } from '../../src/index.js';
import { coreOf } from '../../src/patchbay.js';
import { memoryStore } from '../../src/store/memory.js';
import { emit } from '../../src/system/report.js';
import { closing, tempDir } from '../support/cleanup.js';
import { needs } from '../support/needs.js';
import { freshDatabase } from '../support/postgres.js';
import { project, until } from '../support/processes.js';
import { clientOf, inProcess, serving, TOKEN } from '../support/rest.js';
import { MARKER } from '../support/servers.js';

/** A token is `scope` or `scope:user`. */
function authenticate(request) {
  const [scope, user] = request.headers.get('authorization').slice('Bearer '.length).split(':');
  return { scope, user };
}

async function watch(client, signal) {
  const seen = [];
  let ended;
  await new Promise((onOpen, reject) => {
    ended = client.events((event) => seen.push(event), { signal, onOpen });
    ended.catch(reject);
  });
  return { seen, ended };
}

const key = { type: 'httpBearerAuth', url: 'https://a.example/mcp', secret: MARKER };
const call = { type: 'tool.call', server: 's', tool: 't', ok: true, durationMs: 1 };

function embedded(options = {}) {
  const patchbay = closing(createPatchbay({ home: tempDir(), ...options }));
  const context = coreOf(patchbay).contextFor({}, OPERATOR);
  return { patchbay, api: inProcess({ patchbay }), happen: (event) => emit(context, event) };
}

test('a scope gets its own events, and a user only theirs', async () => {
  const api = inProcess({ authenticate, agentsDir: tempDir() });
  const clients = ['north', 'north:ann', 'north:bob', 'south'].map((who) => clientOf(api, who));
  const streams = await Promise.all(clients.map((client) => watch(client)));
  await clients[0].agents.create('a');
  for (const client of clients.slice(1)) await client.credentials.add(key);
  await until(() => streams[0].seen.length === 3 && streams[3].seen.length > 0);
  expect(streams.map(({ seen }) => seen.map(({ user, scope }) => user ?? scope))).toEqual([
    ['north', 'ann', 'bob'],
    ['ann'],
    ['bob'],
    ['south'],
  ]);
  expect(streams[0].seen[0]).toMatchObject({ type: 'config.write', agent: 'a' });
});

test("the host's own events come too, without errors, until it closes", async () => {
  const { patchbay, api, happen } = embedded();
  const { seen, ended } = await watch(clientOf(api));
  happen({ type: 'error', error: MARKER, during: 'a call' });
  happen(call);
  await until(() => seen.length > 0);
  await patchbay.close();
  await ended;
  expect(seen).toEqual([expect.objectContaining(call)]);
});

test('nothing is stored while nobody reads, and nothing is polled once they have left', async () => {
  const store = memoryStore();
  let polls = 0;
  const list = (...query) => {
    polls++;
    return store.list(...query);
  };
  const { api, happen } = embedded({ store: { ...store, list } });
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  happen(call);
  await pause(150);
  expect(await store.scopes('event-batch')).toEqual([]);
  const leaving = new AbortController();
  const { ended } = await watch(clientOf(api), leaving.signal);
  await until(() => polls > 0);
  leaving.abort();
  await ended;
  const before = polls;
  await pause(600);
  expect(polls).toBe(before);
});

test('a stream ends when events were lost', async () => {
  const { api, happen } = embedded();
  const { seen, ended } = await watch(clientOf(api));
  for (let count = 0; count < 1001; count++) happen(call);
  await ended;
  expect(seen).toEqual([]);
});

test('a reader that falls behind is cut off, and the others go on', async () => {
  const { api, happen } = embedded();
  const slow = await clientOf(api).send('GET', '/events');
  const { seen } = await watch(clientOf(api));
  for (let round = 1; round <= 4; round++) {
    for (let count = 0; count < 200; count++) happen({ ...call, tool: 't'.repeat(1000) });
    await until(() => seen.length === round * 200);
  }
  expect((await slow.text()).length).toBeLessThan(520 * 1024);
});

const remote = ({ url }) => createClient({ baseUrl: url, token: TOKEN });

test('serve ends its streams when it is stopped, and does not wait for them', async () => {
  const server = await serving(project());
  const { ended } = await watch(remote(server));
  const startedAt = Date.now();
  server.running.child.kill('SIGTERM');
  await Promise.all([ended, server.running.done]);
  expect(Date.now() - startedAt).toBeLessThan(5000);
});

needs('postgres').test('replicas on PostgreSQL stream the same events in one order', async () => {
  const args = ['--database', await freshDatabase()];
  const env = { PATCHBAY_SECRET_KEY: 'k'.repeat(44) };
  const servers = await Promise.all([1, 2].map(() => serving(project(), args, env)));
  const [one, two] = await Promise.all(servers.map((server) => watch(remote(server))));
  await Promise.all([...'abcdefgh'].map((id, index) => servers[index % 2].create(id)));
  await until(() => one.seen.length === 8 && two.seen.length === 8);
  expect(one.seen).toEqual(two.seen);
});
