import type { ServerEntry } from '../config/entry.js';
import type { Context } from '../context/context.js';
import type { Verification } from '../mcp/verify/connection.js';
import type { Verified } from '../mcp/verify/result.js';
import { suggestion } from '../mcp/verify/result.js';
import { matchesPin, pinsOf } from '../policy/pins/lock.js';
import { enforcedLock } from '../policy/pins/lock-store.js';
import { reachOf, runsFreely, shows } from '../policy/reach.js';
import { cleanText, count } from '../system/text.js';

/** A building model is not shown the new text of a tool that differs from its pin, either. */
export async function withAgreedTexts(
  context: Context,
  entry: ServerEntry,
  verification: Verification,
): Promise<Verification> {
  const lock = await enforcedLock(context, await context.policy());
  const pinned = lock && pinsOf(lock, entry);
  if (!pinned) return verification;
  const reach = reachOf(entry);
  const tools = verification.tools.map((tool) => {
    if (!shows(reach, tool.name) || matchesPin(pinned, tool.definition)) return tool;
    const description = cleanText(
      pinned.tools.get(tool.name)?.description ?? '',
      context.limits.descriptionChars,
    );
    return { ...tool, description, withheld: true };
  });
  const withheld = new Set(tools.filter((tool) => tool.withheld).map(({ name }) => name));
  const warnings = verification.warnings.filter(({ tool = '' }) => !withheld.has(tool));
  if (withheld.size === 0) return verification;
  const message = `${count(withheld.size, 'tool')} changed, and the agent does not get them until the person agrees.`;
  return { ...verification, tools, warnings: [{ code: 'tool_changed', message }, ...warnings] };
}

/** Says what the entry allows now, and suggests nothing that the person left out. */
export function asConfigured(verified: Verified, entry: ServerEntry): Verified {
  const reach = reachOf(entry);
  const tools = verified.tools.map((tool) => {
    const allowed = shows(reach, tool.name);
    return { ...tool, allowed, ...(allowed && { needsApproval: !runsFreely(reach, tool.name) }) };
  });
  const allowed = verified.suggested.toolFilter.tools.filter((name) => shows(reach, name));
  const risky = new Set(verified.suggested.approval?.tools);
  const guarded = allowed.filter((name) => risky.has(name) || !runsFreely(reach, name));
  return { ...verified, tools, suggested: suggestion(allowed, guarded) };
}
