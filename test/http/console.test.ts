// The console in a real browser.
import { append } from '../support/builder.js';
import { consoles } from '../support/console.js';
import { needs } from '../support/needs.js';
import { oauthServers } from '../support/oauth.js';
import { until } from '../support/processes.js';
import { TOKEN } from '../support/rest.js';
import { deadUrl, listen, MARKER, mcpServer, tool } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const readOnly = { annotations: { readOnlyHint: true } };
const TOOLS = [
  tool('search_contacts', {
    description: 'Find contacts by name, company or email address.',
    ...readOnly,
  }),
  tool('get_deal', { description: 'Read a deal with its stage, value and history.', ...readOnly }),
  tool('create_note', { description: 'Attach a note to a contact or a deal.' }),
  tool('update_deal', { description: 'Move a deal to another stage, or change its value.' }),
  tool('delete_contact', {
    description: 'Delete a contact and all of its notes.',
    annotations: { destructiveHint: true },
  }),
];

needs('chromium').describe('the console', () => {
  const { open } = consoles();

  test.each([
    ['light and wide', {}],
    ['dark and narrow', { colorScheme: 'dark', viewport: { width: 380, height: 760 } }],
  ])('goes from search to a saved server, and undoes it, %s', async (_, look) => {
    const { url } = await mcpServer({ token: MARKER, tools: TOOLS });
    const { api, page, press, see, faults } = await open(
      [
        {
          name: 'crm',
          title: 'Team CRM',
          description: 'Contacts and deals.',
          url,
          credentialType: 'httpBearerAuth',
        },
      ],
      look,
    );
    const enter = (label, text) =>
      page
        .getByLabel(label, { exact: true })
        .fill(text)
        .then(() => page.keyboard.press('Enter'));
    await page.goto(api.url);
    await see('Sign in to patchbay', 'sign-in');
    await enter('Token', TOKEN);
    await press('New agent');
    await enter('Name of a new agent', 'sales-assistant');
    await press('Add a server');
    await page.getByLabel('Search').fill('crm');
    await see('Team CRM', 'search');
    await page.getByRole('button', { name: /Team CRM/ }).click();
    await enter('Token', 'typo');
    await see('auth_rejected', 'diagnosis');
    await enter('Token', MARKER);

    await see('Verified: 5 tools');
    await page.getByLabel('Filter tools').fill('delete');
    await page.getByRole('group', { name: 'Allow' }).getByText('None').click();
    await page.getByLabel('Filter tools').fill('');
    await page.getByLabel('Require approval for create_note').press('Space');
    await see('4 of 5 tools allowed, 1 with approval', 'tools');
    await press('Review the change');
    await see('Adds crm', 'review');
    await press('Save');
    await see('healthy', 'agent');
    expect((await api.read('sales-assistant')).body.mcpServers).toMatchObject([
      {
        url,
        toolFilter: { tools: ['search_contacts', 'get_deal', 'create_note', 'update_deal'] },
        approval: { tools: ['update_deal', 'delete_contact'] },
      },
    ]);
    expect((await api.get('/credentials')).body.credentials).toHaveLength(1);

    await press('History');
    await press('Undo');
    await see('Removes crm');
    await press('Save');
    await see('an undo', 'history');
    expect([(await api.read('sales-assistant')).body.mcpServers, faults]).toEqual([[], []]);
  });

  test("shows health and drift, keeps a server's text as text, and never overwrites a conflict", async () => {
    const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
    const server = await mcpServer({ tools: [tool('a'), tool('b')] });
    const { api, page, press, see, signIn, faults } = await open();
    await api.create('support', {
      mcpServers: [
        { name: 'desk', url: server.url, toolFilter: { mode: 'allow', tools: ['a', 'b'] } },
      ],
    });
    await api.patch(
      'support',
      [append({ name: 'archive', url: await deadUrl() })],
      '?noVerify=true',
    );
    server.tools = [tool('a', { description: markup }), tool('c')];
    await signIn();
    await see('desk · drifted');
    await see('archive · failing', 'agents');
    await page.getByRole('link', { name: /support/ }).click();
    await see('Mend the config', 'drift');
    await press('Tools');
    await see(markup);
    await page.getByLabel('Allow a').uncheck();
    await press('Review the change');
    await see('desk: blocks a.');
    await api.patch('support', [{ op: 'add', path: '/theirs', value: 1 }]);
    await press('Save');
    await see('Someone else changed', 'conflict');
    await press('Review mine on top of theirs');
    await press('Save');
    await see('0 tools of 2');
    expect([(await api.read('support')).body.theirs, faults]).toEqual([1, []]);
  });

  test("answers a model's requests: a question, a consent and an OAuth login", async () => {
    const oauth = await oauthServers();
    const { api, page, press, see, signIn } = await open();
    const calls = Object.entries({
      ask_question: { question: 'Which region holds your data?', options: ['Europe', 'America'] },
      verify_mcp_server: stdioServer(),
      ask_credential: {
        credentialType: 'mcpOAuth2Api',
        url: oauth.url,
        purpose: 'To read the deals',
      },
    });
    const ask = () =>
      Promise.all(
        calls.map(async ([name, input]) => (await api.post(`/agents/a/tools/${name}`, input)).body),
      );
    await ask();
    await signIn('requests');
    await see('Which region', 'requests');
    await page.getByLabel('Europe').check();
    for (const button of ['Answer', 'Agree', 'Log in']) await press(button);
    await see('Nothing is waiting');
    expect(await ask()).toMatchObject([
      { values: ['Europe'] },
      { ok: true },
      { credentialId: expect.any(String) },
    ]);
    await press('Credentials');
    await see('goes to', 'credentials');
  });

  test('finds a tool by words in any order, and runs it once it is approved', async () => {
    const properties = { copies: { type: 'integer' }, tags: { type: 'array' } };
    const server = await mcpServer({
      tools: [tool('read'), tool('print', { inputSchema: { type: 'object', properties } })],
      call: () => ({ content: [{ type: 'text', text: '<b>printed</b>' }] }),
    });
    const { api, page, press, see, signIn, faults } = await open();
    const approval = { mode: 'global' };
    await api.create('help', { mcpServers: [{ name: 'desk', url: server.url, approval }] });
    await signIn('agents/help/servers/desk');
    await page.getByLabel('Filter tools').fill('copies does PRINT');
    await press('Try print');
    expect(await page.getByLabel('Allow read').count()).toBe(0);

    await page.getByLabel('copies').fill('2');
    await page.getByLabel('tags').fill('[a');
    await press('Run');
    await see('tags is not valid JSON');
    await page.getByLabel('tags').fill('["a"]');
    await press('Run');
    await see('print needs your approval');
    expect(server.calls).toEqual([]);
    await press('Run it once');
    await see('<b>printed</b>', 'try-tool');
    expect(server.calls).toEqual([{ name: 'print', arguments: { copies: 2, tags: ['a'] } }]);
    expect(faults).toEqual([]);
  });

  test('ends the check of a page that was left, as far as the server', async () => {
    const silent = await listen(() => {});
    const { api, press, signIn } = await open();
    // Longer than the test may take, so that only leaving can end it.
    const mcpServers = [{ name: 'desk', url: silent.url, connectionTimeoutMs: 120_000 }];
    await api.send(
      'PUT',
      '/agents/help/config?noVerify=true',
      { mcpServers },
      { 'if-none-match': '*' },
    );
    await signIn('agents/help');
    await until(() => silent.requests.length > 0);
    await press('Credentials');
    await until(() => silent.requests.every(({ socket }) => socket.destroyed));
  });
});
