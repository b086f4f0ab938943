import { configHash } from '../../src/config/servers.js';
import { append } from '../support/builder.js';
import { clientOf, inProcess } from '../support/rest.js';
import { mcpServer } from '../support/servers.js';

function hostDatabase(rows) {
  function swap(key, baseHash, next) {
    if (configHash(rows[key] ?? {}) !== baseHash) return false;
    if (next) rows[key] = next;
    else delete rows[key];
    return true;
  }
  return {
    list: (scope) =>
      Object.keys(rows)
        .filter((key) => key.startsWith(`${scope}/`))
        .map((key) => key.slice(scope.length + 1)),
    open: (scope, id) => ({
      read: async () => structuredClone(rows[`${scope}/${id}`] ?? null),
      compareAndSwap: async (baseHash, next) => swap(`${scope}/${id}`, baseHash, next),
    }),
    remove: async (scope, id, baseHash) => swap(`${scope}/${id}`, baseHash),
  };
}

test("the host's own agents are listed, edited, deleted and restored, each with its own history", async () => {
  const { url } = await mcpServer({ token: 'key' });
  const rows = { 'default/b': { model: 'm' }, 'default/a': {}, 'north/c': {} };
  const { agents, credentials } = clientOf(inProcess({ agentStores: hostDatabase(rows) }));
  expect((await agents.list()).agents.map(({ id }) => id)).toEqual(['a', 'b']);
  await expect(agents.read('c')).rejects.toMatchObject({ code: 'unknown_agent' });

  const { id: credential } = await credentials.add({ type: 'httpBearerAuth', url, secret: 'key' });
  await agents.patch('b', [append({ name: 's', url, credential })], await agents.read('b'));
  const written = rows['default/b'];
  expect(written).toMatchObject({ model: 'm', mcpServers: [{ name: 's' }] });
  expect((await credentials.uses(credential)).agents).toEqual([{ agent: 'b', servers: ['s'] }]);
  expect((await agents.revisions('a')).revisions).toEqual([]);

  await agents.remove('b');
  expect(rows).not.toHaveProperty(['default/b']);
  await agents.undo('b');
  expect(rows['default/b']).toEqual(written);
});

test('a host that gives no remove keeps its agents, and cannot also give a folder', async () => {
  const agentStores = { ...hostDatabase({ 'default/a': { model: 'm' } }), remove: undefined };
  const { agents } = clientOf(inProcess({ agentStores }));
  await expect(agents.remove('a')).rejects.toMatchObject({ status: 403 });
  expect(() => inProcess({ agentStores, agentsDir: 'agents' })).toThrow('not both');
});
