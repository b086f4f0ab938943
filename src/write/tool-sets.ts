import type { ServerEntry } from '../config/entry.js';
import type { AgentConfig } from '../config/schema.js';
import { serversOf } from '../config/servers.js';
import type { Context } from '../context/context.js';
import type { ActivePolicy } from '../context/policy.js';
import type { VerifiedTool } from '../mcp/verify/connection.js';
import { expandSets, isToolSet, setsIn } from '../mcp/verify/tool-sets.js';
import { reachOf, shows } from '../policy/reach.js';
import { faultAt, Refusal } from '../policy/refusal.js';
import type { Review, Subject } from '../policy/rule.js';
import { applyRules, RULES_OF_CONTACT } from '../policy/rules.js';
import type { JsonObject } from '../system/json.js';
import { compact, sameJson } from '../system/json.js';
import { count, listNames, quote } from '../system/text.js';

// "@all", "@read-only" and "@writes" become names before a write is saved. So a tool that
// the server adds later is in none of them.

/** More names than this would swell the config with tools that the agent cannot see anyway. */
const MOST_HIDDEN_APPROVALS = 20;

function assertNoNewSet({ entry, previous, path }: Subject): void {
  // One that was there before may be the real name of a tool, and is not this write's doing.
  const old = previous ? setsIn(previous) : [];
  const isOld = (set: unknown): boolean => old.some((each) => sameJson(each, set));
  if (setsIn(entry).every(isOld)) return;
  const message = 'Only verification can tell what a set such as "@all" stands for. Give names.';
  throw new Refusal('verify', [faultAt({ path, code: 'unknown_tool', message })]);
}

const usableAmong = (tools: VerifiedTool[]): VerifiedTool[] =>
  tools.filter(({ denied }) => !denied);

function withNames(raw: JsonObject, entry: ServerEntry, tools: VerifiedTool[]): JsonObject {
  const { toolFilter, approval } = entry;
  const result = { ...raw };
  const filter = toolFilter && {
    ...toolFilter,
    tools: expandSets(toolFilter.tools, toolFilter.mode === 'allow' ? usableAmong(tools) : tools),
  };
  result.toolFilter = filter;
  if (approval?.mode === 'selected') {
    const reach = reachOf({ toolFilter: filter });
    const visible = tools.filter(({ name }) => shows(reach, name));
    const hidesMany = tools.length - visible.length > MOST_HIDDEN_APPROVALS;
    const names = expandSets(approval.tools, hidesMany ? visible : tools);
    result.approval = names.length > 0 ? { ...approval, tools: names } : undefined;
  }
  return compact(result);
}

/** A server that marks no tool as read-only would be saved with none, and look as if it worked. */
function assertAllowsSome({ toolFilter }: ServerEntry, tools: VerifiedTool[], path: string): void {
  if (toolFilter?.mode !== 'allow' || !toolFilter.tools.some(isToolSet)) return;
  if (tools.length === 0 || expandSets(toolFilter.tools, tools).length > 0) return;
  const message = `The server marks no tool as ${toolFilter.tools.join(' or ')}. Choose by description, and give names.`;
  throw new Refusal('verify', [
    faultAt({ path: `${path}/toolFilter/tools`, code: 'unknown_tool', message }),
  ]);
}

/** A model's new entry, with what verify suggests in place of a filter or an approval that it lacks. */
function withDefaults(
  entry: ServerEntry,
  tools: VerifiedTool[],
  policy: ActivePolicy,
): ServerEntry {
  const toolFilter = entry.toolFilter ?? {
    mode: 'allow',
    tools: usableAmong(tools).map(({ name }) => name),
  };
  const reach = reachOf({
    toolFilter: { ...toolFilter, tools: expandSets(toolFilter.tools, tools) },
  });
  const risky = tools.filter(({ readOnly, guarded }) =>
    policy.decidesApproval ? guarded : !readOnly,
  );
  const names = risky.map(({ name }) => name).filter((name) => shows(reach, name));
  const approval =
    entry.approval ?? (names.length > 0 ? { mode: 'selected', tools: names } : undefined);
  return { ...entry, toolFilter, approval };
}

function describeDefaults(given: ServerEntry, { toolFilter, approval }: ServerEntry): string[] {
  const added = [
    !given.toolFilter &&
      `a toolFilter that allows its ${count(toolFilter?.tools.length ?? 0, 'tool')}`,
    !given.approval &&
      approval?.mode === 'selected' &&
      `an approval for ${listNames(approval.tools)}`,
  ].filter(Boolean);
  return added.length > 0 ? [`${quote(given.name)} was given ${added.join(', and ')}.`] : [];
}

/**
 * The config with the names of the verified tools in place of each set in a touched entry, and of
 * what a model's new entry leaves out. `undefined` if there is nothing to replace. An undo puts
 * entries back as they were. What was filled in is added to `notes`.
 */
export async function expandToolSets(
  context: Context,
  proposed: AgentConfig,
  review: Review,
  notes: string[],
): Promise<AgentConfig | undefined> {
  const takesDefaults = ({ entry, previous }: Subject): boolean =>
    context.trust.model && !previous && !(entry.toolFilter && entry.approval);
  const using = review.subjects.filter(
    (each) => takesDefaults(each) || setsIn(each.entry).length > 0,
  );
  if (using.length === 0 || review.restoring) return undefined;
  if (review.noVerify) return void using.forEach(assertNoNewSet);

  for (const subject of using) subject.contacts = true;
  await applyRules(context, { ...review, onlyVerifies: true }, RULES_OF_CONTACT);
  const mcpServers = [...serversOf(proposed)];
  for (const subject of using) {
    const { entry, path, index, verification } = subject;
    const tools = verification?.tools ?? [];
    assertAllowsSome(entry, tools, path);
    const whole = takesDefaults(subject) ? withDefaults(entry, tools, review.policy) : entry;
    notes.push(...describeDefaults(entry, whole));
    mcpServers[index] = withNames(mcpServers[index] as JsonObject, whole, tools);
  }
  return { ...proposed, mcpServers };
}
