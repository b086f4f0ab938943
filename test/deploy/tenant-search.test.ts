import { bay } from '../support/patchbay.js';

test('search offers a tenant no server that starts a command', async () => {
  const listings = [
    { name: 'notes-local', transport: 'stdio', command: 'npx', args: ['notes'] },
    { name: 'notes-hosted', url: 'https://notes.example/mcp' },
  ];
  const sources = [{ id: 'team', search: async () => listings }];
  const { patchbay, config } = bay(undefined, { sources });
  async function found(scope) {
    const { tools } = patchbay.builder({ config, scope });
    const { results } = await tools.search_mcp_servers.run({ queries: ['notes'] });
    return results.map(({ name }) => name).sort();
  }
  expect(await found('default')).toEqual(['notes-hosted', 'notes-local']);
  expect(await found('north')).toEqual(['notes-hosted']);
});
