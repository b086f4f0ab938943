// A strict consumer of every subpath.
import { generateText } from 'ai';
import { configFile, createBuilder, defineTool, type Store } from 'mcp-patchbay';
import { aiSdkTools } from 'mcp-patchbay/ai-sdk';
import { createHandler } from 'mcp-patchbay/http';
import { langChainTools } from 'mcp-patchbay/langchain';
import { builderServer, toolServer } from 'mcp-patchbay/mcp';
import { postgresStore } from 'mcp-patchbay/postgres';
import { openAiTools } from 'mcp-patchbay/providers';

const builder = createBuilder({ config: configFile('agent.json') });
const read = await builder.tools.read_config.run();
// @ts-expect-error The hash is there only when `ok` is.
read.configHash;

export const hash: string = read.ok ? read.configHash : '';
export const store: Store = postgresStore('postgres://127.0.0.1/unused');
export const ask = (model: string) =>
  generateText({ model, prompt: '', tools: aiSdkTools(builder) });
export const names: string[] = [
  ...langChainTools(builder).map((tool) => tool.name),
  ...openAiTools(builder).definitions.map((tool) => tool.function.name),
];
export const response: Response = await createHandler({ token: 't' }).fetch(
  new Request('http://localhost/health'),
);
export const servers = [
  builderServer(builder),
  toolServer({
    name: 'math',
    tools: [
      defineTool<number>({
        name: 'double',
        description: '',
        inputSchema: { type: 'number' },
        run: (n) => n * 2,
      }),
    ],
  }),
];
await builder.close();
