// No yes by accident, and a trail that says what happened.
import { join } from 'node:path';
import { createPatchbay, sqliteStore } from '../../src/index.js';
import { LOCAL } from '../support/builder.js';
import { closing } from '../support/cleanup.js';
import { consoles } from '../support/console.js';
import { needs } from '../support/needs.js';
import { mcpServer } from '../support/servers.js';

needs('chromium').describe('the console', () => {
  const { open } = consoles();

  /** A console, and beside it a host in another process whose calls need approval. */
  async function withHost() {
    const opened = await open();
    const server = await mcpServer();
    const { home } = opened;
    const store = closing(sqliteStore(join(home, 'patchbay.db')));
    const host = closing(createPatchbay({ ...LOCAL, home, store, audit: true }));
    const mcpServers = [{ name: 'crm', url: server.url, approval: { mode: 'global' } }];
    const config = {
      id: 'sales',
      read: async () => ({ mcpServers }),
      compareAndSwap: async () => false,
    };
    const call = async (text, user) =>
      (await host.connect(config, user && { user })).tools.crm_write.run({ text });
    return { ...opened, server, host, call };
  }

  test('answers one request for a double click, and keeps its card in place', async () => {
    const { page, see, signIn, call, server, host, api } = await withHost();
    await signIn('requests');
    await see('Nothing is waiting');
    const first = await call('first');
    await see('"first"');
    const second = await call('second');
    await see('"second"');
    const buttons = page.getByRole('button', { name: 'Run it once' });
    const [upper, lower] = [
      await buttons.first().boundingBox(),
      await buttons.last().boundingBox(),
    ];
    await page.mouse.dblclick(upper.x + 5, upper.y + 5, { delay: 120 });
    await see('Approved by operator');
    expect(await buttons.boundingBox()).toEqual(lower);
    expect((await api.get('/requests')).body.requests).toMatchObject([{ id: second.requestId }]);

    await page.getByRole('button', { name: 'Decline' }).click();
    await see('Declined by operator');
    await Promise.all([call('first'), call('second')]);
    expect(server.calls).toHaveLength(1);
    await call('third');
    await page.goto(`${api.url}/#/requests/${first.requestId}`);
    await see('Approved by operator');
    expect(await page.locator('article').first().textContent()).toContain('"first"');

    await host.audit();
    await page.goto(`${api.url}/#/audit`);
    await see('operator approved write of crm, for sales. It then ran.');
    await see('operator declined write of crm, for sales.');
    await page.getByLabel('Type').selectOption('Calls');
    await page.reload();
    await see('sales called write of crm. It was declined, and did not run.');
    expect(await page.getByText('operator approved').count()).toBe(0);
    await page.getByLabel('To', { exact: true }).fill('2020-01-01');
    await see('Nothing recorded');
  });

  test("shows that a user's request waits, and makes a link for it", async () => {
    const { page, see, press, signIn, call } = await withHost();
    await call('private words', 'ann');
    await signIn('requests');
    await see('sales waits for ann');
    expect(await page.content()).not.toContain('private words');
    await press('Make a link');
    await see('/answer?');
  });
});
