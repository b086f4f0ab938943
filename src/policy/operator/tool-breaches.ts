import type { ServerEntry } from '../../config/entry.js';
import type { ActivePolicy } from '../../context/policy.js';
import type { Definition } from '../../mcp/definition.js';
import { reachOf, runsFreely, shows } from '../reach.js';

/** The tools of one entry that break the policy. */
export interface Breaches {
  denied: string[];
  unguarded: string[];
}

/** `tools` are those that the server is known to have. */
export function toolBreaches(
  policy: ActivePolicy,
  entry: ServerEntry,
  tools: readonly Pick<Definition, 'name' | 'annotations'>[],
): Breaches {
  const reach = reachOf(entry);
  const visible = tools.filter(({ name }) => shows(reach, name));
  const allowed = visible.filter(({ name }) => !policy.deniesTool(name));
  const unguarded = allowed.filter(
    (tool) => runsFreely(reach, tool.name) && policy.guardsTool(tool),
  );
  return {
    denied: visible.map(({ name }) => name).filter(policy.deniesTool),
    unguarded: unguarded.map(({ name }) => name),
  };
}

/** The tools that an allow filter names. Without the server, nothing else is known to exist. */
export function allowedByName({ toolFilter }: ServerEntry): string[] {
  return toolFilter?.mode === 'allow' ? toolFilter.tools : [];
}
