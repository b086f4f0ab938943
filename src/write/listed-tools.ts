import type { ServerEntry } from '../config/entry.js';
import { EACH_USER } from '../credentials/owner.js';
import type { Verification, VerifiedTool } from '../mcp/verify/connection.js';
import { reachOf, shows } from '../policy/reach.js';

// What a verification's list of tools means for one entry.

const CUT_SHORT = ['incomplete_list', 'cursor_loop'];

/** Those that neither the filter hides nor the policy denies. */
export function visibleTools(entry: ServerEntry, { tools }: Verification): VerifiedTool[] {
  const reach = reachOf(entry);
  return tools.filter(({ name, denied }) => shows(reach, name) && !denied);
}

/** Whether a tool that is not listed is gone. Another user's credential may list more. */
export function listsAll(entry: ServerEntry, { warnings }: Verification): boolean {
  return entry.credential !== EACH_USER && !warnings.some(({ code }) => CUT_SHORT.includes(code));
}
