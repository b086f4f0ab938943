// What of a server's result reaches the model, through each adapter.
import { createMcpHandler } from '@modelcontextprotocol/server';
import { Agent } from '@openai/agents';
import { generateText, stepCountIs } from 'ai';
import { createAgent } from 'langchain';
import { aiSdkModel, langChainModel } from '../../examples/support/scripted-models.mjs';
import { aiSdkTools } from '../../src/adapters/ai-sdk.js';
import { langChainTools } from '../../src/adapters/langchain.js';
import { toolServer } from '../../src/adapters/mcp.js';
import { openAiAgentsTools } from '../../src/adapters/openai-agents.js';
import { anthropicTools, geminiTools, openAiTools } from '../../src/adapters/providers.js';
import { connectAgent } from '../../src/index.js';
import { LOCAL } from '../support/builder.js';
import { closing } from '../support/cleanup.js';
import { once, scriptedRunner } from '../support/frameworks.js';
import { bay } from '../support/patchbay.js';
import { listenFetch, mcpServer } from '../support/servers.js';

const text = (text) => ({ type: 'text', text });
const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const PDF = btoa('%PDF-1.4\n%%EOF');
const IMAGE = { type: 'image', mimeType: 'image/png', data: PNG };
const FILE = { type: 'resource', resource: { uri: 'f:a', mimeType: 'application/pdf', blob: PDF } };
const SOUND = { type: 'audio', mimeType: 'audio/wav', data: 'UklGRg==' };
const MIXED = { content: [text('A chart.'), IMAGE, FILE, SOUND] };
const NO_SOUND = '[Left out: audio/wav, 4 bytes. This type cannot be shown to you.]';
const CALL = { id: 'c', name: 'a_read', input: {} };

async function giving(result, options) {
  const { url } = await mcpServer({ call: () => result });
  const approval = { mode: 'selected', tools: ['write'] };
  const { patchbay, config } = bay({ mcpServers: [{ name: 'a', url, approval }] });
  return Object.assign(closing(await patchbay.connect(config, options)), { config });
}

const shown = async (agent, options) =>
  (await anthropicTools(agent, options).dispatch(CALL)).reply.content;

test("each provider's API gets the files that it takes, and is told of the others", async () => {
  const agent = await giving(MIXED);
  expect(await shown(agent)).toEqual([
    text('A chart.'),
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PNG } },
    { type: 'document', source: { type: 'base64', media_type: 'application/pdf', data: PDF } },
    text(NO_SOUND),
  ]);
  expect((await geminiTools(agent).dispatch(CALL)).reply.functionResponse).toMatchObject({
    response: { output: `A chart.\n${NO_SOUND}` },
    parts: [{ inlineData: { mimeType: 'image/png', data: PNG } }, { inlineData: { data: PDF } }],
  });
  const { reply } = await openAiTools(agent).dispatch({ id: 'c', function: CALL });
  expect(reply.content).toMatch(/^A chart.\n\[Left out: image.*\n\[Left out: f:a, app.*\n.*wav/);
  expect(await shown(agent, { mediaTypes: ['audio/wav'] })).toBe(reply.content);
});

test("Anthropic's model gets the files under connectAgent too", async () => {
  const agent = closing(await connectAgent((await giving(MIXED)).config, LOCAL));
  expect((await shown(agent))[1].type).toBe('image');
});

test("the AI SDK's model gets the files", async () => {
  const warned = [];
  globalThis.AI_SDK_LOG_WARNINGS = ({ warnings }) => warned.push(...warnings);
  const model = aiSdkModel(once('a_read', {}));
  const tools = aiSdkTools(await giving(MIXED), { mediaTypes: ['image/png', 'audio/wav'] });
  await generateText({ model, tools, prompt: 'Go.', stopWhen: stepCountIs(2) });
  const { value } = model.doGenerateCalls[1].prompt.at(-1).content[0].output;
  expect(value.map(({ mediaType, type }) => mediaType ?? type)).toEqual([
    'text',
    'image/png',
    'text',
    'audio/wav',
  ]);
  expect(JSON.stringify(value[1])).toContain(PNG);
  expect(warned).toEqual([]);
});

test("LangChain's model gets the files", async () => {
  const tools = langChainTools(await giving(MIXED));
  const graph = createAgent({ model: langChainModel(once('a_read', {})), tools });
  expect((await graph.invoke({ messages: 'Go.' })).messages.at(-2).contentBlocks).toMatchObject([
    text('A chart.'),
    IMAGE,
    { type: 'file', mimeType: 'application/pdf', data: PDF },
    text(NO_SOUND),
  ]);
});

test("the OpenAI Agents SDK's model gets the files", async () => {
  const seen = [];
  const agent = new Agent({ name: 'A', tools: openAiAgentsTools(await giving(MIXED)) });
  await scriptedRunner(once('a_read', {}), seen).run(agent, 'Go.');
  expect(seen[0]).toMatchObject([
    { type: 'input_text', text: 'A chart.' },
    { type: 'input_image', image: `data:image/png;base64,${PNG}` },
    { type: 'input_file', file: `data:application/pdf;base64,${PDF}` },
    { type: 'input_text', text: NO_SOUND },
  ]);
});

