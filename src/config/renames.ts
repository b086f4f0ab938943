// It runs in browsers too.

type Placed = { name: string; url?: string; bundle?: string; command?: string; args?: string[] };

export function samePlace(a: Placed, b: Placed): boolean {
  const place = ({ url, bundle, command, args = [] }: Placed): string =>
    JSON.stringify([url, bundle, command, args]);
  return place(a) === place(b);
}

/**
 * What each entry of `after` was before, as a person would tell it: by its name, its address or its
 * position. That is a guess, so no rule may rest on it.
 */
export function earlierEntries<Entry extends Placed>(
  before: readonly Entry[],
  after: readonly Entry[],
): Map<Entry, Entry> {
  const left = new Set(before);
  const pairs = new Map<Entry, Entry>();
  const likenesses: ((was: Entry, is: Entry) => boolean)[] = [
    (was, is) => was.name === is.name,
    samePlace,
    (was, is) => before.length === after.length && before.indexOf(was) === after.indexOf(is),
  ];
  for (const alike of likenesses) {
    for (const is of after) {
      const was = !pairs.has(is) && [...left].find((each) => alike(each, is));
      if (!was) continue;
      pairs.set(is, was);
      left.delete(was);
    }
  }
  return pairs;
}
