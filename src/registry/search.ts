import type { Caller } from '../context/context.js';
import type { Listing, SearchSource } from '../context/listing.js';
import { seenTools } from '../mcp/verify/connection.js';
import { defineTable } from '../store/records.js';
import { deadline, unlessAborted } from '../system/async.js';
import { cancelled, explain, PatchbayError, type Warning } from '../system/errors.js';
import { fingerprint } from '../system/json.js';
import { wordingFor } from '../system/next-step.js';
import { toShownError } from '../system/report.js';
import { cleanText } from '../system/text.js';
import { PartialListings } from './listing.js';
import { type Candidate, rank } from './rank.js';
import { toolRanker } from './rank-tools.js';
import { type SearchResult, toResult } from './result.js';

export interface SearchResults {
  results: SearchResult[];
  warnings?: Warning[];
}

const SOURCE_TIMEOUT_MS = 5000;
/** The node types that sources gave for a URL, for sources that cannot be asked by URL later. */
const offers = defineTable<true>('offer');
const OFFER_MS = 24 * 3600_000;

/** What makes two listings the same server: the URL, or else what is run, in any version. */
function identityOf({ url, bundle, command, args = [] }: Listing): string {
  if (url) {
    const lowerOrigin = url.replace(/^[a-z]+:\/\/[^/]+/i, (origin) => origin.toLowerCase());
    return lowerOrigin.replace(/\/(?=\?|$)/, ''); // Without the path's trailing slash.
  }
  const unversioned = args.map((argument) => argument.replace(/(?<=.)@[\w.-]+$/, ''));
  return JSON.stringify([bundle, command, unversioned]);
}

// Every query compares the whole catalog. Doing this anew would add a fifth to a search's time.
const identities = new WeakMap<Listing, string>();

function knownIdentity(listing: Listing): string {
  const identity = identities.get(listing) ?? identityOf(listing);
  identities.set(listing, identity);
  return identity;
}

function startsCommand({ transport, command, url }: Listing): boolean {
  return transport === 'stdio' || (command !== undefined && !url);
}

/**
 * What the sources have for this query, less the servers that this caller could not use. All are
 * asked at once, and one that fails or is late adds a warning.
 */
async function gather(
  context: Caller,
  query: string,
  warnings: Map<string, Warning>,
): Promise<Candidate[]> {
  const policy = await context.policy();
  const isUsable = (listing: Listing): boolean =>
    (context.trust.usesHost || !startsCommand(listing)) && !policy.denial(listing, false);
  const late = (): Error =>
    new PatchbayError('timeout', `It did not answer within ${SOURCE_TIMEOUT_MS} ms.`);
  const limit = deadline(SOURCE_TIMEOUT_MS, late, context.signal);
  async function ask(source: SearchSource): Promise<Candidate[]> {
    let listings: readonly Listing[];
    try {
      listings = await unlessAborted(source.search(query, limit.signal), limit.signal);
    } catch (error) {
      if (context.signal?.aborted) throw cancelled();
      const partial = error instanceof PartialListings;
      const shown = partial ? error : toShownError(context, error, `searching ${source.id}`);
      const message = cleanText(
        `${source.id}: ${explain(shown, wordingFor(context))}`,
        context.limits.errorChars,
      );
      warnings.set(source.id, { code: 'source_failed', message });
      listings = partial ? error.listings : [];
    }
    return listings.filter(isUsable).map((listing) => ({ listing, source: source.id }));
  }
  try {
    return (await Promise.all((await context.sources()).map(ask))).flat();
  } finally {
    limit.clear();
  }
}

/** Each server once, as its most trusted source lists it, in the place of its best rank. */
function distinct(
  ranked: readonly Candidate[],
  all: readonly Candidate[],
  most: number,
): Candidate[] {
  const chosen = new Map<string, Candidate>();
  for (const candidate of ranked) {
    if (chosen.size >= most) break;
    const identity = knownIdentity(candidate.listing);
    if (!chosen.has(identity)) chosen.set(identity, candidate);
  }
  for (const candidate of all) {
    const identity = knownIdentity(candidate.listing);
    const other = chosen.get(identity);
    if (other && (candidate.listing.weight ?? 1) > (other.listing.weight ?? 1)) {
      chosen.set(identity, candidate);
    }
  }
  return [...chosen.values()];
}

