import { statSync } from 'node:fs';
import { isConfigFile } from '../config/file.js';
import { nameOf, serversOf } from '../config/servers.js';
import type { Context } from '../context.js';
import type { Agent } from '../runtime/agent.js';
import { openAgent } from '../runtime/agent.js';
import type { AgentTool } from '../runtime/agent-tool.js';
import { createPool } from '../runtime/pool.js';
import type { ReconnectingSession } from '../runtime/reconnecting-session.js';
import { messageOf } from '../system/errors.js';
import { own } from '../system/json.js';
import type { Failure } from '../verify/result.js';

/** An agent that follows its config, its lock and its servers for as long as a client is there. */
export interface LiveAgent {
  /** The tools as they are now, by the name that the client sees. */
  list(): Promise<Map<string, AgentTool>>;
  /** A call keeps the agent that it started with, whatever changes meanwhile. */
  withTool<T>(name: string, work: (tool: AgentTool | undefined) => Promise<T>): Promise<T>;
  /** Called when the client should list the tools again. */
  onChange?(): void;
  close(): Promise<void>;
}

interface Opened {
  agent: Agent;
  isPrefixed: boolean;
  /** Its running calls, and one while it is the newest. */
  users: number;
}

const TICK_MS = 1000;
const TICKS_TO_LOOK_AGAIN = 5;
/** Looking again at these starts nothing. */
const WAITS_FOR_PERSON = ['auth_required', 'unknown_credential', 'consent_required'];
// The client has its own time limit, and cancels the call.
const NO_LIMITS = { callTimeoutMs: Infinity, maxCallMs: Infinity };

function offeredBy({ agent, isPrefixed }: Opened): Map<string, AgentTool> {
  return new Map(
    Object.values(agent.tools).map((tool) => [isPrefixed ? tool.name : tool.tool, tool]),
  );
}

/** Also finds a withheld tool, which says why it is. */
function toolIn({ agent: { tools }, isPrefixed }: Opened, name: string): AgentTool | undefined {
  if (isPrefixed) return own(tools, name) as AgentTool | undefined;
  const key = Object.getOwnPropertyNames(tools).find((each) => tools[each]?.tool === name);
  return key === undefined ? undefined : tools[key];
}

async function release(opened: Opened): Promise<void> {
  if (--opened.users === 0) await opened.agent.close();
}

function troubleOf({ code, error }: Failure): string {
  return WAITS_FOR_PERSON.includes(code)
    ? `${error} Run \`patchbay setup\` in the project.`
    : error;
}

function lastEditOf({ config }: Context): string {
  const files = isConfigFile(config) ? [config.id, `${config.id}.lock`] : [];
  return files.map((file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs).join();
}

/** `log` gets each trouble once. Without `names`, all servers are served. */
export function liveAgent(
  context: Context,
  names: string[],
  log: (line: string) => void,
): LiveAgent {
  const pool = createPool<ReconnectingSession>({ max: Infinity });
  const logged = new Set<string>();
  let lastEdit = '';
  let shown: string | undefined;
  let ticks = 0;

  function logOnce(line: string): void {
    if (!logged.has(line)) log(line);
    logged.add(line);
  }

  async function open(): Promise<Opened> {
    lastEdit = lastEditOf(context);
    // A config that cannot be read allows nothing.
    const config = await context.config.read().catch((error) => logOnce(messageOf(error)));
    const mcpServers = serversOf(config ?? {}).filter(
      (raw) => names.length === 0 || names.includes(nameOf(raw) ?? ''),
    );
    const agent = await openAgent(context, { mcpServers }, NO_LIMITS, pool);
    for (const status of agent.servers) {
      const troubles = status.ok
        ? status.warnings.map(({ message }) => message)
        : [troubleOf(status)];
      for (const trouble of troubles) logOnce(`${status.name}: ${trouble}`);
    }
    return { agent, isPrefixed: (names.length || mcpServers.length) > 1, users: 1 };
  }

  let newest = open();

  async function reopen(): Promise<Opened> {
    const old = newest;
    newest = old.then(open);
    const opened = await newest;
    await release(await old);
    return opened;
  }

  async function tick(): Promise<void> {
    let opened = await newest;
    const isQuiet = opened.agent.servers.every(
      (each) => each.ok || WAITS_FOR_PERSON.includes(each.code),
    );
    const isDue = ++ticks % TICKS_TO_LOOK_AGAIN === 0 && isQuiet;
    if (isDue || lastEditOf(context) !== lastEdit) opened = await reopen();
    if (shown === undefined || shown === signatureOf(opened)) return;
    shown = undefined;
    live.onChange?.();
  }

  const signatureOf = (opened: Opened): string => JSON.stringify([...offeredBy(opened)]);
  const timer = setInterval(
    () => tick().catch((error) => logOnce(messageOf(error))),
    TICK_MS,
  ).unref();

  const live: LiveAgent = {
    async list() {
      const opened = await (lastEditOf(context) === lastEdit ? newest : reopen());
      shown = signatureOf(opened);
      return offeredBy(opened);
    },
    async withTool(name, work) {
      const opened = await newest;
      opened.users++;
      return work(toolIn(opened, name)).finally(() => release(opened));
    },
    async close() {
      clearInterval(timer);
      await pool.close();
      await (await newest).agent.close();
    },
  };
  return live;
}
