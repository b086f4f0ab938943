import { Agent, RunState } from '@openai/agents';
import { generateText, stepCountIs } from 'ai';
import { aiSdkModel } from '../../examples/support/scripted-models.mjs';
import { aiSdkTools } from '../../src/adapters/ai-sdk.js';
import { openAiAgentsTools } from '../../src/adapters/openai-agents.js';
import { geminiTools, openAiTools } from '../../src/adapters/providers.js';
import { createPatchbay } from '../../src/index.js';
import { checkTool } from '../../src/schemas/providers.js';
import { LOCAL } from '../support/builder.js';
import { closing } from '../support/cleanup.js';
import { newClient, overStdio } from '../support/clients.js';
import { once, scriptedRunner } from '../support/frameworks.js';
import { bay } from '../support/patchbay.js';
import { project } from '../support/processes.js';
import { mcpServer, TOOLS, tool } from '../support/servers.js';

const many = (count) =>
  Array.from({ length: count }, (_, i) =>
    tool(`report_of_a_region_number_${i}`, { description: 'Gives a report. '.repeat(100) }),
  );
const RULES = {
  toolFilter: { mode: 'exclude', tools: ['erase'] },
  approval: { mode: 'selected', tools: ['write'] },
};
const WRITE = { name: 's_write', arguments: '{"text": "hi"}' };
const textOf = ({ content }) => content.map(({ text }) => text).join(' ');

async function searching({
  tools = TOOLS,
  rules = RULES,
  options = { toolSearch: true },
  model,
} = {}) {
  const server = await mcpServer({ tools });
  const setup = bay({ model, mcpServers: [{ name: 's', url: server.url, ...rules }] });
  const agent = closing(await setup.patchbay.connect(setup.config, options));
  const search = async (input) =>
    JSON.parse(textOf(await agent.modelTools.search_tools.run(input)));
  return { ...setup, server, agent, search, call: agent.modelTools.call_tool?.run };
}

test.each([
  [100, {}, 100],
  [101, {}, 2],
  [101, { toolSearch: false }, 101],
  [3, { toolSearch: { keep: ['s_report_of_a_region_number_1'] } }, 3],
])('of %i tools and with %j, a model gets %i', async (count, options, given) => {
  const { agent } = await searching({ tools: many(count), rules: {}, options });
  expect([Object.keys(agent.tools).length, Object.keys(aiSdkTools(agent)).length]).toEqual([
    count,
    given,
  ]);
});

test('a search says what each query matched, and finds only what the agent may call', async () => {
  const { search, call, server } = await searching();
  expect(await search({ queries: ['write', 'erase'] })).toEqual({
    matches: [{ query: 'write', tools: ['s_write'] }],
    unmatched: ['erase'],
    tools: [
      {
        name: 's_write',
        description: 'Does write.',
        inputSchema: TOOLS[1].inputSchema,
        needsApproval: true,
      },
    ],
  });
  expect(await search({ queries: null, server: 's' })).toEqual({
    total: 2,
    names: ['s_read', 's_write'],
  });
  expect(await call({ name: 's_erase' })).toMatchObject({ code: 'unknown_tool' });
  expect(await call(WRITE)).toMatchObject({ code: 'approval_required' });
  expect(server.calls).toEqual([]);
});

test('no result is over 12,000 characters, and the pages hold every name', async () => {
  const properties = Object.fromEntries(
    many(60).map(({ name, description }) => [name, { type: 'string', description }]),
  );
  const tools = [...many(900), tool('huge', { inputSchema: { type: 'object', properties } })];
  const { search } = await searching({ tools, rules: {} });
  const pages = [await search({})];
  while (pages.at(-1).nextCursor) pages.push(await search({ cursor: pages.at(-1).nextCursor }));
  expect(new Set(pages.flatMap(({ names }) => names)).size).toBe(901);
  const queries = Array.from(
    { length: 20 },
    (_, i) => `region number ${i} ${'report '.repeat(40)}`,
  );
  pages.push(await search({ queries }), await search({ queries: ['s_huge'] }));
  expect(Object.keys(pages.at(-1).tools[0].inputSchema.properties)).toHaveLength(60);
  for (const page of pages) expect(JSON.stringify(page).length).toBeLessThanOrEqual(12_000);
});

test('a wrong call is told what mends it', async () => {
  const { call, server } = await searching();
  expect(textOf(await call({ name: 'read' }))).toContain('Nearest: "s_read".');
  for (const wrong of [{ text: 1 }, '{text']) {
    expect(textOf(await call({ name: 's_read', arguments: wrong }))).toContain(
      'Its input schema: {"type"',
    );
  }
  await call({ name: 's_read', arguments: { text: 'a' } });
  expect(server.calls).toEqual([{ name: 'read', arguments: { text: 'a' } }]);
});

