import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { append } from '../support/builder.js';
import { scripts, shellTool } from '../support/bundles.js';
import { closing } from '../support/cleanup.js';
import { newClient, overHttp } from '../support/clients.js';
import { needs } from '../support/needs.js';
import { freshDatabase } from '../support/postgres.js';
import { project, until } from '../support/processes.js';
import { inProcess, serving } from '../support/rest.js';
import { listenFetch, MARKER, mcpServer } from '../support/servers.js';

const KEY = { PATCHBAY_SECRET_KEY: 'a'.repeat(64) };

test('with no set-up it makes a token, and a stop lets a running request finish', async () => {
  const cli = project();
  const { running, url, as } = await serving(cli, [], { PATCHBAY_TOKEN: '' });
  for (const path of ['/health', '/ready', '/openapi.json', '/', '/app.js'])
    expect((await fetch(url + path)).status).toBe(200);
  const token = cli.read('.home/token').trim();
  const slow = await mcpServer({ before: () => sleep(200) });
  const verifying = as(token).post('/verify', { url: slow.url });
  await until(() => slow.requests.length > 0);
  running.child.kill();
  expect((await verifying).body.ok).toBe(true);
  expect(await running.done).toMatchObject({ code: 0, stderr: expect.not.stringContaining(token) });
});

test('search offers a bundle as a URL entry, with a credential that opens only that bundle', async () => {
  const cli = project({
    'tools/greeter.yaml': scripts({ greet: { script: 'return "hello"' } }),
    'tools/other.yaml': scripts({ x: { script: '1' } }),
  });
  const api = await serving(cli, ['--bundles', 'tools']);
  const [found] = (await api.post('/agents/a/tools/search_mcp_servers', { queries: ['greeter'] }))
    .body.results;
  expect(found).toMatchObject({
    url: `${api.url}/bundles/greeter/mcp`,
    transport: 'streamableHttp',
    authentication: 'bearerAuth',
  });
  expect((await api.post('/agents/a/tools/verify_mcp_server', found)).body).toMatchObject({
    tools: [{ name: 'greet' }],
  });

  const { token, credential } = (await api.post('/bundles/greeter/tokens')).body;
  const client = await overHttp(newClient(1), found.url, `Bearer ${token}`);
  expect((await client.callTool({ name: 'greet' })).content[0].text).toBe('"hello"');
  await expect(
    overHttp(newClient(1), `${api.url}/bundles/other/mcp`, `Bearer ${token}`),
  ).rejects.toThrow();
  expect((await api.as(token).get('/agents')).status).toBe(401);
  await api.send('DELETE', `/credentials/${credential}`);
  await expect(client.listTools()).rejects.toThrow();
});

test("a second credential adds to a mounted bundle's secrets", async () => {
  const env = { A: `$\{{ secrets.A }}`, B: `$\{{ secrets.B }}` };
  const script = 'return [process.env.A.length, process.env.B.length]';
  const bundles = [project({ 'kit.yaml': scripts({ sizes: { script, env } }) }).dir];
  const api = inProcess({ bundles });
  for (const secret of ['A=first-secret', 'B=the-second-secret']) {
    await api.post('/credentials', { type: 'environment', bundle: 'kit', secret });
  }
  const { token } = (await api.post('/bundles/kit/tokens')).body;
  const { origin } = await listenFetch(api.handler.fetch);
  const client = await overHttp(newClient(2), `${origin}/bundles/kit/mcp`, `Bearer ${token}`);
  expect(JSON.parse((await client.callTool({ name: 'sizes' })).content[0].text)).toEqual([12, 17]);
});

needs('bash').test('a scope sees only its own background tasks', async () => {
  const bundles = [project(shellTool('kit__job', 'echo hi', { taskMode: 'async' })).dir];
  const { origin } = await listenFetch(
    inProcess({ bundles, authenticate: (request) => request.headers.get('authorization') }).handler
      .fetch,
  );
  const [north, south] = await Promise.all(
    ['north', 'south'].map((scope) => overHttp(newClient(2), `${origin}/bundles/kit/mcp`, scope)),
  );
  await north.callTool({ name: 'kit__job' });
  const total = async (client) =>
    JSON.parse((await client.callTool({ name: 'builtin__bg_task_list' })).content[0].text).total;
  expect([await total(north), await total(south)]).toEqual([1, 0]);
});

needs('postgres').describe('on PostgreSQL', () => {
  test('replicas share everything, and no accepted write is lost when one is killed', async () => {
    const database = await freshDatabase();
    const [one, two] = await Promise.all(
      [1, 2].map(() => serving(project(), ['--database', database], KEY)),
    );
    const { url } = await mcpServer({ token: MARKER });
    const need = { credentialType: 'httpBearerAuth', url };
    const { requestId } = (await one.post('/agents/a/tools/ask_credential', need)).body;
    const { credentialId: credential } = (
      await two.post(`/requests/${requestId}/answer`, { secret: MARKER })
    ).body;
    await one.create('a', { mcpServers: [] });

    const accepted = [];
    async function client(i) {
      for (let turn = i; ; turn++) {
        const name = `s${i}-${turn}`;
        const { status } = await [one, two][turn % 2]
          .patch('a', [append({ name, url, credential })])
          .catch(() => ({}));
        if (status === 200) return accepted.push(name) === 5 && one.running.child.kill('SIGKILL');
      }
    }
    await Promise.all(Array.from({ length: 15 }, (_, i) => client(i)));
    expect((await two.read('a')).body.mcpServers.map(({ name }) => name)).toEqual(
      expect.arrayContaining(accepted),
    );
    const { revisions } = (await two.get('/agents/a/revisions')).body;
    expect(revisions.map(({ changes }) => changes[0].name)).toEqual(
      expect.arrayContaining(accepted),
    );
  });

  test('requests get 503 while the database is away, and work again without a restart', async () => {
    const database = new URL(await freshDatabase());
    const sockets = [];
    let away = false;
    const relay = createServer((socket) => {
      if (away) return socket.destroy();
      const upstream = connect(Number(database.port), '127.0.0.1');
      sockets.push(socket, upstream);
      socket
        .on('error', () => {})
        .pipe(upstream.on('error', () => {}))
        .pipe(socket);
    });
    await once(closing(relay).listen(0, '127.0.0.1'), 'listening');
    const api = await serving(
      project(),
      ['--database', Object.assign(new URL(database), { port: relay.address().port }).href],
      KEY,
    );
    const { etag } = await api.create('a');
    away = true;
    for (const socket of sockets) socket.destroy();
    const replies = [
      await api.read('a'),
      await api.send('PATCH', '/agents/a/config', [], { 'if-match': etag }),
      await api.post('/agents/a/tools/read_config'),
      await fetch(`${api.url}/ready`),
    ];
    expect(replies.map(({ status }) => status)).toEqual([503, 503, 503, 503]);
    away = false;
    expect((await api.read('a')).status).toBe(200);
  });
});
