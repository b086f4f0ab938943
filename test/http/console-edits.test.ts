// What the console must not lose, overwrite or claim while a person edits an agent.
import { append } from '../support/builder.js';
import { consoles } from '../support/console.js';
import { needs } from '../support/needs.js';
import { until } from '../support/processes.js';
import { TOKEN } from '../support/rest.js';
import { deadUrl, mcpServer, tool } from '../support/servers.js';

needs('chromium').describe('editing in the console', () => {
  const { open } = consoles();

  async function withDesk(restrictions, route, look = {}) {
    const server = await mcpServer({ tools: ['a', 'b', 'c'].map((name) => tool(name)) });
    const opened = await open([], look);
    const mcpServers = [{ name: 'desk', url: server.url, ...restrictions }];
    await opened.api.create('help', { mcpServers });
    await opened.signIn(route);
    const saved = async () => (await opened.api.read('help')).body.mcpServers;
    return { ...opened, server, saved };
  }

  test("keeps the other person's block and approval, and the draft on the way", async () => {
    const { api, page, press, see, saved } = await withDesk(
      { toolFilter: { mode: 'allow', tools: ['a', 'b'] } },
      'agents/help/servers/desk',
    );
    const theirs = (field, value) =>
      api.patch('help', [{ op: 'add', path: `/mcpServers/0/${field}`, value }]);
    await page.getByLabel('Allow c').check();
    await theirs('approval', { mode: 'selected', tools: ['b'] });
    await press('Review the change');
    await press('history');
    await see('changed desk (approvals)');
    await see('desk: asks for approval of b.');
    await page.goBack();
    await press('Review the change');
    await see('desk: allows, without approval, c.');
    await theirs('toolFilter/tools', ['b']);
    await press('Save');
    await see('desk: blocks a.');
    await press('Review mine on top of theirs');
    await press('Save');
    await see('healthy');
    expect(await saved()).toMatchObject([
      { toolFilter: { tools: ['b', 'c'] }, approval: { tools: ['b'] } },
    ]);
    await press('History');
    await see('desk: blocks a.');
    await see('desk: allows c.');
  });

  test('keeps a global approval, outlasts a sign-in, and knows its own lost save', async () => {
    const { page, press, see, saved } = await withDesk(
      { approval: { mode: 'global' } },
      'agents/help/servers/desk',
    );
    await page.getByLabel('Require approval for a').uncheck();
    await press('Review the change');
    await press('Back');
    await page.getByLabel('Require approval for a').check();
    await page.getByLabel('Allow b').uncheck();

    await press('Review the change');
    await see('desk: blocks b.');
    await page.evaluate(() => {
      sessionStorage.clear();
      dispatchEvent(new Event('unauthorized'));
    });
    await page.locator('.sign-in input:focus').fill(TOKEN);
    await page.route('**/agents?limit=1', (route) => route.abort(), { times: 1 });
    await press('Sign in');
    await page.locator('.sign-in').getByText('cannot be reached').waitFor();
    await press('Sign in');
    await see('desk: blocks b.');
    await page.locator('h1:focus').waitFor();

    await page.route('**/config?dryRun=false', (route) => route.abort(), { times: 1 });
    await press('Save');
    await see('cannot be reached');
    expect(await page.getByText('Go on without connecting').count()).toBe(0);

    await page.route('**/config?dryRun=false', (route) => route.fetch().then(() => route.abort()));
    await press('Save');
    await see('healthy');
    expect(await saved()).toMatchObject([
      { toolFilter: { mode: 'exclude', tools: ['b'] }, approval: { mode: 'global' } },
    ]);
    await press('Sign out');
    await see('Sign in to patchbay');
    await page.evaluate((token) => location.assign(`#token=${token}`), TOKEN);
    await see('desk · healthy');
  });

  test('accepts only the changes that it showed, and warns before a block is dropped', async () => {
    const { api, page, press, see, server } = await withDesk(
      { toolFilter: { mode: 'exclude', tools: ['c'] } },
      'agents/help',
      { viewport: { width: 380, height: 1100 } },
    );
    const offer = (description) => {
      server.tools = [tool('a', { description }), tool('b'), tool('c2')];
    };
    const waiting = async () =>
      (await api.post('/agents/help/lock', { dryRun: true })).body.changes.map(({ tool }) => tool);
    await see('healthy');
    offer('First text');
    await press('Check again');
    await see('+ First text', 'changed-tools');
    offer('Second text');
    await press('Accept the changed tools');
    await see('Nothing was accepted');
    await see('+ Second text');
    expect(await waiting()).toEqual(['a', 'c2']);
    await press('Accept a of desk');
    await page.getByRole('button', { name: 'Accept a of desk' }).waitFor({ state: 'detached' });
    expect(await waiting()).toEqual(['c2']);
    await press('Mend the config');
    await see('This drops the block or approval of c.');
  });

  test('edits settings, restores a server that is down, and finds and deletes an agent', async () => {
    const { api, page, press, see, saved } = await withDesk({}, 'agents/help/settings/desk');
    await page.getByLabel('Name').fill('front');
    await page.getByLabel('Timeout in seconds').fill('9');
    await page.keyboard.press('Enter');
    await press('Save');
    await see('healthy');
    expect(await saved()).toMatchObject([{ name: 'front', connectionTimeoutMs: 9000 }]);

    await api.patch('help', [append({ name: 'old', url: await deadUrl() })], '?noVerify=true');
    await api.patch('help', [{ op: 'remove', path: '/mcpServers/1' }]);
    for (const name of ['History', 'Undo', 'Go on without connecting', 'Save']) await press(name);
    await see('an undo');
    expect(await saved()).toHaveLength(2);

    await api.create('other', { mcpServers: [] });
    await press('Agents');
    await see('other');
    await page.getByLabel('Search agents').fill('hel');
    await page.getByText('other').waitFor({ state: 'detached' });
    await page.getByRole('link', { name: /help/ }).click();
    await press('Delete the agent');
    await press('Delete it');
    await see('other');
    expect((await api.read('help')).status).toBe(404);
    await press('Audit');
    await see('help', 'audit');
  });

  test('takes a pasted address, and names a duplicate before anything is chosen', async () => {
    const { page, press, see, server, saved } = await withDesk(
      { name: 'server' },
      'agents/help/add',
    );
    await page.getByLabel('Search').fill(` ${server.url.replace('http://', '')} `);
    await page.getByRole('button', { name: /Use this URL/ }).click();
    await page.getByLabel('Name').press('Enter');
    await see('Choose another name');
    await page.getByLabel('Name').fill('second');
    await page.keyboard.press('Enter');
    await page.getByLabel('Allow b').uncheck();
    for (const name of ['Connect', 'Verify', 'Review the change', 'Save']) await press(name);
    await see('healthy');
    expect((await saved())[1]).toMatchObject({
      name: 'second',
      url: server.url,
      toolFilter: { tools: ['a', 'c'] },
      approval: { tools: ['a', 'b', 'c'] },
    });
  });

  test('keeps the focus at hand for a keyboard, on a phone', async () => {
    const phone = { viewport: { width: 360, height: 640 } };
    const { api, page, see, server } = await withDesk({}, 'agents', phone);
    await api.post('/credentials', { type: 'httpBearerAuth', url: server.url, secret: 'key' });
    const focused = () =>
      page.evaluate(() => {
        const { ariaLabel, labels, textContent } = document.activeElement;
        return ariaLabel ?? labels?.[0]?.textContent ?? textContent;
      });
    async function key(name, reaches) {
      await page.keyboard.press(name);
      await until(async () => (await focused()) === reaches, 5000).catch(() => {});
      expect(await focused()).toBe(reaches);
    }
    async function enter(control, reaches) {
      await page.getByText(control, { exact: true }).first().focus();
      await key('Enter', reaches);
    }
    await enter('New agent', 'Name of a new agent');
    await key('Escape', 'New agent');
    await page.getByRole('link', { name: /help/ }).press('Enter');
    await enter('Delete the agent', 'Cancel');
    await key('Enter', 'Delete the agent');
    await enter('Tools', 'Tools of desk');
    await enter('Review the change', 'Tools of desk');
    await enter('Credentials', 'Credentials');
    await enter('Renew', 'Token');
    await see('Store it', 'phone');
    await key('Escape', 'Renew');
    await enter('Delete', 'Cancel');
    await key('Shift+Tab', 'Delete it for good');
    await key('Enter', 'Credentials');
    const [brand, signOut] = [page.locator('.brand'), page.getByText('Sign out')];
    expect((await signOut.boundingBox()).y).toBeLessThan((await brand.boundingBox()).y + 10);
  });
});
