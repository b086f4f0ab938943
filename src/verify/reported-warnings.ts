import type { ServerEntry } from '../config/entry.js';
import type { Session } from '../mcp/session.js';
import { reachOf, shows } from '../policy/reach.js';
import type { Provider } from '../schemas/providers.js';
import { toolCountWarning } from '../schemas/tool-count.js';
import type { Warning } from '../system/errors.js';
import { groupWarnings } from './group-warnings.js';
import { providerWarnings } from './provider-warnings.js';

/** The warnings of one verification, as its caller gets them. */
export function reportedWarnings(
  session: Session,
  entry: ServerEntry,
  judged: readonly { name: string; denied?: boolean }[],
  { provider, partOfAgent }: { provider?: Provider; partOfAgent?: boolean },
): Warning[] {
  const reach = reachOf(entry);
  const denied = new Set(judged.filter((tool) => tool.denied).map(({ name }) => name));
  const matters = (tool: string): boolean =>
    !partOfAgent || (shows(reach, tool) && !denied.has(tool));

  const warnings = groupWarnings(session.warnings.filter(({ tool }) => !tool || matters(tool)));
  if (!provider) return warnings;
  const tools = session.tools.filter(({ name }) => matters(name));
  warnings.push(...providerWarnings(tools, entry.name, provider, session.settings.clean));
  const tooMany = partOfAgent ? undefined : toolCountWarning(provider, tools.length, 'server');
  return tooMany ? [...warnings, tooMany] : warnings;
}
