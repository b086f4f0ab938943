import { moveUrl } from '../../src/write/migrate/helpers.js';
import { runUp } from '../../src/write/migrate/migration.js';

const mcpServers = [{ name: 'crm', url: 'https://crm.example/mcp' }];
const run = (up, config = { name: 'a', mcpServers }) => runUp({ id: '1', up }, config);
const withoutServers = ({ mcpServers: _dropped, ...rest }) => ({ ...rest, v: 2 });
function reporting(config) {
  config.v = 2;
  return { name: config.name, changed: true };
}

test.each([reporting, withoutServers, () => ({ changed: false })])(
  'a new object with no mcpServers fails an agent that has servers (%#)',
  (up) => expect(run(up)).rejects.toThrow('an object with no mcpServers'),
);

test('it replaces an agent that has none, unless that would discard an edit', async () => {
  expect(await run(withoutServers, { name: 'a' })).toEqual({ name: 'a', v: 2 });
  await expect(run(reporting, { name: 'a' })).rejects.toThrow('an object with no mcpServers');
});

test('a part that an arrow function happens to return is no new object', async () => {
  expect(await run((config) => config.mcpServers.pop())).toEqual({ name: 'a', mcpServers: [] });
  function assign(config) {
    config.owner = { name: 'b' };
    return config.owner;
  }
  expect(await run(assign)).toEqual({ name: 'a', mcpServers, owner: { name: 'b' } });
});

test('a move keeps the parameters that the new URL does not name', async () => {
  const up = moveUrl({ from: 'https://crm.example/mcp', to: 'https://crm.example/new?v=2' });
  const url = 'https://crm.example/mcp?tenant=${TENANT}&v=1';
  expect((await run(up, { mcpServers: [{ name: 'crm', url }] })).mcpServers[0].url).toBe(
    'https://crm.example/new?v=2&tenant=${TENANT}',
  );
});
