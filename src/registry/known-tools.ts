// The tools of a search result: those of its listing, or else those that a verification saw.

import type { Listing } from '../context/listing.js';
import { seenToolCounts, seenTools } from '../mcp/verify/connection.js';
import type { Scoped } from '../store/records.js';
import { fingerprint } from '../system/json.js';
import { rankTools } from './rank-tools.js';

interface KnownTools {
  tools: NonNullable<Listing['tools']>;
  /** How many the server has, which may be more than `tools`. */
  toolCount?: number;
}

/** Earlier releases stored no count, and cut the list here. Only a shorter one is surely whole. */
const UNCOUNTED_LIST_LIMIT = 50;

async function lastSeen(context: Scoped, url: string): Promise<KnownTools> {
  const id = fingerprint(url);
  const tools = (await seenTools(context).get(id))?.data;
  if (!tools) return { tools: [] };
  if (tools.length < UNCOUNTED_LIST_LIMIT) return { tools, toolCount: tools.length };
  return { tools, toolCount: (await seenToolCounts(context).get(id))?.data };
}

async function unranked(context: Scoped, { tools, url }: Listing): Promise<KnownTools> {
  if (tools?.length) return { tools, toolCount: tools.length };
  return url ? lastSeen(context, url) : { tools: [] };
}

/** A server's tools: those that fit the queries first, and then the others in their own order. */
export async function knownTools(
  context: Scoped,
  listing: Listing,
  queries: readonly string[],
): Promise<KnownTools> {
  const { tools, toolCount } = await unranked(context, listing);
  if (tools.length === 0) return { tools, toolCount };
  const matching = rankTools(tools, queries).map(({ tool }) => tool);
  return { tools: [...new Set([...matching, ...tools])], toolCount };
}
