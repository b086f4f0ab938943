// Ranks one server's tools with BM25F. bench/tool-search.mjs measures what a change does.

import { isObject, type JsonObject } from '../system/json.js';
import { QUALITY } from './query.js';
import { keyWords, MAX_QUERY_LENGTH, stem, synonymsOf, typoQuality, wordsOf } from './words.js';

export interface RankableTool {
  name: string;
  title?: string;
  description?: string;
  inputSchema?: JsonObject;
}

interface ToolIndex {
  size: number;
  /** For each stem, its weighted count in each tool that has it, by the tool's position. */
  counts: Map<string, Map<number, number>>;
  /** The words of names and titles, to which a typo may be corrected. */
  labelWords: Set<string>;
}

// The rest of a text is ignored, which bounds the work that one tool can cause.
const MAX_LABEL_CHARS = 200;
const MAX_PROSE_CHARS = 1000;
/** For one field of all tools together, so that a huge server does not stall the process. */
const PROSE_BUDGET_CHARS = 600_000;

/** How much a word says about a tool, by its field. The wordier the field, the less it says. */
const WEIGHT = { label: 3, description: 1, parameters: 0.5 };
/** How far a word counts for less in a longer text, from 0 to 1. This is BM25's usual `b`. */
const LENGTH_EFFECT = 0.75;

const CASE_CHANGE = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu;
/** Captures inside a lookahead, so that pairs may overlap. */
const CAPITALISED_PAIR = /(?=(\p{Lu}\p{Ll}+\p{Lu}\p{Ll}+))/gu;

/** Words split at case too. `syncGitHub` also gives "github", as a brand is typed as one word. */
export function splitWords(text: string): string[] {
  const pairs = Array.from(text.matchAll(CAPITALISED_PAIR), (match) => match[1]);
  return keyWords(`${text.replace(CASE_CHANGE, ' ')} ${pairs.join(' ')}`);
}

function labelOf({ name, title = '' }: RankableTool): string {
  return `${name.slice(0, MAX_LABEL_CHARS)} ${title.slice(0, MAX_LABEL_CHARS)}`;
}

/** The names of the parameters, and then their descriptions as far as there is room. */
function parametersOf({ inputSchema }: RankableTool, maxChars: number): string {
  const properties = inputSchema?.properties;
  if (!isObject(properties)) return '';
  let names = '';
  let descriptions = '';
  for (const name of Object.keys(properties)) {
    if (names.length >= maxChars) break;
    names += `${name.slice(0, MAX_LABEL_CHARS)} `;
    const schema = properties[name];
    if (isObject(schema) && typeof schema.description === 'string') {
      descriptions += `${schema.description.slice(0, MAX_LABEL_CHARS)} `;
    }
  }
  return (names + descriptions).slice(0, maxChars);
}

/** Counts one field of every tool. `texts` has the words of that field, tool by tool. */
function addField(counts: ToolIndex['counts'], texts: string[][], weight: number): void {
  const filled = texts.filter((words) => words.length > 0);
  const meanLength = filled.reduce((sum, words) => sum + words.length, 0) / filled.length;
  for (const [position, words] of texts.entries()) {
    const dilution = 1 - LENGTH_EFFECT + (LENGTH_EFFECT * words.length) / meanLength;
    for (const word of words) {
      const term = stem(word);
      const byTool = counts.get(term) ?? new Map<number, number>();
      counts.set(term, byTool);
      byTool.set(position, (byTool.get(position) ?? 0) + weight / dilution);
    }
  }
}

function indexTools(tools: readonly RankableTool[]): ToolIndex {
  const counts: ToolIndex['counts'] = new Map();
  const labels = tools.map(labelOf).map(splitWords);
  addField(counts, labels, WEIGHT.label);
  const maxChars = Math.min(MAX_PROSE_CHARS, Math.ceil(PROSE_BUDGET_CHARS / tools.length));
  const descriptions = tools.map(({ description = '' }) =>
    keyWords(description.slice(0, maxChars)),
  );
  const parameters = tools.map((tool) => splitWords(parametersOf(tool, maxChars)));
  addField(counts, descriptions, WEIGHT.description);
  addField(counts, parameters, WEIGHT.parameters);
  return { size: tools.length, counts, labelWords: new Set(labels.flat()) };
}

export interface RankedTool<T> {
  tool: T;
  /** For each query that it matches: its score over that query's best, from 0 to 1. */
  strengths: Map<string, number>;
}

interface Match {
  query: string;
  /** The tool's position in the server's list. */
  position: number;
  strength: number;
  /** Whether the query is the tool's name. */
  isNamed: boolean;
}

/** How soon further uses of a word stop adding to a score. This is BM25's usual `k1`. */
const SATURATION = 1.2;
/** Bounds the work for one query. It describes a step, so it is wordier than a server's name. */
const MAX_WORDS = 24;
/** Bounds the work for one unknown word, on a server with a very large vocabulary. */
const MAX_TYPO_CANDIDATES = 10_000;
/** For one query. Nobody reads further than that. */
const MOST_MATCHES = 200;
/** How many times the best score by words a tool gets for being named. */
const NAMED_FACTOR = { asWritten: 2, respelled: 1.5 };

