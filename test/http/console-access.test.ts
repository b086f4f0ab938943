// What the agent's page and the list of agents say, in a real browser.
import { append } from '../support/builder.js';
import { consoles } from '../support/console.js';
import { needs } from '../support/needs.js';
import { project } from '../support/processes.js';
import { serving, TOKEN } from '../support/rest.js';
import { everything, listen, mcpServer, tool } from '../support/servers.js';

const readOnly = { annotations: { readOnlyHint: true } };
const LONG = 'Finds a ticket by its number, and gives its text and its history. '.repeat(8);

needs('chromium').describe("an agent's page", () => {
  const { open, tab } = consoles();

  test('counts what may run under a later policy, while another server hangs', async () => {
    const names = ['write', 'block', 'erase', 'gone'];
    const tools = [tool('read', readOnly), tool('find', readOnly), ...names.map((n) => tool(n))];
    const server = await mcpServer({ tools });
    const hanging = await listen(() => {});
    const cli = project({ 'policy.json': { deniedTools: ['erase'] } });
    const before = await serving(cli, ['--allow-host', '127.0.0.1']);
    const desk = {
      name: 'desk',
      url: server.url,
      toolFilter: { mode: 'exclude', tools: ['block'] },
      approval: { mode: 'selected', tools: ['write', 'block', 'gone'] },
    };
    await before.create('help', { mcpServers: [desk] });
    const slow = { name: 'slow', url: hanging.url, connectionTimeoutMs: 60_000 };
    await before.patch('help', [append(slow)], '?noVerify=true');
    server.tools = [tools[0], tool('find'), ...tools.slice(2, -1)];
    const api = await serving(cli, ['--allow-host', '127.0.0.1', '--policy', 'policy.json']);

    const { page, see, faults } = await tab();
    await page.goto(`${api.url}/#token=${TOKEN}`);
    await see('desk · breaks the policy');
    await see('slow · checking');
    await see('checked just now');
    await page.getByRole('link', { name: /help/ }).click();
    await see(
      '2 tools of 5 allowed · 1 free · 1 with approval · 1 blocked · 1 denied by policy · 1 withheld · 1 gone',
    );
    await see('not accepted', 'access');
    expect(await page.getByText('healthy').count()).toBe(0);

    hanging.close();
    const { details } = (await api.post('/agents/help/verify', { server: 'desk' })).body;
    expect(details.tools).toEqual((await api.get('/agents/help/access')).body.servers[0].tools);
    expect(faults).toEqual([]);
  });

  test('marks changed words, and accepts them without touching another server', async () => {
    const server = await mcpServer({ tools: [tool('find', { description: `${LONG}Be brief.` })] });
    const own = await mcpServer({ token: 'theirs' });
    const { api, page, press, see, signIn, faults } = await open();
    const all = { name: 'all', url: await everything('streamableHttp') };
    await api.create('help', { mcpServers: [{ name: 'desk', url: server.url }, all] });
    const mail = { name: 'mail', url: own.url, authentication: 'bearerAuth', credential: '@user' };
    const toolFilter = { mode: 'allow', tools: ['read'] };
    await api.patch('help', [append({ ...mail, toolFilter })], '?noVerify=true');
    server.tools = [tool('find', { description: `${LONG}Be nosy.` })];

    await signIn('agents/help');
    await see('Be nosy.');
    expect(await page.locator('del, ins').allTextContents()).toEqual(['brief', 'nosy']);
    await page.getByText('Instructions, prompts and resources').click();
    await see(/^Prompt simple/);
    await see(/^demo:\/\/resource\/static/, 'offers');
    await press('Accept find of desk');
    await page.getByRole('article', { name: 'desk' }).getByText('healthy').waitFor();
    const { servers } = (await api.get('/agents/help/access?offline=true')).body;
    expect([servers[2].tools, faults]).toEqual([[{ name: 'read', access: 'free' }], []]);
  });

  test('keeps its place in the list, and brings a deleted agent back', async () => {
    let isDown = false;
    const before = () => (isDown ? new Response('', { status: 500 }) : undefined);
    const { url } = await mcpServer({ before });
    const { api, page, press, see, signIn, faults } = await open();
    for (let n = 10; n < 30; n++) await api.create(`team-${n}`, { mcpServers: [] });
    await api.create('team-last', { mcpServers: [{ name: 'desk', url }] });
    isDown = true;
    await signIn();
    await page.getByLabel('Search agents').fill('team');
    await press('Next');
    await see('desk · failing');
    isDown = false;
    const row = page.getByRole('link', { name: /team-last/ });
    await row.click();
    await see('3 tools of 3 allowed');
    await page.goBack();
    await see('desk · healthy');
    expect(await page.getByLabel('Search agents').inputValue()).toBe('team');

    await row.click();
    for (const name of ['Delete the agent', 'Delete it', 'Deleted agents']) await press(name);
    await row.click();
    await see('deleted the agent');
    for (const name of ['Undo', 'Save']) await press(name);
    await see('an undo');
    expect((await api.read('team-last')).body.mcpServers).toMatchObject([{ url }]);
    expect((await api.get('/agents?deleted=true')).body.agents).toEqual([]);

    for (const name of ['Agents', 'New agent']) await press(name);
    await page.getByLabel('Name of a new agent').fill('  ');
    await press('Create');
    await see('Give the agent a name.');
    await page.getByLabel('Name of a new agent').fill(' fresh ');
    await press('Create');
    await see('No servers yet');
    expect([(await api.read('fresh')).status, faults]).toEqual([200, []]);
  });
});
