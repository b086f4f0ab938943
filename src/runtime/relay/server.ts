import { type Tool as ListedTool, Server } from '@modelcontextprotocol/server';
import { ignore } from '../../system/async.js';
import { PatchbayError } from '../../system/errors.js';
import { compact } from '../../system/json.js';
import { quote } from '../../system/text.js';
import { PRODUCT } from '../../system/version.js';
import type { AgentTool } from '../agent-tool.js';
import type { CallProgress } from '../reconnecting-session.js';
import { elicitationModes } from './elicitation.js';
import { flights } from './flight.js';
import type { LiveAgent } from './live-agent.js';
import type { Person } from './relay-call.js';
import { relayCall } from './relay-call.js';

const MAY_NEED_SETUP = 'If there should be, its server may not be set up here. Ask the person.';

function toListed(tool: AgentTool): ListedTool {
  const { name, title, description, inputSchema, outputSchema, annotations } = tool;
  return compact({
    name,
    title,
    description,
    inputSchema,
    outputSchema,
    annotations,
  }) as ListedTool;
}

/** Serves an agent's tools to a client of either protocol era. */
export function agentServer(live: LiveAgent, person: Person): () => Server {
  const fly = flights();
  return () => {
    const server = new Server(PRODUCT, { capabilities: { tools: { listChanged: true } } });
    live.onChange = () => server.sendToolListChanged().catch(ignore);
    server.setRequestHandler('tools/list', async () => ({
      tools: (await live.list()).map(toListed),
    }));
    server.setRequestHandler('tools/call', ({ params }, { mcpReq }) => {
      const { signal, inputResponses, envelope } = mcpReq;
      const progressToken = mcpReq._meta?.progressToken;
      function progress(said: CallProgress): void {
        if (progressToken === undefined) return;
        mcpReq
          .notify({ method: 'notifications/progress', params: { ...said, progressToken } })
          .catch(ignore);
      }
      const modes = elicitationModes(server, envelope);
      return fly({ signal, inputResponses, progress }, (flight) =>
        live.withTool(params.name, async (tool) => {
          if (!tool)
            throw new PatchbayError(
              'unknown_tool',
              `There is no tool ${quote(params.name)}. ${MAY_NEED_SETUP}`,
            );
          return relayCall(tool, params.arguments, { flight, modes, person });
        }),
      );
    });
    return server;
  };
}
