import type { Caller } from '../context/context.js';
import type { Verification, VerifiedTool } from '../mcp/verify/connection.js';
import type { Verified } from '../mcp/verify/result.js';
import type { Scoped } from '../store/records.js';
import { defineTable } from '../store/records.js';
import { invalidInput } from '../system/errors.js';
import { compact, fingerprint } from '../system/json.js';
import { count, listNames } from '../system/text.js';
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
/** On a large server, a tool is listed for a query only if it matches about as well as the best. */
const LISTED = { most: 10, least: 0.5 };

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
  ordered: VerifiedTool[];
  /** With queries: those that each tool matches, and the tools that they ask for. */
  matched?: Map<string, string[]>;
  asked?: Set<string>;
}

async function rank({ tools }: Verification, queries: string[] | undefined): Promise<Ranking> {
  if (!queries) return { ordered: tools };
  const { bestOf, queriesIn, toolRanker } = await import('../registry/rank-tools.js');
  const { suggestTools } = await import('../registry/suggest-tools.js');
  const all = tools.map((tool) => ({ ...tool.definition, description: tool.description, tool }));
  const ranker = toolRanker(all);
  const ranked = ranker(queries);
  const matched = new Map<string, string[]>();
  const asked = new Set<string>();
  for (const query of queriesIn(queries)) {
    const suggested = suggestTools(all, [query], ranker);
    for (const { name } of suggested) asked.add(name);
    for (const { name } of new Set([...suggested, ...bestOf(ranked, query, LISTED)])) {
      matched.set(name, [...(matched.get(name) ?? []), query]);
    }
  }
  const matches = ranked.map((each) => each.tool.tool);
  // A short list is shown whole, since words miss tools that a reader would find.
  const isShort = tools.length <= USUAL_LIMIT;
  const ordered = isShort
    ? [...new Set([...matches, ...tools])]
    : matches.filter(({ name }) => matched.has(name));
  return { ordered, matched, asked };
}

function notesOn(queries: string[] | undefined, { matched }: Ranking, isPart: boolean): string[] {
  if (!queries || !matched) return isPart ? ['To find tools by task, give `queries`.'] : [];
  const found = new Set([...matched.values()].flat());
  const missed = queries.filter((query) => !found.has(query.trim()));
  return [
    missed.length > 0 ? `Nothing matches ${listNames(missed)}.` : '',
    'Only tools that a query asks for are suggested. Add others that the task needs.',
    isPart ? 'For more, try other words, or leave out `queries`.' : '',
  ];
}

/** `present` makes the result from the page's tools, and the names that the queries ask for. */
export async function pageOfTools(
  context: Caller,
  verification: Verification,
  request: PageRequest,
  present: (page: Verification, asked?: Set<string>) => Verified,
): Promise<Verified> {
  const position = await resume(context, verification, request);
  const { queries, limit, offset } = position;
  const ranking = await rank(verification, queries);
  const { ordered, matched, asked } = ranking;
  const total = verification.tools.length;
  const offered = new Set(verification.tools.map(({ name }) => name));
  const walk = compact({ queries, limit });
  const id = walkId(verification, walk);

  function pageOf(size: number): Verified {
    const tools = ordered.slice(offset, offset + size);
    const names = new Set(tools.map(({ name }) => name));
    const warnings = verification.warnings.filter(
      ({ tool }) => !tool || names.has(tool) || !offered.has(tool),
    );
    const page = present(
      { ...verification, tools, warnings: warnings.slice(0, MOST_WARNINGS) },
      asked,
    );
    const hasMore = offset + size < ordered.length;
    const isPart = tools.length < total;
    const coversPage = page.suggested.toolFilter.tools.every((name) => names.has(name));
    // A part of what an agent is allowed would take the rest away from whoever pastes it.
    const isTooLong = !coversPage && charsOf(page.suggested) > MOST_RESULT_CHARS / 2;
    const notes = [
      isPart && `Listed: ${tools.length} of ${count(total, 'tool')}.`,
      isPart && coversPage && '`suggested` covers only these.',
      isTooLong && 'The agent has too many for `suggested`, so patch single names.',
      hasMore && 'For the next, make this call again with nextCursor as `cursor`.',
      ...notesOn(queries, ranking, isPart),
      warnings.length > MOST_WARNINGS && `Of ${warnings.length} warnings the first are shown.`,
    ];
    return compact({
      ...page,
      ...(isTooLong && { suggested: undefined as never }),
      tools: page.tools.map((tool) => compact({ ...tool, matched: matched?.get(tool.name) })),
      toolCount: total,
      nextCursor: hasMore ? `${id}.${offset + size}` : undefined,
      note: notes.filter(Boolean).join(' ') || undefined,
    });
  }

  const most = Math.min(limit ?? ordered.length, ordered.length - offset);
  const mustFit = context.results === 'compact' || limit === undefined;
  const fits = (size: number): boolean => charsOf(pageOf(size)) <= MOST_RESULT_CHARS - 500;
  const page = pageOf(mustFit && !fits(most) ? Math.max(mostThatFit(most, fits), 1) : most);
  if (page.nextCursor) await walks(context).put(id, walk, { ttlMs: WALK_MS });
  return page;
}
