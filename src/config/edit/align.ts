import { diffArrays } from 'diff/lib/diff/array.js';
import { canonicalJson, isMap, own } from '../../system/json.js';

/** One member of a container after the change. */
export interface Member {
  /** Its position among the members that are written in the file now; absent for a new one. */
  from?: number;
  key?: string;
  before?: unknown;
  after: unknown;
}

/** Bounds the time that comparing two long lists takes. Past it, items are paired by position. */
const MAX_DIFFERENCES = 2000;

/**
 * What tells list items apart: the name where there is one, so that an edited item still matches.
 */
function identity(item: unknown): string {
  const name = own(item, 'name');
  return typeof name === 'string' ? `name ${name}` : canonicalJson(item);
}

function alignItems(before: unknown[], after: unknown[]): Member[] {
  const members: Member[] = [];
  let next = 0;
  // An added item takes the place of one removed there, so that a renamed entry keeps its comments.
  let firstGone = 0;
  let goneCount = 0;
  const allReplaced = [
    { removed: true, added: false, count: before.length },
    { removed: false, added: true, count: after.length },
  ];
  const options = { maxEditLength: MAX_DIFFERENCES };
  const runs = diffArrays(before.map(identity), after.map(identity), options) ?? allReplaced;
  for (const { added, removed, count } of runs) {
    if (removed) {
      if (goneCount === 0) firstGone = next;
      goneCount += count;
      next += count;
      continue;
    }
    if (!added) goneCount = 0;
    for (let i = 0; i < count; i++) {
      let from: number | undefined;
      if (!added) {
        from = next++;
      } else if (goneCount > 0) {
        from = firstGone++;
        goneCount--;
      }
      members.push({
        from,
        before: from === undefined ? undefined : before[from],
        after: after[members.length],
      });
    }
  }
  return members;
}

/**
 * Which written members stay and which are new, in their final order; `undefined` when the two
 * values are not containers of one kind. `keys` are an object's keys as the file has them.
 */
export function align(
  before: unknown,
  after: unknown,
  keys: readonly (string | undefined)[],
): Member[] | undefined {
  if (Array.isArray(before) && Array.isArray(after)) return alignItems(before, after);
  if (!isMap(before) || !isMap(after)) return undefined;

  const lastPosition = new Map(keys.map((key, from) => [key, from]));
  const members: Member[] = [];
  for (const [from, key = ''] of keys.entries()) {
    const isYamlMergeKey = key === '<<' && !Object.hasOwn(before, key);
    if (isYamlMergeKey) {
      members.push({ from, key, after: undefined });
    } else if (Object.hasOwn(after, key)) {
      // Of a repeated key only the last counts, so the earlier ones are marked as unchanged.
      const counts = lastPosition.get(key) === from;
      members.push({ from, key, before: counts ? before[key] : after[key], after: after[key] });
    }
  }
  for (const key of Object.keys(after)) {
    if (lastPosition.has(key)) continue;
    // A key that a YAML merge brings in is written out only when its value changes.
    const isChanged = canonicalJson(own(before, key)) !== canonicalJson(after[key]);
    if (isChanged) members.push({ key, after: after[key] });
  }
  return members;
}
