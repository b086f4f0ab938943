// A chat server for two people, each with their own login at one MCP server. A call that needs a
// login or an approval ends the HTTP request, and goes on in a later one. A script plays the model,
// and the end of this file plays the browsers.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { configFile, createPatchbay, PatchbayError } from 'mcp-patchbay';
import { startPrivateNotes } from './support/private-notes.mjs';

/**
 * @typedef {{name: string, input: object}} Call
 * @typedef {{role: 'user' | 'tool', text: string}} Message
 * @typedef {{messages: Message[], waiting?: Call}} Chat
 */

const home = mkdtempSync(join(tmpdir(), 'patchbay-example-'));
process.on('exit', () => rmSync(home, { recursive: true, force: true }));
const notes = await startPrivateNotes(['admin', 'ann', 'bob']);
const patchbay = createPatchbay({ home, audit: true, network: { allowHosts: [notes.host] } });
const config = configFile(join(home, 'agent.json'));
const scope = 'acme';

// Once: an admin adds the server. It is verified with the admin's login, which nobody else can use.
const admin = patchbay.builder({ config, scope, user: 'admin' });
await admin.credentials.add({
  type: 'httpBearerAuth',
  url: notes.url,
  secret: notes.tokens.admin,
  personal: true,
});
const value = {
  name: 'notes',
  url: notes.url,
  authentication: 'bearerAuth',
  credential: '@user',
  approval: { mode: 'selected', tools: ['add_note'] },
};
const added = await admin.config.patch({
  operations: [{ op: 'add', path: '/mcpServers/-', value }],
});
if (!added.ok) throw new Error(added.errors[0].message);

/**
 * Your model goes here. It would be given `agent.tools` too.
 * @param {Message[]} messages
 * @returns {Call | string} a tool call, or the reply
 */
function model(messages) {
  const { role, text } = messages[messages.length - 1];
  if (role === 'tool') return text;
  if (text.startsWith('Note: ')) return { name: 'notes_add_note', input: { text: text.slice(6) } };
  return { name: 'notes_count_notes', input: {} };
}

/**
 * Plain JSON. With this in your database and patchbay on PostgreSQL, any replica can go on.
 * @type {Map<string, Chat>}
 */
const chats = new Map();

/**
 * Runs the model until it replies, or a call has to wait for the person.
 * @param {string} user
 * @param {Chat} chat
 */
async function advance(user, chat) {
  const agent = await patchbay.connect(config, { scope, user, session: 'main' });
  try {
    for (;;) {
      // An approval covers exactly one call, so that call is made again, without asking the model.
      const next = chat.waiting ?? model(chat.messages);
      if (typeof next === 'string') return { reply: next };
      const result = await agent.tools[next.name]?.run(next.input);
      chat.waiting = result?.requestId ? next : undefined;
      if (result?.requestId) {
        const request = await patchbay.builder({ config, scope, user }).request(result.requestId);
        return { code: result.code, requestId: request.id, question: request.message };
      }
      const texts = result?.content.flatMap((part) => (part.type === 'text' ? part.text : []));
      chat.messages.push({ role: 'tool', text: texts?.join('\n') ?? 'That tool is not there.' });
    }
  } finally {
    await agent.close();
  }
}

/** Your own sign-in goes here. */
const cookies = { ann: `id=${crypto.randomUUID()}`, bob: `id=${crypto.randomUUID()}` };

/**
 * `POST /messages` takes `{text}`, and `POST /answers` takes `{requestId, answer}`.
 * @param {import('node:http').IncomingMessage} request
 * @returns {Promise<[status: number, body: object]>}
 */
async function handle(request) {
  const [user] = Object.entries(cookies).find(([, id]) => id === request.headers.cookie) ?? [];
  if (!user) return [401, { error: 'Sign in first.' }];
  const chat = chats.get(user) ?? { messages: [] };
  chats.set(user, chat);
  const route = `${request.method} ${request.url}`;
  const { text, requestId, answer } = Object(await json(request).catch(() => ({})));
  if (route === 'POST /messages' && typeof text === 'string') {
    chat.waiting = undefined;
    chat.messages.push({ role: 'user', text });
  } else if (route === 'POST /answers' && typeof requestId === 'string') {
    // A secret goes from here to the vault, and never into the chat.
    await patchbay.builder({ config, scope, user }).answer(requestId, answer);
  } else {
    return [400, { error: 'Post {text} to /messages, or {requestId, answer} to /answers.' }];
  }
  return [200, await advance(user, chat)];
}

/** @type {Record<string, number>} */
const STATUS = { invalid_input: 400, unknown_request: 404, already_answered: 409 };

/** @type {(error: unknown) => [status: number, body: object]} */
function toFailure(error) {
  if (error instanceof PatchbayError && STATUS[error.code]) {
    return [STATUS[error.code], { error: error.message }];
  }
  console.error(error);
  return [500, { error: 'Something failed.' }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await handle(request).catch(toFailure);
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
});
await once(server.listen(0, '127.0.0.1'), 'listening');

// From here on, the two browsers.
const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());

/** @type {(user: 'ann' | 'bob', path: string, body: object) => Promise<any>} */
async function post(user, path, body) {
  const init = { method: 'POST', headers: { cookie: cookies[user] }, body: JSON.stringify(body) };
  const response = await fetch(`http://127.0.0.1:${port}${path}`, init);
  const result = Object(await response.json());
  if (response.ok) console.log(`${user}: ${result.reply ?? `[${result.code}] ${result.question}`}`);
  return { ...result, status: response.status };
}

/** @type {(user: 'ann' | 'bob', asked: {requestId: string}, answer: object) => Promise<any>} */
const answer = (user, { requestId }, answer) => post(user, '/answers', { requestId, answer });

const annsLogin = await post('ann', '/messages', { text: 'Note: Ship on Friday.' });
const approval = await answer('ann', annsLogin, { secret: notes.tokens.ann });
const { status } = await answer('bob', approval, { approved: true });
console.log(`bob answers ann's request: ${status}`);
await answer('ann', approval, { approved: true });

// That approval is used up.
const again = await post('ann', '/messages', { text: 'Note: Ship on Friday.' });
await answer('ann', again, { approved: false });

const bobsLogin = await post('bob', '/messages', { text: 'How many notes do I have?' });
await answer('bob', bobsLogin, { secret: notes.tokens.bob });
await post('ann', '/messages', { text: 'How many notes do I have?' });

const { entries } = await patchbay.audit({ scope, tool: 'add_note' });
for (const { user, type, tool, status, code } of entries.reverse()) {
  console.log(`audit: ${user} ${type} ${tool} ${status ?? code ?? ''}`.trim());
}

server.close().closeAllConnections();
await patchbay.close();
notes.close();
