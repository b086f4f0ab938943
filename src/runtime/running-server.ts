import { setTimeout as sleep } from 'node:timers/promises';
import { assertPinnedFiles } from '../code/code.js';
import type { ServerEntry } from '../config/entry.js';
import { assertAllowed, policyDenied } from '../context/allowed.js';
import type { Context } from '../context/context.js';
import type { ActivePolicy } from '../context/policy.js';
import type { Definition } from '../mcp/definition.js';
import { definitionOf, isReadOnly } from '../mcp/definition.js';
import { isPart, RESOURCES } from '../mcp/part-names.js';
import { toPrompt } from '../mcp/parts.js';
import type { Peer } from '../mcp/peer.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { leftoverSet } from '../mcp/verify/tool-sets.js';
import type { ServerAccess, ToolAccess } from '../policy/access.js';
import { accessOf, blankTool, describeStray } from '../policy/access.js';
import { consentsToConnect } from '../policy/connect.js';
import { pinsAsSeen } from '../policy/pins/first-seen.js';
import type { ServerPins } from '../policy/pins/lock.js';
import { MOST_FAULTS } from '../policy/refusal.js';
import { lacksConsent } from '../requests/consent.js';
import { ignore } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { sameJson } from '../system/json.js';
import { emit } from '../system/report.js';
import { quote } from '../system/text.js';
import type { Connection, Running } from './connection.js';
import { connectionTo } from './connection.js';

/** A tool that the config and the policy allow. One that has changed has its agreed text, if any. */
export interface OfferedTool {
  tool: ServerTool;
  withheld: boolean;
  guarded: boolean;
  /** Made from a pin, which the requests of all users share. */
  shared: boolean;
}

/** A tool that may be called now. */
export interface Admitted {
  /** As the server has it. */
  tool: ServerTool;
  guarded: boolean;
  /** Whether that is another text than the agreed one, which the model has. */
  reworded: boolean;
}

/** One server of a running agent, with the filter, the policy and the pins in force. */
export interface RunningServer {
  entry: ServerEntry;
  connection: Connection;
  /** It grows when the server is first contacted, and when a tool changes. */
  warnings: Warning[];
  /** Whether the pins alone say what the agent gets, so that nobody need be contacted for that. */
  isSettled: boolean;
  /** The names of its capabilities, as they were pinned. */
  pinnedOffers?: readonly string[];
  /** Once it has been contacted. */
  peer?: Peer;
  /** Its tools and parts as it last listed them, or else as they are pinned. */
  offered(): OfferedTool[];
  /** Whether the server now has another output schema for this tool. */
  hasLeft(tool: ServerTool): boolean;
  /** Called when what it offers has changed. */
  onChange?(): void;
  /** All of the server's present tools and parts. */
  list(signal?: AbortSignal): Promise<ServerTool[]>;
  /** Throws unless the tool or part may be used, given the server's present list. */
  admit(name: string, listed: readonly ServerTool[]): Promise<Admitted>;
}

/** A list of tools, with the access to each. */
interface Judged {
  listed: readonly ServerTool[];
  policy: ActivePolicy;
  tools: Map<string, ToolAccess & { present?: ServerTool }>;
}

const GATHER_MS = 50;
const EFFECTS = {
  new: 'It is new. Unless it is read-only, it needs approval',
  reworded: 'It has changed. The agreed text is offered',
};

// A pooled session gives each request the same tools and pins, so what is made of one is kept.
const definitions = new WeakMap<ServerTool, Definition>();
const standIns = new WeakMap<Definition, ServerTool>();
/** Whether the tool was withheld when its change was last reported. */
const reported = new WeakMap<Definition, boolean>();

