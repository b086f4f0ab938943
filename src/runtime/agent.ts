import pLimit from 'p-limit';
import type { AgentConfig, ServerEntry } from '../config/schema.js';
import {
  assertServerArray,
  isVisible,
  nameOf,
  requireEntry,
  serversOf,
} from '../config/servers.js';
import { permit } from '../policy/permit.js';
import { portableNames } from '../schemas/names.js';
import { providerOfAgent } from '../schemas/providers.js';
import { PatchbayError, type Warning } from '../system/errors.js';
import type { ConnectContext } from '../verify/connection.js';
import { type Failure, failureOf } from '../verify/result.js';
import { type AgentTool, type ToolOptions, toAgentTool } from './agent-tool.js';
import { type Connection, type ConnectionOptions, openConnection } from './reconnecting-session.js';

export type AgentOptions = Omit<ToolOptions, 'limits'> & ConnectionOptions;
export type ServerStatus = { name: string } & ({ ok: true; warnings: Warning[] } | Failure);

export interface Agent {
  /** Exactly the tools that the config allows, by the name that the model sees. */
  tools: Record<string, AgentTool>;
  /** One for each configured server. A server that failed has no tools, and costs the others nothing. */
  servers: ServerStatus[];
  close(): Promise<void>;
}

const MOST_AT_ONCE = 64;

export async function openAgent(
  context: ConnectContext,
  config: AgentConfig,
  options: AgentOptions,
): Promise<Agent> {
  assertServerArray(config);
  const live: { entry: ServerEntry; connection: Connection }[] = [];
  const servers = await pLimit(MOST_AT_ONCE).map(
    serversOf(config),
    async (raw, index): Promise<ServerStatus> => {
      const name = nameOf(raw) ?? `#${index}`;
      try {
        const entry = requireEntry(raw);
        // A running agent is no place to bind a credential.
        const [consent] = await permit(context, entry, [entry]);
        if (consent)
          throw new PatchbayError(
            'consent_required',
            `A person must first agree to ${consent.summary}.`,
            {
              hint: `Run \`patchbay verify ${name}\`.`,
            },
          );
        const connection = await openConnection(context, entry, options);
        live[index] = { entry, connection };
        return { name, ok: true, warnings: connection.first.warnings };
      } catch (error) {
        return { name, ...failureOf(error, context.limits) };
      }
    },
  );
  const connected = live.filter(Boolean);
  const allowed = connected.flatMap((server) =>
    server.connection.first.tools
      .filter(({ name }) => isVisible(server.entry, name))
      .map((tool) => ({ ...server, tool })),
  );
  const names = portableNames(allowed.map(({ entry, tool }) => [entry.name, tool.name]));
  const toolOptions = {
    ...options,
    provider: options.provider ?? providerOfAgent(config),
    limits: context.limits,
  };
  const tools = allowed.map(({ entry, tool, connection }, i) =>
    toAgentTool(names[i] as string, entry, tool, connection, toolOptions),
  );
  return {
    tools: Object.fromEntries(tools.map((tool) => [tool.name, tool])),
    servers,
    close: async () =>
      void (await Promise.all(connected.map(({ connection }) => connection.close()))),
  };
}
