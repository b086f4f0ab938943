// The one answer to "what may run?". It is pure: the run time, the rules and every report ask it.

import { distance } from 'fastest-levenshtein';
import type { ServerEntry } from '../config/entry.js';
import type { ActivePolicy } from '../context/policy.js';
import type { Definition } from '../mcp/definition.js';
import { isLessSafe, isReadOnly } from '../mcp/definition.js';
import { isPart } from '../mcp/part-names.js';
import { nearest, offerNearest, quote } from '../system/text.js';
import type { ServerPins } from './pins/lock.js';
import { guardNames, matchesPin } from './pins/lock.js';
import { reachOf, runsFreely, shows } from './reach.js';

export type Access = 'free' | 'approval' | 'hidden' | 'denied' | 'withheld';

export interface ToolAccess {
  name: string;
  access: Access;
  /** It never quotes the server, so a model may read it. */
  reason?: string;
  /** How a tool that the agent could see differs from what was agreed. */
  change?: 'new' | 'reworded' | 'less safe' | 'gone';
  pin?: Definition;
  /** As the server has it now. */
  listed?: Definition;
}

/** A name in an approval or an exclude list that the server never had. */
export interface Stray {
  name: string;
  /** The tool whose name it misspells, by the look of it. */
  meant?: string;
}

export interface ServerAccess {
  tools: ToolAccess[];
  /** Its instructions, each of its prompts, and its resources. None of them needs approval. */
  parts: ToolAccess[];
  strays: Stray[];
  pins: ServerPins;
}

export interface Basis {
  entry: ServerEntry;
  policy: ActivePolicy;
  pins: ServerPins;
  /** The server's list. Without it, the tools are those that the pins and the entry name. */
  listed?: readonly Definition[];
}

const BY_POLICY = 'The policy wants approval for it.';
const MOST_COMPARED = 20;

/** A tool of which only the name is known. */
export function blankTool(name: string): Definition {
  return { name, description: '', inputSchema: { type: 'object' } };
}

export const mayRun = ({ access }: ToolAccess): boolean =>
  access === 'free' || access === 'approval';

function lookalike(name: string, tools: readonly string[]): string | undefined {
  const plain = (text: string): string => text.slice(0, 200).toLowerCase().replace(/[\W_]/g, '');
  const [best] = nearest(name, tools, 1);
  if (best === undefined || plain(best) === '') return undefined;
  const typos = Math.min(2, Math.floor(plain(best).length / 4));
  const isAlike = plain(name).endsWith(plain(best)) || distance(plain(name), plain(best)) <= typos;
  return isAlike ? best : undefined;
}

function straysOf({ entry, pins: { pinned }, listed }: Basis, names: ReadonlySet<string>): Stray[] {
  if (!listed && !pinned) return [];
  const isKnown = (name: string): boolean =>
    names.has(name) || pinned?.tools.has(name) || pinned?.seen?.has(name) || false;
  return [...new Set(guardNames(entry))]
    .filter((name) => !isKnown(name))
    .map((name, index) => ({
      name,
      meant: index < MOST_COMPARED ? lookalike(name, [...names]) : undefined,
    }));
}

function changeOf(
  { pins: { pinned, level }, listed: list }: Basis,
  name: string,
  listed?: Definition,
): ToolAccess['change'] {
  if (level === 'off' || (level === 'unlocked' && !pinned)) return undefined;
  const pin = pinned?.tools.get(name);
  if (!pin) return 'new';
  if (list && !listed) return 'gone';
  if (listed && !matchesPin(pinned, listed))
    return isLessSafe(pin, listed) ? 'less safe' : 'reworded';
  return pinned?.unaccepted?.has(name) ? 'new' : undefined;
}

const CHANGES = {
  new: 'Nobody has agreed to it yet.',
  reworded: 'It differs from what was agreed to.',
  'less safe': 'The server now marks it as less safe than was agreed to.',
  gone: 'The server no longer lists it.',
};