function kept<Key extends object, Value>(
  cache: WeakMap<Key, Value>,
  key: Key,
  make: () => Value,
): Value {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

/** A tool with nothing of the server's present text. */
function standIn({ name, pin = blankTool(name), listed }: ToolAccess): ServerTool {
  const readOnly = isReadOnly(pin);
  const tool = {
    ...pin,
    readOnly,
    destructive: !readOnly && pin.annotations?.destructiveHint === true,
  };
  // A client would refuse a result that does not fit the schema that it was given.
  if (listed && !sameJson(listed.outputSchema, pin.outputSchema))
    return { ...tool, outputSchema: undefined };
  return kept(standIns, pin, () => tool);
}

function toOffered(tool: ToolAccess & { present?: ServerTool }): OfferedTool[] {
  const { access, change, present } = tool;
  if (access === 'hidden' || access === 'denied') return [];
  const withheld = access === 'withheld';
  const own = withheld || change === 'reworded' ? undefined : present;
  const agreed = own ?? standIn(tool);
  // What is for programs needs nobody's agreement.
  const hasExtras = !own && !withheld && (present?._meta || present?.extras?.execution);
  const offered = hasExtras ? { ...agreed, _meta: present._meta, extras: present.extras } : agreed;
  return [{ tool: offered, withheld, guarded: access !== 'free', shared: !own }];
}

export function toolChanged(tool: string): PatchbayError {
  const message = isPart(tool)
    ? `${quote(tool)} is not as a person agreed to, so it is withheld.`
    : `${quote(tool)} is not the tool that a person agreed to, so it was not run.`;
  return new PatchbayError('tool_changed', message, { next: { do: 'acceptChange' } });
}

/**
 * Throws if the entry is not allowed at all. Otherwise it gives a check that throws while the entry
 * lacks a consent, for which a running agent does not ask.
 */
async function consentCheck(
  context: Context,
  entry: ServerEntry,
  { level }: ServerPins,
): Promise<() => Promise<void>> {
  // A project's consent is to a bundle's files, which a pull can change at any time.
  const canLapse = entry.transport === 'bundle' && context.projectRoot !== undefined;
  let [lacking] = await consentsToConnect(context, entry);
  return async () => {
    if (lacking || canLapse) [lacking] = await consentsToConnect(context, entry);
    if (lacking) throw lacksConsent(lacking, entry.name);
    // A bundle's scripts are read anew for each call.
    if (entry.transport !== 'bundle' || level !== 'locked') return;
    await assertPinnedFiles(context, entry, (await context.codePins.find(context, entry)).pin);
  };
}

/** Throws for an entry that can never run. It contacts nobody. */
export async function prepareServer(
  running: Running,
  entry: ServerEntry,
  given: ServerPins,
): Promise<RunningServer> {
  const { context } = running;
  const firstPolicy = await context.policy();
  const connection = connectionTo(
    running,
    entry,
    await consentCheck(context, entry, given),
    notice,
    given.pinned?.code,
  );
  const warnings: Warning[] = [];
  const told = new Set<string>();
  let pins = given;
  let last: Judged | undefined;
  let offline: ServerAccess | undefined;
  const byPins = (): ServerAccess => (offline ??= accessOf({ entry, policy: firstPolicy, pins }));

  let isRelisting = false;

  /** A server may announce a change with every listing, so announcements are gathered. */
  async function relist(): Promise<void> {
    if (isRelisting) return;
    isRelisting = true;
    await sleep(GATHER_MS, undefined, { ref: false });
    isRelisting = false;
    // If another agent has moved the connection on since, it stays there.
    if (await connection.isOpen().catch(ignore)) await list(running.closed).catch(ignore);
  }

  function notice(method: string, params: JsonObject): void {
    const [, kind] = method.split('/');
    if (kind === 'tools' || kind === 'prompts') return void relist();
    if (kind === 'resources' && last?.tools.get(RESOURCES)?.access !== 'free') return;
    running.client.notice(entry.name, method, params);
  }

  function warnOnce(warning: Warning): void {
    if (!told.has(warning.message)) warnings.push(warning);
    told.add(warning.message);
  }

  function tellOfChange({ name: tool, access, change, reason, pin, listed }: ToolAccess): void {
    // Another login, or a client that can do more, may be listed more. So only a tool that was
    // there a moment ago is known to have gone.
    const wasThere = last?.tools.get(tool)?.present !== undefined;
    if (!change || (change === 'gone' && !wasThere)) return;
    const withheld = access === 'withheld';
    const effect = withheld
      ? `${reason} It is withheld`
      : EFFECTS[change === 'new' ? 'new' : 'reworded'];
    warnOnce({
      code: 'tool_changed',
      tool,
      message: `${quote(tool)}: ${effect} until a person agrees to it.`,
    });
    // A host that connects for each request would get the event as often.
    const text = (listed ?? pin) as Definition;
    if (reported.get(text) === withheld) return;
    reported.set(text, withheld);
    emit(context, { type: 'tool.changed', server: entry.name, tool, withheld });
  }

  async function judge(
    present: readonly ServerTool[],
    policy: ActivePolicy,
  ): Promise<Judged['tools']> {
    if (last?.listed === present && last.policy === policy) return last.tools;
    const listed = present.map((tool) =>
      kept(definitions, tool, () => definitionOf(tool, connection.secrets())),
    );
    const set = leftoverSet(entry, listed);
    if (set) throw set;
    pins = await pinsAsSeen(context, entry, pins, listed, true);
    const access = accessOf({ entry, policy, pins, listed });
    const all = [...access.tools, ...access.parts];
    all.forEach(tellOfChange);
    for (const stray of access.strays.slice(0, MOST_FAULTS)) {
      warnOnce({
        code: 'unknown_tool',
        tool: stray.name,
        message: describeStray(stray, access.tools),
      });
    }
    const byName = new Map(present.map((tool) => [tool.name, tool]));
    const tools = new Map(
      all.map((tool) => [tool.name, Object.assign(tool, { present: byName.get(tool.name) })]),
    );
    const isNewList = last?.listed !== present;
    last = { listed: present, policy, tools };
    if (isNewList) server.onChange?.();
    return tools;
  }

  async function list(signal?: AbortSignal): Promise<ServerTool[]> {
    const { listed: tools, warnings: ofServer, peer } = await connection.list(signal);
    server.peer = peer;
    const isFirst = !last;
    const judged = await judge(tools, last?.policy ?? firstPolicy);
    if (!isFirst) return tools;
    // A warning about a changed tool can quote its new text.
    for (const warning of ofServer) if (!judged.get(warning.tool ?? '')?.change) warnOnce(warning);
    return tools;
  }

  async function admit(name: string, listed: readonly ServerTool[]): Promise<Admitted> {
    await assertAllowed(context, entry, true);
    const { access, change, present } =
      (await judge(listed, await context.policy())).get(name) ?? {};
    if (access === 'denied') {
      const about = { server: entry.name, tools: [name] };
      throw policyDenied(context, about, `The policy denies ${quote(name)}.`);
    }
    if (access === 'withheld') throw toolChanged(name);
    if (isPart(name) && (!present || access === 'hidden')) {
      const what =
        name === RESOURCES ? 'resources' : `prompt ${quote(toPrompt(blankTool(name)).name)}`;
      throw new PatchbayError('not_found', `The agent gets no ${what} from ${quote(entry.name)}.`);
    }
    if (!present || access === 'hidden')
      throw new PatchbayError('unknown_tool', `The server no longer offers ${quote(name)}.`);
    return { tool: present, guarded: access === 'approval', reworded: change === 'reworded' };
  }

  const server: RunningServer = {
    entry,
    connection,
    pinnedOffers: pins.pinned?.offers,
    warnings,
    list,
    admit,
    get isSettled() {
      return pins.level === 'locked' && pins.pinned !== undefined && byPins().strays.length === 0;
    },
    hasLeft({ name, outputSchema }) {
      const { change, listed } = last?.tools.get(name) ?? {};
      return change === 'reworded' && !sameJson(listed?.outputSchema, outputSchema);
    },
    offered() {
      if (last) return [...last.tools.values()].flatMap(toOffered);
      const { tools, parts } = byPins();
      return [...tools, ...parts]
        .filter(({ pin, access }) => pin || access === 'withheld')
        .flatMap(toOffered);
    },
  };
  return server;
}
