// A tool loop with no framework, on OpenAI's Chat Completions.
// With OPENAI_API_KEY it runs a live model (OPENAI_MODEL, OPENAI_BASE_URL). Without, a script plays the model.
import { configFile, createPatchbay } from 'mcp-patchbay';
import { openAiTools } from 'mcp-patchbay/providers';
import { connectScript, noteScript } from './support/script.mjs';
import { nextTurn } from './support/scripted-models.mjs';
import { openWorkspace } from './support/workspace.mjs';

const {
  OPENAI_API_KEY,
  OPENAI_MODEL = 'gpt-5',
  OPENAI_BASE_URL = 'https://api.openai.com/v1',
} = process.env;
const MOST_TURNS = 20;

/**
 * @typedef {{id: string, function: {name: string, arguments: string}}} Call
 * @typedef {{role: string, content?: string, tool_calls?: Call[]}} Message
 * @typedef {(messages: Message[], tools: object[]) => Promise<Message>} Model
 */

/** @type {Model} */
async function liveModel(messages, tools) {
  const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
    method: 'POST',
    headers: { authorization: `Bearer ${OPENAI_API_KEY}`, 'content-type': 'application/json' },
    body: JSON.stringify({ model: OPENAI_MODEL, messages, tools }),
  });
  if (!response.ok)
    throw new Error(`The model answered HTTP ${response.status}: ${await response.text()}`);
  return JSON.parse(await response.text()).choices[0].message;
}

/** @type {(script: import('./support/script.mjs').Script) => Model} */
const scripted = (script) => async (messages) => {
  const { text, call } = nextTurn(script, messages.at(-1)?.content);
  const calls = call && [
    { id: call.id, function: { name: call.name, arguments: JSON.stringify(call.args) } },
  ];
  return { role: 'assistant', content: text, tool_calls: calls };
};

/**
 * @param {Model} model
 * @param {Parameters<typeof openAiTools>[0]} toolset
 * @param {Message[]} messages
 */
async function loop(model, toolset, messages) {
  const { definitions, dispatch } = openAiTools(toolset, { strict: true });
  for (let turn = 0; turn < MOST_TURNS; turn++) {
    const message = await model(messages, definitions);
    messages.push(message);
    if (!message.tool_calls?.length) return console.log(message.content);
    for (const call of message.tool_calls) {
      console.log(`> ${call.function.name}`);
      messages.push((await dispatch(call)).reply);
    }
  }
}

const { file, server, options } = await openWorkspace();
const patchbay = createPatchbay(options);
const builder = patchbay.builder({
  config: configFile(file),
  ask: ({ kind }) => (kind === 'credential' ? { secret: server.token } : { skipped: true }),
});
await loop(OPENAI_API_KEY ? liveModel : scripted(connectScript('meeting notes')), builder, [
  { role: 'system', content: builder.skill.instructions },
  { role: 'user', content: 'Connect the agent to our meeting notes, with all of their tools.' },
]);

const agent = await patchbay.connect(configFile(file), {
  approve: ({ tool }) => tool === 'add_note',
});
await loop(OPENAI_API_KEY ? liveModel : scripted(noteScript()), agent, [
  { role: 'user', content: 'Note that we ship on Friday.' },
]);

await patchbay.close();
server.close();
