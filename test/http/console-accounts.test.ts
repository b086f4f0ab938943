// Adding, renewing and deleting credentials, and logins, in a real browser.
import { consoles } from '../support/console.js';
import { needs } from '../support/needs.js';
import { quirkyProvider } from '../support/oauth.js';
import { inProcess } from '../support/rest.js';
import { listenFetch, MARKER, mcpServer } from '../support/servers.js';

const type = 'mcpOAuth2Api';

/** Keeps the logins that the console opens, for the test to finish. */
async function loginsOf(page) {
  await page.evaluate(() => {
    window.opened = [];
    window.open = (url) => window.opened.push(url);
  });
  return async (index) => {
    await page.waitForFunction((n) => window.opened.length > n, index);
    return page.evaluate((n) => window.opened[n], index);
  };
}

needs('chromium').describe('accounts in the console', () => {
  const { open } = consoles();

  test('adds, renames and renews a header and variables, and owns up to a failed look-up', async () => {
    const { url } = await mcpServer();
    const { api, page, press, see, signIn, faults } = await open();
    const field = (label) => page.getByLabel(label, { exact: true });
    const only = async () => (await api.get('/credentials')).body.credentials[0];
    await signIn('credentials');
    await press('Add a credential');
    await field('Name').fill('  desk ');
    await page.getByLabel('Kind').selectOption({ label: 'A key in a header' });
    await field('Header').fill('X-Key');
    await page.getByLabel('sent to').fill(` ${url} `);
    await field('Value').fill(MARKER);
    await press('Store it');
    await press('Rename');
    expect(await only()).toMatchObject({ name: 'desk', bindings: [{ url }] });
    await field('Name').fill('  ');
    await press('Save');
    await see('The name cannot be empty');
    await field('Name').fill(' help desk ');
    await press('Save');
    await see('help desk');
    await press('Renew');
    expect(await field('Header').inputValue()).toBe('X-Key');
    expect((await api.get(`/credentials/${(await only()).id}`)).text).not.toContain(MARKER);
    expect(await page.innerText('main')).not.toMatch(/http\w+Auth/);

    await page.route('**/uses', (route) => route.abort());
    await press('Delete');
    await see('Who uses it could not be looked up');
    expect(await page.innerText('main')).not.toContain('no agent');
    await page.unroute('**/uses');
    await press('Delete it for good');
    await see('The vault is empty');

    await press('Add a credential');
    await page.getByLabel('Kind').selectOption({ label: 'Variables' });
    await page.getByLabel('One a line').fill('KEY=one\nREGION=two\nOLD=three');
    await press('Store it');
    await press('Renew');
    await field('KEY').fill(MARKER);
    await field('Drop OLD').check();
    await page.getByLabel('Others').fill('TEAM=four');
    await press('Store it');
    await see('It has its new value');
    const { body } = await api.get(`/credentials/${(await only()).id}`);
    expect(body).toMatchObject({ name: 'Variables', names: ['KEY', 'REGION', 'TEAM'] });
    expect(faults).toEqual([]);
  });

  test("takes a machine's secret, and shows a revocation that failed", async () => {
    const refuser = await listenFetch(() => new Response(null, { status: 500 }));
    const oauth = await quirkyProvider({
      metadata: () => ({ revocation_endpoint: `${refuser.origin}/revoke` }),
    });
    const { api, page, press, see, signIn } = await open();
    await signIn('credentials');
    await press('Add a credential');
    await page.getByLabel('Kind').selectOption('machine');
    await page.getByLabel('Client id').fill('app');
    await page.getByLabel('sent to').fill(oauth.url);
    await page.getByLabel('Client secret').fill('old');
    await press('Store it');
    await press('Renew');
    const [{ id }] = (await api.get('/credentials')).body.credentials;
    await api.create('help', { mcpServers: [{ name: 'desk', url: oauth.url, credential: id }] });
    await page.getByLabel('The new client secret').fill('new');
    await press('Store it');
    await see('desk accepts it');
    expect(oauth.tokenRequests.at(-1).authorization).toBe(`Basic ${btoa('app:new')}`);
    await press('Delete');
    await press('Delete it for good');
    await see('The vault is empty');
    await see('was not revoked');
  });

  test("stops waiting after a provider's fault, and when an earlier tab finishes", async () => {
    const oauth = await quirkyProvider({ onToken: () => new Response(null, { status: 500 }) });
    const { api, page, press, see, signIn } = await open();
    const need = { credentialType: type, url: oauth.url };
    await api.post('/agents/a/tools/ask_credential', need);
    await signIn('requests');
    const opened = await loginsOf(page);
    const waiting = page.getByText('Waiting for you');
    await press('Log in');
    await waiting.waitFor();
    await fetch(await opened(0));
    await page.getByRole('alert').waitFor();
    expect(await waiting.count()).toBe(0);
    oauth.onToken = undefined;
    await press('Log in');
    await fetch(await opened(1));
    await see('Given');

    await press('Credentials');
    for (const name of ['Renew', 'Log in', 'Open it again']) await press(name);
    await opened(3);
    await fetch(await opened(2));
    await see('It has its new value');
    expect(await waiting.count()).toBe(0);

    // The first agent takes its answer, and so holds the credential that the second is offered.
    for (const agent of ['a', 'b']) await api.post(`/agents/${agent}/tools/ask_credential`, need);
    await page.goto(`${api.url}/#/requests`);
    await see('A credential');
    expect((await api.get('/requests')).body.requests).toMatchObject([{ agent: 'b' }]);
    expect((await page.locator('option').allTextContents()).join()).toContain('(used by a');
  });
});

test('an assertion or an ID token is replaced alone, and no refusal suggests a login', async () => {
  const oauth = await quirkyProvider({
    onToken: ({ assertion }) =>
      ({
        old: Response.json({ error: 'invalid_grant' }, { status: 400 }),
        weak: Response.json({ access_token: 'weak', token_type: 'Bearer' }),
      })[assertion],
  });
  const { url } = oauth;
  const api = inProcess({ network: { allowHosts: ['127.0.0.1'] } });
  const secret = { clientId: 'app', clientSecret: 'kept', assertion: 'old' };
  const { id } = (await api.post('/credentials', { type, url, secret })).body;
  const verify = async () => (await api.post('/verify', { name: 's', url, credential: id })).body;
  const replace = (secret) => api.send('PUT', `/credentials/${id}`, { secret });
  for (const next of ['weak', 'good']) {
    const failure = await verify();
    expect(failure.code).toBe('auth_rejected');
    expect(JSON.stringify(failure)).not.toMatch(/log ?in/i);
    expect((await replace(next)).status).toBe(200);
  }
  expect((await verify()).ok).toBe(true);
  await replace({ clientSecret: 'newer' });
  await verify();
  expect(oauth.tokenRequests.slice(-2)).toMatchObject([
    { assertion: 'good', authorization: `Basic ${btoa('app:kept')}` },
    { assertion: 'good', authorization: `Basic ${btoa('app:newer')}` },
  ]);

  const asked = [];
  const company = await listenFetch(async (request) => {
    const issuer = new URL(request.url).origin;
    if (request.method === 'GET') return Response.json({ issuer, token_endpoint: `${issuer}/t` });
    asked.push(new URLSearchParams(await request.text()).get('subject_token'));
    return Response.json({ error: 'invalid_grant' }, { status: 400 });
  });
  await replace({ identityProvider: { issuer: company.origin, clientId: 'ours', idToken: 'one' } });
  await replace('two');
  await verify();
  expect([...new Set(asked)]).toEqual(['two']);
});
