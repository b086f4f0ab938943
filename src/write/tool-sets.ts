import type { ServerEntry } from '../config/entry.js';
import type { AgentConfig } from '../config/schema.js';
import { parseEntry } from '../config/schema.js';
import { isVisible, namedTools, serversOf, validEntries } from '../config/servers.js';
import type { Context } from '../context.js';
import { permit } from '../policy/permit.js';
import { atStage, faultAt, Refusal, toFault } from '../policy/refusal.js';
import type { Waivers } from '../policy/rule.js';
import { requireConsent } from '../requests/consent.js';
import { listOf } from '../schemas/walk.js';
import type { JsonObject } from '../system/json.js';
import { canonicalJson, compact, own } from '../system/json.js';
import type { VerifiedTool } from '../verify/connection.js';
import { verifyUnlessRecent } from '../verify/connection.js';
import { expandSets, isToolSet } from '../verify/tool-sets.js';

// "@all", "@read-only" and "@writes" become names before the rules see a patch. So a tool that
// the server adds later is in none of them.

/** More names than this would swell the config with tools that the agent cannot see anyway. */
const MOST_HIDDEN_APPROVALS = 20;

const usesSets = (entry: ServerEntry): boolean =>
  namedTools(entry).some(({ tool }) => isToolSet(tool));

async function toolsOf(context: Context, entry: ServerEntry, before: AgentConfig) {
  await atStage('policy', async () =>
    requireConsent(context, await permit(context, entry, validEntries(before))),
  );
  return atStage('verify', async () => (await verifyUnlessRecent(context, entry)).tools);
}

function withNames(raw: JsonObject, entry: ServerEntry, tools: VerifiedTool[]): JsonObject {
  const { toolFilter, approval } = entry;
  const result = { ...raw };
  const usable = tools.filter(({ denied, taskOnly }) => !denied && !taskOnly);
  const filter = toolFilter && {
    ...toolFilter,
    tools: expandSets(toolFilter.tools, toolFilter.mode === 'allow' ? usable : tools),
  };
  result.toolFilter = filter;
  if (approval?.mode === 'selected') {
    const visible = tools.filter(({ name }) => isVisible({ toolFilter: filter }, name));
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

/** The config with each set that the patch brought replaced by the names of the verified tools. */
export async function expandToolSets(
  context: Context,
  before: AgentConfig,
  after: AgentConfig,
  { noVerify }: Waivers,
): Promise<AgentConfig> {
  const mentionsSet = (raw: unknown): boolean =>
    ['toolFilter', 'approval'].some((field) =>
      listOf(own(own(raw, field), 'tools')).some(isToolSet),
    );
  if (!serversOf(after).some(mentionsSet)) return after;

  const old = new Set(serversOf(before).map(canonicalJson));
  const mcpServers = [...serversOf(after)];
  for (const [index, raw] of mcpServers.entries()) {
    const { entry } = parseEntry(raw);
    if (!entry || !usesSets(entry) || old.has(canonicalJson(raw))) continue;
    const path = `/mcpServers/${index}`;
    if (noVerify) {
      const message =
        'Only verification can tell what a set such as "@all" stands for. Give names.';
      throw new Refusal('verify', [faultAt({ path, code: 'unknown_tool', message })]);
    }
    const tools = await toolsOf(context, entry, before).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      throw new Refusal(
        error.stage,
        error.faults.map((fault) => toFault(fault.error, path)),
      );
    });
    assertAllowsSome(entry, tools, path);
    mcpServers[index] = withNames(raw as JsonObject, entry, tools);
  }
  return { ...after, mcpServers };
}
