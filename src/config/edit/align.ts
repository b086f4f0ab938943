import { diffArrays } from 'diff/lib/diff/array.js';
import { canonicalJson, isObject, own } from '../../system/json.js';

/** One member of a container after the change. */
export interface Member {
  /** Its position among the members that are written in the file now; absent for a new one. */
  from?: number;
  key?: string;
  before?: unknown;
  after: unknown;
}

function identity(item: unknown): string {
  const name = own(item, 'name');
  return typeof name === 'string' ? `name ${name}` : canonicalJson(item);
}

function alignItems(before: unknown[], after: unknown[]): Member[] {
  const members: Member[] = [];
  let next = 0;
  // Items that went and came at the same place are paired, so that a renamed entry keeps its comments.
  let gone: number[] = [];
  const runs = diffArrays(before.map(identity), after.map(identity), { maxEditLength: 2000 }) ?? [
    { removed: true, added: false, count: before.length },
    { removed: false, added: true, count: after.length },
  ];
  for (const { added, removed, count } of runs) {
    if (!added && !removed) gone = [];
    for (let i = 0; i < count; i++) {
      if (removed) {
        gone.push(next++);
        continue;
      }
      const from = added ? gone.shift() : next++;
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
 * Which written members stay and which are new, in their final order; `undefined` when the two values are not
 * containers of one kind. `keys` are an object's keys as the file has them.
 */
export function align(
  before: unknown,
  after: unknown,
  keys: readonly (string | undefined)[],
): Member[] | undefined {
  if (Array.isArray(before) && Array.isArray(after)) return alignItems(before, after);
  if (!isObject(before) || !isObject(after)) return undefined;
  // Of a repeated key only the last counts, and the earlier ones stay as they are. So does YAML's merge key.
  const last = new Map(keys.map((key, from) => [key, from]));
  const kept = keys.flatMap((key = '', from): Member[] => {
    if (key === '<<' && !Object.hasOwn(before, key)) return [{ from, key, after: undefined }];
    if (!Object.hasOwn(after, key)) return [];
    return [
      { from, key, before: last.get(key) === from ? before[key] : after[key], after: after[key] },
    ];
  });
  const isNew = (key: string): boolean =>
    !last.has(key) && canonicalJson(own(before, key)) !== canonicalJson(after[key]);
  return [
    ...kept,
    ...Object.keys(after)
      .filter(isNew)
      .map((key) => ({ key, after: after[key] })),
  ];
}
