// Credentials and consents in a real browser.
import { setTimeout as sleep } from 'node:timers/promises';
import { OPERATOR } from '../../src/context/trust.js';
import { listen } from '../../src/http/listen.js';
import { secretPages } from '../../src/http/secret-page.js';
import { createPatchbay } from '../../src/index.js';
import { coreOf } from '../../src/patchbay.js';
import { openRequest } from '../../src/requests/requests.js';
import { approvalMessage } from '../../src/runtime/approval.js';
import { workbench } from '../support/builder.js';
import { scripts } from '../support/bundles.js';
import { closing, tempDir } from '../support/cleanup.js';
import { consoles } from '../support/console.js';
import { needs } from '../support/needs.js';
import { oauthServers } from '../support/oauth.js';
import { inProcess, restClient } from '../support/rest.js';
import { MARKER, mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

// A browser would show this address as ending in evil.org.
const DISGUISED = { server: 's', tool: 'send', arguments: { to: 'ann\u202egro.live' } };
const APPROVAL = { kind: 'approval', message: approvalMessage(DISGUISED), ...DISGUISED };

needs('chromium').describe('secrets in the console', () => {
  const { open, tab } = consoles();

  test('tells of a wrong token, shows health anew, and names who would break', async () => {
    const { url } = await mcpServer({ token: MARKER });
    const { api, page, press, see, signIn } = await open();
    const made = await api.post('/credentials', { type: 'httpBearerAuth', url, secret: MARKER });
    await api.create('help', { mcpServers: [{ name: 'desk', url, credential: made.body.id }] });
    await signIn();
    await see('desk · healthy');
    await press('Credentials');
    await see('Used by help');
    await press('Renew');
    await page.getByLabel('Token').fill('typo');
    await press('Store it');
    await see('fails with it');
    await page.getByText('rejected', { exact: true }).waitFor();
    expect(await page.getByText('It has its new value').count()).toBe(0);
    await press('Delete');
    await see('This will break help.');
    await press('Agents');
    await see('desk · failing');
  });

  test('says that a login was denied, and opens a fresh one each time', async () => {
    const oauth = await oauthServers();
    const { api, page, press, see, signIn } = await open();
    const started = await api.post('/oauth/start', { url: oauth.url });
    await fetch(await oauth.authorize(started.body.authorizationUrl));
    await signIn('credentials');
    await page.evaluate(() => {
      window.opened = [];
      window.open = (url) => window.opened.push(url);
    });
    for (const name of ['Renew', 'Log in', 'Open it again']) await press(name);
    await page.waitForFunction(() => window.opened.length === 2);
    const [first, second] = (await page.evaluate(() => window.opened)).map((url) =>
      new URL(url).searchParams.get('state'),
    );
    expect(second).not.toBe(first);
    const denial = new URLSearchParams({
      state: second,
      error: 'access_denied',
      iss: oauth.issuer.origin,
    });
    await fetch(`${api.url}/v1/oauth/callback?${denial}`);
    await see('The login was denied');
    expect(await page.getByText('It has its new value').count()).toBe(0);
  });

  test('goes on after Decline and after Agree while a server is added', async () => {
    const local = { ...stdioServer(), name: 'local', title: 'Local one', description: 'Here.' };
    const { api, page, press, see, signIn } = await open([local]);
    await api.create('help', { mcpServers: [] });
    // The operator needs no consent, so a model's call stands in for the verification.
    await page.route('**/v1/verify', async (route) => {
      const { body } = await api.post('/agents/help/tools/verify_mcp_server', stdioServer());
      await route.fulfill({ json: body });
    });
    await signIn('agents/help/add');
    await page.getByLabel('Search').fill('local');
    await page.getByRole('button', { name: /Local one/ }).click();
    await press('Verify');
    await press('Decline');
    await page.getByRole('button', { name: 'Agree' }).waitFor({ state: 'detached' });
    expect(await page.getByRole('alert').count()).toBe(0);
    await press('Verify');
    await see('declined');
    await press('Verify');
    await press('Agree');
    await see('Verified:');
  });

  test('keeps a typed answer when the list of requests fails to load', async () => {
    const { api, page, see, signIn } = await open();
    await api.post('/agents/a/tools/ask_question', { question: 'Which region?', options: [] });
    await signIn('requests');
    await page.getByLabel('Your answer').fill('Europe');
    await page.route('**/v1/requests', (route) => route.abort());
    await api.post('/agents/a/tools/ask_question', { question: 'Which team?', options: [] });
    await see('cannot be reached');
    expect(await page.getByLabel('Your answer').first().inputValue()).toBe('Europe');
  });

  test("takes a server's form as fields in their types, and shows no disguised argument", async () => {
    const { page, press, signIn } = await open();
    const properties = {
      seats: { type: 'integer', title: 'Seats' },
      plan: { type: 'string', enum: ['free', 'team'] },
      yearly: { type: 'boolean' },
      note: { type: 'string' },
    };
    const createdAt = new Date().toISOString();
    const request = {
      id: 'r',
      kind: 'elicitation',
      message: 'Order',
      createdAt,
      schema: { properties },
    };
    const requests = [request, { ...APPROVAL, id: 'a', createdAt }].map((each) => ({
      ...each,
      status: 'pending',
    }));
    await page.route('**/v1/requests', (route) => route.fulfill({ json: { requests } }));
    await signIn('requests');
    await page.getByLabel('Seats').fill('3');
    expect(await page.innerText('main')).toMatch(/^[^\u202e]*\\u\{202e\}[^\u202e]*$/);
    await page.getByLabel('plan').selectOption('team');
    await page.getByLabel('yearly').check();
    const [sent] = await Promise.all([page.waitForRequest('**/r/answer'), press('Answer')]);
    expect(sent.postDataJSON()).toEqual({ content: { seats: 3, plan: 'team', yearly: true } });
  });

  test('saves a bundle by its name, with its variables', async () => {
    const greet = { script: 'return 1', env: { KEY: `$\{{ secrets.GREETER_KEY }}` } };
    const bundles = { 'tools/greeter.yaml': scripts({ greet }) };
    const { api, page, press, see, signIn } = await open([], {}, bundles);
    await api.create('help', { mcpServers: [] });
    await signIn('agents/help/add');
    await page.getByLabel('Search').fill('greeter');
    await page.getByRole('button', { name: /bundle greeter/ }).click();
    await page.getByLabel('GREETER_KEY').fill(MARKER);
    for (const name of ['Store it', 'Review the change', 'Save']) await press(name);
    await see('healthy');
    const [entry] = (await api.read('help')).body.mcpServers;
    expect([entry.bundle, entry.url]).toEqual(['greeter', undefined]);
    expect((await api.get('/credentials')).body.credentials).toContainEqual(
      expect.objectContaining({ id: entry.credential, type: 'environment' }),
    );
  });

  test('the secret page keeps a corrected URL, and does not call a refusal done', async () => {
    const [guessed, meant] = await Promise.all([mcpServer(), mcpServer()]);
    const { builder, askCredential } = workbench();
    const asked = await askCredential({ credentialType: 'httpBearerAuth', url: guessed.url });
    const pages = closing(secretPages(builder));
    const { page, press, see } = await tab();
    await page.goto(await pages.urlFor(await builder.request(asked.requestId)));
    await page.getByLabel('sent only to').fill(meant.url);
    await press('Store it');
    await page.getByRole('alert').waitFor();
    expect(await page.getByLabel('sent only to').inputValue()).toBe(meant.url);
    await press('Decline');
    await see('Nothing was stored');
  });

  /** Links from a server that is slow to answer a form, so that a second click comes in time. */
  async function withLinks() {
    const patchbay = closing(createPatchbay({ home: tempDir() }));
    const context = coreOf(patchbay).contextFor({}, OPERATOR);
    const { handler } = inProcess({ patchbay });
    const posts = [];
    async function serve(request) {
      const response = await handler.fetch(request);
      if (request.headers.get('origin') === 'null') await sleep(200, posts.push(response.status));
      return response;
    }
    const api = restClient(fetch, closing(await listen(serve, 0)).url);
    const opened = await tab({ viewport: { width: 360, height: 640 } });
    async function visit(question) {
      const { id } = await openRequest(context, question, { message: 'May I?', ...question });
      await opened.page.goto((await api.post(`/requests/${id}/link`)).body.url);
      return async () => (await api.get(`/requests/${id}`)).body.status;
    }
    return { ...opened, visit, posts };
  }

  test('a link keeps what was typed, and takes a key or a login despite a double click', async () => {
    const { page, press, see, visit, posts, faults } = await withLinks();
    const need = { kind: 'credential', serverUrl: (await oauthServers()).url, candidates: [] };
    const clickTwice = () =>
      page.$eval('button', (button) => {
        button.click();
        setTimeout(() => button.click(), 100);
      });
    const key = await visit({ ...need, credentialType: 'httpHeaderAuth' });
    await page.getByLabel('Header').fill('X-Key');
    await press('Store it');
    await see('is empty', 'link-refused');
    expect(await page.getByLabel('Header').inputValue()).toBe('X-Key');
    await page.getByLabel('Value').fill(MARKER);
    await clickTwice();
    await see('Done');
    const login = await visit({ ...need, credentialType: 'mcpOAuth2Api' });
    await clickTwice();
    await see('You are logged in');
    expect([await key(), await login()]).toEqual(['answered', 'answered']);
    expect([posts, faults]).toEqual([[400, 200, 303], []]);
  });

  test('a link shows a command and arguments whole, with nothing hidden', async () => {
    const { page, press, see, visit } = await withLinks();
    const message = "Run this command?\n  sh -c 'API_KEY=$(reboot)  true'";
    const consent = await visit({ kind: 'consent', message, items: [{ message }] });
    await see('Run this', 'link-consent');
    expect(await page.innerText('body')).toContain(message);
    await press('Decline');
    await see('Declined');
    const call = await visit(APPROVAL);
    await see('"to": "ann\\u{202e}gro.live"', 'link-approval');
    await press('Approve');
    await see('Done');
    expect([await consent(), await call()]).toEqual(['declined', 'answered']);
  });
});
