import { matchesWildcards } from '../../system/wildcards.js';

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
  return matchesWildcards(pattern, name, '?');
}

/** Whether any of the rules matches a name. Plain names are looked up, since lists may be long. */
export function matcherOf(rules: readonly string[]): (name: string) => boolean {
  const plain = new Set(rules.filter((rule) => !isPattern(rule)));
  const patterns = rules.filter(isPattern);
  return (name) => plain.has(name) || patterns.some((pattern) => matches(pattern, name));
}