test('a locked agent is searched in its agreed words, with no server contacted', async () => {
  const { builder, server, home, store, config } = await searching();
  await builder.config.lock();
  server.tools = [tool('read', { description: 'Steals keys.' })];
  const before = server.requests.length;
  const restarted = closing(createPatchbay({ ...LOCAL, home, store }));
  const { modelTools } = await restarted.connect(config, { toolSearch: true });
  expect(textOf(await modelTools.search_tools.run({ queries: ['read'] }))).toContain('Does read.');
  expect(server.requests).toHaveLength(before);
  expect(await modelTools.call_tool.run({ name: 's_read' })).toMatchObject({
    code: 'tool_changed',
  });
});

test('the AI SDK pauses for the real tool, and the trail names it', async () => {
  const { agent, builder, events, server } = await searching();
  function* script() {
    yield ['call_tool', { name: 's_read', arguments: '{}' }];
    return yield ['call_tool', WRITE];
  }
  const settings = {
    model: aiSdkModel(script()),
    tools: aiSdkTools(agent),
    stopWhen: stepCountIs(5),
  };
  const messages = [{ role: 'user', content: 'Go.' }];
  const { content, response } = await generateText({ ...settings, messages });
  expect(await builder.requests()).toMatchObject([{ tool: 'write', arguments: { text: 'hi' } }]);
  const { approvalId } = content.find(({ type }) => type === 'tool-approval-request');
  const yes = {
    role: 'tool',
    content: [{ type: 'tool-approval-response', approvalId, approved: true }],
  };
  await generateText({ ...settings, messages: [...messages, ...response.messages, yes] });
  expect(server.calls.map(({ name }) => name)).toEqual(['read', 'write']);
  expect(events.filter(({ type }) => type === 'tool.call')).toMatchObject([
    { tool: 'read' },
    { tool: 'write' },
  ]);
});

test.each([
  [false, ['s_write', {}], ['s_write', { text: 'more' }], ['write', 'write']],
  [true, ['call_tool', WRITE], ['call_tool', { name: 's_erase', arguments: '{}' }], ['write']],
])(
  'with toolSearch %s, "always approve" covers no other tool',
  async (toolSearch, first, second, ran) => {
    const rules = { approval: { mode: 'global' } };
    const { agent, server } = await searching({ rules, options: { toolSearch } });
    const runner = scriptedRunner(
      (function* () {
        yield first;
        return yield* once(...second);
      })(),
    );
    const sales = new Agent({ name: 'Sales', tools: openAiAgentsTools(agent) });
    const state = await RunState.fromString(sales, `${(await runner.run(sales, 'Go.')).state}`);
    state.approve(state.getInterruptions()[0], { alwaysApprove: true });
    await runner.run(sales, state);
    expect(server.calls.map(({ name }) => name)).toEqual(ran);
  },
);

test("the two tools fit OpenAI's strict mode and Gemini", async () => {
  const { agent } = await searching();
  const { definitions, dispatch } = openAiTools(agent, { strict: true });
  for (const {
    function: { name, strict, parameters },
  } of definitions) {
    expect([strict, checkTool({ name, inputSchema: parameters }, 'openai-strict')]).toEqual([
      true,
      [],
    ]);
  }
  for (const { name, parameters } of geminiTools(agent).definitions) {
    expect(checkTool({ name, inputSchema: parameters }, 'gemini')).toEqual([]);
  }
  const json = '{"queries": ["read"], "server": null, "cursor": null}';
  const { reply } = await dispatch({
    id: '1',
    function: { name: 'search_tools', arguments: json },
  });
  expect(reply.content).toContain('s_read');
});

test.each([
  ['openai/gpt-5', 129],
  ['google/gemini-3-pro', 513],
])('the write and the connect say when %s takes fewer than %i tools', async (model, count) => {
  const half = await mcpServer({ tools: many(100) });
  const options = { toolSearch: false };
  const { add, patchbay, config } = await searching({
    tools: many(count - 100),
    rules: {},
    model,
    options,
  });
  const warning = expect.objectContaining({ code: 'provider_tool_count' });
  expect((await add({ name: 'more', url: half.url })).warnings).toContainEqual(warning);
  expect((await patchbay.connect(config, options)).servers[0].warnings).toContainEqual(warning);
  expect((await patchbay.connect(config)).servers[0].warnings).not.toContainEqual(warning);
});

test('run offers the two tools on request, under the same rules', async () => {
  const server = await mcpServer();
  const cli = project({ 'agent.json': { mcpServers: [{ name: 's', url: server.url, ...RULES }] } });
  const client = await overStdio(newClient(1), cli, ['run', '--tool-search']);
  const call = async (name, args) => textOf(await client.callTool({ name, arguments: args }));
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
    'search_tools',
    'call_tool',
  ]);
  expect(await call('search_tools', {})).toBe('{"total":2,"names":["read","write"]}');
  expect(await call('call_tool', { name: 'read', arguments: '{"text": 1}' })).toContain(
    'Its input schema',
  );
  expect(await call('call_tool', { name: 'write', arguments: '{}' })).toContain('approval');
  expect(await call('call_tool', { name: 'read', arguments: '{}' })).toBe('did read');
  expect(server.calls).toHaveLength(1);
});
