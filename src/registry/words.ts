import { distance } from 'fastest-levenshtein';
import { stemmer } from 'stemmer';

const set = (text: string): Set<string> => new Set(text.trim().split(/\s+/));

/** Words that say nothing about which server is meant. */
export const FILLER = set(`
  a about all also am an and any are as at be by can could did do does for from has have her his how i if in into is it
  its let lets me my of on or our out over please should so some something that the their them there these they this
  those to up us via was we what when where which while who why will with would you your s
  mcp mcps server servers tool tools integration connector connect plugin official want need using use like able`);

/** Words that many requests and many descriptions share. They count for little beside others. */
export const VAGUE = set(`
  access add agent app application check create data edit fetch find get give help keep latest list look make manage new
  online open platform pull put query read remote run search see send service set show start take tell track turn update
  view work write api account client
  now right just really currently quickly automatically things stuff someone anyone`);

/** Product names that are also ordinary words, and so may not mean the product when a query has more in it. */
export const ORDINARY = set(`
  box clarify clay clerk close consensus craft dice digits embrace everything fellow fetch grain guru hex jam kernel make
  mem memory mercury monday outreach port railway ramp ref render replicate sanity square time vantage x you`);

/** Lower-case words without accents. `camelCase` is kept whole, since brands are written that way. */
export function wordsOf(text: string): string[] {
  const plain = text
    .normalize('NFKD')
    .replace(/\p{M}|['’]/gu, '')
    .toLowerCase();
  // Chinese and Japanese have no spaces, so each character is a word.
  return plain.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{N}]+#?/gu) ?? [];
}

/** The words that carry meaning. */
export function keyWords(text: string): string[] {
  return wordsOf(text).filter((word) => !FILLER.has(word));
}

const stems = new Map<string, string>();

export function stem(word: string): string {
  let known = stems.get(word);
  if (known === undefined) {
    if (stems.size > 50_000) stems.clear();
    known = stemmer(word.replace(/(?<=..)is(?=ation|e[ds]?$|ing$)/, 'iz'));
    stems.set(word, known);
  }
  return known;
}

function isSwap(a: string, b: string): boolean {
  const at = [...a].findIndex((letter, i) => letter !== b[i]);
  return (
    a.length === b.length &&
    a[at] === b[at + 1] &&
    a[at + 1] === b[at] &&
    a.slice(at + 2) === b.slice(at + 2)
  );
}

/** How likely `typed` is a slip for `word`, from 0 to 1. Short words allow little, since every one is near another. */
export function slipQuality(typed: string, word: string): number {
  if (typed.length < 4 || word.length < 4 || /^\d+$/.test(typed)) return 0;
  if (Math.abs(typed.length - word.length) <= 3) {
    const edits = distance(typed, word);
    if (edits === 2 && isSwap(typed, word)) return 0.8;
    if (edits === 1) return typed[0] === word[0] ? 0.8 : typed.length > 5 ? 0.7 : 0;
    const alike = typed.slice(0, 2) === word.slice(0, 2);
    if (alike && edits === 2 && Math.max(typed.length, word.length) >= 8 && typed.length >= 7)
      return 0.68;
    if (edits === 3 && typed.length >= 9 && typed.slice(0, 6) === word.slice(0, 6)) return 0.65;
  }
  return word.startsWith(typed) ? 0.62 : 0;
}
