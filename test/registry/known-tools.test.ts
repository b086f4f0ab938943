import { seenTools } from '../../src/mcp/verify/connection.js';
import { knownTools } from '../../src/registry/known-tools.js';
import { memoryStore } from '../../src/store/memory.js';
import { fingerprint } from '../../src/system/json.js';
import { workbench } from '../support/builder.js';
import { mcpServer } from '../support/servers.js';

const toolsOf = (length) =>
  Array.from({ length }, (_, i) => ({
    name: `op${i}`,
    description: 'Does a job.',
    inputSchema: { type: 'object' },
  }));
const MANY = [...toolsOf(70), { name: 'refund', inputSchema: { type: 'object' } }];
const benchWith = (listing) =>
  workbench({}, { results: 'full', sources: [{ id: 'team', search: async () => [listing] }] });

test('a verified server has a count, and its tools are ranked before the cut', async () => {
  const { url } = await mcpServer({ tools: MANY });
  const bench = benchWith({ name: 'crm', url });
  const [unknown] = (await bench.search('crm')).results;
  expect(unknown.tools).toEqual([]);
  expect(unknown).not.toHaveProperty('toolCount');

  await bench.verify(unknown);
  const [known] = (await bench.search('crm refunds')).results;
  expect(known.toolCount).toBe(71);
  expect(known.tools).toHaveLength(50);
  expect(known.tools.slice(0, 3).map(({ name }) => name)).toEqual(['refund', 'op0', 'op1']);
  expect(await bench.verify(known)).toMatchObject({ ok: true });
});

test("a listing's own tools are counted and ranked", async () => {
  const bench = benchWith({ name: 'crm', url: 'https://crm.example/mcp', tools: MANY });
  const [result] = (await bench.search('crm refunds')).results;
  expect(result.toolCount).toBe(71);
  expect(result.tools[0].name).toBe('refund');
});

test.each([
  [0, 0],
  [49, 49],
  [50, undefined],
])('an old record of %i tools gives the count %s', async (length, toolCount) => {
  const context = { store: memoryStore(), scope: 'test' };
  const url = 'https://crm.example/mcp';
  const tools = toolsOf(length);
  await seenTools(context).put(fingerprint(url), tools);
  expect(await knownTools(context, { name: 'crm', url }, [])).toEqual({ tools, toolCount });
});
