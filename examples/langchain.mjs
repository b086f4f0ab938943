// LangChain builds an agent, pauses for the person, and then runs what it built.
import { createAgent, createMiddleware, HumanMessage, ToolMessage } from 'langchain';
import { configFile, createPatchbay } from 'mcp-patchbay';
import { langChainTools, pendingRequestId } from 'mcp-patchbay/langchain';
import { connectScript, noteScript } from './support/script.mjs';
import { langChainModel } from './support/scripted-models.mjs';
import { openWorkspace } from './support/workspace.mjs';

const { file, server, options } = await openWorkspace();
const patchbay = createPatchbay(options);
const builder = patchbay.builder({ config: configFile(file) });

const stopForPerson = createMiddleware({
  name: 'StopForPerson',
  beforeModel: {
    canJumpTo: ['end'],
    hook({ messages }) {
      const last = messages.at(-1);
      return ToolMessage.isInstance(last) && pendingRequestId(last.artifact)
        ? { jumpTo: 'end' }
        : undefined;
    },
  },
});
const building = createAgent({
  model: langChainModel(connectScript('meeting notes')), // Put your own model here.
  systemPrompt: builder.skill.instructions,
  tools: langChainTools(builder),
  middleware: [stopForPerson],
});

let { messages } = await building.invoke({ messages: 'Connect the agent to our meeting notes.' });
for (const request of await builder.requests()) {
  console.log(`Waiting for: ${request.message}`);
  await builder.answer(request.id, { secret: server.token });
  ({ messages } = await building.invoke({
    messages: [...messages, new HumanMessage('I have answered.')],
  }));
}
console.log(messages.at(-1)?.text);

const agent = await patchbay.connect(configFile(file), {
  approve: ({ tool }) => tool === 'add_note',
});
const running = createAgent({ model: langChainModel(noteScript()), tools: langChainTools(agent) });
console.log(
  (await running.invoke({ messages: 'Note that we ship on Friday.' })).messages.at(-1)?.text,
);

await patchbay.close();
server.close();
