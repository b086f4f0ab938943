import { codes, verify, workbench } from '../support/builder.js';
import { mcpServer, tool } from '../support/servers.js';

const properties = { a: { type: 'string' } };
const closed = { type: 'object', properties, additionalProperties: false };
const many = (count, inputSchema) =>
  Array.from({ length: count }, (_, i) => tool(`t${i}`, { inputSchema }));

test('tools that a provider rejects for one cause share one warning', async () => {
  const odd = tool('odd', { inputSchema: { type: 'object', properties: { a: { type: 'null' } } } });
  const { url } = await mcpServer({ tools: [...many(30, closed), odd] });
  const [shared, single, ...others] = (await verify(url, { provider: 'gemini' })).warnings;
  expect(others).toEqual([]);
  expect(shared.message).toMatch(/^gemini rejects 30 tools \(t0, t1, t2 and 27 more\).* repair/);
  expect(shared.message).not.toContain('Filter it out');
  expect(shared.tools).toHaveLength(20);
  expect(shared.tool).toBeUndefined();
  expect(single).toMatchObject({ tool: 'odd', message: expect.stringContaining('/properties/a') });
});

async function verifyAgent(model, tools, ...filters) {
  const { url } = await mcpServer({ tools });
  const mcpServers = filters.map((toolFilter, i) => ({ name: `s${i}`, url, toolFilter }));
  return workbench({ model, mcpServers }).builder.config.verify();
}

test("a provider's limit counts the visible tools of all servers", async () => {
  const tools = many(129, closed);
  const allow = (count) => ({
    mode: 'allow',
    tools: tools.slice(0, count).map(({ name }) => name),
  });
  const within = await verifyAgent('openai/gpt-5', tools, allow(64), allow(64));
  expect(within.warnings).toBeUndefined();
  expect(codes(within.servers[0].warnings)).not.toContain('provider_tool_count');
  const over = await verifyAgent('openai/gpt-5', tools, allow(64), allow(65));
  expect(over.ok).toBe(true);
  expect(over.warnings).toEqual([
    { code: 'provider_tool_count', message: expect.stringContaining('this agent has 129') },
  ]);
});

test("an agent's report says nothing of hidden tools", async () => {
  const tools = many(30, { type: 'object', properties: { a: { $ref: '#/nowhere' } } });
  const report = await verifyAgent('google/gemini', tools, { mode: 'allow', tools: ['t29'] });
  expect(report.servers[0].warnings).toMatchObject([
    { code: 'dangling_ref', tool: 't29' },
    { code: 'provider_rejects', tool: 't29' },
    { code: 'no_baseline' },
  ]);
});
