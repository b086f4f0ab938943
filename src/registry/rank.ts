import type { Listing } from './source.js';
import { synonymsOf } from './synonyms.js';
import { FIELD, type Terms, termsOf } from './terms.js';
import { FILLER, ORDINARY, slipQuality, stem, VAGUE, wordsOf } from './words.js';

export interface Candidate {
  listing: Listing;
  source: string;
}

/** One word of a query, with every term that may stand for it and how well. */
interface Concept {
  word: string;
  forms: Map<string, number>;
  importance: number;
}

const NAME_BONUS = 2;
// With this, a curated keyword ("jira") beats a stranger's server that took the product's name.
const KEYWORD_BONUS = 1.4;
const SYNONYM = 0.65;
const LEAST_COVERAGE = 0.3;
/** Listings from here up were chosen by someone: us, the team or the operator. */
const CURATED = 0.9;

const isCurated = ({ weight = 1 }: Listing): boolean => weight >= CURATED;

class Pool {
  readonly curated: Terms[];
  readonly all: Terms[];

  constructor(candidates: readonly Candidate[]) {
    this.all = candidates.map(({ listing }) => termsOf(listing));
    this.curated = this.all.filter((_, i) => isCurated((candidates[i] as Candidate).listing));
  }

  /** The terms that `typed` may be a slip for. A word that is in real use is taken as meant. */
  slips(typed: string): Map<string, number> {
    const slips = new Map<string, number>();
    const root = stem(typed);
    const knows = ({ weights }: Terms): boolean => weights.has(typed) || weights.has(root);
    if (this.curated.some(knows)) return slips;
    const inUse = this.all.filter(({ described }) => described.has(typed)).length >= 3;
    const [first, second] = [typed.charCodeAt(0), typed.charCodeAt(1)];
    for (const { weights, starts, vocabulary } of this.all) {
      for (let i = 0; i < vocabulary.length; i++) {
        // Every slip that counts keeps one of the first two letters, which spares most comparisons.
        const a = starts[2 * i];
        const b = starts[2 * i + 1];
        if (a !== first && b !== second && a !== second && b !== first) continue;
        const term = vocabulary[i] as string;
        const weight = weights.get(term) ?? 0;
        if (slips.has(term) || (weight < FIELD.keyword && typed.length < 7)) continue;
        const quality = slipQuality(typed, term);
        if (
          quality > 0 &&
          (weight === FIELD.name || !term.startsWith(typed) || quality > 0.7 || typed.length > 5)
        )
          slips.set(term, inUse ? quality / 3 : quality);
      }
    }
    return slips;
  }

  concept(word: string, alone: boolean): Concept {
    const forms = this.slips(word);
    for (const [term, quality] of [...forms])
      if (!forms.has(stem(term))) forms.set(stem(term), quality * 0.9);
    for (const synonym of synonymsOf(stem(word))) forms.set(synonym, SYNONYM);
    forms.set(stem(word), 0.95).set(word, 1);
    const [root, terms] = [stem(word), [...forms.keys()]];
    const uses = (among: Terms[]): number =>
      among.filter(({ weights }) => weights.has(root)).length;
    const matched = this.all.some(({ weights }) => terms.some((term) => weights.has(term)));
    // Rare words decide. One that nothing matches counts too, so that half a match of nonsense stays below the bar.
    const rarity = matched ? Math.log(1 + 260 / (uses(this.curated) + 4)) : 3;
    return { word, forms, importance: VAGUE.has(word) && !alone ? 0.6 : rarity };
  }

  /** Joins neighbours that are one name written apart, as in "git hub issues". */
  join(words: string[]): string[] {
    const joined: string[] = [];
    for (const word of words) {
      const both = (joined.at(-1) ?? '') + word;
      const known = (part: string): boolean =>
        this.curated.some(({ weights }) => weights.get(part) === FIELD.name);
      if (joined.length > 0 && known(both)) joined[joined.length - 1] = both;
      else joined.push(word);
    }
    return joined;
  }

  /** A preposition that starts a keyword is no filler: "to do" and "on call" become one word. */
  keepPhrases(words: string[]): string[] {
    const kept: string[] = [];
    for (const word of words) {
      const last = kept.at(-1) ?? '';
      const isKeyword = ({ keywords }: Terms): boolean =>
        keywords.some(({ joined }) => joined === last + word);
      if (/^(to|on|in)$/.test(last) && this.curated.some(isKeyword)) kept[kept.length - 1] += word;
      else kept.push(word);
    }
    return kept.filter((word) => !FILLER.has(word));
  }
}

function matchOf(
  { forms }: Concept,
  weights: Map<string, number>,
): { strength: number; quality: number } {
  let best = { strength: 0, quality: 0 };
  for (const [form, quality] of forms) {
    const strength = quality * (weights.get(form) ?? 0);
    if (strength > best.strength) best = { strength, quality };
  }
  return best;
}

