import { fitSchema } from '../../schemas/fit.js';
import { checkTool, type Provider, type ProviderIssue } from '../../schemas/providers.js';
import { wrapSchema } from '../../schemas/wrap.js';
import type { Warning } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import type { ServerTool } from '../tool-list.js';
import { aboutTools, nameTools, withoutQuotes } from './group-warnings.js';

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
export function providerWarnings(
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
