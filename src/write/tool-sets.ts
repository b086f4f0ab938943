import type { ServerEntry } from '../config/entry.js';
import type { AgentConfig } from '../config/schema.js';
import { parseEntry } from '../config/schema.js';
import { namedTools, serversOf, validEntries } from '../config/servers.js';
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
  if (toolFilter) {
    const names = expandSets(toolFilter.tools, toolFilter.mode === 'allow' ? usable : tools);
    result.toolFilter = { ...toolFilter, tools: names };
  }
  if (approval?.mode === 'selected') {
    const names = expandSets(approval.tools, tools);
    result.approval = names.length > 0 ? { ...approval, tools: names } : undefined;
  }
  return compact(result);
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
    mcpServers[index] = withNames(raw as JsonObject, entry, tools);
  }
  return { ...after, mcpServers };
}
