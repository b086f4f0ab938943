// Each framework's real tool loop, driven by a scripted model.
import { Agent } from '@openai/agents';
import { generateText, stepCountIs } from 'ai';
import { createAgent } from 'langchain';
import { connectScript } from '../../examples/support/script.mjs';
import { aiSdkModel, langChainModel, nextTurn } from '../../examples/support/scripted-models.mjs';
import { aiSdkTools } from '../../src/adapters/ai-sdk.js';
import { langChainTools } from '../../src/adapters/langchain.js';
import { openAiAgentsTools } from '../../src/adapters/openai-agents.js';
import { anthropicTools, geminiTools, openAiTools } from '../../src/adapters/providers.js';
import { connectAgent } from '../../src/index.js';
import { append, workbench } from '../support/builder.js';
import { closing } from '../support/cleanup.js';
import { once, scriptedRunner } from '../support/frameworks.js';
import { deadUrl, MARKER, mcpServer } from '../support/servers.js';

const plainLoop = (adapt, toCall, textOf) => async (toolset, script) => {
  const { definitions, dispatch } = adapt(toolset);
  for (let turn = nextTurn(script); ; ) {
    if (!turn.call) return turn.text;
    turn = nextTurn(script, textOf((await dispatch(toCall(turn.call, definitions))).reply));
  }
};

/** In strict mode a model must give every field, so it gives null for those that it means to leave out. */
function strictCall({ id, name, args }, definitions) {
  const nulls = definitions
    .find((each) => each.function.name === name)
    .function.parameters.required.map((key) => [key, null]);
  return {
    id,
    function: { name, arguments: JSON.stringify({ ...Object.fromEntries(nulls), ...args }) },
  };
}

const LOOPS = {
  'the AI SDK': async (toolset, script) =>
    (
      await generateText({
        model: aiSdkModel(script),
        tools: aiSdkTools(toolset),
        prompt: 'Go.',
        stopWhen: stepCountIs(30),
      })
    ).text,
  LangChain: async (toolset, script) =>
    (
      await createAgent({ model: langChainModel(script), tools: langChainTools(toolset) }).invoke(
        { messages: 'Go.' },
        { recursionLimit: 60 },
      )
    ).messages.at(-1).text,
  'the OpenAI Agents SDK': async (toolset, script) => {
    const agent = new Agent({ name: 'Builder', tools: openAiAgentsTools(toolset) });
    return (await scriptedRunner(script).run(agent, 'Go.', { maxTurns: 30 })).finalOutput;
  },
  'OpenAI, strict': plainLoop(
    (toolset) => openAiTools(toolset, { strict: true }),
    strictCall,
    ({ content }) => content,
  ),
  Anthropic: plainLoop(
    anthropicTools,
    ({ args, ...call }) => ({ ...call, input: args }),
    ({ content }) => content,
  ),
  Gemini: plainLoop(
    geminiTools,
    (call) => call,
    ({ functionResponse: { response } }) => response.output ?? response.error,
  ),
};

describe.each(Object.entries(LOOPS))('%s', (_, loop) => {
  async function crm(ask) {
    const server = await mcpServer({ token: MARKER });
    const sources = [
      {
        id: 'team',
        search: async () => [{ name: 'crm', url: server.url, credentialType: 'httpBearerAuth' }],
      },
    ];
    return { server, ...workbench({}, { sources, ask }) };
  }

  test('suspends for the person, writes the config, and then calls a tool with approval', async () => {
    const { builder, options, server } = await crm();
    const { requestId } = JSON.parse(
      await loop(
        builder,
        once('ask_credential', { credentialType: 'httpBearerAuth', url: server.url }),
      ),
    );
    await builder.answer(requestId, { secret: MARKER });
    expect(await loop(builder, connectScript('crm'))).toBe('crm is connected.');

    const approved = [];
    const agent = closing(
      await connectAgent(options.config, {
        ...options,
        approve: ({ tool }) => approved.push(tool) > 0,
      }),
    );
    expect(await loop(agent, once('crm_write', { text: 'x' }))).toBe('"did write"');
    expect([approved, server.calls]).toEqual([
      ['write'],
      [{ name: 'write', arguments: { text: 'x' } }],
    ]);
  });

  test('leaves the server out when the person declines', async () => {
    const bench = await crm(() => ({ skipped: true }));
    expect(await loop(bench.builder, connectScript('crm'))).toContain('left crm out');
    expect(await bench.servers()).toBeUndefined();
  });

  test('corrects a custom URL and a stale hash, then updates and removes the server', async () => {
    const [{ url }, dead] = [await mcpServer(), await deadUrl()];
    const bench = workbench({}, { ask: () => ({ values: [url] }) });
    const patch = (operation, baseConfigHash) => [
      'patch_config',
      { operations: JSON.stringify([operation]), baseConfigHash },
    ];
    const seen = [];
    function* script() {
      seen.push((yield ['verify_mcp_server', { name: 'own', url: dead }]).code);
      const [corrected] = (yield ['ask_question', { question: 'Which URL?', options: [] }]).values;
      const { suggested } = yield ['verify_mcp_server', { name: 'own', url: corrected }];
      const add = append({ name: 'own', url: corrected, ...suggested });
      seen.push((yield patch(add, 'stale')).stage);
      let result = yield ['read_config', {}];
      for (const operation of [
        add,
        { op: 'remove', path: '/mcpServers/name=own/toolFilter/tools/2' },
        { op: 'remove', path: '/mcpServers/name=own' },
      ]) {
        result = yield patch(operation, result.configHash);
        seen.push(result.changes[0].type);
      }
      seen.push((yield ['verify_mcp_server', { name: 7 }]).code);
      return 'Done.';
    }
    expect(await loop(bench.builder, script())).toBe('Done.');
    expect(seen).toEqual(['unreachable', 'stale', 'added', 'changed', 'removed', 'invalid_input']);
    expect(await bench.servers()).toEqual([]);
  });
});
