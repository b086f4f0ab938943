/** A stretch of text, from `start` up to but not including `end`. */
export interface Span {
  start: number;
  end: number;
}

/** The first `depth` characters, which the sorted patterns from `first` to `last` share. */
interface State {
  first: number;
  last: number;
  depth: number;
  /** The state of the longest proper suffix of those characters. */
  fallback: State | undefined;
  /** The length of the longest pattern that ends here, or 0. */
  matched: number;
  /** Most states are only ever left by one character, which spares them a map. */
  usualCode: number;
  usualNext: State | undefined;
  others: Map<number, State> | undefined;
}

export const SHORTEST_PATTERN = 4;
// A state for each character of a longer pattern would cost more than a search of its own.
const LONGEST_SHARED_PATTERN = 4096;
const OPENING_MASK = 0xffff;

/** A hash of the last four characters, since older ones are shifted out. */
const roll = (hash: number, code: number): number => ((hash << 4) ^ code) & OPENING_MASK;

function newState(first: number, last: number, depth: number, fallback?: State): State {
  const matched = fallback?.matched ?? 0;
  return {
    first,
    last,
    depth,
    fallback,
    matched,
    usualCode: -1,
    usualNext: undefined,
    others: undefined,
  };
}

/** Appends a span that ends no earlier than the others, joined with those that it overlaps. */
function append(spans: Span[], start: number, end: number): void {
  let joined: Span | undefined;
  while ((spans.at(-1)?.end ?? 0) > start) joined = spans.pop();
  if (!joined) {
    spans.push({ start, end });
    return;
  }
  joined.start = Math.min(joined.start, start);
  joined.end = end;
  spans.push(joined);
}

/** The spans in order, with overlapping ones joined. */
export function joinSpans(spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const { start, end } of spans.sort((a, b) => a.end - b.end)) append(joined, start, end);
  return joined;
}

/**
 * Finds all the patterns in one pass over a text, however many they are. This is Aho-Corasick,
 * with each state built when a text first reaches it.
 */
export class TextSearch {
  private readonly patterns: string[] = [];
  private readonly longPatterns: string[] = [];
  private readonly openings = new Uint8Array(OPENING_MASK + 1);
  private readonly root: State;

  constructor(patterns: Iterable<string>) {
    for (const pattern of patterns) {
      if (pattern.length > LONGEST_SHARED_PATTERN) this.longPatterns.push(pattern);
      else if (pattern.length >= SHORTEST_PATTERN) this.patterns.push(pattern);
    }
    for (const pattern of this.patterns.sort()) {
      let hash = 0;
      for (let i = 0; i < SHORTEST_PATTERN; i++) hash = roll(hash, pattern.charCodeAt(i));
      this.openings[hash] = 1;
    }
    this.root = newState(0, this.patterns.length, 0);
  }

  /** What the patterns cover in the text. The spans may overlap. */
  find(text: string): Span[] {
    const spans: Span[] = [];
    let at = this.nextOpening(text, 0);
    let state = this.root;
    while (at < text.length) {
      state = this.step(state, text.charCodeAt(at++));
      if (state.matched > 0) append(spans, at - state.matched, at);
      if (state === this.root) at = this.nextOpening(text, at);
    }
    for (const pattern of this.longPatterns) {
      let start = text.indexOf(pattern);
      while (start >= 0) {
        spans.push({ start, end: start + pattern.length });
        start = text.indexOf(pattern, start + pattern.length);
      }
    }
    return spans;
  }

  /** The length of the longest start of a pattern that the text ends with. */
  unfinished(text: string): number {
    const ending = text.slice(-LONGEST_SHARED_PATTERN);
    let state = this.root;
    for (let at = 0; at < ending.length; at++) state = this.step(state, ending.charCodeAt(at));
    return state.depth;
  }

  /** Skips to where a pattern may start, which is several times faster than stepping there. */
  private nextOpening(text: string, from: number): number {
    const { openings } = this;
    let hash = 0;
    for (let at = from; at < text.length; at++) {
      hash = roll(hash, text.charCodeAt(at));
      const start = at + 1 - SHORTEST_PATTERN;
      if (openings[hash] === 1 && start >= from) return start;
    }
    return text.length;
  }

  private step(state: State, code: number): State {
    const known = state.usualCode === code ? state.usualNext : state.others?.get(code);
    if (known) return known;
    const next = this.build(state, code);
    if (state.usualNext) {
      state.others ??= new Map();
      state.others.set(code, next);
    } else {
      state.usualCode = code;
      state.usualNext = next;
    }
    return next;
  }

  private build(from: State, code: number): State {
    for (let state: State | undefined = from; state; state = state.fallback) {
      const first = this.firstFrom(state, code);
      const last = this.firstFrom(state, code + 1);
      if (first === last) continue;
      if (state !== from) return this.step(state, code);
      const fallback = state.fallback ? this.step(state.fallback, code) : this.root;
      const next = newState(first, last, state.depth + 1, fallback);
      if (this.patterns[first]?.length === next.depth) next.matched = next.depth;
      return next;
    }
    return this.root;
  }

  /** The first of the state's patterns that goes on with this character or a later one. */
  private firstFrom({ first, last, depth }: State, code: number): number {
    let low = first;
    let high = last;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const pattern = this.patterns[middle] ?? '';
      if (depth < pattern.length && pattern.charCodeAt(depth) >= code) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
