// The Vercel AI SDK builds an agent, pauses for the person, and then runs what it built.
import { generateText, stepCountIs } from 'ai';
import { configFile, createPatchbay } from 'mcp-patchbay';
import { aiSdkTools, waitsForPerson } from 'mcp-patchbay/ai-sdk';
import { connectScript, noteScript } from './support/script.mjs';
import { aiSdkModel } from './support/scripted-models.mjs';
import { openWorkspace } from './support/workspace.mjs';

const { file, server, options } = await openWorkspace();
const patchbay = createPatchbay(options);
const builder = patchbay.builder({ config: configFile(file) });
const model = aiSdkModel(connectScript('meeting notes')); // Put your own model here.

/** @type {import('ai').ModelMessage[]} */
const messages = [{ role: 'user', content: 'Connect the agent to our meeting notes.' }];
for (;;) {
  const { text, response } = await generateText({
    model,
    system: builder.skill.instructions,
    tools: aiSdkTools(builder),
    stopWhen: [waitsForPerson, stepCountIs(20)],
    messages,
  });
  messages.push(...response.messages);
  // The request is stored, so the answer may come much later, and from another process.
  const [request] = await builder.requests();
  console.log(request ? `Waiting for: ${request.message}` : text);
  if (!request) break;
  await builder.answer(request.id, { secret: server.token });
  messages.push({ role: 'user', content: 'I have answered.' });
}

const agent = await patchbay.connect(configFile(file), {
  approve: ({ tool }) => tool === 'add_note',
});
const { text } = await generateText({
  model: aiSdkModel(noteScript()),
  tools: aiSdkTools(agent),
  stopWhen: stepCountIs(5),
  prompt: 'Note that we ship on Friday.',
});
console.log(text);

await patchbay.close();
server.close();
