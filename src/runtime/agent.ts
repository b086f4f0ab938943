import pLimit from 'p-limit';
import type { AgentConfig } from '../config/schema.js';
import {
  assertServerArray,
  nameOf,
  requireEntry,
  serversOf,
  validEntries,
} from '../config/servers.js';
import type { Context } from '../context/context.js';
import { definitionOf } from '../mcp/definition.js';
import { INSTRUCTIONS, isPart, isPrompt } from '../mcp/part-names.js';
import { serverPins } from '../policy/pins/lock.js';
import { readPins } from '../policy/pins/lock-store.js';
import { portableNames } from '../schemas/names.js';
import type { Provider } from '../schemas/providers.js';
import { providerOfAgent, toolCountWarning } from '../schemas/providers.js';
import { listOf } from '../schemas/walk.js';
import { ignore, lazy, manyListeners } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { invalidInput } from '../system/errors.js';
import { canonicalJson, fingerprint, own } from '../system/json.js';
import { redact } from '../system/redact.js';
import { reportTo } from '../system/report.js';
import { cut, offerNearest, quote, stripInvisible } from '../system/text.js';
import type { AgentTool } from './agent-tool.js';
import { MAX_RESULT_CHARS, toAgentTool } from './agent-tool.js';
import type { ApprovalRequest, Approve } from './approval.js';
import type { CallLimits } from './clock.js';
import type { AgentClient, Running } from './connection.js';
import type { Features } from './features.js';
import { featuresOf, partsOf } from './features.js';
import type { HostOptions } from './host-client.js';
import { hostClient } from './host-client.js';
import type { ModelTool } from './model-tools.js';
import { RESOURCE_TOOLS, resourceTools } from './model-tools.js';
import type { Pool } from './pool.js';
import { connectionsClosed } from './pool.js';
import type { ReconnectingSession } from './reconnecting-session.js';
import type { OfferedTool, RunningServer } from './running-server.js';
import { prepareServer } from './running-server.js';
import type { ServerStatus, Started } from './starting.js';
import {
  contact,
  failed,
  keepTrying,
  offering,
  ready,
  startFromPins,
  unlessSlow,
  withoutLogin,
} from './starting.js';
import type { ToolSearch } from './tool-search.js';
import { searchTools } from './tool-search.js';

export interface AgentOptions extends HostOptions, CallLimits {
  /** Asked before each call that needs approval. `'later'`, or leaving it out, stores a request. */
  approve?(request: ApprovalRequest): ReturnType<Approve>;
  /** A conversation. Its connections and approvals are kept apart from the user's other ones. */
  session?: string;
  /** How long a slow server holds up the others. Default: 2 s. */
  connectWaitMs?: number;
  /** Repairs the input schemas for this provider. Default: that of the config's `model`. */
  provider?: Provider;
  /** How much of a result's text a model is shown. Default: 100,000 characters. */
  maxResultChars?: number;
  /** Gives the model `list_resources` and `read_resource`. */
  resourceTools?: boolean;
  /**
   * Gives the model `search_tools` and `call_tool` in place of the servers' tools, apart from those
   * in `keep`. Default: on above 100 tools.
   */
  toolSearch?: ToolSearch;
  /** Cancels connecting. */
  signal?: AbortSignal;
}

export interface Agent extends Features {
  /** Exactly the tools that the config allows, by the name that the model sees. It follows changes. */
  tools: Record<string, AgentTool>;
  /** What the adapters give a model. */
  readonly modelTools: Record<string, ModelTool>;
  /** The servers' agreed instructions, ready for a system prompt. Empty if there are none. */
  readonly instructions: string;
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
  exactNumbers?: boolean;
  /** For `run`: its client. A server with more than tools is then contacted at once, to greet it. */
  client?: AgentClient;
}

/** An agent with what is behind it, for `run`. */
export interface OpenAgent {
  agent: Agent;
  running: Running;
  started: Started[];
  offers: Map<string, { server: RunningServer; offered: OfferedTool }>;
}

