/** Clients name tools with patterns, in which `*` is any text and `?` any one character. */
export const isPattern = (name: string): boolean => /[*?]/.test(name);

/** What may be left of the pattern once it has matched one character. */
function afterCharacter(pattern: string, character: string): string[] {
  const withoutStars = pattern.replace(/^\*+/, '');
  const rests: string[] = [];
  // A leading star can take the character and still match more.
  if (withoutStars !== pattern) rests.push(pattern);
  if (withoutStars.startsWith('?')) rests.push(withoutStars.slice(1));
  else if (withoutStars.startsWith(character)) rests.push(withoutStars.slice(character.length));
  return rests;
}

/** The patterns that the rest of a text must match, when the text starts with `start`. */
export function after(pattern: string, start: string): string[] {
  let rests = [pattern];
  for (const character of start) {
    rests = [...new Set(rests.flatMap((rest) => afterCharacter(rest, character)))];
  }
  return rests;
}

export function matches(pattern: string, name: string): boolean {
  if (!isPattern(pattern)) return pattern === name;
  const wanted = [...pattern];
  const given = [...name];
  // On a mismatch only the latest star takes one more character, so nothing is tried twice.
  let star: { next: number; takenTo: number } | undefined;
  let next = 0;
  let at = 0;
  while (at < given.length) {
    if (wanted[next] === '*') {
      star = { next: ++next, takenTo: at };
    } else if (wanted[next] === '?' || wanted[next] === given[at]) {
      next++;
      at++;
    } else if (star) {
      next = star.next;
      at = ++star.takenTo;
    } else {
      return false;
    }
  }
  return wanted.slice(next).every((character) => character === '*');
}

/** Whether any of the rules matches a name. Plain names are looked up, since lists may be long. */
export function matcherOf(rules: readonly string[]): (name: string) => boolean {
  const plain = new Set(rules.filter((rule) => !isPattern(rule)));
  const patterns = rules.filter(isPattern);
  return (name) => plain.has(name) || patterns.some((pattern) => matches(pattern, name));
}
