import type { Warning } from '../../system/errors.js';

const MOST_NAMES_IN_TEXT = 3;
const MOST_NAMES_IN_LIST = 20;
const QUOTED = /"(?:[^"\\]|\\.)*"/g;

/** The fields by which a warning names its tools. */
export function aboutTools(names: string[]): Pick<Warning, 'tool' | 'tools'> {
  return names.length === 1 ? { tool: names[0] } : { tools: names.slice(0, MOST_NAMES_IN_LIST) };
}

/** `a` for one tool, and `5 tools (a, b, c and 2 more)` for several. */
export function nameTools(names: string[]): string {
  const first = names.slice(0, MOST_NAMES_IN_TEXT).join(', ');
  if (names.length === 1) return first;
  const others = names.length - MOST_NAMES_IN_TEXT;
  return `${names.length} tools (${first}${others > 0 ? ` and ${others} more` : ''})`;
}

/** A message without what it quotes from one tool's schema, such as a reference. */
export function withoutQuotes(message: string): string {
  return message.replace(QUOTED, '');
}

/** A message starts with the tool's name, or with `Tool 8` for one that has none. */
function causeOf({ code, message, tool = '' }: Warning): string {
  const fault = message.startsWith(tool)
    ? message.slice(tool.length)
    : message.replace(/^Tool \d+/, '');
  return `${code} ${withoutQuotes(fault)}`;
}

/** Makes one warning of those that say the same of several tools. It stands where the first did. */
export function groupWarnings(warnings: readonly Warning[]): Warning[] {
  const groups = new Map<string | Warning, { first: Warning; tools: Set<string> }>();
  for (const warning of warnings) {
    const cause = warning.tool ? causeOf(warning) : warning;
    const group = groups.get(cause) ?? { first: warning, tools: new Set() };
    if (warning.tool) group.tools.add(warning.tool);
    groups.set(cause, group);
  }
  return [...groups.values()].map(({ first, tools }) => {
    if (tools.size < 2) return first;
    const names = [...tools];
    const message = `${first.message} This kind of fault is in ${nameTools(names)}.`;
    return { code: first.code, message, ...aboutTools(names) };
  });
}
