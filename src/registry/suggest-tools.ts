// Which tools a task asks for. Words that a tool shares with it are not enough: "look up deals" and
// `update_deal` share one.

import type { Definition } from '../mcp/definition.js';
import { isReadOnly } from '../mcp/definition.js';
import { squeezed } from '../system/text.js';
import type { Ranker } from './rank-tools.js';
import { bestOf, queriesIn, splitWords, toolRanker } from './rank-tools.js';
import { stem, synonymsOf, VAGUE } from './words.js';

/** Verbs that ask for the same act. Any other verb asks only for itself. */
const ACTS = {
  read: `read get list search find fetch look lookup show view see query describe check count browse
    retrieve inspect summarise summarize review answer`,
  create: 'create add make insert write save log record register append submit manage',
  update: 'update edit change modify set rename patch replace upsert write save manage',
  delete: 'delete remove erase drop destroy purge wipe',
  send: 'send post reply publish notify',
  run: 'run execute exec trigger start',
};
const OTHER_VERBS = `approve archive assign cancel clear close convert copy deploy disable enable
  generate import install invite kill merge move pay push refund reject reset restart restore revoke
  schedule share stop sync transfer upload`;
const VERBS = new Map(OTHER_VERBS.split(/\s+/).map((verb) => [stem(verb), [verb]]));
for (const [act, verbs] of Object.entries(ACTS)) {
  for (const verb of verbs.split(/\s+/).map(stem))
    VERBS.set(verb, [...(VERBS.get(verb) ?? []), act]);
}
const actsOf = (word = ''): string[] => VERBS.get(stem(word)) ?? [];

const NEGATION = /\b(not|never|without|no|don['’]?t)\b.*/is;
const CLAUSE_START = /[,;/&]|\b(?:and|or|then|to|can|may|must)\b/i;
const SUGGESTED = { most: 3, least: 0.6 };

/** A verb leads its clause. "Closed deals" and "posts" ask for no act. */
function verbsIn(query: string): string[] {
  const clauses = query.replace(NEGATION, '').split(CLAUSE_START);
  return clauses
    .flatMap((clause) => splitWords(clause)[0] ?? [])
    .filter((word) => !/(.{3}ed|[^s]s)$/.test(word));
}

/** The acts that a name stands for, as `get_or_create_deal` and `deal_delete` do. */
function actsNamed(name: string): string[] {
  const clauses = name
    .split(/[_. -](?:and|or)[_. -]|(?<=[a-z])(?:And|Or)(?=[A-Z])/)
    .map(splitWords);
  return clauses.flatMap((words) => words.map(actsOf).find((acts) => acts.length > 0) ?? []);
}

/** Many servers mark no tool, so a name that only reads counts unless a mark says otherwise. */
function onlyReads(tool: Definition): boolean {
  const { readOnlyHint, destructiveHint } = tool.annotations ?? {};
  if (readOnlyHint !== undefined || destructiveHint) return isReadOnly(tool);
  const acts = actsNamed(tool.name);
  return acts.length > 0 && acts.every((act) => act === 'read');
}

function asksFor(query: string, tool: Definition, isCommon: (word: string) => boolean): boolean {
  if (squeezed(query) === squeezed(tool.name)) return true;
  const verbs = verbsIn(query);
  const has = new Set(splitWords(`${tool.name} ${tool.title ?? ''} ${tool.description}`).map(stem));
  const things = splitWords(query.replace(NEGATION, '')).filter(
    (word) => !(verbs.includes(word) && actsOf(word).length > 0) && !VAGUE.has(word),
  );
  const isAbout = (word: string): boolean =>
    [stem(word), ...synonymsOf(stem(word))].some((each) => has.has(each));
  if (things.length > 0 && !things.some(isAbout)) return false;
  if (onlyReads(tool)) return true;
  const acts = actsNamed(tool.name).filter((act) => act !== 'read');
  if (acts.length > 0) return acts.some((act) => verbs.flatMap(actsOf).includes(act));
  // Its verb is none that we know. It is the first word that its name does not share with others.
  const own = splitWords(tool.name).find((word) => !isCommon(word)) ?? '';
  return actsOf(own).length === 0 && verbs.map(stem).includes(stem(own));
}

/** The few tools that each query asks for. One that writes is among them only for such an act. */
export function suggestTools<T extends Definition>(
  tools: readonly T[],
  queries: readonly string[],
  rank: Ranker<T> = toolRanker(tools),
): T[] {
  const uses = new Map<string, number>();
  for (const word of tools.flatMap(({ name }) => [...new Set(splitWords(name))])) {
    uses.set(word, (uses.get(word) ?? 0) + 1);
  }
  const isCommon = (word: string): boolean => (uses.get(word) ?? 0) > 1;
  const chosen = queriesIn(queries).flatMap((query) => {
    const ranked = rank([query]);
    const named = ranked.find(({ tool }) => tool.name === query);
    if (named) return [named.tool];
    const asked = new Set(
      ranked.map(({ tool }) => tool).filter((tool) => asksFor(query, tool, isCommon)),
    );
    return bestOf(
      rank([query], (tool) => asked.has(tool)),
      query,
      SUGGESTED,
    );
  });
  return [...new Set(chosen)];
}
