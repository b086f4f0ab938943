// Each framework's own way to wait for the person: a pause, its state as JSON, and a new agent.
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, interrupt, MemorySaver } from '@langchain/langgraph';
import { inputRequired } from '@modelcontextprotocol/server';
import { Agent, RunContext, RunState } from '@openai/agents';
import { generateText, stepCountIs } from 'ai';
import { createAgent } from 'langchain';
import { aiSdkModel, langChainModel } from '../../examples/support/scripted-models.mjs';
import { aiSdkTools } from '../../src/adapters/ai-sdk.js';
import { langChainTools } from '../../src/adapters/langchain.js';
import { openAiAgentsTools } from '../../src/adapters/openai-agents.js';
import { createPatchbay } from '../../src/index.js';
import { pausable, throwingPauses } from '../../src/system/pause.js';
import { LOCAL } from '../support/builder.js';
import { closing } from '../support/cleanup.js';
import { once, scriptedRunner } from '../support/frameworks.js';
import { bay } from '../support/patchbay.js';
import { until } from '../support/processes.js';
import { mcpServer } from '../support/servers.js';

const ARGS = { text: 'hi' };
const NAME = 'my-crm_write';
const OWN = { needsApproval: true };
const RAN = [{ name: 'write', arguments: ARGS }];

async function guarded(serverOptions) {
  const server = await mcpServer(serverOptions);
  const approval = { mode: 'selected', tools: ['write'] };
  const setup = bay({ mcpServers: [{ name: 'my-crm', url: server.url, approval }] });
  const connect = async (options) => closing(await setup.patchbay.connect(setup.config, options));
  const errors = () => setup.events.filter(({ type }) => type === 'error');
  return { ...setup, server, connect, errors };
}

describe('the AI SDK', () => {
  async function paused(serverOptions) {
    const setup = await guarded(serverOptions);
    const model = aiSdkModel(once(NAME, ARGS));
    const generate = async (messages, connect = setup.connect) =>
      generateText({
        model,
        messages,
        tools: aiSdkTools(await connect()),
        stopWhen: stepCountIs(5),
      });
    const prompt = { role: 'user', content: 'Go.' };
    const { content, response } = await generate([prompt]);
    const { approvalId, toolCall } = content.find(({ type }) => type === 'tool-approval-request');
    const saved = JSON.stringify([prompt, ...response.messages]);
    const answered = (approved) => [
      ...JSON.parse(saved),
      { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved }] },
    ];
    return { ...setup, generate, answered, toolCallId: toolCall.toolCallId };
  }

  test.each([
    [true, RAN],
    [false, []],
  ])('resumes with the answer %s', async (approved, calls) => {
    const { server, builder, generate, answered, events } = await paused();
    expect(server.calls).toEqual([]);
    const [{ id: requestId }] = await builder.requests();
    const { text } = await generate(answered(approved));
    expect(text === '"did write"').toBe(approved);
    expect(server.calls).toEqual(calls);
    expect(await builder.requests()).toEqual([]);
    const trail = events.filter((event) => event.requestId === requestId);
    expect(trail).toMatchObject([
      { type: 'request.open' },
      { type: 'request.answer', approved },
      { type: 'tool.approval', approved, answeredAt: expect.any(String) },
      ...calls.map(() => ({ type: 'tool.call', ok: true })),
    ]);
  });

  test('a yes does not follow the entry to another server', async () => {
    const { server, file, generate, answered } = await paused();
    const other = await mcpServer();
    const entry = { name: 'my-crm', url: other.url, approval: { mode: 'global' } };
    writeFileSync(file, JSON.stringify({ mcpServers: [entry] }));
    expect((await generate(answered(true))).text).toContain('needs approval');
    expect([...server.calls, ...other.calls]).toEqual([]);
  });

  test('a yes waits for a server that is slow after a restart', async () => {
    let delayMs = 0;
    const { server, file, home, store, config, generate, answered } = await paused({
      before: () => sleep(delayMs),
    });
    const entries = JSON.parse(readFileSync(file, 'utf8')).mcpServers;
    const quick = { name: 'quick', url: (await mcpServer()).url };
    writeFileSync(file, JSON.stringify({ mcpServers: [...entries, quick] }));
    delayMs = 300;
    const restarted = closing(createPatchbay({ ...LOCAL, home, store }));
    await generate(answered(true), () => restarted.connect(config, { connectWaitMs: 1 }));
    expect(server.calls).toEqual(RAN);
  });

  test('execute runs only the call that the messages approve', async () => {
    const { server, connect, answered, toolCallId } = await paused();
    const tools = aiSdkTools(await connect({ approve: () => true }), OWN);
    const yes = answered(true);
    const result = { type: 'tool-result', toolCallId };
    const renamed = JSON.parse(JSON.stringify(yes).replaceAll(NAME, 'other'));
    const [, call, answer] = yes;
    const reused = { ...call, content: call.content.filter(({ type }) => type === 'tool-call') };
    for (const [input, options] of [
      [ARGS, {}],
      [ARGS, { toolCallId, messages: yes.slice(0, -1) }],
      [ARGS, { toolCallId, messages: answered(false) }],
      [ARGS, { toolCallId, messages: renamed }],
      [ARGS, { toolCallId, messages: [call, reused, answer] }],
      [ARGS, { toolCallId, messages: [call, { ...answer, content: [...answer.content, result] }] }],
      [ARGS, { toolCallId: 'other', messages: yes }],
      [{ text: 'other' }, { toolCallId, messages: yes }],
    ]) {
      expect(await tools[NAME].execute(input, options)).toMatchObject({ ok: false });
    }
    expect(server.calls).toEqual([]);
    await Promise.all(
      [1, 2, 3].map(() => tools[NAME].execute(ARGS, { toolCallId, messages: yes })),
    );
    expect(server.calls).toEqual(RAN);
    expect(tools['my-crm_read'].needsApproval).toBeUndefined();
  });
});

