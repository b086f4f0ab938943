import pLimit from 'p-limit';
import type { ServerEntry } from '../config/entry.js';
import type { AgentConfig } from '../config/schema.js';
import { assertServerArray, nameOf, requireEntry, serversOf } from '../config/servers.js';
import { NO_AGENT } from '../config/store.js';
import type { Context } from '../context.js';
import { enforcedLock } from '../policy/pins/lock-store.js';
import { portableNames } from '../schemas/names.js';
import type { Provider } from '../schemas/providers.js';
import { providerOfAgent } from '../schemas/providers.js';
import { lazy, manyListeners } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { codeOf } from '../system/errors.js';
import { reportTo } from '../system/report.js';
import type { Failure } from '../verify/result.js';
import { failureOf } from '../verify/result.js';
import { readBaseline } from '../write/baseline.js';
import type { AgentTool, ApprovalRequest, ToolOptions } from './agent-tool.js';
import { toAgentTool } from './agent-tool.js';
import type { Agreed } from './gate.js';
import type { RunningServer } from './running-server.js';
import { startServer } from './running-server.js';

export interface AgentOptions {
  /** Asked before each call that needs approval. Without it, such calls are refused. */
  approve?(request: ApprovalRequest): boolean | Promise<boolean>;
  /** Repairs the input schemas for this provider. Default: that of the config's `model`. */
  provider?: Provider;
  /** For one call. Progress from the server starts it anew. Default: 60 s. */
  callTimeoutMs?: number;
  /**
   * For one call, whatever progress it reports. Default: 10 minutes under `createPatchbay`, and
   * none under `connectAgent`.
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

/** Gives what looks up the agreed tools of an entry. A bare config has no records of its own. */
function agreements(context: Context): (entry: ServerEntry) => Promise<Agreed> {
  const isBare = context.config === NO_AGENT;
  const readLock = lazy(async () => {
    const policy = await context.policy();
    if (isBare && !policy.pinTools) return undefined;
    return enforcedLock(context, policy).catch((error) => {
      // A program of the first release may run where it has no store, since it needed none.
      const mayLackStore = context.results === 'plain' && !policy.pinTools;
      if (!mayLackStore || codeOf(error) !== 'store_error') throw error;
      return reportTo(context, 'reading pins')(error);
    });
  });
  return async (entry) => {
    const lock = await readLock();
    if (lock || isBare) return { lock };
    return {
      baseline: await readBaseline(context, entry).catch(reportTo(context, 'reading a baseline')),
    };
  };
}

function toolsOf(context: Context, servers: RunningServer[], options: ToolOptions): Agent['tools'] {
  const allowed = servers.flatMap((server) => server.tools.map((each) => ({ ...each, server })));
  const names = portableNames(allowed.map(({ server, tool }) => [server.entry.name, tool.name]));
  const tools: Agent['tools'] = {};
  for (const [index, each] of allowed.entries()) {
    const value = toAgentTool(context, { ...each, name: names[index] as string }, options);
    // A withheld tool is offered to no model, but one that remembers its name is told why.
    const enumerable = !each.withheld;
    Object.defineProperty(tools, value.name, {
      value,
      enumerable,
      writable: true,
      configurable: true,
    });
  }
  return tools;
}

/** Connects to every server of the config, and gathers the tools that it allows. */
export async function openAgent(
  context: Context,
  config: AgentConfig,
  options: AgentOptions,
): Promise<Agent> {
  assertServerArray(config);
  const closing = manyListeners();
  const agreedAt = agreements(context);

  async function start(raw: unknown, index: number): Promise<[ServerStatus, RunningServer?]> {
    const name = nameOf(raw) ?? `#${index}`;
    try {
      const entry = requireEntry(raw);
      const server = await startServer(context, entry, await agreedAt(entry), options);
      return [{ name, ok: true, warnings: server.warnings }, server];
    } catch (error) {
      return [{ name, ...failureOf(context, error) }];
    }
  }

  const started = await pLimit(MOST_AT_ONCE).map(serversOf(config), start);
  const running = started.flatMap(([, server]) => server ?? []);
  const provider = options.provider ?? providerOfAgent(config);
  return {
    tools: toolsOf(context, running, { ...options, provider, closed: closing.signal }),
    servers: started.map(([status]) => status),
    async close() {
      closing.abort();
      await Promise.all(running.map(({ session }) => session.close()));
    },
  };
}
