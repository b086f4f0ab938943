import { statSync } from 'node:fs';
import { isConfigFile } from '../../config/file.js';
import { nameOf, serversOf } from '../../config/servers.js';
import type { Context } from '../../context/context.js';
import { ignore } from '../../system/async.js';
import { messageOf } from '../../system/errors.js';
import type { Wording } from '../../system/next-step.js';
import type { OpenAgent, OpenOptions } from '../agent.js';
import { openAgent } from '../agent.js';
import type { AgentClient } from '../connection.js';
import { createPool } from '../pool.js';
import type { ReconnectingSession } from '../reconnecting-session.js';

/** The client's log, which the person reads and a model does not. */
export interface Log {
  log(line: string): void;
  words: Wording;
}

/** An agent that follows its config, its lock and its servers for as long as a client is there. */
export interface LiveAgent {
  /** A request keeps the agent that it started with, whatever changes meanwhile. */
  use<T>(
    options: OpenOptions,
    work: (open: OpenAgent, isOnly: boolean) => Promise<T>,
    fresh?: boolean,
  ): Promise<T>;
  /** The newest one, if any has been opened. */
  newest(): Promise<OpenAgent | undefined>;
  close(): Promise<void>;
}

interface Opened extends OpenAgent {
  /** Whether it has one server, which the client is to take it for. */
  isOnly: boolean;
  /** Its running requests, and one while it is the newest. */
  users: number;
}

const TICK_MS = 1000;
const TICKS_TO_LOOK_AGAIN = 5;
/** Looking again at these starts nothing. */
const WAITS_FOR_PERSON = ['auth_required', 'unknown_credential', 'consent_required'];

async function release(opened: Opened): Promise<void> {
  if (--opened.users === 0) await opened.agent.close();
}

function lastEditOf({ config }: Context): string {
  const files = isConfigFile(config) ? [config.id, `${config.id}.lock`] : [];
  return files.map((file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs).join();
}

/** The log gets each trouble once. Without `names`, all servers are served. */
export function liveAgent(
  context: Context,
  names: string[],
  { log, words }: Log,
  onChange: () => void,
): LiveAgent {
  const pool = createPool<ReconnectingSession>({ max: Infinity });
  const logged = new Set<string>();
  let lastEdit = '';
  let ticks = 0;
  let given: OpenOptions | undefined;
  let newest: Promise<Opened> | undefined;
  /** Two agents share a session for a moment, and the client is to hear each thing once. */
  let speaker: unknown;

  function logOnce(line: string): void {
    if (!logged.has(line)) log(line);
    logged.add(line);
  }

  async function open({ client, ...options }: OpenOptions): Promise<Opened> {
    lastEdit = lastEditOf(context);
    // A config that cannot be read allows nothing.
    const config = await context.config.read().catch((error) => logOnce(messageOf(error)));
    const mcpServers = serversOf(config ?? {}).filter(
      (raw) => names.length === 0 || names.includes(nameOf(raw) ?? ''),
    );
    const isOnly = (names.length || mcpServers.length) === 1;
    const own: AgentClient | undefined = client && {
      ...client,
      notice: (...told) => speaker === own && client.notice(...told),
    };
    speaker ??= own;
    const all = { ...options, client: own, ownNames: isOnly, exactNumbers: true, onChange };
    const opened = await openAgent(context, { mcpServers }, all, pool);
    speaker = own;
    for (const status of opened.agent.servers) {
      const troubles = status.ok ? status.warnings.map(({ message }) => message) : [status.error];
      const way =
        !status.ok && WAITS_FOR_PERSON.includes(status.code)
          ? ` ${words.setUp({ server: status.name })}`
          : '';
      for (const trouble of troubles) logOnce(`${status.name}: ${trouble}${way}`);
    }
    return { ...opened, isOnly, users: 1 };
  }

  function reopen(options: OpenOptions): Promise<Opened> {
    const old = newest;
    given = options;
    newest = Promise.resolve(old).then(() => open(options));
    newest.then(async () => old && release(await old)).then(onChange, ignore);
    return newest;
  }

  async function tick(): Promise<void> {
    const opened = await newest;
    if (!opened || !given) return;
    const isQuiet = opened.agent.servers.every(
      (each) => each.ok || WAITS_FOR_PERSON.includes(each.code),
    );
    const isDue = ++ticks % TICKS_TO_LOOK_AGAIN === 0 && isQuiet;
    if (isDue || lastEditOf(context) !== lastEdit) await reopen(given);
  }
  const timer = setInterval(
    () => tick().catch((error) => logOnce(messageOf(error))),
    TICK_MS,
  ).unref();

  return {
    async use(options, work, fresh) {
      const isOutdated = options !== given || (fresh && lastEditOf(context) !== lastEdit);
      let opened = await (!newest || isOutdated ? reopen(options) : newest);
      while (opened.users === 0) opened = await (newest as Promise<Opened>);
      opened.users++;
      return work(opened, opened.isOnly).finally(() => release(opened));
    },
    newest: async () => newest,
    async close() {
      clearInterval(timer);
      await pool.close();
      await (await newest)?.agent.close();
    },
  };
}
