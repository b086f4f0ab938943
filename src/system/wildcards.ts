/**
 * Whether the whole text fits the pattern, in which `*` is any text. Nothing else is special but
 * `anyOne`, which stands for one character.
 */
export function matchesWildcards(pattern: string, text: string, anyOne?: '?'): boolean {
  // On a mismatch only the latest star takes one more character, so nothing is tried twice.
  let star: { next: number; takenTo: number } | undefined;
  let next = 0;
  let at = 0;
  while (at < text.length) {
    const wanted = pattern.charAt(next++);
    if (wanted === '*') {
      if (next === pattern.length) return true;
      star = { next, takenTo: at };
    } else if (wanted === anyOne) {
      at += (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
    } else if (wanted === text[at]) {
      at++;
    } else if (star) {
      next = star.next;
      at = ++star.takenTo;
    } else {
      return false;
    }
  }
  while (pattern[next] === '*') next++;
  return next === pattern.length;
}
