import { TASKS } from '../../mcp/client-side.js';
import { PROMPTS } from '../../mcp/part-names.js';
import type { Prompt } from '../../mcp/parts.js';
import type { Greeting } from '../../mcp/peer.js';
import { reachOf, shows } from '../../policy/reach.js';
import { cleanName } from '../../schemas/names.js';
import type { Provider } from '../../schemas/providers.js';
import type { WrappedSchema } from '../../schemas/wrap.js';
import { withoutBooleanProperties, wrapSchema } from '../../schemas/wrap.js';
import type { JsonObject } from '../../system/json.js';
import { compact, isObject } from '../../system/json.js';
import { redact } from '../../system/redact.js';
import { stripInvisible } from '../../system/text.js';
import { PRODUCT } from '../../system/version.js';
import type { OpenAgent } from '../agent.js';
import { instructionsOf } from '../agent.js';
import type { AgentTool } from '../agent-tool.js';
import { masked } from '../connection.js';
import { hasResources, promptsOf } from '../features.js';
import type { RunningServer } from '../running-server.js';
import { offering } from '../starting.js';
import type { Hello } from './client-link.js';

// What the client of `run` is told: the server's own words, less what the agent does not get.

/** The providers behind clients, whose APIs refuse a whole request over one schema. */
const PROVIDERS: [RegExp, Provider][] = [
  [/^claude/i, 'anthropic'],
  [/^codex/i, 'openai'],
  [/^gemini/i, 'gemini'],
];

export function providerOfClient({ info }: Hello): Provider | undefined {
  return PROVIDERS.find(([pattern]) => pattern.test(String(info?.name)))?.[1];
}

/** Tasks differ between the revisions, and their ids between servers. */
export function keepsTasks({ peer }: RunningServer, isOnly: boolean, { modern }: Hello): boolean {
  return isOnly && peer?.modern === modern;
}

function capabilitiesOf(server: RunningServer, isOnly: boolean, hello: Hello): JsonObject {
  const { tasks, extensions, prompts, resources, ...rest } =
    server.peer?.greeting.capabilities ?? {};
  const { [TASKS]: _, ...others } = isObject(extensions) ? extensions : ({} as JsonObject);
  const showsPrompts = prompts
    ? shows(reachOf(server.entry), PROMPTS)
    : promptsOf(server).length > 0;
  return compact({
    ...rest,
    ...(keepsTasks(server, isOnly, hello)
      ? { tasks, extensions }
      : { extensions: extensions && others }),
    prompts: showsPrompts ? (prompts ?? {}) : undefined,
    resources: hasResources(server) ? (resources ?? {}) : undefined,
  });
}

export function greetingFor(
  { agent, started }: OpenAgent,
  isOnly: boolean,
  hello: Hello,
): Greeting {
  const servers = offering(started);
  const capabilities: Record<string, object> = {};
  for (const server of servers) {
    for (const [name, value] of Object.entries(capabilitiesOf(server, isOnly, hello))) {
      capabilities[name] = { ...capabilities[name], ...(value as object) };
    }
  }
  // The config can change the tools at any time.
  capabilities.tools = { ...capabilities.tools, listChanged: true };
  const only = isOnly ? servers[0] : undefined;
  const info = only?.peer?.greeting.serverInfo;
  return {
    capabilities,
    serverInfo: only && info ? masked(info, only.connection.secrets()) : PRODUCT,
    instructions: (only ? instructionsOf(only) : agent.instructions) || undefined,
  };
}

/** Before 2026-07-28, structured content has to be an object. */
export function outputWrapping({
  outputSchema,
}: Pick<AgentTool, 'outputSchema'>): WrappedSchema | undefined {
  return outputSchema && wrapSchema(outputSchema, 'output', { key: 'result' });
}

export function listTools(
  { agent, offers }: OpenAgent,
  isOnly: boolean,
  hello: Hello,
): JsonObject[] {
  const { modelTools } = agent;
  if (modelTools !== agent.tools) {
    return Object.values(modelTools).map(({ name, description, inputSchema, annotations }) =>
      compact({ name, description, inputSchema, annotations }),
    );
  }
  return [...offers].flatMap(([name, { server, offered }]) => {
    if (offered.withheld) return [];
    const tool = agent.tools[name] as AgentTool;
    const { title, annotations, _meta } = tool;
    const { icons, execution } = masked(offered.tool.extras ?? {}, server.connection.secrets());
    const description = redact(
      stripInvisible(offered.tool.description),
      server.connection.secrets(),
    );
    const forOlder = (schema?: JsonObject) => schema && withoutBooleanProperties(schema);
    return compact({
      name,
      title,
      description: description || undefined,
      inputSchema: hello.modern ? tool.inputSchema : forOlder(tool.inputSchema),
      outputSchema: hello.modern ? tool.outputSchema : forOlder(outputWrapping(tool)?.schema),
      annotations,
      icons,
      execution: keepsTasks(server, isOnly, hello) ? execution : undefined,
      _meta,
    });
  });
}

export function listPrompts(
  { started }: OpenAgent,
  isOnly: boolean,
): (Prompt & { own: string; server: RunningServer })[] {
  return offering(started).flatMap((server) =>
    promptsOf(server).map((prompt) => ({
      ...prompt,
      name: isOnly ? prompt.name : `${cleanName(server.entry.name)}_${prompt.name}`,
      own: prompt.name,
      server,
    })),
  );
}
