// With tool search, the model gets two tools, however many the agent has.
import { writeFileSync } from 'node:fs';
import { generateText, stepCountIs } from 'ai';
import { configFile, createPatchbay } from 'mcp-patchbay';
import { aiSdkTools } from 'mcp-patchbay/ai-sdk';
import { aiSdkModel } from './support/scripted-models.mjs';
import { openWorkspace } from './support/workspace.mjs';

const { file, server, options } = await openWorkspace();
const patchbay = createPatchbay(options);
const config = configFile(file);
const { id } = await patchbay
  .builder({ config })
  .credentials.add({ type: 'httpBearerAuth', url: server.url, secret: server.token });
writeFileSync(
  file,
  JSON.stringify({ mcpServers: [{ name: 'notes', url: server.url, credential: id }] }),
);

/** @returns {import('./support/script.mjs').Script} */
function* searchThenCall() {
  const { tools } = yield ['search_tools', { queries: ['add a note'] }];
  const saved = yield [
    'call_tool',
    { name: tools[0].name, arguments: '{"text": "Ship on Friday."}' },
  ];
  return `${tools[0].name} said: ${JSON.stringify(saved)}`;
}

// Above 100 tools, it is on with no option.
const agent = await patchbay.connect(config, { toolSearch: true });
const tools = aiSdkTools(agent);
console.log(`The model gets: ${Object.keys(tools).join(', ')}`);
const { text } = await generateText({
  model: aiSdkModel(searchThenCall()), // Put your own model here.
  system: agent.instructions,
  tools,
  stopWhen: stepCountIs(5),
  prompt: 'Note that we ship on Friday.',
});
console.log(text);

await patchbay.close();
server.close();
