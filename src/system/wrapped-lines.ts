import type { Span } from './text-search.js';

/** A line break and its indentation, after what looks like base64 or hex. */
const WRAP = /\r?\n(?<=[\w+/-]{16}\r?\n)[ \t]*/g;

/** What `find` finds once wrapped lines are joined, as spans of the original text. */
export function findAcrossLines(text: string, find: (joined: string) => Span[]): Span[] {
  if (!text.includes('\n')) return [];
  const joined = text.replace(WRAP, '');
  const spans = joined.length < text.length ? find(joined) : [];
  if (spans.length === 0) return spans;

  const origins = new Uint32Array(joined.length);
  let position = 0;
  let origin = 0;
  for (const { 0: wrap, index } of text.matchAll(WRAP)) {
    while (origin < index) origins[position++] = origin++;
    origin += wrap.length;
  }
  while (origin < text.length) origins[position++] = origin++;
  return spans.map(({ start, end }) => ({
    start: origins[start] as number,
    end: (origins[end - 1] as number) + 1,
  }));
}
