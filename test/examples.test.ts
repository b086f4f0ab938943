import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from './support/cleanup.js';
import { root } from './support/needs.js';
import { node } from './support/processes.js';
import { listenFetch } from './support/servers.js';

const run = (file, env) => node([join(root, 'examples', file)], { env }).done;
const CONNECTED = /notes is connected\.\n[\s\S]*The server said: {"saved":1}/;
const EXPECTED = {
  'demo.mjs':
    /Refused: .*create_note[\s\S]*\+ +"name": "notes"[\s\S]*"words":3[\s\S]*\{\+, and mail[\s\S]*gives tool_changed[\s\S]*npm start -- search/,
  'ai-sdk.mjs': new RegExp(`Waiting for: A credential.*\n${CONNECTED.source}`),
  'langchain.mjs': new RegExp(`Waiting for: A credential.*\n${CONNECTED.source}`),
  'chat-server.mjs': new RegExp(
    [
      'ann: .*auth_required',
      'ann: .*approval_required',
      "bob answers ann's request: 404",
      'ann: .*Saved for ann: Ship on Friday',
      'ann: .*approval_required',
      'bob: .*auth_required',
      'bob: .*bob has 0 notes',
      'ann: .*ann has 1 notes',
      'audit: ann request.answer add_note',
    ].join('[^]*'),
  ),
  'opentelemetry.mjs':
    /^execute_tool list_notes in chat: ok\nexecute_tool add_note in chat: declined\nchat: ok, with .*tool.approval\n$/,
  'plain-api.mjs': CONNECTED,
  'tool-search.mjs': /gets: search_tools, call_tool\nnotes_add_note said: {"saved":1}/,
  'n8n-host.mjs': /north: notes is connected\.\nsouth, .*: unknown_credential/,
};

test.each(readdirSync(join(root, 'examples')).filter((file) => file.endsWith('.mjs')))(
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
