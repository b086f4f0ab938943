import { statSync } from 'node:fs';
import { isConfigFile } from '../../config/file.js';
import { nameOf, serversOf } from '../../config/servers.js';
import type { Context } from '../../context/context.js';
import { messageOf } from '../../system/errors.js';
import type { Agent } from '../agent.js';
import { findTool, openAgent } from '../agent.js';
import type { AgentTool } from '../agent-tool.js';
import { createPool } from '../pool.js';
import type { ReconnectingSession } from '../reconnecting-session.js';
import type { Log } from './relay-call.js';

/** An agent that follows its config, its lock and its servers for as long as a client is there. */
export interface LiveAgent {
  /** The tools as they are now. Those of a single server have no prefix. */
  list(): Promise<AgentTool[]>;
  /** A call keeps the agent that it started with, whatever changes meanwhile. */
  withTool<T>(name: string, work: (tool: AgentTool | undefined) => Promise<T>): Promise<T>;
  /** Called when the client should list the tools again. */
  onChange?(): void;
  close(): Promise<void>;
}

interface Opened {
  agent: Agent;
  /** Its running calls, and one while it is the newest. */
  users: number;
}

const TICK_MS = 1000;
const TICKS_TO_LOOK_AGAIN = 5;
/** Looking again at these starts nothing. */
const WAITS_FOR_PERSON = ['auth_required', 'unknown_credential', 'consent_required'];
// The client has its own time limit, and cancels the call.
const NO_LIMITS = { callTimeoutMs: Infinity, maxCallMs: Infinity };

async function release(opened: Opened): Promise<void> {
  if (--opened.users === 0) await opened.agent.close();
}

function lastEditOf({ config }: Context): string {
  const files = isConfigFile(config) ? [config.id, `${config.id}.lock`] : [];
  return files.map((file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs).join();
}

/** The log gets each trouble once. Without `names`, all servers are served. */
export function liveAgent(context: Context, names: string[], { log, words }: Log): LiveAgent {
  const pool = createPool<ReconnectingSession>({ max: Infinity });
  const logged = new Set<string>();
  let lastEdit = '';
  let shown: string | undefined;
  let ticks = 0;
  /** A call has found a changed tool, which the client should no longer be offered. */
  let sawChange = false;
  const watching: Context = {
    ...context,
    onEvent(event) {
      sawChange ||= event.type === 'tool.changed';
      return context.onEvent?.(event);
    },
  };
  const isOutdated = (): boolean => sawChange || lastEditOf(context) !== lastEdit;

  function logOnce(line: string): void {
    if (!logged.has(line)) log(line);
    logged.add(line);
  }

  async function open(): Promise<Opened> {
    lastEdit = lastEditOf(context);
    sawChange = false;
    // A config that cannot be read allows nothing.
    const config = await context.config.read().catch((error) => logOnce(messageOf(error)));
    const mcpServers = serversOf(config ?? {}).filter(
      (raw) => names.length === 0 || names.includes(nameOf(raw) ?? ''),
    );
    const ownNames = (names.length || mcpServers.length) === 1;
    const options = { ...NO_LIMITS, ownNames, exactNumbers: true };
    const agent = await openAgent(watching, { mcpServers }, options, pool);
    for (const status of agent.servers) {
      const troubles = status.ok ? status.warnings.map(({ message }) => message) : [status.error];
      const way =
        !status.ok && WAITS_FOR_PERSON.includes(status.code)
          ? ` ${words.setUp({ server: status.name })}`
          : '';
      for (const trouble of troubles) logOnce(`${status.name}: ${trouble}${way}`);
    }
    return { agent, users: 1 };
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
    if (isDue || isOutdated()) opened = await reopen();
    if (shown === undefined || shown === signatureOf(opened)) return;
    shown = undefined;
    live.onChange?.();
  }

  const signatureOf = (opened: Opened): string => JSON.stringify(opened.agent.tools);
  const timer = setInterval(
    () => tick().catch((error) => logOnce(messageOf(error))),
    TICK_MS,
  ).unref();

  const live: LiveAgent = {
    async list() {
      const opened = await (isOutdated() ? reopen() : newest);
      shown = signatureOf(opened);
      return Object.values(opened.agent.tools);
    },
    async withTool(name, work) {
      const opened = await newest;
      opened.users++;
      return work(findTool(opened.agent, name)).finally(() => release(opened));
    },
    async close() {
      clearInterval(timer);
      await pool.close();
      await (await newest).agent.close();
    },
  };
  return live;
}
