import { memoryStore } from '../../src/store/memory.js';
import { defineTable } from '../../src/store/records.js';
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
const benchWith = (listing, options) =>
  workbench(
    {},
    { results: 'full', sources: [{ id: 'team', search: async () => [listing] }], ...options },
  );

test('a verified server has a count, and its tools are ranked before the cut', async () => {
  const { url } = await mcpServer({ tools: MANY });
  const bench = benchWith({ name: 'crm', url });
  const [unknown] = (await bench.search('crm')).results;
  expect(unknown.tools).toBeUndefined();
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

test('a bare list that an earlier release left in the store counts as not seen', async () => {
  const store = memoryStore();
  const url = 'https://crm.example/mcp';
  await defineTable('seen-tools')({ store, scope: 'default' }).put(fingerprint(url), toolsOf(3));
  const [result] = (await benchWith({ name: 'crm', url }, { store }).search('crm')).results;
  expect(result.tools).toBeUndefined();
  expect(result).not.toHaveProperty('toolCount');
});