const EDITABLE = { writable: true, configurable: true };
const MOST_AT_ONCE = 64;
const MOST_DIRECT_TOOLS = 100;
const CONNECT_WAIT_MS = 2000;
/** Without a reason of ours, Node would make an error with a stack for each request. */
const CLOSED = connectionsClosed();

const LONGEST_INSTRUCTIONS = 20_000;

/** Gives what puts the present tools of some servers in place of their earlier ones. */
function toolPlacer(
  running: Running,
  tools: Agent['tools'],
  offers: OpenAgent['offers'],
  options: OpenOptions,
): (servers: RunningServer[]) => void {
  // A name that a model may have seen is never given to another tool.
  const given = new Map<string, string>();
  const keyOf = (server: RunningServer, { tool }: OfferedTool): string =>
    `${server.entry.name}\n${tool.name}`;

  return (servers) => {
    for (const [name, { server }] of offers) {
      if (servers.includes(server) && offers.delete(name)) delete tools[name];
    }
    const all = servers.flatMap((server) =>
      server
        .offered()
        .flatMap((offered) =>
          isPart(offered.tool.name) ? [] : { server, offered, key: keyOf(server, offered) },
        ),
    );
    const unnamed = all.filter(({ key }) => !given.has(key));
    const pairs = unnamed.map(
      ({ server, offered }) => [server.entry.name, offered.tool.name] as const,
    );
    const names = options.ownNames
      ? pairs.map(([, tool]) => tool)
      : portableNames(pairs, [...given.values(), ...(options.resourceTools ? RESOURCE_TOOLS : [])]);
    for (const [index, { key }] of unnamed.entries()) given.set(key, names[index] as string);

    for (const { server, offered, key } of all) {
      const name = given.get(key) as string;
      const value = toAgentTool(running, server, offered, name, options);
      offers.set(name, { server, offered });
      // A withheld tool is offered to no model, but one that remembers its name is told why.
      const enumerable = !offered.withheld && !value.forApp;
      if (enumerable && name !== '__proto__') tools[name] = value;
      else Object.defineProperty(tools, name, { value, enumerable, ...EDITABLE });
    }
  };
}