export function accessOf(basis: Basis): ServerAccess {
  const { entry, policy, pins } = basis;
  const { pinned, level } = pins;
  const reach = reachOf(entry);
  const present = new Map(basis.listed?.map((tool) => [tool.name, tool]));
  const names = new Set(present.keys());
  if (!basis.listed || level !== 'off')
    for (const name of pinned?.tools.keys() ?? []) names.add(name);
  if (!basis.listed && entry.toolFilter?.mode === 'allow')
    for (const name of entry.toolFilter.tools) names.add(name);
  const strays = straysOf(basis, new Set([...names].filter((name) => !isPart(name))));

  /** Why a tool that may run needs approval. It is judged by its agreed and its present marks. */
  function approvalReason(name: string, texts: Definition[]): string | undefined {
    if (isPart(name)) return undefined;
    if (!runsFreely(reach, name)) return 'The entry wants approval for it.';
    if (texts.some(policy.guardsTool)) return BY_POLICY;
    const writes = !texts.every(isReadOnly);
    const stray = writes ? strays[0] : strays.find(({ meant }) => meant === name);
    if (stray) return `The entry guards ${quote(stray.name)}, which the server never had.`;
    const isNew =
      level === 'unlocked' && pinned && (!pinned.tools.has(name) || pinned.unaccepted?.has(name));
    return isNew && writes ? CHANGES.new : undefined;
  }

  function judge(name: string): ToolAccess {
    const listed = present.get(name);
    const pin = level === 'off' && listed ? undefined : pinned?.tools.get(name);
    // Written out, since spreading took a tenth of a fleet's check.
    const as = (access: Access, reason?: string, change?: ToolAccess['change']): ToolAccess => ({
      name,
      pin,
      listed,
      access,
      reason,
      change,
    });
    if (!isPart(name) && policy.deniesTool(name)) return as('denied', 'The policy denies it.');
    if (!shows(reach, name)) return as('hidden', 'The filter hides it.');

    const change = changeOf(basis, name, listed);
    if (change && (level === 'locked' || change === 'less safe' || change === 'gone')) {
      return as('withheld', CHANGES[change], change);
    }
    const texts = [pin, listed].filter((each) => each !== undefined);
    const why = approvalReason(name, texts.length > 0 ? texts : [blankTool(name)]);
    return as(why ? 'approval' : 'free', why ?? (change && CHANGES[change]), change);
  }

  const all = [...names].map(judge);
  const parts = all.filter(({ name }) => isPart(name));
  return { tools: all.filter(({ name }) => !isPart(name)), parts, strays, pins };
}

export function describeStray({ name, meant }: Stray, tools: readonly ToolAccess[]): string {
  const others = meant ? [meant] : tools.map((tool) => tool.name);
  const effect = 'Until that is mended, every tool that writes needs approval.';
  return `The server never had a tool ${quote(name)}.${offerNearest(name, others)} ${effect}`;
}

/**
 * The tools that only the policy stops, so that the entry would let them run elsewhere. Of one that
 * the filter names and `known` lacks, only a rule on its name can be checked.
 */
export function breachesOf(
  entry: ServerEntry,
  policy: ActivePolicy,
  known: Iterable<Definition>,
): { denied: string[]; unguarded: string[] } {
  const named = entry.toolFilter?.mode === 'allow' ? entry.toolFilter.tools : [];
  const harmless = named.map((name) => ({
    ...blankTool(name),
    annotations: { readOnlyHint: true },
  }));
  const listed = [...harmless, ...known];
  const reach = reachOf(entry);
  const { tools } = accessOf({ entry, policy, pins: { level: 'off' }, listed });
  const denied = tools.filter(({ name, access }) => access === 'denied' && shows(reach, name));
  const unguarded = tools.filter(({ reason }) => reason === BY_POLICY);
  return { denied: denied.map(({ name }) => name), unguarded: unguarded.map(({ name }) => name) };
}