test.each([
  [['Found 2 orders.'], { orders: [1, 2] }, '\n{"orders":[1,2]}'],
  [['Page 1 of 12.'], { total: 2 }, '\n{"total":2}'],
  [['{ "b": 2,\n "a": 1 }'], { a: 1, b: 2 }, ''],
  [['Found: {"a":1}'], { a: 1 }, ''],
  [['Hello'], { result: 'Hello' }, ''],
  [['[1, 2]'], { output: [1, 2] }, ''],
  [['{"a":1}', '{"a":2}'], { result: [{ a: 1 }, { a: 2 }] }, ''],
])('the text %j with the data %j adds %j', async (texts, structuredContent, added) => {
  const agent = await giving({ content: texts.map(text), structuredContent });
  expect(await shown(agent)).toBe(texts.join('\n') + added);
});

test('the bytes of a file never come as text', async () => {
  const huge = { ...IMAGE, data: 'A'.repeat(6_000_000) };
  const agent = await giving({ content: [huge], structuredContent: { n: 1, png: huge.data } });
  expect(await shown(agent)).toBe(
    '[Left out: image/png, 4500000 bytes. It is too large.]\n{"n":1,"png":"[the file]"}',
  );
});

test('a long text is cut for the model, and not for the host', async () => {
  const long = 'x '.repeat(150_000);
  const agent = await giving({ content: [text(long)] });
  const { reply, result } = await anthropicTools(agent).dispatch(CALL);
  expect(reply.content.slice(99_999)).toMatch(/^…\n\[Cut at 100000 of 300000 characters/);
  expect(result.content[0].text).toHaveLength(long.length);

  const blocks = await shown(await giving(MIXED, { maxResultChars: 4 }));
  expect(blocks.map((block) => block.text?.slice(0, 9) ?? block.type)).toEqual([
    'A c…',
    'image',
    'document',
    '[Cut at 4',
  ]);
});

test.each([undefined, 'reject'])(
  "toolServer passes an agent's results on (legacy: %s)",
  async (legacy) => {
    const result = { ...MIXED, structuredContent: { n: 1 } };
    const { tools } = await giving(result, { approve: () => false });
    const factory = toolServer({ name: 'front', tools: Object.values(tools) });
    const handler = createMcpHandler(legacy ? factory : () => factory({ era: 'legacy' }), {
      legacy,
    });
    const { url } = await listenFetch(handler.fetch);
    const outer = closing(await connectAgent({ mcpServers: [{ name: 'b', url }] }, LOCAL));
    expect(await outer.tools.b_a_read.run({})).toEqual({ ...result, ok: true, isError: false });
    expect(await outer.tools.b_a_write.run({ text: 'x' })).toEqual({
      ok: false,
      content: [text('The person declined this call. It was not run.')],
      isError: true,
    });
  },
);

const file = (mimeType, hex) => ({
  type: 'image',
  mimeType,
  data: Buffer.from(hex.replaceAll(' ', ''), 'hex').toString('base64'),
});
const pdf = (body) => ({ ...FILE, resource: { ...FILE.resource, blob: btoa(`%PDF-1.4 ${body}`) } });
const PNG_HEX = Buffer.from(PNG, 'base64').toString('hex');
const webp = (hex) => file('image/webp', `52494646 16000000 57454250 ${hex}`);

test.each([
  ['It is empty', { ...IMAGE, data: '' }],
  ['damaged', { ...IMAGE, data: btoa('<html>') }],
  ['damaged', { ...IMAGE, data: PNG.slice(0, 60) }],
  ['damaged', file('image/jpeg', 'ffd8 ffe0')],
  ['8001 by 1', file('image/png', PNG_HEX.replace('5200000001', '5200001f41'))],
  ['1 by 8001', file('image/jpeg', 'ffd8 ffc4 0002 ffc2 0008 08 1f41 0001 00 ffd9')],
  ['8001 by 1', file('image/gif', '474946383961 411f 0100 000000 003b')],
  ['8001 by 1', webp('56503858 0a000000 00000000 401f00 000000')],
  ['8001 by 1', webp('56503820 0a000000 000000 9d012a 411f 0100')],
  ['8001 by 1', webp('5650384c 0a000000 2f 401f0000 0000000000')],
  ['damaged', pdf('')],
  ['encrypted', pdf('/Encrypt 5 0 R %%EOF')],
  ['over 100 pages', pdf(`${'/Type /Page '.repeat(101)}%%EOF`)],
])('a file that an API refuses becomes a note (%s, %#)', async (why, block) => {
  expect(await shown(await giving({ content: [block] }))).toMatch(new RegExp(`^.Left out.*${why}`));
});

test('an error holds only text, through a framework too', async () => {
  const agent = await giving({ content: [IMAGE], isError: true });
  const note = 'Error: [Left out: image/png, 70 bytes. An error can hold only text.]';
  expect(await shown(agent)).toBe(note);
  expect(
    await langChainTools(agent)
      .find(({ name }) => name === 'a_read')
      .invoke({}),
  ).toBe(note);
});

test('labels, base64 and text are mended', async () => {
  const loose = { ...IMAGE, mimeType: 'image/jpeg', data: PNG.replaceAll('=', '') };
  expect(await shown(await giving({ content: [text(' \n'), loose, text('a\ud83d')] }))).toEqual([
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PNG } },
    text('a\ufffd'),
  ]);
  expect(await shown(await giving({ content: [text(' ')] }))).toBe('[The result is empty.]');
});

test('a result gives at most 20 files', async () => {
  const blocks = await shown(await giving({ content: Array(21).fill(IMAGE) }));
  expect(blocks.at(20).text).toContain('too many files');
});
