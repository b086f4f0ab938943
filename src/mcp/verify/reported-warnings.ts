import type { Provider } from '../../schemas/providers.js';
import { toolCountWarning } from '../../schemas/providers.js';
import type { Warning } from '../../system/errors.js';
import type { Session } from '../session.js';
import { groupWarnings } from './group-warnings.js';
import { providerWarnings } from './provider-warnings.js';

/** The warnings of one verification, as its caller gets them. */
export function reportedWarnings(
  session: Session,
  server: string,
  judged: readonly { name: string; denied?: boolean }[],
  { provider, agentShows }: { provider?: Provider; agentShows?: (tool: string) => boolean },
): Warning[] {
  const denied = new Set(judged.filter((tool) => tool.denied).map(({ name }) => name));
  const matters = (tool: string): boolean => !agentShows || (agentShows(tool) && !denied.has(tool));

  const warnings = groupWarnings(session.warnings.filter(({ tool }) => !tool || matters(tool)));
  if (!provider) return warnings;
  const tools = session.tools.filter(({ name }) => matters(name));
  warnings.push(...providerWarnings(tools, server, provider, session.settings.clean));
  const tooMany = agentShows ? undefined : toolCountWarning(provider, tools.length, 'server');
  return tooMany ? [...warnings, tooMany] : warnings;
}
