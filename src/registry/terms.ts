import type { Listing } from './source.js';
import { keyWords, stem, wordsOf } from './words.js';

/** How much a word says about a server, by where it stands. */
export const FIELD = { name: 1, keyword: 0.75, description: 0.5, category: 0.4, tool: 0.35 };

export interface Terms {
  /** Words and their stems, each with the weight of the best field that has it. */
  weights: Map<string, number>;
  /** The same without the name and title. */
  described: Map<string, number>;
  /** The name and the title, each run together. */
  names: string[];
  /** The keys of `weights`, and the first two character codes of each. */
  vocabulary: string[];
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
    for (const word of words)
      for (const term of [word, stem(word)])
        if (weight > (weights.get(term) ?? 0)) weights.set(term, weight);
  }
  const phrases = keywords.map((keyword) => ({
    words: keyWords(keyword),
    joined: wordsOf(keyword).join(''),
  }));
  add(
    tools.slice(0, 1000).flatMap((tool) => keyWords(`${tool.name} ${tool.description ?? ''}`)),
    FIELD.tool,
  );
  add(keyWords(category), FIELD.category);
  add(keyWords(description), FIELD.description);
  add(
    phrases.flatMap(({ words, joined }) => [...words, joined]),
    FIELD.keyword,
  );
  const described = new Map(weights);
  const labels = [name, title.replace(/\(.*\)/, '')];
  const names = [
    ...new Set(labels.flatMap((label) => [wordsOf(label).join(''), keyWords(label).join('')])),
  ].filter(Boolean);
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
