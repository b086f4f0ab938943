import type { JsonObject } from '../system/json.js';

/** No compact result is longer than this, as JSON. */
export const MOST_RESULT_CHARS = 12_000;

const NOTE_CHARS = 300;

export const charsOf = (value: unknown): number => JSON.stringify(value)?.length ?? 0;

/** The largest count up to `most` that fits, where any smaller count would fit too. */
export function mostThatFit(most: number, fits: (count: number) => boolean): number {
  let [low, high] = [0, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** How to get what is cut from each list that a result may have. */
const WAYS: Record<string, string> = {
  results: 'Search with fewer queries at a time.',
  errors: 'Mend these, and send the patch again to see the others.',
  changes: 'read_config shows the config.',
  warnings: 'Verify each server to see its warnings.',
};

/** The longest list of a result that can still be shortened. */
function longestList(result: JsonObject): [string, unknown[]] | undefined {
  const lists = Object.entries(result).filter(
    (member): member is [string, unknown[]] => Array.isArray(member[1]) && member[1].length > 0,
  );
  return lists.sort((a, b) => charsOf(b[1]) - charsOf(a[1]))[0];
}

/** The last resort for any result: shortens its lists until it fits, and says what is left out. */
export function withinSize<Result extends object>(given: Result): Result {
  if (charsOf(given) <= MOST_RESULT_CHARS) return given;
  const result = { ...given } as JsonObject;
  const notes = typeof result.note === 'string' ? [result.note] : [];
  const room = MOST_RESULT_CHARS - 2 * NOTE_CHARS;
  for (let list = longestList(result); list && charsOf(result) > room; list = longestList(result)) {
    const [key, items] = list;
    const fits = (count: number): boolean =>
      charsOf({ ...result, [key]: items.slice(0, count) }) <= room;
    // Where another list is too long as well, each keeps a part.
    const kept = mostThatFit(items.length, fits) || Math.floor(items.length / 2);
    result[key] = items.slice(0, kept);
    if (notes.some((note) => note.includes(` ${key} `))) continue;
    const way = WAYS[key] ?? 'Ask for less at a time.';
    notes.push(`Of ${items.length} ${key} only the first are shown. ${way}`);
  }
  return { ...result, note: notes.join(' ') } as Result;
}
