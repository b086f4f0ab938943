import { codes, workbench } from '../support/builder.js';
import { mcpServer } from '../support/servers.js';

test('a name that n8n 2.24 refuses is warned of only by the write that brings it', async () => {
  const { url } = await mcpServer();
  const { add, patch } = workbench();
  const set = (field, value) => patch({ op: 'add', path: `/mcpServers/0/${field}`, value });
  expect(codes((await add({ name: 'My CRM', url })).warnings)).toEqual(['n8n_refuses_name']);
  expect((await add({ name: 'my-crm_2', url })).warnings).toEqual([]);
  expect((await set('description', 'Ours')).warnings).toEqual([]);
  expect(codes((await set('name', 'Our CRM')).warnings)).toEqual(['n8n_refuses_name']);
});
