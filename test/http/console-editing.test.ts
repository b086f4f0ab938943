// Adding and editing a server in the console: what Review says, drafts, and the ways out.
import { scripts } from '../support/bundles.js';
import { consoles } from '../support/console.js';
import { needs } from '../support/needs.js';
import { MARKER, mcpServer, TOOLS, tool } from '../support/servers.js';

needs('chromium').describe("the console's editor", () => {
  const { open } = consoles();

  async function withCrm(opened, entry, route) {
    const { api, signIn } = opened;
    expect((await api.create('help', { mcpServers: [{ name: 'crm', ...entry }] })).status).toBe(
      201,
    );
    await signIn(`agents/help/${route}`);
    return {
      ...opened,
      saved: async () => (await api.read('help')).body.mcpServers,
      theirs: (field, value) =>
        api.patch('help', [{ op: 'add', path: `/mcpServers/0/${field}`, value }]),
    };
  }

  test('saves Read-only as an allow list, names a denial, and follows a rename', async () => {
    const server = await mcpServer();
    const opened = await open([], {}, undefined, { deniedTools: ['drop_*'] });
    const entry = { url: server.url, approval: { mode: 'selected', tools: ['read'] } };
    const { page, press, see, saved, theirs, faults } = await withCrm(
      opened,
      entry,
      'settings/crm',
    );
    server.tools = [...TOOLS, tool('drop_all')];
    for (const name of ['← help', 'Tools']) await press(name);
    await see("denied by the policy's rule drop_*");
    const denied = page.getByLabel('Allow drop_all');
    expect([await denied.isChecked(), await denied.isDisabled()]).toEqual([false, true]);
    await press('Read-only');
    await page.getByLabel('Require approval for read').uncheck();

    await press('Credentials');
    await theirs('name', 'sales');
    await page.goBack();
    await see('Tools of sales');
    await see('This is a draft');
    await press('Review the change');
    await see('sales: no longer asks for approval of read.');
    await see(/sales: blocks (write, erase|erase, write)\./);
    await see('sales: blocks any tool that is not listed.');
    await theirs('name', 'deals');
    await press('Save');
    await see('sales: renames it to deals.');
    for (const name of ['Review mine on top of theirs', 'Save']) await press(name);
    await see('Add a server');
    const [{ name, toolFilter, approval }] = await saved();
    expect([name, toolFilter, approval, faults]).toEqual([
      'deals',
      { mode: 'allow', tools: ['read'] },
      undefined,
      [],
    ]);
  });

  test("keeps another's URL over a draft, and moves a server that lacks a named tool", async () => {
    const [old, other] = [await mcpServer(), await mcpServer()];
    const smaller = await mcpServer({ tools: TOOLS.slice(0, 2) });
    const entry = { url: old.url, toolFilter: { mode: 'allow', tools: ['read', 'erase'] } };
    const { page, press, see, saved, theirs } = await withCrm(await open(), entry, 'settings/crm');
    const url = page.getByLabel('URL');
    await url.fill(smaller.url);
    await page.getByLabel('Timeout in seconds').fill('7');
    await press('Credentials');
    await theirs('url', other.url);
    await page.goBack();
    await see('Someone else has changed the URL since');
    expect(await url.inputValue()).toBe(other.url);
    await press('Discard');
    expect(await page.getByLabel('Timeout in seconds').inputValue()).toBe('');

    other.close();
    await url.fill(smaller.url);
    await page.getByLabel('Name').fill(' ');
    await press('Review the change');
    await see('Give the server a name.');
    await press('Back');
    await page.getByLabel('Name').fill(' crm2 ');
    await page.getByLabel('Timeout in seconds').fill('9');
    for (const name of ['Review the change', 'Drop erase']) await press(name);
    await see('crm: renames it to crm2.');
    await see('crm: sets its timeout to 9 seconds.');
    await see('crm: blocks erase.');
    expect(await page.getByText(/Removes|Adds/).count()).toBe(0);
    await press('Save');
    await see('Add a server');
    expect(await saved()).toMatchObject([
      { name: 'crm2', url: smaller.url, toolFilter: { tools: ['read'] } },
    ]);
  });

  test("replaces a deleted credential, and then takes each user's own", async () => {
    const { url } = await mcpServer({ token: MARKER });
    const opened = await open();
    const { id } = (
      await opened.api.post('/credentials', { type: 'httpBearerAuth', url, secret: MARKER })
    ).body;
    const { api, page, press, see, saved } = await withCrm(
      opened,
      { url, credential: id },
      'history',
    );
    await api.send('DELETE', `/credentials/${id}`);
    for (const name of ['← help', 'Settings']) await press(name);
    await see('Its credential has been deleted.');
    await page.getByLabel('Token', { exact: true }).fill(MARKER);
    await press('Store it');
    await see('crm: uses another credential.');
    for (const name of ['Save', 'Settings']) await press(name);
    await page.getByRole('combobox').selectOption("Each user's own login");
    await press('Review the change');
    await see("crm: uses each user's own login.");
    await press('Save');
    await see('Add a server');
    expect(await saved()).toMatchObject([{ credential: '@user', authentication: 'bearerAuth' }]);
  });

  test('stores nothing for a search, and starts anew at another URL', async () => {
    const [first, second] = [await mcpServer(), await mcpServer()];
    const bundles = {
      'tools/greeter.yaml': scripts({ greet: { description: 'Greets.', run: 'echo hi' } }),
    };
    const { api, page, press, see, signIn } = await open([], {}, bundles);
    await api.create('help', { mcpServers: [] });
    await signIn('agents/help/add');
    await page.getByLabel('Search').fill('greeter');
    await see('bundle greeter');
    expect((await api.get('/credentials')).body.credentials).toEqual([]);

    await page.getByLabel('Search').fill(first.url);
    await page.getByRole('button', { name: /Use this URL/ }).click();
    await press('Verify');
    await page.getByLabel('Require approval for erase').uncheck();
    await press('Connect');
    await page.getByLabel('URL').fill(second.url);
    await page.getByLabel('Name').fill(' crm ');
    for (const name of ['Verify', 'Review the change']) await press(name);
    await see('crm: allows, without approval, read.');
    await see(/crm: allows, with approval, (write, erase|erase, write)\./);
    await press('Credentials');
    await page.goBack();
    await press('Discard');
    await page.getByLabel('Search').waitFor();
  });
});
