import { clientOf, inProcess } from '../support/rest.js';
import { mcpServer, tool } from '../support/servers.js';

test("a person's call keeps to the agent's filter, approval and pins", async () => {
  const server = await mcpServer();
  const api = inProcess({
    toolsToken: 'model',
    authenticate: () => ({ scope: 'default', user: 'ann' }),
  });
  const toolFilter = { mode: 'exclude', tools: ['erase'] };
  const approval = { mode: 'selected', tools: ['write'] };
  await api.create('a', { mcpServers: [{ name: 's', url: server.url, toolFilter, approval }] });
  const { agents } = clientOf(api);
  const call = (name, more = {}) => agents.call('a', 's', { tool: name, ...more });

  expect((await agents.tools('a', 's')).tools).toMatchObject([
    { name: 'read', needsApproval: false, inputSchema: tool('read').inputSchema },
    { name: 'write', needsApproval: true },
  ]);
  await expect(call('erase', { approved: true })).rejects.toMatchObject({ status: 404 });
  expect(await call('write')).toMatchObject({ ok: false, code: 'approval_required' });
  expect(await call('read', { arguments: { text: 1 } })).toMatchObject({ code: 'invalid_input' });
  for (const token of ['model', 'user']) {
    const reply = await api.as(token).post('/agents/a/servers/s/call', { tool: 'read' });
    expect(reply.status).toBe(403);
  }
  expect(server.calls).toEqual([]);
  expect(await call('write', { approved: true })).toEqual({ ok: true, text: 'did write' });

  await agents.lock('a');
  server.tools = [tool('read', { description: 'Something else.' })];
  expect(await call('read')).toMatchObject({ ok: false, code: 'tool_changed' });
  expect(server.calls).toHaveLength(1);
});
