import { reachOf, runsFreely, shows } from '../policy/reach.js';
import { serverPointer } from './api.js';
import type { Entry, Operation, Restrictions, Tool } from './types.js';

/** The switches that the person moved, by tool. They can be applied to anyone's later config. */
export interface Choices {
  allowed: ReadonlyMap<string, boolean>;
  guarded: ReadonlyMap<string, boolean>;
  /** The person said what may run, so a tool that comes later must not get through. */
  onlyThese?: boolean;
}

/** As in `config/entry.ts`, which would bring zod into the page. */
export const OWN_LOGIN = '@user';

export const NO_CHOICES: Choices = { allowed: new Map(), guarded: new Map() };

export const hasChoices = ({ allowed, guarded, onlyThese }: Choices): boolean =>
  allowed.size + guarded.size > 0 || Boolean(onlyThese);

// Where an entry's two switches for a tool stand. What may run is for the server to say.
export const allows = ({ toolFilter }: Restrictions, tool: string): boolean =>
  shows(reachOf({ toolFilter }), tool);
export const guards = ({ approval }: Restrictions, tool: string): boolean =>
  !runsFreely(reachOf({ approval }), tool);

/** Adds the tools whose switch stands at `listed`, and takes out the others that were moved. */
function edited(list: string[], moved: ReadonlyMap<string, boolean>, listed: boolean): string[] {
  const all = new Set([...list, ...moved.keys()]);
  return [...all].filter((tool) => (moved.get(tool) ?? listed) === listed);
}

function filterWith(
  base: Restrictions,
  choices: Choices,
  offered: Tool[],
): Restrictions['toolFilter'] {
  const { toolFilter } = base;
  if (!hasChoices(choices)) return toolFilter;
  // The policy wants the filter to hide these too, and their switches cannot be moved.
  const denied = offered.filter((tool) => tool.denied).map(({ name }) => [name, false] as const);
  const allowed = new Map([...choices.allowed, ...denied]);
  const mode = toolFilter?.mode ?? 'exclude';
  if (mode === 'exclude' && choices.onlyThese) {
    const names = offered.map(({ name }) => name);
    return {
      mode: 'allow',
      tools: names.filter((name) => allowed.get(name) ?? allows(base, name)),
    };
  }
  if (allowed.size === 0) return toolFilter;
  const tools = edited(toolFilter?.tools ?? [], allowed, mode === 'allow');
  return mode === 'exclude' && tools.length === 0 ? undefined : { mode, tools };
}

/** A blocked tool keeps its approval, so that it has it when it is allowed again. */
function approvalWith(
  { approval }: Restrictions,
  { guarded }: Choices,
  offered: string[],
): Restrictions['approval'] {
  if (guarded.size === 0) return approval;
  const before = approval?.mode === 'global' ? offered : (approval?.tools ?? []);
  const tools = edited(before, guarded, true);
  if (offered.every((tool) => tools.includes(tool))) return { mode: 'global' };
  return tools.length > 0 ? { mode: 'selected', tools } : undefined;
}

export function withChoices(base: Restrictions, choices: Choices, offered: Tool[]): Restrictions {
  const names = offered.map(({ name }) => name);
  return {
    toolFilter: filterWith(base, choices, offered),
    approval: approvalWith(base, choices, names),
  };
}

export function withoutTools({ toolFilter, approval }: Restrictions, gone: string[]): Restrictions {
  const kept = (tools: string[] = []): string[] => tools.filter((tool) => !gone.includes(tool));
  const filter = toolFilter && { ...toolFilter, tools: kept(toolFilter.tools) };
  if (approval?.mode !== 'selected') return { toolFilter: filter, approval };
  const tools = kept(approval.tools);
  return { toolFilter: filter, approval: tools.length > 0 ? { ...approval, tools } : undefined };
}

/** Sets those of `fields` that differ from the entry's. `undefined` removes one. */
export function operationsFor(entry: Entry, fields: Partial<Entry>): Operation[] {
  return Object.entries(fields).flatMap(([field, value]): Operation[] => {
    if (JSON.stringify(value) === JSON.stringify(entry[field as keyof Entry])) return [];
    const path = `${serverPointer(entry.name)}/${field}`;
    return [value === undefined ? { op: 'remove', path } : { op: 'add', path, value }];
  });
}