describe('the OpenAI Agents SDK', () => {
  test.each([
    ['approve', RAN],
    ['reject', []],
  ])('resumes after %s', async (decide, calls) => {
    const { server, connect, builder } = await guarded();
    const runner = scriptedRunner(once(NAME, ARGS));
    const newAgent = async () =>
      new Agent({ name: 'Sales', tools: openAiAgentsTools(await connect(), OWN) });
    const first = await runner.run(await newAgent(), 'Go.');
    expect([first.interruptions.length, server.calls]).toEqual([1, []]);

    const agent = await newAgent();
    const state = await RunState.fromString(agent, first.state.toString());
    state[decide](state.getInterruptions()[0]);
    const { finalOutput } = await runner.run(agent, state);
    expect(finalOutput === '"did write"').toBe(decide === 'approve');
    expect(server.calls).toEqual(calls);
    expect(await builder.requests()).toEqual([]);
  });

  test('a state that is resumed twice runs its call once, and the next run its own', async () => {
    const { server, connect } = await guarded();
    const agent = new Agent({ name: 'Sales', tools: openAiAgentsTools(await connect()) });
    async function resume(saved) {
      const state = await RunState.fromString(agent, saved);
      state.approve(state.getInterruptions()[0]);
      const script = once(NAME, ARGS);
      script.next();
      return (await scriptedRunner(script).run(agent, state)).finalOutput;
    }
    const pause = async () => `${(await scriptedRunner(once(NAME, ARGS)).run(agent, 'Go.')).state}`;
    const saved = await pause();
    expect(await resume(saved)).toContain('did write');
    expect(await resume(saved)).toContain('has been used already');
    expect(server.calls).toEqual(RAN);
    expect(await resume(await pause())).toContain('did write');
  });

  test('a direct invoke is not run', async () => {
    const { server, connect } = await guarded();
    const tools = openAiAgentsTools(await connect({ approve: () => true }), OWN);
    const { invoke } = tools.find(({ name }) => name === NAME);
    const json = JSON.stringify(ARGS);
    for (const details of [undefined, { toolCall: { callId: 'c', name: NAME, arguments: json } }]) {
      expect(await invoke(new RunContext(), json, details)).toContain('was not run');
    }
    expect(server.calls).toEqual([]);
  });
});