/** The tools of a listing, or else those that a verification saw at its URL. */
async function knownTools(
  context: Caller,
  { tools, url }: Listing,
): Promise<{ tools: NonNullable<Listing['tools']>; toolCount?: number }> {
  if (tools?.length) return { tools, toolCount: tools.length };
  const seen = url ? await seenTools(context).get(fingerprint(url)) : undefined;
  return seen?.data ?? { tools: [] };
}

async function present(
  context: Caller,
  { listing, source }: Candidate,
  queries: readonly string[],
): Promise<SearchResult> {
  const published =
    listing.bundle && source === 'bundle'
      ? await context.publishBundle?.(listing.bundle)
      : undefined;
  const { tools: all, toolCount } = await knownTools(context, listing);
  const matching = toolRanker(all)(queries).map(({ tool }) => tool);
  const tools = [...new Set([...matching, ...all])];
  const secrets =
    'First ask for a credential with credentialType "environment" ' +
    `and server "${listing.bundle}". The host uses that one; it does not go into the entry.`;
  const needs =
    published && listing.variables?.length ? [...(listing.needs ?? []), secrets] : listing.needs;
  const result = toResult({ ...listing, tools, needs, ...published }, source, toolCount);
  if (result.metadata) {
    const key = fingerprint([identityOf(result), result.metadata.nodeTypeName]);
    await offers(context).put(key, true, { ttlMs: OFFER_MS });
  }
  return result;
}

async function finish(
  context: Caller,
  chosen: Candidate[],
  queries: readonly string[],
  warnings: Map<string, Warning>,
): Promise<SearchResults> {
  const results = await Promise.all(
    chosen.map((candidate) => present(context, candidate, queries)),
  );
  return warnings.size > 0 ? { results, warnings: [...warnings.values()] } : { results };
}

/** One ranking over all sources. The queries take turns, so that each gets its share of `limit`. */
export async function searchServers(
  context: Caller,
  queries: readonly string[],
  limit: number,
): Promise<SearchResults> {
  if (context.signal?.aborted) throw cancelled();
  const warnings = new Map<string, Warning>();
  const pools = await Promise.all(
    queries
      .filter((query) => query.trim())
      .map(async (query) => ({ query, candidates: await gather(context, query, warnings) })),
  );
  const rankings = pools.map(({ query, candidates }) =>
    distinct(rank(query, candidates), candidates, limit),
  );
  const inTurns = Array.from({ length: limit }, (_, place) =>
    rankings.flatMap((ranking) => ranking[place] ?? []),
  ).flat();
  return finish(context, distinct(inTurns, [], limit), queries, warnings);
}

/** One page of all that can be browsed, in name order. */
export async function browseServers(
  context: Caller,
  offset: number,
  limit: number,
): Promise<SearchResults & { total: number }> {
  const warnings = new Map<string, Warning>();
  const candidates = await gather(context, '', warnings);
  const all = distinct(candidates, candidates, Infinity).sort((a, b) =>
    a.listing.name.localeCompare(b.listing.name),
  );
  const page = await finish(context, all.slice(offset, offset + limit), [], warnings);
  return { ...page, total: all.length };
}

/** Whether a source gives this node type for this server. */
export async function isOffered(
  context: Caller,
  server: Listing,
  nodeTypeName: string,
): Promise<boolean> {
  const identity = identityOf(server);
  if (await offers(context).get(fingerprint([identity, nodeTypeName]))) return true;
  const candidates = await gather(context, '', new Map());
  return candidates.some(
    ({ listing }) =>
      listing.metadata?.nodeTypeName === nodeTypeName && identityOf(listing) === identity,
  );
}

/** The server behind a per-server credential type such as `notionMcpOAuth2Api`. */
export async function serverOfType(context: Caller, type: string): Promise<Listing | undefined> {
  const slug = /^(\w+)McpOAuth2Api$/.exec(type)?.[1]?.toLowerCase();
  if (!slug) return undefined;
  // Anyone can publish under any name in a registry, so only curated listings may decide where a
  // login goes.
  const candidates = await gather(context, '', new Map());
  const listings = candidates.map(({ listing }) => listing).filter(({ url }) => url);
  const byType = listings.find(
    ({ credentialType, authentication }) => credentialType === type || authentication === type,
  );
  return byType ?? listings.find(({ name }) => name.replace(/[\W_]/g, '').toLowerCase() === slug);
}
