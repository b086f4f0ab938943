// Compiled against the built package, and never run. Each `@ts-expect-error` is a mistake that
// the compiler has to catch.

import { Agent } from '@openai/agents';
import {
  type ConfigStore,
  configFile,
  configHash,
  configView,
  connectAgent,
  createBuilder,
  createPatchbay,
  type ErrorCode,
  type PatchbayEvent,
} from 'mcp-patchbay';
import { aiSdkTools } from 'mcp-patchbay/ai-sdk';
import { createClient } from 'mcp-patchbay/client';
import { createHandler } from 'mcp-patchbay/http';
import { builderServer, toolServer } from 'mcp-patchbay/mcp';
import { openAiAgentsTools } from 'mcp-patchbay/openai-agents';
import { anthropicTools } from 'mcp-patchbay/providers';

const url = 'https://crm.example/mcp';
const onEvent = (event: PatchbayEvent) => event.type === 'tool.call' && event.durationMs > 0;
const patchbay = createPatchbay({ onEvent });
const builder = patchbay.builder({ config: configFile('agent.json') });
aiSdkTools(builder);
builderServer(builder);
createHandler({ patchbay, token: 't' });

await builder.credentials.add({ type: 'httpBearerAuth', url, secret: 'token' });
// @ts-expect-error No such type.
await builder.credentials.add({ type: 'nonsense', url, secret: 'token' });
// @ts-expect-error No such secret.
await builder.credentials.add({ type: 'httpBearerAuth', url, secret: 5 });

const verified = await patchbay.verify({ url });
export const code: ErrorCode = 'auth_required';
if (!verified.ok && verified.code === 'auth_required') console.log(verified.credentialType);
// @ts-expect-error A misspelt code.
if (!verified.ok && verified.code === 'auth_requried') console.log(verified.hint);
const asked = await builder.tools.ask_credential.run('whatever a model wrote');
// @ts-expect-error A misspelt code.
if (!asked.ok && asked.code === 'auth_requried') console.log(asked.hint);

await builder.config.patch({ operations: [{ op: 'remove', path: '/mcpServers/0' }], dryRun: true });
// @ts-expect-error A misspelt field.
await builder.config.patch({ operations: [], dryrun: true });
// @ts-expect-error A misspelt field of an operation.
await builder.config.patch({ operations: [{ op: 'remove', paht: '/mcpServers/0' }] });

interface MyAgent {
  title: string;
  mcpServers?: { name: string; url: string }[];
}
declare const mine: MyAgent;
declare const store: ConfigStore<MyAgent>;
configHash(mine);
patchbay.builder({ config: configView(store, { at: '/tools/mcp', keyed: true }) });
const read = await patchbay.builder({ config: store }).config.read();
export const title: string = read.ok ? read.config.title : read.error;
const agent = await patchbay.connect(mine);
aiSdkTools(agent, { needsApproval: true });
new Agent({ name: 'Sales', tools: openAiAgentsTools(agent, { needsApproval: true }) });
toolServer({ name: 'front', tools: Object.values(agent.tools) });
// @ts-expect-error A misspelt code.
export const declined = (await agent.tools.crm_read.run({})).code === 'declinde';

// The shortcuts give the same types.
const short = createBuilder({ config: configFile('agent.json') });
export const lacking: string[] = (await short.credentials.remove('id')).agents;
// @ts-expect-error A misspelt code.
export const misspelt = (await (await connectAgent({})).tools.crm_read.run({})).code === 'declinde';

const use = { id: 'c', name: 'crm_read', input: {} };
// @ts-expect-error A result may come as blocks.
export const text: string = (await anthropicTools(agent).dispatch(use)).reply.content;

const client = createClient({ baseUrl: url });
const waiting = await client.requests.get('id');
if (waiting.kind === 'approval') waiting.tool.trim();
// @ts-expect-error Only some kinds of request name a tool.
waiting.tool;
// @ts-expect-error A patch names the version that it is for.
await client.agents.patch('a', [], {});
// @ts-expect-error A command needs its transport.
await client.agents.create('a', { mcpServers: [{ name: 's', command: 'x' }] });