function score(terms: Terms, concepts: Concept[], whole: Map<string, number>): number {
  const several = concepts.length > 1;
  const total = concepts.reduce((sum, { importance }) => sum + importance, 0) || 1;
  let relevance = 0;
  let coverage = 0;
  let named = 0;
  for (const concept of concepts) {
    const ordinary = several && ORDINARY.has(concept.word);
    const inName = matchOf(concept, terms.weights);
    // An ordinary word names a product only weakly, unless it also says what that product does.
    const described = ordinary ? matchOf(concept, terms.described).strength : 0;
    const match = ordinary
      ? {
          ...inName,
          strength:
            described >= FIELD.description * 0.9
              ? inName.strength
              : Math.max(described, inName.strength * 0.6),
        }
      : inName;
    relevance += (match.strength * concept.importance) / total;
    coverage += (match.quality * concept.importance) / total;
    // A name must be the word itself or a slip for it: "notions" or a synonym do not name a product.
    const naming = (name: string): number =>
      name === concept.word
        ? 1
        : name === stem(concept.word) || (concept.forms.get(name) ?? 0) <= SYNONYM
          ? 0
          : (concept.forms.get(name) ?? 0);
    if (!ordinary) named = Math.max(named, ...terms.names.map(naming));
  }
  const asName = Math.max(0, ...terms.names.map((name) => whole.get(name) ?? 0));
  const asKeyword = Math.max(0, ...terms.keywords.map(({ joined }) => whole.get(joined) ?? 0));
  const exact = Math.max(
    asName * (FIELD.name + NAME_BONUS),
    asKeyword * (FIELD.keyword + KEYWORD_BONUS),
  );
  // A sentence has many words that no listing needs, so less of it must match.
  if (coverage < Math.min(LEAST_COVERAGE, 1 / concepts.length) && named === 0) return exact;

  // A keyword that the query holds whole says more than its words would one by one.
  let phrases = 0;
  for (const { stems } of terms.keywords) {
    const hits = stems.map((each) => concepts.find(({ forms }) => (forms.get(each) ?? 0) > 0));
    if (hits.length === 0 || !hits.every(Boolean)) continue;
    phrases = Math.max(
      phrases,
      hits.reduce(
        (sum, hit, i) => sum + (hit?.importance ?? 0) * (hit?.forms.get(stems[i] ?? '') ?? 0),
        0,
      ) / total,
    );
  }
  // Between equals, the one that also says it in its description, and whose name has nothing else in it.
  const restated =
    concepts.filter(({ word }) => terms.described.has(stem(word))).length / concepts.length;
  const ties = 0.02 * restated - 0.0005 * (terms.names[0]?.length ?? 0);
  return Math.max(exact, relevance + 0.4 * Math.min(phrases, 1) + 0.6 * named) + ties;
}

/** The candidates that fit the query, best first. */
export function rank(query: string, candidates: readonly Candidate[]): Candidate[] {
  const text = query.slice(0, 200);
  const pool = new Pool(candidates);
  const key = pool.keepPhrases(wordsOf(text)).slice(0, 12);
  const words = [...new Set(pool.join(key))];
  const concepts = words.map((word) =>
    pool.concept(
      word,
      words.every((each) => VAGUE.has(each)),
    ),
  );

  // The query as one name, whatever its spacing, with and without its filler.
  const joined = key.join('');
  const whole = words.length > 3 ? new Map<string, number>() : pool.slips(joined);
  const withoutSuffix = wordsOf(text)
    .filter((word) => word !== 'mcp' && word !== 'server')
    .join('');
  const withoutDomain = wordsOf(
    text.replace(/(?<=\w)\.(com|io|ai|dev|app|so|co|org|net)\b/gi, ''),
  ).join('');
  const spellings = [joined, withoutSuffix, withoutDomain];
  for (const spelling of [
    key.filter((word) => !VAGUE.has(word) && word !== 'com').join(''),
    ...spellings,
  ]) {
    const trimmed = !spellings.includes(spelling);
    if (spelling && !(trimmed && ORDINARY.has(spelling))) whole.set(spelling, trimmed ? 0.55 : 1);
  }

  // Most listings share no term with the query, and need no score.
  const wanted = [
    ...new Set([...whole.keys(), ...concepts.flatMap(({ forms }) => [...forms.keys()])]),
  ];
  const scored = candidates
    .flatMap((candidate, i) => {
      const terms = pool.all[i] as Terms;
      if (!wanted.some((term) => terms.weights.has(term))) return [];
      return { candidate, score: score(terms, concepts, whole) * (candidate.listing.weight ?? 1) };
    })
    .filter((each) => each.score > 0.05)
    .sort((a, b) => b.score - a.score);
  return scored
    .filter((each) => each.score >= (scored[0]?.score ?? 0) / 5)
    .map(({ candidate }) => candidate);
}
