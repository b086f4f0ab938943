// Scores listings against a query. bench/search-quality.mjs measures what a change of weight does.

import type { Listing } from '../context/listing.js';
import { type Concept, parseQuery, QUALITY, type Query } from './query.js';
import { FIELD, type Terms, termsOf } from './terms.js';
import { ORDINARY, stem } from './words.js';

export interface Candidate {
  listing: Listing;
  source: string;
}

interface Match {
  /** How well the matching term stands for the query's word, from 0 to 1. */
  quality: number;
  /** The quality times the weight of the field that has the term. */
  strength: number;
}

/** Listings of this weight or more were chosen by someone: us, the team or the operator. */
const CURATED_WEIGHT = 0.9;

/** Added to a listing's relevance, which is at most 1. */
const BONUS = {
  /** The whole query is the listing's name. This beats any match of single words. */
  exactName: 2,
  /** The whole query is a keyword. A curated "jira" then beats a stranger's server of that name. */
  exactKeyword: 1.4,
  /** One word of the query is the listing's name, so the user has said which product is meant. */
  named: 0.6,
  /** The query has all the words of a keyword, which says more than they do one by one. */
  phrase: 0.4,
};

/** Small enough to decide only between listings that are otherwise about equal. */
const TIE_BREAK = {
  /** For a listing that has the query's words outside its name too. */
  described: 0.02,
  /** Taken off for each letter of the name, since a shorter name has less that was not asked. */
  perLetter: 0.0005,
};

/** The strength of a match in a description, with some slack so that a word's stem will do. */
const DESCRIBED_STRENGTH = FIELD.description * 0.9;
/** What an ordinary word such as "time" keeps of its strength when it may not mean the product. */
const ORDINARY_NAME_SHARE = 0.6;
/** The share of the query that must match, so that one stray word does not bring a listing in. */
const MIN_COVERAGE = 0.3;
/** Above what the tie-breaks can add, so that they alone never bring a listing in. */
const MIN_SCORE = 0.05;
/** A listing that scores this many times less than the best is noise beside it. */
const MAX_RATIO_TO_BEST = 5;

function bestMatch({ forms }: Concept, weights: Map<string, number>): Match {
  let best = { strength: 0, quality: 0 };
  for (const [form, quality] of forms) {
    const strength = quality * (weights.get(form) ?? 0);
    if (strength > best.strength) best = { strength, quality };
  }
  return best;
}

/** An ordinary word names a product only weakly, unless it also says what that product does. */
function ordinaryStrength(concept: Concept, terms: Terms, fullStrength: number): number {
  const described = bestMatch(concept, terms.described).strength;
  if (described >= DESCRIBED_STRENGTH) return fullStrength;
  return Math.max(described, fullStrength * ORDINARY_NAME_SHARE);
}

/** Only the word itself or a close typo names a product: "notions" or a synonym does not. */
function nameQuality({ word, forms }: Concept, name: string): number {
  if (name === word) return QUALITY.exact;
  if (name === stem(word)) return 0;
  const quality = forms.get(name) ?? 0;
  return quality > QUALITY.synonym ? quality : 0;
}

/** The score for the whole query being the listing's name or one of its keywords. */
function exactScore({ names, keywords }: Terms, spellings: Map<string, number>): number {
  const asName = Math.max(0, ...names.map((name) => spellings.get(name) ?? 0));
  const asKeyword = Math.max(0, ...keywords.map(({ joined }) => spellings.get(joined) ?? 0));
  return Math.max(
    asName * (FIELD.name + BONUS.exactName),
    asKeyword * (FIELD.keyword + BONUS.exactKeyword),
  );
}

/** The importance of the query's words that make up a keyword; 0 unless it has all of them. */
function phraseImportance(stems: string[], concepts: Concept[]): number {
  let sum = 0;
  for (const term of stems) {
    const concept = concepts.find(({ forms }) => (forms.get(term) ?? 0) > 0);
    if (!concept) return 0;
    sum += concept.importance * (concept.forms.get(term) ?? 0);
  }
  return sum;
}

function tieBreak({ described, names }: Terms, concepts: Concept[]): number {
  const describedWords = concepts.filter(({ word }) => described.has(stem(word)));
  const describedShare = describedWords.length / concepts.length;
  return TIE_BREAK.described * describedShare - TIE_BREAK.perLetter * (names[0]?.length ?? 0);
}

function scoreOf(terms: Terms, { concepts, spellings }: Query): number {
  const totalImportance = concepts.reduce((sum, { importance }) => sum + importance, 0) || 1;
  let relevance = 0;
  let coverage = 0;
  let named = 0;
  for (const concept of concepts) {
    const isOrdinary = concepts.length > 1 && ORDINARY.has(concept.word);
    const match = bestMatch(concept, terms.weights);
    const strength = isOrdinary ? ordinaryStrength(concept, terms, match.strength) : match.strength;
    relevance += (strength * concept.importance) / totalImportance;
    coverage += (match.quality * concept.importance) / totalImportance;
    if (isOrdinary) continue;
    for (const name of terms.names) named = Math.max(named, nameQuality(concept, name));
  }

  const exact = exactScore(terms, spellings);
  // A sentence has many words that no listing needs, so less of it must match.
  const neededCoverage = Math.min(MIN_COVERAGE, 1 / concepts.length);
  if (coverage < neededCoverage && named === 0) return exact;

  let phrase = 0;
  for (const { stems } of terms.keywords) {
    phrase = Math.max(phrase, phraseImportance(stems, concepts) / totalImportance);
  }
  const byWords = relevance + BONUS.phrase * Math.min(phrase, 1) + BONUS.named * named;
  return Math.max(exact, byWords) + tieBreak(terms, concepts);
}

function isCurated({ listing: { weight = 1 } }: Candidate): boolean {
  return weight >= CURATED_WEIGHT;
}

/** The candidates that fit the query, best first. */
export function rank(text: string, candidates: readonly Candidate[]): Candidate[] {
  const all = candidates.map(({ listing }) => termsOf(listing));
  const curated = all.filter((_, i) => isCurated(candidates[i] as Candidate));
  const query = parseQuery(text, { all, curated });

  const wordForms = query.concepts.flatMap(({ forms }) => [...forms.keys()]);
  const wanted = [...new Set([...query.spellings.keys(), ...wordForms])];
  const scored: { candidate: Candidate; score: number }[] = [];
  candidates.forEach((candidate, i) => {
    const terms = all[i] as Terms;
    // Most listings share no term with the query, and need no score.
    if (!wanted.some((term) => terms.weights.has(term))) return;
    const score = scoreOf(terms, query) * (candidate.listing.weight ?? 1);
    if (score > MIN_SCORE) scored.push({ candidate, score });
  });

  scored.sort((a, b) => b.score - a.score);
  const cutoff = (scored[0]?.score ?? 0) / MAX_RATIO_TO_BEST;
  return scored.filter(({ score }) => score >= cutoff).map(({ candidate }) => candidate);
}
