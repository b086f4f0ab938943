import { consoles } from '../support/console.js';
import { needs } from '../support/needs.js';
import { until } from '../support/processes.js';
import { listen, mcpServer, tool } from '../support/servers.js';

needs('chromium').describe('tools in the console', () => {
  const open = consoles();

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
