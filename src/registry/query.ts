// Turns the text of a query into the terms to look for. rank.ts scores listings against them.

import { FIELD, type Terms } from './terms.js';
import {
  FILLER,
  MAX_QUERY_LENGTH,
  MAX_QUERY_WORDS,
  ORDINARY,
  stem,
  synonymsOf,
  TYPO,
  typoQuality,
  VAGUE,
  wordsOf,
} from './words.js';

/** The terms of the listings being searched. They decide which words count as known or rare. */
export interface Pool {
  all: Terms[];
  /** Only the listings that a person chose, whose spelling can be trusted. */
  curated: Terms[];
}

/** One word of a query. */
export interface Concept {
  word: string;
  /** Every term that may stand for the word, with how well it does, from 0 to 1. */
  forms: Map<string, number>;
  /** The word's weight beside the other words of the query. */
  importance: number;
}

export interface Query {
  concepts: Concept[];
  /** The whole query run together as one name, in each spelling, with its quality from 0 to 1. */
  spellings: Map<string, number>;
}

/** How well a term stands for what was typed. The further from the typed text, the lower. */
export const QUALITY = {
  exact: 1,
  stem: 0.95,
  synonym: 0.65,
  /** The query as a name once its vague words are dropped: "slack" for "search slack". */
  shortened: 0.55,
};
/** The stem of a corrected word is a guess on top of a guess, so it keeps only this share. */
const CORRECTED_STEM_SHARE = 0.9;

/** A word that this many listings use is probably meant as typed. */
const LISTINGS_FOR_REAL_WORD = 3;
/** Corrections of such a word still count, but this many times less. */
const REAL_WORD_DIVISOR = 3;
/** Shorter words are corrected only to names and keywords: prose has too many near misses. */
const MIN_LENGTH_TO_CORRECT_TO_PROSE = 7;
/** Shorter words are completed only to names, since they are the start of too many words. */
const MIN_LENGTH_TO_COMPLETE = 6;
/** A query with more words is a sentence, so it is not tried as a misspelled name. */
const MAX_WORDS_IN_NAME = 3;

/** The number of listings in the rarity formula: roughly the size of the built-in catalog. */
const RARITY_SCALE = 260;
/** Added to a word's uses, so that a word used once does not outweigh all the others. */
const RARITY_SMOOTHING = 4;
/** A word that nothing matches counts too, so that a query of mostly nonsense finds nothing. */
const UNMATCHED_IMPORTANCE = 3;
/** Low enough that "find" or "create" cannot outweigh the word that names the subject. */
const VAGUE_IMPORTANCE = 0.6;