describe('LangGraph', () => {
  /** Each turn has a new graph and new tools. The checkpointer keeps its state serialised. */
  function turns(newToolset, script) {
    const [model, checkpointer] = [langChainModel(script), new MemorySaver()];
    return async (resume) =>
      createAgent({ model, checkpointer, tools: langChainTools(await newToolset()) }).invoke(
        resume ? new Command({ resume }) : { messages: 'Go.' },
        { configurable: { thread_id: 't' } },
      );
  }
  const approve = (request) => interrupt(request).approved;

  test.each([
    [true, RAN],
    [false, []],
  ])('resumes approve with %s', async (approved, calls) => {
    const { server, connect, errors } = await guarded();
    const turn = turns(() => connect({ approve }), once(NAME, ARGS));
    expect((await turn()).__interrupt__).toMatchObject([
      { value: { tool: 'write', arguments: ARGS } },
    ]);
    expect(server.calls).toEqual([]);
    expect((await turn({ approved })).messages.at(-1).text).toContain(
      approved ? 'did write' : 'declined',
    );
    expect([server.calls, errors()]).toEqual([calls, []]);
  });

  test.each([
    ['as it is', (answer) => answer],
    ["under the interrupt's id", (answer, id) => ({ [id]: answer })],
  ])('a yes that is sent twice %s runs one call, and the next yes the next', async (_, form) => {
    const { server, connect } = await guarded();
    function* twice() {
      yield [NAME, ARGS];
      yield [NAME, ARGS];
      return 'Done.';
    }
    const agent = await connect({ approve });
    const turn = turns(() => agent, twice());
    const [{ id }] = (await turn()).__interrupt__;
    const both = await Promise.all([1, 2].map(() => turn(form({ approved: true }, id))));
    expect(JSON.stringify(both)).toContain('has been used already');
    expect(server.calls).toEqual(RAN);

    const other = turns(() => agent, twice());
    await other();
    await other({ approved: true });
    await other({ approved: true });
    expect(server.calls).toHaveLength(3);
  });

  test('a checkpoint that is resumed again does not run its call again', async () => {
    const { server, connect } = await guarded();
    const graph = createAgent({
      model: langChainModel(once(NAME, ARGS)),
      checkpointer: new MemorySaver(),
      tools: langChainTools(await connect({ approve })),
    });
    const thread = { configurable: { thread_id: 't' } };
    await graph.invoke({ messages: 'Go.' }, thread);
    const { config } = await graph.graph.getState(thread);
    await graph.invoke(new Command({ resume: { approved: true } }), config);
    await graph.invoke(new Command({ resume: { approved: true } }), config);
    expect(server.calls).toEqual(RAN);
  });

  test("resumes a server's question, after the approval", async () => {
    const requestedSchema = { type: 'object', properties: { n: { type: 'number' } } };
    const question = inputRequired.elicit({ message: 'How many?', requestedSchema });
    const { connect, errors } = await guarded({
      call: (_, { mcpReq: { inputResponses } }) =>
        inputResponses
          ? { content: [], structuredContent: inputResponses.question.content }
          : inputRequired({ inputRequests: { question } }),
    });
    const turn = turns(() => connect({ approve, ask: interrupt }), once(NAME, ARGS));
    await turn();
    expect((await turn({ approved: true })).__interrupt__).toMatchObject([
      { value: { message: 'How many?' } },
    ]);
    expect((await turn({ content: { n: 3 } })).messages.at(-1).text).toBe('{"n":3}');
    expect(errors()).toEqual([]);
  });

  test.each([
    ['ask_question', { question: 'Which?', options: [] }, { values: ['this'] }, '"this"'],
    [
      'verify_mcp_server',
      { name: 'x', transport: 'stdio', command: 'absent' },
      { approved: false },
      'declined',
    ],
  ])("resumes a builder's %s", async (name, input, answer, outcome) => {
    const { patchbay, config, builder, errors } = await guarded();
    const turn = turns(() => patchbay.builder({ config, ask: interrupt }), once(name, input));
    expect((await turn()).__interrupt__).toMatchObject([{ value: { status: 'pending' } }]);
    expect((await turn(answer)).messages.at(-1).text).toContain(outcome);
    expect([await builder.requests(), errors()]).toEqual([[], []]);
  });

  const pause = () => Promise.reject(Object.assign(new Error(), { is_bubble_up: true }));

  test("a tool's own run throws no pause, and the adapter throws nothing else", async () => {
    const { connect, errors } = await guarded();
    const { tools } = await connect({ approve: pause });
    expect([(await tools[NAME].run(ARGS)).code, errors()]).toEqual(['cancelled', []]);
    const broken = langChainTools(
      await connect({ approve: () => Promise.reject(new Error('No.')) }),
    );
    expect(await broken.find(({ name }) => name === NAME).invoke(ARGS)).toContain('Error:');
    expect(errors()).toHaveLength(1);
  });

  test("a server's question pauses only the call that it belongs to", async () => {
    const requestedSchema = { type: 'object', properties: {} };
    const question = inputRequired.elicit({ message: 'Sure?', requestedSchema });
    const { connect, server } = await guarded({
      async call({ arguments: { text } }, { mcpReq: { inputResponses } }) {
        await until(() => server.calls.length >= 2);
        if (text === 'slow') return { content: [] };
        if (!inputResponses) return inputRequired({ inputRequests: { question } });
        return { content: [{ type: 'text', text: inputResponses.question.action }] };
      },
    });
    const tools = langChainTools(await connect({ approve: () => true, ask: pause }));
    const write = tools.find(({ name }) => name === NAME);
    const results = await Promise.allSettled([write.invoke({ text: 'slow' }), write.invoke(ARGS)]);
    expect(results).toMatchObject([{ value: 'null' }, { reason: { is_bubble_up: true } }]);
  });

  test("a second request waits in the store, since it would get the first one's answer", async () => {
    const ask = pausable((id) => (id === 'first' ? 'yes' : pause()), String);
    const both = async () => [await ask('first'), await ask('second')];
    expect(await throwingPauses(both)).toEqual(['yes', 'later']);
  });
});
