// `patchbay serve` on PostgreSQL, with its request log on.
import assert from 'node:assert/strict';
import { configHash } from 'mcp-patchbay';
import { postgresStore } from 'mcp-patchbay/postgres';
import pg from 'pg';
import { Agent, request } from 'undici';
import { storedAgents } from '../dist/config/stored.js';
import { at, BIN, median, race, report, serve, shown, skip } from './measure.mjs';

if (!process.env.PATCHBAY_TEST_POSTGRES) {
  skip('REST', 'PATCHBAY_TEST_POSTGRES is not set');
  process.exit();
}

const admin = new pg.Client(process.env.PATCHBAY_TEST_POSTGRES);
await admin.connect();
const databases = [];
const dispatcher = new Agent();
const config = {
  name: 'agent',
  mcpServers: ['a', 'b', 'c'].map((name) => ({
    name,
    url: `https://${name}.example/mcp`,
    toolFilter: { mode: 'allow', tools: ['read', 'write'] },
  })),
};

async function databaseWith(agents) {
  const name = `patchbay_bench_${process.pid}_${databases.length}`;
  await admin.query(`create database ${name}`);
  databases.push(name);
  const url = Object.assign(new URL(process.env.PATCHBAY_TEST_POSTGRES), {
    pathname: `/${name}`,
  }).href;
  const store = postgresStore(url);
  const table = storedAgents({ store, scope: 'default' });
  const snapshot = { text: JSON.stringify(config), hash: configHash(config) };
  for (let from = 0; from < agents; from += 1000) {
    await store.commit(
      Array.from({ length: 1000 }, (_, i) => table.write(`a${from + i}`, snapshot)),
    );
  }
  await store.close();
  return url;
}

const replica = (database) =>
  serve([BIN, 'serve', '--port', '0', '--database', database], {
    PATCHBAY_TOKEN: 't',
    PATCHBAY_SECRET_KEY: '0'.repeat(64),
  });

async function send({ url }, path, operation, etag) {
  const headers = {
    authorization: 'Bearer t',
    ...(operation && { 'content-type': 'application/json-patch+json', 'if-match': etag }),
  };
  const options = {
    dispatcher,
    headers,
    method: operation ? 'PATCH' : 'GET',
    body: operation && JSON.stringify([operation]),
  };
  const reply = await request(`${url}/v1/agents/${path}`, options);
  return { status: reply.statusCode, etag: reply.headers.etag, text: await reply.body.text() };
}

let edits = 0;
const read = async (server, agent) =>
  assert.equal((await send(server, `a${agent}/config`)).status, 200);
const etags = new Map();
async function patch(server, agent) {
  const id = `${server.url} ${agent}`;
  const operation = { op: 'add', path: '/mcpServers/name=b/description', value: `edit ${edits++}` };
  const { status, etag } = await send(
    server,
    `a${agent}/config`,
    operation,
    etags.get(id) ?? `"${configHash(config)}"`,
  );
  assert.equal(status, 200);
  etags.set(id, etag);
}

/** Requests a second from 32 clients, each with an agent of its own. */
async function throughput(work) {
  let done = 0;
  const startedAt = performance.now();
  async function client(_, i) {
    for (; performance.now() - startedAt < 1500; done++) await work(i);
  }
  await Promise.all(Array.from({ length: 32 }, client));
  return (1000 * done) / (performance.now() - startedAt);
}

const database = await databaseWith(1000);
const [ours, bare] = [
  await replica(database),
  await serve([at('bench/fixtures/bare-hono.mjs'), database]),
];
for (const [what, work, atLeast] of [
  ['Reading', read, 0.5],
  ['Patching', patch, 0.333],
]) {
  const rates = [[], []];
  for (let round = 0; round < 7; round++) {
    rates[0].push(await throughput((i) => work(ours, i)));
    rates[1].push(await throughput((i) => work(bare, 100 + i)));
  }
  const [a, b] = rates.map((each) => median(each.slice(2)));
  report(`${what} a config, throughput over bare Hono`, a / b, {
    atLeast,
    detail: `${shown(a)}/s, ${shown(b)}/s`,
  });
}

const [large, small] = [
  await replica(await databaseWith(100_000)),
  await replica(await databaseWith(1000)),
];
for (const [what, work] of [
  ['Reading', read],
  ['Patching', patch],
]) {
  const anyOf = (agents) => Math.floor(Math.random() * agents);
  const [a, b] = await race(1500, [
    () => work(large, anyOf(100_000)),
    () => work(small, anyOf(1000)),
  ]);
  report(`${what} at 100,000 agents, latency over 1,000`, a / b, {
    atMost: 1.5,
    detail: `${shown(a)} ms, ${shown(b)} ms`,
  });
}

const replicas = [ours, await replica(database)];
const accepted = [];
async function contend(_, client) {
  for (let turn = client, wins = 0; wins < 4; turn++) {
    const [server, key] = [replicas[turn % 2], `k${client}-${turn}`];
    const { status } = await send(server, 'a999/config')
      .then(({ etag }) =>
        send(server, 'a999/config', { op: 'add', path: `/${key}`, value: 1 }, etag),
      )
      .catch(() => ({}));
    if (status !== 200) continue;
    wins++;
    if (accepted.push(key) === 100) replicas[0].child.kill('SIGKILL');
  }
}
await Promise.all(Array.from({ length: 50 }, contend));
const [final, history] = await Promise.all(
  ['config', 'revisions?limit=500'].map((path) => send(replicas[1], `a999/${path}`)),
);
const lost = accepted.filter(
  (key) => !final.text.includes(`"${key}"`) || !history.text.includes(`"/${key}"`),
);
report('Writes lost by 50 clients on two replicas, one killed midway', lost.length, {
  atMost: 0,
  unit: '',
  detail: `of ${accepted.length} accepted`,
});

const allow = (yes) => admin.query(`alter database ${databases[0]} allow_connections ${yes}`);
await allow(false);
await admin.query(
  'select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = $1',
  [databases[0]],
);
const statuses = () =>
  Promise.all(
    Array.from({ length: 20 }, async () => (await send(replicas[1], 'a999/config')).status),
  );
const away = await statuses();
await allow(true);
const wrong = [
  ...away.filter((status) => status !== 503),
  ...(await statuses()).filter((status) => status !== 200),
];
report('Replies other than 503 while the database is away, and 200 after', wrong.length, {
  atMost: 0,
  unit: '',
  detail: 'of 40',
});

for (const name of databases) await admin.query(`drop database ${name} with (force)`);
process.exit();
