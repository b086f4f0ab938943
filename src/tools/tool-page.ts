import type { Caller } from '../context/context.js';
import type { Verification, VerifiedTool } from '../mcp/verify/connection.js';
import { suggestion, type Verified } from '../mcp/verify/result.js';
import type { Scoped } from '../store/records.js';
import { defineTable } from '../store/records.js';
import { invalidInput } from '../system/errors.js';
import { compact, fingerprint } from '../system/json.js';
import { count } from '../system/text.js';
import { charsOf, MOST_RESULT_CHARS, mostThatFit } from './size.js';

// One page of a server's tools, best matches first.

interface PageRequest {
  queries?: string[];
  limit?: number;
  cursor?: string;
}

/** What a cursor stands for. It is stored, since the queries would make a cursor long. */
interface Walk {
  queries?: string[];
  limit?: number;
}

const walks = defineTable<Walk>('tool-walk');
const WALK_MS = 3600_000;
const USUAL_LIMIT = 20;
const MOST_WARNINGS = 8;
/** A tool is suggested when it matches at least this well, beside the best for its query. */
export const LEAST_STRENGTH = 0.5;

/** It depends on the tools, so that a cursor cannot skip any when the server's list changes. */
function walkId({ tools }: Verification, walk: Walk): string {
  return fingerprint([tools.map(({ name }) => name), walk]).slice(0, 16);
}

async function resume(
  where: Scoped,
  verification: Verification,
  { queries, limit, cursor }: PageRequest,
): Promise<Walk & { offset: number }> {
  if (cursor === undefined) return { queries, limit, offset: 0 };
  const [, id = '', offset] = /^([0-9a-f]{16})\.(\d{1,9})$/.exec(cursor) ?? [];
  const walk = (await walks(where).get(id))?.data;
  if (!walk || walkId(verification, walk) !== id) {
    const hint = 'Start again without it.';
    throw invalidInput("The cursor is not known, or the server's tools have changed.", hint);
  }
  return { ...walk, limit: limit ?? walk.limit, offset: Number(offset) };
}

interface Ranking {
  /** The matches, and after them all other tools in the server's order. */
  ordered: VerifiedTool[];
  matches: number;
  /** With queries: the names of the tools that match one well. */
  strong?: Set<string>;
}

async function rank({ tools }: Verification, queries: string[] | undefined): Promise<Ranking> {
  if (!queries) return { ordered: tools, matches: 0 };
  const { rankTools } = await import('../registry/rank-tools.js');
  const ranked = rankTools(
    tools.map((tool) => ({ ...tool.definition, tool })),
    queries,
  );
  const matches = ranked.map((each) => each.tool.tool);
  const strong = ranked.filter(({ strength }) => strength >= LEAST_STRENGTH);
  return {
    ordered: [...new Set([...matches, ...tools])],
    matches: matches.length,
    strong: new Set(strong.map(({ tool }) => tool.name)),
  };
}

/** How many tools a page should have, where nobody has said. `undefined` is as many as fit. */
function usualSize({ ordered, matches, strong }: Ranking, offset: number): number | undefined {
  // A short list is shown whole, since words miss tools that a reader would find.
  if (!strong || ordered.length <= USUAL_LIMIT) return undefined;
  return offset < matches ? Math.min(USUAL_LIMIT, matches - offset) : USUAL_LIMIT;
}

function suggestingOnly(names: Set<string>, page: Verified): Verified {
  const { toolFilter, approval } = page.suggested;
  const among = (tools: string[] = []): string[] => tools.filter((name) => names.has(name));
  return { ...page, suggested: suggestion(among(toolFilter.tools), among(approval?.tools)) };
}

function noteFor(
  listed: number,
  total: number,
  { queries, offset }: Walk & { offset: number },
  matches: number,
): string {
  const notes = [`Listed: ${listed} of ${count(total, 'tool')}. \`suggested\` covers only these.`];
  if (queries && offset + listed > matches) {
    notes.push(
      offset >= matches
        ? 'None of them matches a query.'
        : `Only the first ${matches - offset} match a query.`,
    );
  }
  if (offset + listed < total) {
    notes.push('For others, give `queries`, or make this call again with nextCursor as `cursor`.');
  }
  return notes.join(' ');
}

/** `present` makes the result for a verification that has only the page's tools. */
export async function pageOfTools(
  context: Caller,
  verification: Verification,
  request: PageRequest,
  present: (page: Verification) => Verified,
): Promise<Verified> {
  const position = await resume(context, verification, request);
  const { queries, limit, offset } = position;
  const ranking = await rank(verification, queries);
  const { ordered, matches, strong } = ranking;
  const offered = new Set(ordered.map(({ name }) => name));
  const walk = compact({ queries, limit });
  const id = walkId(verification, walk);

  function pageOf(size: number): Verified {
    const tools = ordered.slice(offset, offset + size);
    const names = new Set(tools.map(({ name }) => name));
    const warnings = verification.warnings.filter(
      ({ tool }) => !tool || names.has(tool) || !offered.has(tool),
    );
    const notes =
      tools.length < ordered.length
        ? [noteFor(tools.length, ordered.length, position, matches)]
        : [];
    if (strong && tools.some(({ name }) => !strong.has(name))) {
      notes.push(
        'Only tools that match a query well are suggested. Add others that the task needs.',
      );
    }
    if (warnings.length > MOST_WARNINGS) {
      notes.push(`Of ${warnings.length} warnings the first are shown.`);
    }
    const page = present({ ...verification, tools, warnings: warnings.slice(0, MOST_WARNINGS) });
    return compact({
      ...(strong ? suggestingOnly(strong, page) : page),
      toolCount: ordered.length,
      nextCursor: offset + size < ordered.length ? `${id}.${offset + size}` : undefined,
      note: notes.join(' ') || undefined,
    });
  }

  const wanted = limit ?? usualSize(ranking, offset);
  const most = Math.min(wanted ?? ordered.length, ordered.length - offset);
  const mustFit = context.results === 'compact' || wanted === undefined;
  const fits = (size: number): boolean => charsOf(pageOf(size)) <= MOST_RESULT_CHARS - 500;
  const page = pageOf(mustFit && !fits(most) ? Math.max(mostThatFit(most, fits), 1) : most);
  if (page.nextCursor) await walks(context).put(id, walk, { ttlMs: WALK_MS });
  return page;
}
