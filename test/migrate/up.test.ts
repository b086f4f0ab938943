import { runUp } from '../../src/write/migrate/migration.js';

const mcpServers = [{ name: 'crm', url: 'https://crm.example/mcp' }];
const run = (up, config = { name: 'a', mcpServers }) => runUp({ id: '1', up }, config);

test('a new object without servers replaces the config', async () => {
  const up = ({ mcpServers: _dropped, ...rest }) => ({ ...rest, v: 2 });
  expect(await run(up)).toEqual({ name: 'a', v: 2 });
  expect(await run(up, { mcpServers })).toEqual({ v: 2 });
});

test('a part that an arrow function happens to return does not', async () => {
  expect(await run((config) => config.mcpServers.pop())).toEqual({ name: 'a', mcpServers: [] });
  function assign(config) {
    config.owner = { name: 'b' };
    return config.owner;
  }
  expect(await run(assign)).toEqual({ name: 'a', mcpServers, owner: { name: 'b' } });
});

test('an unrelated object is refused', async () => {
  await expect(run(() => ({ changed: false }))).rejects.toThrow('no field of the config');
});
