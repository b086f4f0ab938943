import { dataBeyondText } from '../../adapters/results.js';
import { indexOfServer, serversOf } from '../../config/servers.js';
import type { Agent } from '../../runtime/agent.js';
import type { AgentTool, AgentToolResult } from '../../runtime/agent-tool.js';
import { PatchbayError } from '../../system/errors.js';
import { own } from '../../system/json.js';
import { quote } from '../../system/text.js';
import { type Call, route } from '../route.js';
import * as shapes from '../shapes.js';
import { existingAgent } from './config.js';

// A conversation of its own, so that a trial never uses up an answer that was meant for a model.
const SESSION = 'patchbay:trial';

/** Runs one server as the agent would, so that filter, policy and pins are in force. */
async function withTools<T>(call: Call, use: (agent: Agent) => T, { exactNumbers = false } = {}) {
  const context = await existingAgent(call);
  const config = (await context.config.read()) ?? {};
  const entry = serversOf(config)[indexOfServer(config, call.params.server ?? '')];
  context.admit?.();

  const options = {
    session: SESSION,
    ownNames: true,
    byHand: true,
    exactNumbers,
    signal: call.request.signal,
  };
  const agent = await call.core.connect(context, { mcpServers: [entry] }, options);
  try {
    const [status] = agent.servers;
    if (status && !status.ok) {
      const { code, error, hint, requestId } = status;
      throw new PatchbayError(code, error, { hint, requestId });
    }
    return await use(agent);
  } finally {
    await agent.close();
  }
}

function toolNamed({ tools }: Agent, name: string): AgentTool {
  // Withheld tools are among these, and say why they do not run.
  const tool = own(tools, name) as AgentTool | undefined;
  if (tool) return tool;
  throw new PatchbayError('unknown_tool', `There is no tool ${quote(name)}, or it is blocked.`);
}

function refuseUnapproved(): never {
  throw new PatchbayError('approval_required', 'This call needs approval, and was not run.');
}

const named = (type: string, ...facts: (string | undefined)[]): string =>
  `[${type}: ${facts.filter(Boolean).join(', ')}]`;

function textOfPart(part: AgentToolResult['content'][number]): string {
  if (part.type === 'text') return part.text;
  if (part.type === 'resource_link') return named('link', part.name, part.uri);
  if (part.type !== 'resource') return `[${part.type}]`;
  const { resource } = part;
  const { uri, mimeType } = resource;
  if ('text' in resource) return `${named('resource', uri, mimeType)}\n${resource.text}`;
  const bytes = Buffer.from(resource.blob, 'base64');
  return mimeType?.startsWith('text/')
    ? `${named('resource', uri, mimeType)}\n${bytes}`
    : named('resource', uri, mimeType, `${bytes.length} bytes`);
}

function textOf(result: AgentToolResult): string {
  const texts = result.content.map(textOfPart);
  return texts.concat(dataBeyondText(result, 2) ?? []).join('\n');
}

export const serverToolRoutes = [
  route({
    method: 'get',
    path: '/agents/{id}/servers/{server}/tools',
    summary: 'The tools that an agent may call at one server, with their parameters',
    responses: { 200: shapes.toolList },
    handle: (call) =>
      withTools(call, ({ tools }) => ({
        tools: Object.values(tools).map(({ tool, description, inputSchema, needsApproval }) => ({
          name: tool,
          description,
          inputSchema,
          needsApproval,
        })),
      })),
  }),
  route({
    method: 'get',
    path: '/agents/{id}/servers/{server}/resources',
    summary: 'The resources that an agent may read at one server',
    responses: { 200: shapes.resourceList },
    handle: (call) =>
      withTools(call, async (agent) => {
        const list = await agent.resources.list(call.params.server);
        if (!list.ok) throw new PatchbayError(list.code, list.error);
        return {
          resources: [
            ...list.resources.map(({ name, uri }) => ({ name, uri })),
            ...list.templates.map(({ name, uriTemplate }) => ({ name, uri: uriTemplate })),
          ],
        };
      }),
  }),
  route({
    method: 'post',
    path: '/agents/{id}/servers/{server}/call',
    summary: 'Call one allowed tool as the agent would. A call that fails is a 200 too',
    body: shapes.toolCall,
    responses: { 200: shapes.toolResult },
    handle: (call) =>
      withTools(
        call,
        async (agent) => {
          const { tool, arguments: args, approved } = call.body;
          const result = await toolNamed(agent, tool).run(args, {
            signal: call.request.signal,
            approve: () => approved || refuseUnapproved(),
          });
          const { ok, code, requestId } = result;
          return { ok, text: textOf(result), code, requestId };
        },
        { exactNumbers: true },
      ),
  }),
];