export function instructionsOf(server: RunningServer): string {
  const [part] = partsOf(server, (name) => name === INSTRUCTIONS);
  const text = redact(stripInvisible(part?.description ?? ''), server.connection.secrets());
  return cut(text, LONGEST_INSTRUCTIONS);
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
  caller: Context,
  config: AgentConfig,
  options: OpenOptions,
  pool: Pool<ReconnectingSession>,
): Promise<OpenAgent> {
  assertServerArray(config);
  const { signal, connectWaitMs: waitMs = CONNECT_WAIT_MS } = options;
  const closing = manyListeners();

  const conversation = conversationOf(caller, config, options.session);
  const context = options.session === undefined ? caller : { ...caller, session: options.session };
  const updates = new Set<(server: string, uri: string) => void>();
  function tellOfUpdate(server: string, uri: string): void {
    for (const listener of updates) listener(server, uri);
  }
  const running: Running = {
    context,
    pool,
    conversation,
    client: options.client ?? hostClient(context, options, tellOfUpdate),
    closed: closing.signal,
    beforeClose: [],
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

    const mustGreet = options.client && server.pinnedOffers?.some((kind) => kind !== 'tools');
    const started =
      (await withoutLogin(running, server, serversOf(config).length === 1)) ??
      (mustGreet ? undefined : await startFromPins(running, server)) ??
      (await unlessSlow(running, server, contact(running, server, signal), {
        waitMs,
        anotherReady,
      }));
    if (started.status.ok) noteReady();
    return server.isSettled ? { ...started, offers: true } : started;
  }

  const started = await pLimit(MOST_AT_ONCE).map(serversOf(config), (raw, index) =>
    start(raw).catch((error) => failed(running, nameOf(raw) ?? `#${index}`, error)),
  );
  const tools: Agent['tools'] = {};
  const offers: OpenAgent['offers'] = new Map();
  const servers = started.map(({ status }) => status);
  const provider = options.provider ?? providerOfAgent(config);
  const place = toolPlacer(running, tools, offers, { ...options, provider });
  place(offering(started));

  for (const [index, first] of started.entries()) {
    const { server } = first;
    if (!server) continue;
    server.onChange = () => {
      started[index] = ready(server);
      servers[index] = started[index].status;
      place([server]);
      tellOfChange(server);
    };
    if (first.offers) continue;
    keepTrying(running, first, ({ status }) => {
      servers[index] = status;
    }).catch(reportTo(context, 'connecting again'));
  }

  /** What the host last knew of each server, where it wants to be told of changes. */
  const known = new Map(options.onChange && offering(started).map((each) => [each, textsOf(each)]));
  function tellOfChange(server: RunningServer): void {
    if (!options.onChange) return;
    const [was, is] = [known.get(server), textsOf(server)];
    known.set(server, is);
    for (const what of ['tools', 'prompts'] as const) {
      if (is[what] === (was?.[what] ?? '[]')) continue;
      (async () => options.onChange?.({ server: server.entry.name, what }))().catch(
        reportTo(context, 'telling of a change'),
      );
    }
  }

  const features = featuresOf(
    running,
    started,
    { callTimeoutMs: options.callTimeoutMs, maxCallMs: options.maxCallMs },
    updates,
  );
  const ours = options.resourceTools
    ? resourceTools(features, options.maxResultChars ?? MAX_RESULT_CHARS)
    : [];
  let searching = options.toolSearch;
  let finders: ModelTool[] | undefined;
  function modelTools(): Record<string, ModelTool> {
    // Once it is on it stays on, so that the model's tools do not change back and forth.
    if (searching === undefined && Object.keys(tools).length > MOST_DIRECT_TOOLS) searching = true;
    if (!searching && ours.length === 0) return tools;
    if (searching) finders ??= searchTools({ tools, offers }, validEntries(config), options);
    const kept = listOf(own(searching, 'keep'));
    const direct = Object.values(tools).filter(({ name }) => !searching || kept.includes(name));
    return Object.fromEntries(
      [...direct, ...(finders ?? []), ...ours].map((tool) => [tool.name, tool]),
    );
  }
  warnOfModelTools(
    started,
    tools,
    options.toolSearch,
    provider,
    () => Object.keys(modelTools()).length,
  );

  const agent: Agent = {
    tools,
    servers,
    ...features,
    get modelTools() {
      return modelTools();
    },
    get instructions() {
      const sections = offering(started).map((server) => [
        server.entry.name,
        instructionsOf(server),
      ]);
      return sections
        .filter(([, text]) => text)
        .map(([name, text]) => `## Instructions of the server ${JSON.stringify(name)}\n\n${text}`)
        .join('\n\n');
    },
    async close() {
      await Promise.all(running.beforeClose.splice(0).map((undo) => undo()));
      closing.abort(CLOSED);
    },
  };
  return { agent, running, started, offers };
}

function textsOf(server: RunningServer): Record<'tools' | 'prompts', string> {
  const text = (isWanted: (name: string) => boolean): string =>
    canonicalJson(
      partsOf(server, isWanted)
        .map((each) => definitionOf(each, []))
        .sort((a, b) => (a.name < b.name ? -1 : 1)),
    );
  return { tools: text((name) => !isPart(name)), prompts: text(isPrompt) };
}

/** These are about the whole agent, so each server that is up has them. */
function warnOfModelTools(
  started: readonly Started[],
  tools: Agent['tools'],
  toolSearch: ToolSearch | undefined,
  provider: Provider | undefined,
  countGiven: () => number,
): void {
  const unknown = listOf(own(toolSearch, 'keep'))
    .map(String)
    .filter((name) => !own(tools, name));
  const warnings: Warning[] = unknown.map((name) => ({
    code: 'unknown_tool',
    message: `toolSearch.keep names ${quote(name)}, which is no tool.${offerNearest(name, Object.keys(tools))}`,
  }));
  const tooMany = provider && toolCountWarning(provider, countGiven());
  if (tooMany) warnings.push(tooMany);
  for (const { server } of started) server?.warnings.push(...warnings);
}
