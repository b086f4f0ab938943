import type { ServerEntry } from '../config/entry.js';
import { EACH_USER } from '../config/entry.js';
import { assertAllowed, policyDenied } from '../context/allowed.js';
import type { Context } from '../context/context.js';
import type { ActivePolicy } from '../context/policy.js';
import type { Definition } from '../mcp/definition.js';
import { definitionOf, isReadOnly } from '../mcp/definition.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { leftoverSet } from '../mcp/verify/tool-sets.js';
import type { ServerAccess, ToolAccess } from '../policy/access.js';
import { accessOf, blankTool, describeStray } from '../policy/access.js';
import { consentsToConnect } from '../policy/connect.js';
import { pinsAsSeen } from '../policy/pins/first-seen.js';
import type { ServerPins } from '../policy/pins/lock.js';
import { MOST_FAULTS } from '../policy/refusal.js';
import { lacksConsent } from '../requests/consent.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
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
  offerPinned(): OfferedTool[];
  /** The tools as the server has them. */
  offer(signal?: AbortSignal): Promise<OfferedTool[]>;
  /** All of the server's present tools. */
  list(signal?: AbortSignal): Promise<ServerTool[]>;
  /** Throws unless the tool may be called, given the server's present list. */
  admit(name: string, listed: readonly ServerTool[]): Promise<Admitted>;
}

/** A list of tools, with the access to each. */
interface Judged {
  listed: readonly ServerTool[];
  policy: ActivePolicy;
  tools: Map<string, ToolAccess & { present?: ServerTool }>;
}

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
  return [{ tool: own ?? standIn(tool), withheld, guarded: access !== 'free', shared: !own }];
}

export function toolChanged(tool: string): PatchbayError {
  const message = `${quote(tool)} is not the tool that a person agreed to, so it was not run.`;
  return new PatchbayError('tool_changed', message, { next: { do: 'acceptChange' } });
}

/**
 * Throws if the entry is not allowed at all. Otherwise it gives a check that throws while the entry
 * lacks a consent, for which a running agent does not ask.
 */
async function consentCheck(context: Context, entry: ServerEntry): Promise<() => Promise<void>> {
  // A project's consent is to a bundle's files, which a pull can change at any time.
  const canLapse = entry.transport === 'bundle' && context.projectRoot !== undefined;
  let [lacking] = await consentsToConnect(context, entry);
  return async () => {
    if (lacking || canLapse) [lacking] = await consentsToConnect(context, entry);
    if (lacking) throw lacksConsent(lacking, entry.name);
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
  const connection = connectionTo(running, entry, await consentCheck(context, entry));
  const warnings: Warning[] = [];
  const told = new Set<string>();
  let pins = given;
  let last: Judged | undefined;
  let offline: ServerAccess | undefined;
  const byPins = (): ServerAccess => (offline ??= accessOf({ entry, policy: firstPolicy, pins }));

  function warnOnce(warning: Warning): void {
    if (!told.has(warning.message)) warnings.push(warning);
    told.add(warning.message);
  }

  function tellOfChange({ name: tool, access, change, reason, pin, listed }: ToolAccess): void {
    // Another user's login may list more.
    if (!change || (change === 'gone' && entry.credential === EACH_USER)) return;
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
    access.tools.forEach(tellOfChange);
    for (const stray of access.strays.slice(0, MOST_FAULTS)) {
      warnOnce({
        code: 'unknown_tool',
        tool: stray.name,
        message: describeStray(stray, access.tools),
      });
    }
    const byName = new Map(present.map((tool) => [tool.name, tool]));
    const tools = new Map(
      access.tools.map((tool) => [tool.name, { ...tool, present: byName.get(tool.name) }]),
    );
    last = { listed: present, policy, tools };
    return tools;
  }

  async function list(signal?: AbortSignal): Promise<ServerTool[]> {
    const { tools, warnings: ofServer } = await connection.list(signal);
    if (last) return tools;
    const judged = await judge(tools, firstPolicy);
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
    if (!present || access === 'hidden')
      throw new PatchbayError('unknown_tool', `The server no longer offers ${quote(name)}.`);
    return { tool: present, guarded: access === 'approval', reworded: change === 'reworded' };
  }

  return {
    entry,
    connection,
    warnings,
    list,
    admit,
    get isSettled() {
      return pins.level === 'locked' && pins.pinned !== undefined && byPins().strays.length === 0;
    },
    offerPinned: () =>
      byPins()
        .tools.filter(({ pin, access }) => pin || access === 'withheld')
        .flatMap(toOffered),
    offer: async (signal) =>
      [...(await judge(await list(signal), firstPolicy)).values()].flatMap(toOffered),
  };
}
