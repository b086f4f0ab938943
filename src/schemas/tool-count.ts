import type { Warning } from '../system/errors.js';
import type { Provider } from './providers.js';

/** How many tools a provider takes in one request, where it documents a limit. */
const MOST_TOOLS: Partial<Record<Provider, [name: string, most: number]>> = {
  openai: ['OpenAI', 128],
  'openai-strict': ['OpenAI', 128],
};

export function toolCountWarning(
  provider: Provider | undefined,
  tools: number,
  holder = 'agent',
): Warning | undefined {
  const [name, most = Number.POSITIVE_INFINITY] = (provider && MOST_TOOLS[provider]) ?? [];
  if (tools <= most) return undefined;
  const message = `${name} takes ${most} tools in a request, and this ${holder} has ${tools}.`;
  return { code: 'provider_tool_count', message };
}
