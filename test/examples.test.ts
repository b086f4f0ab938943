import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from './support/cleanup.js';
import { needs, root } from './support/needs.js';
import { oauthServers } from './support/oauth.js';
import { freshDatabase } from './support/postgres.js';
import { node } from './support/processes.js';
import { freePort, listenFetch } from './support/servers.js';

const run = (file, env) => node([join(root, 'examples', file)], { env }).done;
const CONNECTED = /notes is connected\.\n[\s\S]*The server said: {"saved":1}/;
const EXPECTED = {
  'demo.mjs':
    /Refused: .*create_note[\s\S]*\+ +"name": "notes"[\s\S]*"words":3[\s\S]*\{\+, and mail[\s\S]*gives tool_changed[\s\S]*npm start -- search/,
  'ai-sdk.mjs': new RegExp(`Waiting for: A credential.*\n${CONNECTED.source}`),
  'langchain.mjs': new RegExp(`Waiting for: A credential.*\n${CONNECTED.source}`),
  'opentelemetry.mjs':
    /^execute_tool list_notes in chat: ok\nexecute_tool add_note in chat: declined\nchat: ok, with .*tool.approval\n$/,
  'plain-api.mjs': CONNECTED,
  'tool-search.mjs': /gets: search_tools, call_tool\nnotes_add_note said: {"saved":1}/,
  'n8n-host.mjs': /north: notes is connected\.\nsouth, .*: unknown_credential/,
};

const SCRIPTS = readdirSync(join(root, 'examples')).filter(
  (file) => file.endsWith('.mjs') && file !== 'chat-server.mjs',
);

test.each(SCRIPTS)(
  '%s runs, and leaves no file in the home or the temporary folder',
  async (file) => {
    const folder = tempDir();
    const result = await run(file, { PATCHBAY_HOME: join(folder, 'home'), TMPDIR: folder });
    expect(result).toMatchObject({
      code: 0,
      stderr: '',
      stdout: expect.stringMatching(EXPECTED[file]),
    });
    expect(readdirSync(folder)).toEqual([]);
  },
);

test('the examples compile in strict mode', async () => {
  const tsc = node([
    join(root, 'node_modules/typescript/bin/tsc'),
    '--project',
    join(root, 'examples'),
  ]);
  expect(await tsc.done).toMatchObject({ code: 0, stdout: '' });
});

test('with a key, plain-api.mjs sends the skill and the tools to the model endpoint', async () => {
  const bodies = [];
  const { origin } = await listenFetch(async (request) => {
    bodies.push({ key: request.headers.get('authorization'), ...(await request.json()) });
    return Response.json({ choices: [{ message: { role: 'assistant', content: 'Hello.' } }] });
  });
  expect(
    await run('plain-api.mjs', { OPENAI_API_KEY: 'k', OPENAI_BASE_URL: origin }),
  ).toMatchObject({ code: 0 });
  expect(bodies[0]).toMatchObject({
    key: 'Bearer k',
    messages: [{ role: 'system' }, { role: 'user' }],
  });
  expect(bodies[0].tools).toHaveLength(6);
});

needs('postgres').test(
  'chat-server.mjs logs a user in, and keeps an approval over a restart',
  async () => {
    const oauth = await oauthServers();
    const { calls } = oauth.server;
    const folder = tempDir();
    const env = {
      DATABASE_URL: await freshDatabase(),
      PATCHBAY_SECRET_KEY: 'ab'.repeat(32),
      PATCHBAY_HOME: join(folder, 'home'),
      MCP_URL: oauth.url,
      ALLOW_HOSTS: `${oauth.server.host},${oauth.issuer.host}`,
      MODEL: 'scripted',
      PASSWORD: 'open',
      PORT: String(await freePort()),
    };
    const origin = `http://127.0.0.1:${env.PORT}`;
    async function startHost() {
      const model = join(root, 'test/support/chat-model.mjs');
      const host = node(['--import', model, join(root, 'examples/chat-server.mjs')], { env });
      await host.printed(/^http:/);
      return host;
    }
    const visit = (user, path, form, password = env.PASSWORD) =>
      fetch(new URL(path, origin), {
        redirect: 'manual',
        headers: {
          origin,
          authorization: `Basic ${btoa(`${user}:${password}`)}`,
          connection: 'close',
        },
        ...(form && { method: 'POST', body: new URLSearchParams(form) }),
      });
    const page = async (user) => (await visit(user, '/')).text();
    const form = async (user, name) => (await page(user)).match(`/${name}/[^"]+`)?.[0];
    const yes = { approved: 'yes' };

    const first = await startHost();
    expect((await visit('ann', '/', undefined, 'wrong')).status).toBe(401);
    await visit('ann', '/say', { text: 'Note <Friday>' });
    const login = await visit('ann', await form('ann', 'login'), {});
    const callback = await oauth.authorize(login.headers.get('location'));
    expect((await visit('bob', callback)).status).toBe(400);
    expect((await visit('ann', callback)).status).toBe(302);
    const approval = await form('ann', 'answer');
    expect(await page('ann')).toMatch(/Run .*write.*Note &lt;Friday&gt;/);
    expect(calls).toEqual([]);

    first.child.kill('SIGKILL');
    expect(await first.done).toMatchObject({ signal: 'SIGKILL', stderr: '' });
    const second = await startHost();

    expect((await visit('bob', approval, yes)).status).toBe(400);
    expect((await visit('ann', approval, yes)).status).toBe(302);
    expect(await page('ann')).toMatch(/assistant: .*did write/);
    expect((await visit('ann', approval, yes)).status).toBe(400);

    // The yes is used up, and the login is ann's alone.
    await visit('ann', '/say', { text: 'Note <Friday>' });
    await visit('ann', await form('ann', 'answer'), {});
    expect(await page('ann')).toMatch(/assistant: .*declined/);
    await visit('bob', '/say', { text: 'Note Monday' });
    expect(await form('bob', 'login')).toBeDefined();
    expect(calls).toEqual([{ name: 'write', arguments: { text: 'Note <Friday>' } }]);
    expect(oauth.grants).toEqual(['authorization_code']);

    second.child.kill();
    expect(await second.done).toMatchObject({ code: 0, stderr: '' });
    expect(readdirSync(folder)).toEqual([]);
  },
);
