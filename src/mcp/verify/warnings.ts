import { fitSchema } from '../../schemas/fit.js';
import {
  checkTool,
  type Provider,
  type ProviderIssue,
  toolCountWarning,
} from '../../schemas/providers.js';
import { wrapSchema } from '../../schemas/wrap.js';
import type { Warning } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import type { Session } from '../session.js';
import type { ServerTool } from '../tool-list.js';

const MOST_NAMES_IN_TEXT = 3;
const MOST_NAMES_IN_LIST = 20;
const QUOTED = /"(?:[^"\\]|\\.)*"/g;

/** The fields by which a warning names its tools. */
function aboutTools(names: string[]): Pick<Warning, 'tool' | 'tools'> {
  return names.length === 1 ? { tool: names[0] } : { tools: names.slice(0, MOST_NAMES_IN_LIST) };
}

/** `a` for one tool, and `5 tools (a, b, c and 2 more)` for several. */
function nameTools(names: string[]): string {
  const first = names.slice(0, MOST_NAMES_IN_TEXT).join(', ');
  if (names.length === 1) return first;
  const others = names.length - MOST_NAMES_IN_TEXT;
  return `${names.length} tools (${first}${others > 0 ? ` and ${others} more` : ''})`;
}

/** A message without what it quotes from one tool's schema, such as a reference. */
function withoutQuotes(message: string): string {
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

/** Each unknown keyword is a cause, so a server could have any number of them. */
const MOST_CAUSES = 20;
const OTHER_CAUSES: ProviderIssue = { message: 'there are further causes', certain: false };

const ADVICE = {
  repaired:
    "Patchbay's runtime and adapters repair this; only another runtime needs to filter such tools.",
  notStrict:
    "Patchbay's runtime and adapters repair this by leaving strict mode; " +
    'only another runtime needs to filter such tools.',
  unrepairable: 'Patchbay cannot repair such a tool. Filter it out.',
};
type Outcome = keyof typeof ADVICE;

interface Cause {
  /** As found in the first of the tools. */
  issue: ProviderIssue;
  outcome: Outcome;
  tools: Set<string>;
}

/** The name needs no check, since the runtime gives every tool one that all providers take. */
function outcomeOfRepair(inputSchema: JsonObject, provider: Provider): Outcome {
  const { schema, strict } = fitSchema(inputSchema, provider);
  const leavesStrictMode = provider === 'openai-strict' && !strict;
  const rules = leavesStrictMode ? 'openai' : provider;
  if (checkTool({ name: 'tool', inputSchema: schema }, rules).length > 0) return 'unrepairable';
  return leavesStrictMode ? 'notStrict' : 'repaired';
}

function causesOf(tools: readonly ServerTool[], server: string, provider: Provider): Cause[] {
  const causes = new Map<string, Cause>();
  function add(tool: string, found: ProviderIssue, outcome: Outcome): void {
    const keyOf = ({ message, certain }: ProviderIssue): string =>
      `${outcome} ${certain} ${withoutQuotes(message)}`;
    const issue = causes.size < MOST_CAUSES || causes.has(keyOf(found)) ? found : OTHER_CAUSES;
    const cause = causes.get(keyOf(issue)) ?? { issue, outcome, tools: new Set() };
    cause.tools.add(tool);
    causes.set(keyOf(issue), cause);
  }

  for (const tool of tools) {
    const inputSchema = wrapSchema(tool.inputSchema, 'input').schema;
    // The provider sees the name with the server's prefix.
    const issues = checkTool({ name: `${server}_${tool.name}`, inputSchema }, provider);
    if (issues.length === 0) continue;
    const outcome = outcomeOfRepair(inputSchema, provider);
    for (const issue of issues) add(tool.name, issue, outcome);
  }
  return [...causes.values()];
}

/** One warning for each reason that the provider has to reject some of the tools. */
function providerWarnings(
  tools: readonly ServerTool[],
  server: string,
  provider: Provider,
  clean: (text: string) => string,
): Warning[] {
  return causesOf(tools, server, provider).map(({ issue, outcome, tools: affected }) => {
    const names = [...affected];
    const verdict = issue.certain ? 'rejects' : 'may reject';
    const hasOnePlace = names.length === 1 && issue.pointer !== undefined;
    const reason = hasOnePlace ? `at #${issue.pointer}, ${issue.message}` : issue.message;
    // Cleaning also cuts, which must not take the advice.
    const finding = clean(`${provider} ${verdict} ${nameTools(names)}: ${reason}.`);
    const message = `${finding} ${ADVICE[outcome]}`;
    return { code: 'provider_rejects', message, ...aboutTools(names) };
  });
}
