import { stripVTControlCharacters } from 'node:util';
import { distance } from 'fastest-levenshtein';
import { isObject } from './json.js';

/** Stands where a secret was. */
export const MASK = '[REDACTED]';

// Controls, direction overrides, zero-width characters and the tag block, which can all hide text
// from a person.
const INVISIBLE = /(?![\t\n\r])[\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}]/gu;
const SHORTEST_SECRET = 4;
// The base64 or hex form of a shorter secret could turn up in other text by chance.
const SHORTEST_ENCODED_SECRET = 8;
const QUOTED_CHARS = 80;
const COMPARED_CHARS = 200;

export function stripInvisible(text: string): string {
  return stripVTControlCharacters(text).replace(INVISIBLE, '');
}

/** Spells out what `stripInvisible` would drop, for text that a person must judge exactly. */
export function showInvisible(text: string): string {
  return text.replace(INVISIBLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function cut(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Masks each secret as written, and in the encodings that servers echo it in. */
export function redact(text: string, secrets: Iterable<string>): string {
  let result = text;
  for (const secret of [...secrets].sort((a, b) => b.length - a.length)) {
    if (secret.length < SHORTEST_SECRET) continue;
    const bytes = Buffer.from(secret);
    const escaped = JSON.stringify(secret).slice(1, -1);
    const forms = [
      secret,
      escaped,
      escaped.replaceAll('/', '\\/'),
      encodeURIComponent(bytes.toString()),
    ];
    if (secret.length >= SHORTEST_ENCODED_SECRET) {
      forms.push(
        bytes.toString('base64').replace(/=+$/, ''),
        bytes.toString('base64url'),
        bytes.toString('hex'),
      );
    }
    for (const form of new Set(forms)) result = result.replaceAll(form, MASK);
  }
  return result;
}

export function redactJson<T>(value: T, secrets: readonly string[]): T {
  if (secrets.length === 0) return value;
  if (typeof value === 'string') return redact(value, secrets) as T;
  if (typeof value === 'number') return (secrets.includes(String(value)) ? MASK : value) as T;
  if (Array.isArray(value)) return value.map((item) => redactJson(item, secrets)) as T;
  if (!isObject(value)) return value;
  const members = Object.entries(value).map(([key, member]) => [
    redact(key, secrets),
    redactJson(member, secrets),
  ]);
  return Object.fromEntries(members);
}

/** Someone else's text as one short, visible line with no secret in it. */
export function cleanText(text: string, maxChars: number, secrets: Iterable<string> = []): string {
  // Masking comes between stripping and cutting: a secret can hide behind invisible characters, or
  // lose its end.
  const masked = redact(stripInvisible(text), secrets);
  return cut(masked.replace(/\s+/g, ' ').trim(), maxChars);
}

/** A name as it appears inside a message. */
export function quote(name: unknown): string {
  return `"${cleanText(String(name), QUOTED_CHARS)}"`;
}

export function count(n: number, noun: string): string {
  return `${n.toLocaleString('en-US')} ${noun}${n === 1 ? '' : 's'}`;
}

/** The candidates most like `name`, best first. */
export function nearest(name: string, candidates: readonly string[], most = 3): string[] {
  const wanted = name.slice(0, COMPARED_CHARS).toLowerCase();
  const cost = (candidate: string): number => {
    const other = candidate.toLowerCase();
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
