import type { ServerEntry } from '../config/entry.js';
import { assertAllowed, policyDenied } from '../context/allowed.js';
import type { ActivePolicy } from '../context/policy.js';
import type { Definition } from '../mcp/definition.js';
import { isReadOnly } from '../mcp/definition.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { assertNoLeftoverSet, setsIn } from '../policy/leftover-sets.js';
import { reachOf, runsFreely, shows } from '../policy/reach.js';
import type { Warning } from '../system/errors.js';
import { quote } from '../system/text.js';
import type { Agreed } from './agreed.js';
import type { Connection, Running } from './connection.js';
import { connectionTo } from './connection.js';
import { consentCheck } from './consent-check.js';
import type { Gate } from './gate.js';
import { createGate, toolChanged } from './gate.js';

/** A tool that the config and the policy allow. A withheld one has its agreed text, if any. */
export interface OfferedTool {
  tool: ServerTool;
  withheld: boolean;
  guarded: boolean;
  /** Made from a pin, which the requests of all users share. */
  shared?: boolean;
}

type Pins = NonNullable<Gate['pins']>;

/** One server of a running agent, with the filter, the policy and the pins in force. */
export interface RunningServer {
  entry: ServerEntry;
  connection: Connection;
  /** It grows when the server is first contacted, and when a tool changes. */
  warnings: Warning[];
  /** The pins that are enforced, if any. */
  pins?: Pins;
  /** The tools of these pins, for which nobody is contacted. */
  offerPinned(pins: Pins): OfferedTool[];
  /** The tools as the server has them. */
  offer(signal?: AbortSignal): Promise<OfferedTool[]>;
  /** All of the server's present tools. */
  list(signal?: AbortSignal): Promise<ServerTool[]>;
  /**
   * Throws unless the tool may be called as the server has it now, which is how it is returned.
   * `listed` is the server's present list.
   */
  admit(
    tool: ServerTool,
    listed: readonly ServerTool[],
  ): Promise<{ tool: ServerTool; guarded: boolean }>;
}

const standIns = new WeakMap<Definition, ServerTool>();

/** A tool with nothing of the server's present text. It is kept, so that it is prepared once. */
function standIn(pin: Definition): ServerTool {
  const readOnly = isReadOnly(pin);
  const destructive = !readOnly && pin.annotations?.destructiveHint === true;
  const tool = standIns.get(pin) ?? { ...pin, readOnly, destructive };
  standIns.set(pin, tool);
  return tool;
}

const blank = (name: string): Definition => ({
  name,
  description: '',
  inputSchema: { type: 'object' },
});

/** Throws for an entry that can never run. It contacts nobody. */
export async function prepareServer(
  running: Running,
  entry: ServerEntry,
  agreed: Agreed,
): Promise<RunningServer> {
  const { context } = running;
  const policy = await context.policy();
  const connection = connectionTo(running, entry, await consentCheck(context, entry));
  const reach = reachOf(entry);
  const warnings: Warning[] = [];
  const gate = createGate(context, entry, agreed, { secrets: connection.secrets, warnings });
  const isAllowed = ({ name }: Definition): boolean =>
    shows(reach, name) && !policy.deniesTool(name);
  const isGuarded = (tool: ServerTool, rules: ActivePolicy): boolean =>
    !runsFreely(reach, tool.name) || rules.guardsTool(tool);
  const namesSet = setsIn(entry).length > 0;
  let contacted = false;

  async function list(signal?: AbortSignal): Promise<ServerTool[]> {
    const { tools, warnings: ofServer } = await connection.list(signal);
    if (namesSet) assertNoLeftoverSet(entry, tools);
    if (contacted) return tools;
    contacted = true;
    // A warning about a withheld tool can quote its new text.
    const withheld = tools.filter((tool) => isAllowed(tool) && !gate.admits(tool));
    const names = new Set(withheld.map(({ name }) => name));
    for (const warning of ofServer) if (!names.has(warning.tool ?? '')) warnings.push(warning);
    return tools;
  }

  function toOffered(tool: ServerTool): OfferedTool {
    const withheld = !gate.admits(tool);
    const shown = withheld ? standIn(gate.pins?.get(tool.name) ?? blank(tool.name)) : tool;
    return { tool: shown, withheld, guarded: isGuarded(tool, policy), shared: withheld };
  }

  function fromPin(pin: Definition): OfferedTool {
    const tool = standIn(pin);
    return { tool, withheld: false, guarded: isGuarded(tool, policy), shared: true };
  }

  async function admit(tool: ServerTool, listed: readonly ServerTool[]) {
    await assertAllowed(context, entry, true);
    const rules = await context.policy();
    if (rules.deniesTool(tool.name)) {
      const about = { server: entry.name, tools: [tool.name] };
      throw policyDenied(context, about, `The policy denies ${quote(tool.name)}.`);
    }
    const now = listed.find(({ name }) => name === tool.name);
    const isAgreed = now ? gate.admits(now) : !gate.enforced;
    if (!isAgreed) throw toolChanged(tool.name);
    return { tool: now ?? tool, guarded: isGuarded(now ?? tool, rules) };
  }

  return {
    entry,
    connection,
    warnings,
    list,
    admit,
    offer: async (signal) => (await list(signal)).filter(isAllowed).map(toOffered),
    pins: gate.pins,
    offerPinned: (pins) => [...pins.values()].filter(isAllowed).map(fromPin),
  };
}
