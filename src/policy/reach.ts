import type { ServerInput } from '../config/entry.js';
import { INSTRUCTIONS, isPart, isPrompt, PROMPTS, RESOURCES } from '../mcp/part-names.js';

export type Restrictions = Pick<ServerInput, 'toolFilter' | 'approval' | 'hide'>;

const HIDDEN = 0;
const WITH_APPROVAL = 1;
const FREE = 2;
const LEVELS = [HIDDEN, WITH_APPROVAL, FREE];

/** What an agent can do at a server: a level for each tool that is named, and one for the rest. */
export interface Reach {
  named: ReadonlyMap<string, number>;
  others: number;
}

/** What one reach has over another. `null` stands for all tools that neither names. */
export interface Gain {
  withApproval: (string | null)[];
  free: (string | null)[];
}

export function isRestricted({ toolFilter, approval, hide }: Restrictions): boolean {
  return toolFilter !== undefined || approval !== undefined || Boolean(hide?.length);
}

export function reachOf({ toolFilter, approval, hide }: Restrictions): Reach {
  const listed = new Set(toolFilter?.tools);
  const guarded = new Set(approval?.mode === 'selected' ? approval.tools : []);
  function level(isListed: boolean, isGuarded: boolean): number {
    if (isListed !== (toolFilter?.mode === 'allow')) return HIDDEN;
    return isGuarded || approval?.mode === 'global' ? WITH_APPROVAL : FREE;
  }
  const named = new Map<string, number>();
  for (const tool of [...listed, ...guarded]) {
    named.set(tool, level(listed.has(tool), guarded.has(tool)));
  }
  // These are there or not, so the middle level stands for "there".
  for (const part of [INSTRUCTIONS, PROMPTS, RESOURCES]) {
    named.set(part, hide?.some((word) => `@${word}` === part) ? HIDDEN : WITH_APPROVAL);
  }
  return { named, others: level(false, false) };
}

export function shows({ named, others }: Reach, tool: string): boolean {
  return (named.get(isPrompt(tool) ? PROMPTS : tool) ?? others) !== HIDDEN;
}

export function runsFreely({ named, others }: Reach, tool: string): boolean {
  return (named.get(tool) ?? others) === FREE;
}

/**
 * The lowest or highest level that any of `reaches` gives each tool. It counts levels, so that its
 * time is linear in the number of names.
 */
function combine(reaches: readonly Reach[], end: 'lowest' | 'highest'): Reach {
  if (reaches.length === 1) return reaches[0] as Reach;
  const count = (counts: number[], level: number, by: number): void => {
    counts[level] = (counts[level] ?? 0) + by;
  };
  const ofOthers = LEVELS.map(() => 0);
  for (const { others } of reaches) count(ofOthers, others, 1);
  const ofTool = new Map<string, number[]>();
  for (const { named, others } of reaches) {
    for (const [tool, level] of named) {
      const counts = ofTool.get(tool) ?? [...ofOthers];
      count(counts, others, -1);
      count(counts, level, 1);
      ofTool.set(tool, counts);
    }
  }
  const pick = (counts: number[]): number =>
    end === 'lowest' ? counts.findIndex(Boolean) : counts.findLastIndex(Boolean);
  const named = new Map([...ofTool].map(([tool, counts]) => [tool, pick(counts)]));
  return { named, others: pick(ofOthers) };
}

/** What every one of these allows. */
export const narrowest = (reaches: readonly Reach[]): Reach => combine(reaches, 'lowest');

/** What at least one of these allows. */
export const widest = (reaches: readonly Reach[]): Reach => combine(reaches, 'highest');

/** What `after` allows and `before` did not; `undefined` if there is nothing. */
export function gainOf(before: Reach, after: Reach): Gain | undefined {
  const gain: Gain = { withApproval: [], free: [] };
  function compare(tool: string | null, was: number, is: number): void {
    if (is > was) (is === FREE ? gain.free : gain.withApproval).push(tool);
  }
  for (const tool of new Set([...before.named.keys(), ...after.named.keys()])) {
    compare(tool, before.named.get(tool) ?? before.others, after.named.get(tool) ?? after.others);
  }
  compare(null, before.others, after.others);
  return gain.withApproval.length + gain.free.length > 0 ? gain : undefined;
}

/** Names everything that is gained, as in `use "a", and call "b" without approval`. */
export function describeGain({ withApproval, free }: Gain): string {
  // Not `quote`, which cuts long names: the person must see exactly what they agree to.
  const list = (tools: (string | null)[]): string =>
    tools
      .map((tool) => {
        if (tool === null) return 'all other tools';
        return isPart(tool) ? `its ${tool.slice(1)}` : JSON.stringify(tool);
      })
      .join(', ');
  const parts: string[] = [];
  if (withApproval.length > 0) parts.push(`use ${list(withApproval)}`);
  if (free.length > 0) parts.push(`call ${list(free)} without approval`);
  return parts.join(', and ');
}

/** Whether `after` lets an agent do anything that `before` did not. */
export function loosens(before: Restrictions, after: Restrictions): boolean {
  return gainOf(reachOf(before), reachOf(after)) !== undefined;
}
