import pLimit from 'p-limit';
import type { AgentConfig } from '../config/schema.js';
import { assertServerArray, nameOf, requireEntry, serversOf } from '../config/servers.js';
import type { Context } from '../context/context.js';
import { serverPins } from '../policy/pins/lock.js';
import { readPins } from '../policy/pins/lock-store.js';
import { portableNames } from '../schemas/names.js';
import type { Provider } from '../schemas/providers.js';
import { providerOfAgent } from '../schemas/providers.js';
import { ignore, lazy, manyListeners } from '../system/async.js';
import { invalidInput } from '../system/errors.js';
import { fingerprint, own } from '../system/json.js';
import { reportTo } from '../system/report.js';
import type { AgentTool, ToolOptions } from './agent-tool.js';
import { toAgentTool } from './agent-tool.js';
import type { ApprovalRequest, Approve } from './approval.js';
import type { Running } from './connection.js';
import type { Pool } from './pool.js';
import { connectionsClosed } from './pool.js';
import type { ReconnectingSession } from './reconnecting-session.js';
import { prepareServer } from './running-server.js';
import type { ServerStatus, Started } from './starting.js';
import {
  contact,
  failed,
  keepTrying,
  startFromPins,
  unlessSlow,
  withToolsToAskBy,
} from './starting.js';

export interface AgentOptions {
  /** Asked before each call that needs approval. `'later'`, or leaving it out, stores a request. */
  approve?(request: ApprovalRequest): ReturnType<Approve>;
  /** A conversation. Its connections and approvals are kept apart from the user's other ones. */
  session?: string;
  /** How long a slow server holds up the others. Default: 2 s. */
  connectWaitMs?: number;
  /** Repairs the input schemas for this provider. Default: that of the config's `model`. */
  provider?: Provider;
  /** For one call. Progress from the server starts it anew. Default: 60 s. */
  callTimeoutMs?: number;
  /** For one call, whatever progress it reports. Default: 10 minutes. */
  maxCallMs?: number;
  /** How much of a result's text a model is shown. Default: 100,000 characters. */
  maxResultChars?: number;
  /** Cancels connecting. */
  signal?: AbortSignal;
}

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

export interface OpenOptions extends AgentOptions {
  /** Gives the tools no prefix. Only for a config with one server. */
  ownNames?: boolean;
  /** A person makes the calls, and no model. */
  byHand?: boolean;
}

const EDITABLE = { writable: true, configurable: true };
const MOST_AT_ONCE = 64;
const CONNECT_WAIT_MS = 2000;
/** Without a reason of ours, Node would make an error with a stack for each request. */
const CLOSED = connectionsClosed();

/** Adds the tools of these servers. A name that a model may have seen is never given again. */
function addTools(
  running: Running,
  tools: Agent['tools'],
  servers: Started[],
  options: ToolOptions & OpenOptions,
): void {
  const offered = servers.flatMap(({ server, tools: ofServer }) =>
    server ? ofServer.map((each) => ({ each, server })) : [],
  );
  const pairs = offered.map(({ server, each }) => [server.entry.name, each.tool.name] as const);
  const names = options.ownNames
    ? pairs.map(([, tool]) => tool)
    : portableNames(pairs, Object.getOwnPropertyNames(tools));
  for (const [index, { each, server }] of offered.entries()) {
    const value = toAgentTool(running, server, each, names[index] as string, options);
    // A withheld tool is offered to no model, but one that remembers its name is told why.
    if (!each.withheld && value.name !== '__proto__') tools[value.name] = value;
    else
      Object.defineProperty(tools, value.name, { value, enumerable: !each.withheld, ...EDITABLE });
  }
}

/** Also finds a withheld tool, which says why it does not run. */
export function findTool({ tools }: Agent, name: string): AgentTool | undefined {
  return own(tools, name) as AgentTool | undefined;
}

/** A config without an id is told apart by its hash. */
function conversationOf(context: Context, config: AgentConfig, session: unknown): string {
  if (session !== undefined && typeof session !== 'string') {
    throw invalidInput('A session must be a text.');
  }
  return fingerprint([context.config.id ?? { config }, session]);
}

/** Gathers the tools that the config allows. No server is waited for longer than need be. */
export async function openAgent(
  context: Context,
  config: AgentConfig,
  options: OpenOptions,
  pool: Pool<ReconnectingSession>,
): Promise<Agent> {
  assertServerArray(config);
  const { signal, connectWaitMs: waitMs = CONNECT_WAIT_MS } = options;
  const closing = manyListeners();

  const conversation = conversationOf(context, config, options.session);
  const running: Running = {
    context,
    pool,
    conversation,
    closed: closing.signal,
    brief: options.byHand,
  };
  const pins = lazy(() => readPins(context));
  let noteReady: () => void = ignore;
  const anotherReady = new Promise<void>((resolve) => {
    noteReady = resolve;
  });

  async function start(raw: unknown): Promise<Started> {
    const entry = requireEntry(raw);
    const server = await prepareServer(running, entry, serverPins(await pins(), entry));

    const started =
      (await startFromPins(running, server)) ??
      (await unlessSlow(running, server, contact(running, server, signal), {
        waitMs,
        anotherReady,
      }));
    if (started.status.ok) noteReady();
    return withToolsToAskBy(started);
  }

  const started = await pLimit(MOST_AT_ONCE).map(serversOf(config), (raw, index) =>
    start(raw).catch((error) => failed(running, nameOf(raw) ?? `#${index}`, error)),
  );
  const toolOptions = { ...options, provider: options.provider ?? providerOfAgent(config) };
  const tools: Agent['tools'] = {};
  const servers = started.map(({ status }) => status);
  addTools(running, tools, started, toolOptions);
  for (const [index, first] of started.entries()) {
    if (first.tools.length > 0) continue;
    const update = (later: Started): void => {
      servers[index] = later.status;
      addTools(running, tools, [later], toolOptions);
    };
    keepTrying(running, first, update).catch(reportTo(context, 'connecting again'));
  }
  return { tools, servers, close: async () => closing.abort(CLOSED) };
}
