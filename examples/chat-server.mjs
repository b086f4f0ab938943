// A whole host. Each person logs in to an MCP server as themselves, and approves the model's calls.
// All that waits is in PostgreSQL, so it survives a restart. README.md says how to start it.
import { serve } from '@hono/node-server';
import { generateText, stepCountIs } from 'ai';
import { Hono } from 'hono';
import { basicAuth } from 'hono/basic-auth';
import { csrf } from 'hono/csrf';
import { html } from 'hono/html';
import { HTTPException } from 'hono/http-exception';
import { createPatchbay, PatchbayError } from 'mcp-patchbay';
import { aiSdkTools, waitsForPerson } from 'mcp-patchbay/ai-sdk';
import { postgresStore } from 'mcp-patchbay/postgres';
import pg from 'pg';

/** @param {string} name */
function env(name) {
  const value = process.env[name];
  if (!value) throw new Error(`Set ${name}.`);
  return value;
}
const [url, model, password] = ['MCP_URL', 'MODEL', 'PASSWORD'].map(env);
const port = Number(process.env.PORT ?? 3000);
const origin = `http://127.0.0.1:${port}`;

const db = new pg.Pool({ connectionString: env('DATABASE_URL') }).on('error', console.error);
const patchbay = createPatchbay({
  store: postgresStore(db),
  secretKey: env('PATCHBAY_SECRET_KEY'),
  network: { allowHosts: process.env.ALLOW_HOSTS?.split(',') },
  audit: true,
});
await db.query('create table if not exists turns (id serial, owner text, messages json)');

// This agent is fixed. docs/hosting.md has one in a table, which a model can edit.
const server = { name: 'crm', url, credential: '@user', approval: { mode: 'global' } };
const config = { read: async () => ({ mcpServers: [server] }), compareAndSwap: async () => false };
const scope = 'acme';

/** @type {(user: string) => Promise<import('ai').ModelMessage[]>} */
async function chatOf(user) {
  const { rows } = await db.query('select messages from turns where owner = $1 order by id', [
    user,
  ]);
  return rows.flatMap((row) => row.messages);
}

/**
 * Runs the model until it replies, or a call waits for the person.
 * @type {(user: string, content: string) => Promise<void>}
 */
async function say(user, content) {
  const said = { role: /** @type {const} */ ('user'), content };
  const history = await chatOf(user);
  const agent = await patchbay.connect(config, { scope, user });
  const { response } = await generateText({
    model,
    // Without the SDK's own pause, an approval waits just as a login does.
    tools: aiSdkTools(agent, { needsApproval: false }),
    stopWhen: [waitsForPerson, stepCountIs(10)],
    messages: [...history, said],
  }).finally(agent.close);
  const turn = JSON.stringify([said, ...response.messages]);
  await db.query('insert into turns (owner, messages) values ($1, $2)', [user, turn]);
}

/** @type {Hono<{Variables: {user: string, builder: import('mcp-patchbay').Builder}}>} */
const app = new Hono();

// Your own sign-in goes here. This one takes any name, with one password for all.
app.use(
  csrf(),
  basicAuth({
    verifyUser(user, given, c) {
      if (!user || given !== password) return false;
      c.set('user', user);
      c.set('builder', patchbay.builder({ config, scope, user }));
      return true;
    },
  }),
);

app.get('/', async (c) => {
  const lines = (await chatOf(c.var.user)).flatMap(({ role, content }) =>
    typeof content === 'string'
      ? `${role}: ${content}`
      : content.flatMap((part) => (part.type === 'text' ? `${role}: ${part.text}` : [])),
  );
  const forms = (await c.var.builder.requests()).map(({ id, kind, message }) =>
    kind === 'credential'
      ? html`<form method="post" action="/login/${id}">${message} <button>Log in</button></form>`
      : html`<form method="post" action="/answer/${id}">${message}
          <button name="approved" value="yes">Yes</button> <button>No</button></form>`,
  );
  return c.html(html`<pre>${lines.join('\n')}</pre>${forms}
    <form method="post" action="/say"><input name="text" required autofocus></form>`);
});

app.post('/say', async (c) => {
  const { text } = await c.req.parseBody();
  if (text) await say(c.var.user, String(text));
  return c.redirect('/');
});

app.post('/login/:id', async (c) => {
  const login = { requestId: c.req.param('id'), redirectUri: `${origin}/callback` };
  return c.redirect((await c.var.builder.startOAuth(login)).authorizationUrl);
});

app.get('/callback', async (c) => {
  await c.var.builder.finishOAuth(c.req.url);
  await say(c.var.user, 'I have logged in. Go on.');
  return c.redirect('/');
});

app.post('/answer/:id', async (c) => {
  const { approved } = await c.req.parseBody();
  await c.var.builder.answer(c.req.param('id'), approved ? { approved: true } : { skipped: true });
  // A yes covers one call with the same arguments, so the model cannot spend it on another.
  await say(c.var.user, 'I have answered. Make the same call again.');
  return c.redirect('/');
});

app.onError((error, c) => {
  if (error instanceof HTTPException) return error.getResponse();
  if (error instanceof PatchbayError && error.code !== 'store_error') {
    const secondTry = error.details.authorizationUrl;
    return secondTry ? c.redirect(String(secondTry)) : c.text(error.message, 400);
  }
  console.error(error);
  return c.text('Something failed.', 500);
});

const http = serve({ fetch: app.fetch, hostname: '127.0.0.1', port }, () => console.log(origin));
process.once('SIGTERM', () => http.close(() => patchbay.close().then(() => db.end())));
