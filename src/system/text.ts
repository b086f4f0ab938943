import { distance } from 'fastest-levenshtein';
import { redact, redactPart } from './redact.js';

// Controls, direction overrides, zero-width characters and the tag block, which can all hide text
// from a person.
const INVISIBLE = /(?![\t\n\r -~])[\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}]/gu;
// A terminal's codes: a title or link, a control sequence, and a short one. No part can match what
// begins or follows it, unlike in `util.stripVTControlCharacters`, which takes quadratic time.
const TERMINAL_CODE = new RegExp(
  [
    String.raw`\x1b\][^\p{Cc}]*(?:\x07|\x1b\\|\x9c)`,
    String.raw`(?:\x1b\[|\x9b)[0-?]*[@-~]`,
    String.raw`\x1b[()#]?[\dA-PR-TZcf-nq-uy=><~]`,
  ].join('|'),
  'gu',
);
const LINE_SEPARATORS = /[\u2028\u2029]/g;
const UNUSUAL = /[^\t\n\r -~]/;
// How far past what is shown a text is read, to allow for white space and secrets.
const READ_AHEAD_CHARS = 262_144;
const QUOTED_CHARS = 80;
const COMPARED_CHARS = 200;

const MOST_NAMES = 12;

export function stripInvisible(text: string): string {
  if (!UNUSUAL.test(text)) return text;
  return text.replace(TERMINAL_CODE, '').replace(INVISIBLE, '');
}

/** Spells out what `stripInvisible` would drop, for text that a person must judge exactly. */
export function showInvisible(text: string): string {
  const spell = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return text.replace(INVISIBLE, spell).replace(LINE_SEPARATORS, spell);
}

export function cut(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Someone else's text as one short, visible line with no secret in it. */
export function cleanText(text: string, maxChars: number, secrets: Iterable<string> = []): string {
  // Masking comes between stripping and cutting: a secret can hide behind invisible characters, or
  // lose its end.
  const read = text.slice(0, maxChars + READ_AHEAD_CHARS);
  const visible = stripInvisible(read);
  const masked =
    read.length < text.length ? redactPart(visible, secrets, 'end') : redact(visible, secrets);
  return cut(masked.replace(/\s+/g, ' ').trim(), maxChars);
}

/** A name as it appears inside a message. */
export function quote(name: unknown): string {
  return quoteMasked(name, []);
}

/** Quotes a server's text. Masking it afterwards would miss a secret that quoting has cut. */
export function quoteMasked(name: unknown, secrets: Iterable<string>): string {
  return `"${cleanText(String(name), QUOTED_CHARS, secrets)}"`;
}

export function count(n: number, noun: string): string {
  // Not toLocaleString, whose first use in a process loads tables for some 20 ms.
  const number = String(n).replace(/\B(?=(\d{3})+$)/g, ',');
  return `${number} ${noun}${n === 1 ? '' : 's'}`;
}

/** The candidates most like `name`, best first. */
export function nearest(name: string, candidates: readonly string[], most = 3): string[] {
  const wanted = name.slice(0, COMPARED_CHARS).toLowerCase();
  const cost = (candidate: string): number => {
    const other = candidate.slice(0, COMPARED_CHARS).toLowerCase();
    const edits = distance(wanted, other) / Math.max(wanted.length, other.length);
    return wanted.includes(other) || other.includes(wanted) ? edits / 3 : edits;
  };
  return candidates
    .map((candidate) => ({ candidate, cost: cost(candidate) }))
    .sort((a, b) => a.cost - b.cost)
    .slice(0, most)
    .map(({ candidate }) => candidate);
}

/** ` Nearest: "a", "b".`, or nothing when there is no candidate. */
export function offerNearest(name: string, candidates: readonly string[]): string {
  if (candidates.length === 0) return '';
  return ` Nearest: ${nearest(name, candidates).map(quote).join(', ')}.`;
}

/** The words as a POSIX shell would need them typed. */
export function shellWords(words: readonly string[]): string {
  return words
    .map((word) => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`))
    .join(' ');
}

/** A name without its case, spacing and punctuation, for comparing. */
export function squeezed(name: string): string {
  return name.toLowerCase().replace(/[^a-z0-9]/g, '');
}

/** `"a", "b" and 3 more`, for a message. */
export function listNames(names: readonly string[]): string {
  const shown = names.slice(0, MOST_NAMES).map(quote).join(', ');
  return names.length > MOST_NAMES ? `${shown} and ${names.length - MOST_NAMES} more` : shown;
}
