import * as z from 'zod';
import { urlBinding } from '../credentials/binding.js';
import { failureOf } from '../mcp/verify/result.js';
import { withoutKeys } from '../registry/result.js';
import type { SearchResults } from '../registry/search.js';
import { searchServers } from '../registry/search.js';
import { parseHttpUrl } from '../system/fetch.js';
import { compact } from '../system/json.js';
import { defineBuilderTool, publishedAs } from './define.js';
import { noteServers } from './recent.js';

const queries = z.array(z.string()).min(1).max(20);
const PER_QUERY = 5;

const TOOLS_IN_COMPACT = 5;

/** Each result keeps the tools that fit its query best. Verify lists them all. */
function withFewTools(found: SearchResults): SearchResults & { note?: string } {
  if (found.results.every(({ tools = [] }) => tools.length <= TOOLS_IN_COMPACT)) return found;
  const results = found.results.map((each) =>
    compact({ ...each, tools: each.tools?.slice(0, TOOLS_IN_COMPACT) }),
  );
  return {
    ...found,
    results,
    note: 'Only some tools of each server are shown. Verify lists them.',
  };
}

export const searchMcpServers = defineBuilderTool({
  name: 'search_mcp_servers',
  description: 'Find MCP servers by product or by task.',
  annotations: { readOnlyHint: true },
  input: {
    queries: publishedAs(
      z.union(
        [queries, z.string().transform((query) => [query])],
        'It must be a list of 1 to 20 texts',
      ),
      queries.describe('One short query for each server wanted'),
    ),
    limit: z.int().min(1).max(100).optional().describe('Results in all. Default: 5 a query'),
  },
  async run({ queries, limit = Math.min(queries.length * PER_QUERY, 30) }, context) {
    const all = await searchServers(context, queries, limit);
    const found = { ...all, results: all.results.map(withoutKeys) };
    const seen = found.results.flatMap(
      ({ name, url, bundle, credentialType, headerName, variables }) => {
        const binding = bundle
          ? { bundle }
          : url && parseHttpUrl(url) && !url.includes('{') && urlBinding(url);
        return binding ? [{ name, binding, credentialType, headerName, variables }] : [];
      },
    );
    await noteServers(context, seen);
    return context.results === 'compact' ? withFewTools(found) : found;
  },
  fail: (context, error) => ({ results: [], ...failureOf(context, error) }),
});
