// Brings back the comments that a write took out of a file, when that write is undone.

import { diffArrays } from 'diff';
import { ignore } from '../../system/async.js';
import { type JsonObject, sameJson } from '../../system/json.js';
import type { Document } from './document.js';

/** A file's whole text on both sides of a write. */
export interface Texts {
  before: string;
  after: string;
}

type Parse = (text: string) => Promise<Document>;

/** A string may match too, which only costs time. The slashes of a URL do not. */
const COMMENT = /(^|\s)#|(?<!:)\/\/|\/\*/;
/** Bounds the time that comparing two long files takes. */
const MOST_DIFFERENCES = 2000;

/** The texts, if the file has comments and writing its old values back would not restore it. */
export async function textsToKeep(
  document: Document,
  edit: () => Promise<string>,
  parse: Parse,
): Promise<Texts | undefined> {
  const before = document.text;
  if (!COMMENT.test(before)) return undefined;
  const after = await edit();
  const undone = await (await parse(after)).withValue(document.value).catch(ignore);
  return undone === before ? undefined : { before, after };
}

/** Lines that take the place of those from `start` up to `end`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

function hunksBetween(base: string[], other: string[]): Hunk[] {
  const runs = diffArrays(base, other, { maxEditLength: MOST_DIFFERENCES });
  if (!runs) return [{ start: 0, end: base.length, lines: other }];
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, count, value } of runs) {
    const start = at;
    if (!added) at += count;
    if (!added && !removed) continue;
    const last = hunks.at(-1)?.end === start ? hunks.pop() : undefined;
    const lines = (last?.lines ?? []).concat(added ? value : []);
    hunks.push({ start: last?.start ?? start, end: at, lines });
  }
  return hunks;
}

const linesOf = (text: string): string[] => text.split(/(?<=\n)/);

/** `base` with what `ours` and `theirs` each changed in it. Where both did, ours counts. */
function merge(base: string, ours: string, theirs: string): string {
  const lines = linesOf(base);
  const kept = hunksBetween(lines, linesOf(ours));
  const restored = hunksBetween(lines, linesOf(theirs)).filter(
    (hunk) =>
      !kept.some((own) => sameJson(own, hunk) || (own.start < hunk.end && hunk.start < own.end)),
  );
  const hunks = [...kept, ...restored].sort((a, b) => a.start - b.start || a.end - b.end);
  let merged = '';
  let at = 0;
  for (const hunk of hunks) {
    merged += lines.slice(at, hunk.start).join('') + hunk.lines.join('');
    at = hunk.end;
  }
  return merged + lines.slice(at).join('');
}

/**
 * `text`, which holds `value`, with what the undone write removed around the values. Both of that
 * write's texts are given this value too, so that they differ in nothing else.
 */
export async function restoreComments(
  text: string,
  value: JsonObject,
  { before, after }: Texts,
  parse: Parse,
): Promise<string> {
  const withValue = async (old: string): Promise<string> => (await parse(old)).withValue(value);
  try {
    const merged = merge(await withValue(after), text, await withValue(before));
    return sameJson((await parse(merged)).value, value) ? merged : text;
  } catch {
    // The file has been laid out anew since. Its values are restored all the same.
    return text;
  }
}