const PREPOSITION = /^(to|on|in)$/;
/** Without it, "Stripe's" still names the product, and "what's" is still filler. */
const CONTRACTION = /(?<=\p{L})['’](s|m|d|re|ve|ll)\b/giu;
const DOMAIN_ENDING = /(?<=\w)\.(com|io|ai|dev|app|so|co|org|net)\b/gi;

/** The terms that `typed` may be a typo for, with their quality. None for a curated word. */
function correctionsOf(typed: string, pool: Pool): Map<string, number> {
  const corrections = new Map<string, number>();
  const root = stem(typed);
  const hasWord = ({ weights }: Terms): boolean => weights.has(typed) || weights.has(root);
  if (pool.curated.some(hasWord)) return corrections;

  const uses = pool.all.filter(({ described }) => described.has(typed)).length;
  const isRealWord = uses >= LISTINGS_FOR_REAL_WORD;
  const correctsToProse = typed.length >= MIN_LENGTH_TO_CORRECT_TO_PROSE;
  const completesAnyTerm = typed.length >= MIN_LENGTH_TO_COMPLETE;
  const first = typed.charCodeAt(0);
  const second = typed.charCodeAt(1);
  for (const { weights, starts, vocabulary } of pool.all) {
    for (let i = 0; i < vocabulary.length; i++) {
      // A typo seldom changes both of the first two letters, so most terms are skipped here.
      const a = starts[2 * i];
      const b = starts[2 * i + 1];
      if (a !== first && b !== second && a !== second && b !== first) continue;

      const term = vocabulary[i] as string;
      const weight = weights.get(term) ?? 0;
      if (corrections.has(term) || (weight < FIELD.keyword && !correctsToProse)) continue;
      const quality = typoQuality(typed, term);
      if (quality === 0) continue;
      const isOnlyPrefix = quality < TYPO.oneEdit && term.startsWith(typed);
      if (isOnlyPrefix && !completesAnyTerm && weight !== FIELD.name) continue;
      corrections.set(term, isRealWord ? quality / REAL_WORD_DIVISOR : quality);
    }
  }
  return corrections;
}

function formsOf(word: string, pool: Pool): Map<string, number> {
  const forms = correctionsOf(word, pool);
  for (const [term, quality] of [...forms]) {
    if (!forms.has(stem(term))) forms.set(stem(term), quality * CORRECTED_STEM_SHARE);
  }
  for (const synonym of synonymsOf(stem(word))) forms.set(synonym, QUALITY.synonym);
  forms.set(stem(word), QUALITY.stem);
  forms.set(word, QUALITY.exact);
  return forms;
}

/** Inverse document frequency: the fewer curated listings use a word, the more it decides. */
function rarityOf(word: string, forms: Map<string, number>, pool: Pool): number {
  const terms = [...forms.keys()];
  const isMatched = pool.all.some(({ weights }) => terms.some((term) => weights.has(term)));
  if (!isMatched) return UNMATCHED_IMPORTANCE;
  const root = stem(word);
  const uses = pool.curated.filter(({ weights }) => weights.has(root)).length;
  return Math.log(1 + RARITY_SCALE / (uses + RARITY_SMOOTHING));
}

/** Drops filler, but keeps a preposition that starts a keyword: "on call" becomes "oncall". */
function withoutFiller(words: string[], pool: Pool): string[] {
  const isKeyword = (text: string): boolean =>
    pool.curated.some(({ keywords }) => keywords.some(({ joined }) => joined === text));
  const kept: string[] = [];
  for (const word of words) {
    const previous = kept.at(-1) ?? '';
    if (PREPOSITION.test(previous) && isKeyword(previous + word)) kept[kept.length - 1] += word;
    else kept.push(word);
  }
  return kept.filter((word) => !FILLER.has(word));
}

/** Joins neighbours that are one name written apart, as in "git hub issues". */
function joinSplitNames(words: string[], pool: Pool): string[] {
  const isName = (text: string): boolean =>
    pool.curated.some(({ weights }) => weights.get(text) === FIELD.name);
  const joined: string[] = [];
  for (const word of words) {
    const previous = joined.at(-1);
    if (previous !== undefined && isName(previous + word)) joined[joined.length - 1] += word;
    else joined.push(word);
  }
  return joined;
}

/** The query as one name, whatever its spacing, with and without the words around the name. */
function spellingsOf(text: string, keyWords: string[]): Map<string, number> {
  const spellings = new Map<string, number>();
  const shortened = keyWords.filter((word) => !VAGUE.has(word) && word !== 'com').join('');
  // "get time" asks for the time, so what is left of it must not be taken for a product's name.
  if (shortened && !ORDINARY.has(shortened)) spellings.set(shortened, QUALITY.shortened);

  const withoutSuffix = wordsOf(text).filter((word) => word !== 'mcp' && word !== 'server');
  const withoutDomain = wordsOf(text.replace(DOMAIN_ENDING, ''));
  for (const words of [keyWords, withoutSuffix, withoutDomain]) {
    if (words.length > 0) spellings.set(words.join(''), QUALITY.exact);
  }
  return spellings;
}

export function parseQuery(query: string, pool: Pool): Query {
  const text = query.slice(0, MAX_QUERY_LENGTH);
  const keyWords = withoutFiller(wordsOf(text.replace(CONTRACTION, '')), pool).slice(
    0,
    MAX_QUERY_WORDS,
  );
  const words = [...new Set(joinSplitNames(keyWords, pool))];

  // A vague word counts in full when the query has nothing better.
  const hasSpecificWord = words.some((word) => !VAGUE.has(word));
  const concepts = words.map((word) => {
    const forms = formsOf(word, pool);
    const isMinor = hasSpecificWord && VAGUE.has(word);
    return { word, forms, importance: isMinor ? VAGUE_IMPORTANCE : rarityOf(word, forms, pool) };
  });

  const mayBeName = words.length <= MAX_WORDS_IN_NAME;
  const corrections = mayBeName ? correctionsOf(keyWords.join(''), pool) : [];
  return { concepts, spellings: new Map([...corrections, ...spellingsOf(text, keyWords)]) };
}
