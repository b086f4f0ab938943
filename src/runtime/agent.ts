import pLimit from 'p-limit';
import type { ServerEntry } from '../config/entry.js';
import type { AgentConfig } from '../config/schema.js';
import {
  assertServerArray,
  isVisible,
  nameOf,
  requireEntry,
  serversOf,
} from '../config/servers.js';
import type { Context } from '../context.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { permit } from '../policy/permit.js';
import { portableNames } from '../schemas/names.js';
import type { Provider } from '../schemas/providers.js';
import { providerOfAgent } from '../schemas/providers.js';
import { manyListeners } from '../system/async.js';
import { PatchbayError, type Warning } from '../system/errors.js';
import { type Failure, failureOf } from '../verify/result.js';
import type { ApprovalRequest } from './agent-tool.js';
import { type AgentTool, toAgentTool } from './agent-tool.js';
import { openReconnectingSession, type ReconnectingSession } from './reconnecting-session.js';

export interface AgentOptions {
  /** Asked before each call that the config wants approved. Without it, such calls are refused. */
  approve?(request: ApprovalRequest): boolean | Promise<boolean>;
  /** Repairs the input schemas for this provider. Default: that of the config's `model`. */
  provider?: Provider;
  /** For one call. Progress from the server starts it anew. Default: 60 s. */
  callTimeoutMs?: number;
  /**
   * For one call, whatever progress it reports. Default: none under `connectAgent`. Under
   * `createPatchbay` it is 10 minutes, or `callTimeoutMs` if that is longer.
   */
  maxCallMs?: number;
  /** Cancels connecting. */
  signal?: AbortSignal;
}

export type ServerStatus<Code extends string = string> = { name: string } & (
  | { ok: true; warnings: Warning<Code>[] }
  | Failure<Code>
);

export interface Agent {
  /** Exactly the tools that the config allows, by the name that the model sees. */
  tools: Record<string, AgentTool>;
  /**
   * One for each configured server. A server that failed has no tools, and costs the others
   * nothing.
   */
  servers: ServerStatus[];
  close(): Promise<void>;
}

const MOST_AT_ONCE = 64;

interface ConnectedServer {
  entry: ServerEntry;
  session: ReconnectingSession;
}

/** A running agent does not ask for consent, so an entry that still needs it fails. */
async function assertNeedsNoConsent(
  context: Context,
  entry: ServerEntry,
  name: string,
): Promise<void> {
  const [consent] = await permit(context, entry, [entry]);
  if (!consent) return;
  const message = `A person must first agree to ${consent.summary}.`;
  const hint = `Run \`patchbay verify ${name}\`.`;
  throw new PatchbayError('consent_required', message, { hint });
}

function allowedTools({
  entry,
  session,
}: ConnectedServer): (ConnectedServer & { tool: ServerTool })[] {
  const visible = session.first.tools.filter(({ name }) => isVisible(entry, name));
  return visible.map((tool) => ({ entry, session, tool }));
}

/** Connects to every server of the config, and gathers the tools that it allows. */
export async function openAgent(
  context: Context,
  config: AgentConfig,
  options: AgentOptions,
): Promise<Agent> {
  assertServerArray(config);
  const closing = manyListeners();
  // By position in the config, with holes where a server failed.
  const live: ConnectedServer[] = [];
  const servers = await pLimit(MOST_AT_ONCE).map(
    serversOf(config),
    async (raw, index): Promise<ServerStatus> => {
      const name = nameOf(raw) ?? `#${index}`;
      try {
        const entry = requireEntry(raw);
        await assertNeedsNoConsent(context, entry, name);
        const session = await openReconnectingSession(context, entry, options);
        live[index] = { entry, session };
        return { name, ok: true, warnings: session.first.warnings };
      } catch (error) {
        return { name, ...failureOf(context, error) };
      }
    },
  );
  const connected = live.filter(Boolean);
  const allowed = connected.flatMap(allowedTools);
  const names = portableNames(allowed.map(({ entry, tool }) => [entry.name, tool.name]));
  const toolOptions = {
    ...options,
    provider: options.provider ?? providerOfAgent(config),
    closed: closing.signal,
  };
  const tools = allowed.map(({ entry, tool, session }, i) =>
    toAgentTool(context, names[i] as string, entry, tool, session, toolOptions),
  );
  return {
    tools: Object.fromEntries(tools.map((tool) => [tool.name, tool])),
    servers,
    async close() {
      closing.abort();
      await Promise.all(connected.map(({ session }) => session.close()));
    },
  };
}