/** The stems that may stand for a word, each with how well it does, from 0 to 1. */
function formsOf(word: string, index: ToolIndex): Map<string, number> {
  const root = stem(word);
  const forms = new Map<string, number>();
  // A word that some tool uses is meant as typed.
  if (!index.counts.has(root)) {
    let tried = 0;
    for (const known of index.labelWords) {
      if (++tried > MAX_TYPO_CANDIDATES) break;
      const quality = typoQuality(word, known);
      if (quality > 0) forms.set(stem(known), Math.max(quality, forms.get(stem(known)) ?? 0));
    }
  }
  for (const synonym of synonymsOf(root)) forms.set(synonym, QUALITY.synonym);
  return forms.set(root, QUALITY.exact);
}

/** Inverse document frequency: the fewer tools use a word, the more it decides. */
function rarity(uses: number, { size }: ToolIndex): number {
  return Math.log(1 + (size - uses + 0.5) / (uses + 0.5));
}

/** What one word of a query adds to each tool: the score of the best form that the tool has. */
function scoreWord(word: string, index: ToolIndex): Map<number, number> {
  const scores = new Map<number, number>();
  const ownUses = index.counts.get(stem(word))?.size ?? 0;
  for (const [form, quality] of formsOf(word, index)) {
    const counts = index.counts.get(form);
    if (!counts) continue;
    // A rare synonym must not count for more than the word that was typed.
    const importance = quality * rarity(Math.max(counts.size, ownUses), index);
    for (const [position, count] of counts) {
      const score = (importance * count) / (count + SATURATION);
      if (score > (scores.get(position) ?? 0)) scores.set(position, score);
    }
  }
  return scores;
}

function scoreWords(query: string, index: ToolIndex): Map<number, number> {
  const scores = new Map<number, number>();
  const byStem = new Map(splitWords(query).map((word) => [stem(word), word]));
  for (const word of [...byStem.values()].slice(0, MAX_WORDS)) {
    for (const [position, score] of scoreWord(word, index)) {
      scores.set(position, (scores.get(position) ?? 0) + score);
    }
  }
  return scores;
}

function highest(scores: Map<number, number>): number {
  let best = 0;
  for (const score of scores.values()) best = Math.max(best, score);
  return best;
}

/** A name without its case and punctuation, so that "get user" names `getUser`. */
function runTogether(name: string): string {
  return wordsOf(name.slice(0, MAX_LABEL_CHARS)).join('');
}

/** The tools that match one query, best first. Equal ones keep the server's order. */
function matchesOf(
  query: string,
  index: ToolIndex,
  names: readonly { name: string; joined: string }[],
  counts: (position: number) => boolean,
): Match[] {
  const scores = scoreWords(query.slice(0, MAX_QUERY_LENGTH), index);
  for (const position of scores.keys()) if (!counts(position)) scores.delete(position);
  const bestByWords = highest(scores) || 1;
  const joinedQuery = runTogether(query);
  const named = new Set<number>();
  for (const [position, { name, joined }] of names.entries()) {
    const isAsWritten = name === query;
    if ((!isAsWritten && (!joined || joined !== joinedQuery)) || !counts(position)) continue;
    named.add(position);
    const factor = isAsWritten ? NAMED_FACTOR.asWritten : NAMED_FACTOR.respelled;
    scores.set(position, bestByWords * factor);
  }
  const best = highest(scores);
  const matches = [...scores].map(([position, score]) => ({
    query,
    position,
    strength: score / best,
    isNamed: named.has(position),
  }));
  return matches
    .sort((a, b) => b.strength - a.strength || a.position - b.position)
    .slice(0, MOST_MATCHES);
}

/**
 * Named tools first, and then each query's best. A later match claims its strength over its place,
 * so a query with one clear answer leaves room for a query with several good ones.
 */
function inShares(rankings: Match[][]): Match[] {
  const claims = rankings.flatMap((matches) =>
    matches.map((match, ahead) => ({ match, claim: match.strength / (ahead + 1) })),
  );
  claims.sort((a, b) => Number(b.match.isNamed) - Number(a.match.isNamed) || b.claim - a.claim);
  return claims.map(({ match }) => match);
}

/** The distinct queries that say anything. */
export function queriesIn(given: readonly string[]): string[] {
  return [...new Set(given.map((query) => query.trim()).filter(Boolean))];
}

/**
 * The tools that match any of the queries, best first and each once. A tool whose name is a query
 * comes first, and each query gets its share. `counts` leaves tools out before they are compared.
 */
export type Ranker<T> = (
  queries: readonly string[],
  counts?: (tool: T) => boolean,
) => RankedTool<T>[];

export function toolRanker<T extends RankableTool>(tools: readonly T[]): Ranker<T> {
  const index = indexTools(tools);
  const names = tools.map(({ name }) => ({ name, joined: runTogether(name) }));
  return (queries, counts = () => true) => {
    const rankings = queriesIn(queries).map((query) =>
      matchesOf(query, index, names, (position) => counts(tools[position] as T)),
    );
    // A map keeps a key in the place where it was first set.
    const found = new Map<number, Map<string, number>>();
    for (const { position, query, strength } of inShares(rankings)) {
      found.set(position, (found.get(position) ?? new Map()).set(query, strength));
    }
    return [...found].map(([position, strengths]) => ({ tool: tools[position] as T, strengths }));
  };
}

/** Each query's `most` best tools among those that match it at least so well. */
export function bestOf<T>(
  ranked: readonly RankedTool<T>[],
  query: string,
  { most, least }: { most: number; least: number },
): T[] {
  const strength = ({ strengths }: RankedTool<T>): number => strengths.get(query) ?? -1;
  return ranked
    .filter((each) => strength(each) >= least)
    .sort((a, b) => strength(b) - strength(a))
    .slice(0, most)
    .map(({ tool }) => tool);
}
