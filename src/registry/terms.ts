import type { Listing } from '../context/listing.js';
import { keyWords, stem, wordsOf } from './words.js';

/** How much a word says about a server, by its field. The wordier the field, the less it says. */
export const FIELD = { name: 1, keyword: 0.75, description: 0.5, category: 0.4, tool: 0.35 };

/** Bounds the work for a server that lists very many tools. */
const MAX_TOOLS = 1000;

/** A listing, prepared for matching against queries. */
export interface Terms {
  /** Words and their stems, each with the weight of the best field that has it. */
  weights: Map<string, number>;
  /** The same without the name and title. */
  described: Map<string, number>;
  /** The name and the title, each run together. */
  names: string[];
  /** The keys of `weights`. */
  vocabulary: string[];
  /** The first two character codes of each term of `vocabulary`, to rule out typos quickly. */
  starts: number[];
  /** Each keyword, as stems and run together. */
  keywords: { stems: string[]; joined: string }[];
}

const analysed = new WeakMap<Listing, Terms>();

export function analyse({
  name,
  title = '',
  description = '',
  keywords = [],
  category = '',
  tools = [],
}: Listing): Terms {
  const weights = new Map<string, number>();
  function add(words: readonly string[], weight: number): void {
    for (const word of words) {
      for (const term of [word, stem(word)]) {
        if (weight > (weights.get(term) ?? 0)) weights.set(term, weight);
      }
    }
  }
  const phrases = keywords.map((keyword) => ({
    words: keyWords(keyword),
    joined: wordsOf(keyword).join(''),
  }));
  const toolTexts = tools
    .slice(0, MAX_TOOLS)
    .map((tool) => `${tool.name} ${tool.description ?? ''}`);
  const keywordTerms = phrases.flatMap(({ words, joined }) => [...words, joined]);
  add(toolTexts.flatMap(keyWords), FIELD.tool);
  add(keyWords(category), FIELD.category);
  add(keyWords(description), FIELD.description);
  add(keywordTerms, FIELD.keyword);
  const described = new Map(weights);

  // A remark such as "(community)" is not part of the name.
  const labels = [name, title.replace(/^([^(]*)\(.*\)/, '$1')];
  const spellings = labels.flatMap((label) => [wordsOf(label).join(''), keyWords(label).join('')]);
  const names = [...new Set(spellings)].filter(Boolean);
  add([...labels.flatMap(keyWords), ...names], FIELD.name);

  const vocabulary = [...weights.keys()];
  const starts: number[] = [];
  for (const term of vocabulary) starts.push(term.charCodeAt(0), term.charCodeAt(1) || 0);
  return {
    weights,
    described,
    names,
    vocabulary,
    starts,
    keywords: phrases.map(({ words, joined }) => ({ stems: words.map(stem), joined })),
  };
}

export function termsOf(listing: Listing): Terms {
  const terms = analysed.get(listing) ?? analyse(listing);
  analysed.set(listing, terms);
  return terms;
}
