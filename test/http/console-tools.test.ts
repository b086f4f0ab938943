import { consoles } from '../support/console.js';
import { needs } from '../support/needs.js';
import { mcpServer, tool } from '../support/servers.js';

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

  test('aborts the check of a page that was left', async () => {
    const { api, page, press, signIn } = await open();
    await api.create('help', { mcpServers: [] });
    await signIn('credentials');
    // Never answered, so only the page can end it.
    await page.route('**/help/verify', () => {});
    const started = page.waitForRequest('**/help/verify');
    await page.goto(`${api.url}/#/agents/help`);
    const check = await started;
    const ended = page.waitForEvent('requestfailed', (request) => request === check);
    await press('Credentials');
    expect((await ended).failure().errorText).toBe('net::ERR_ABORTED');
  });
});
