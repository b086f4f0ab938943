import { unescapeOnce } from './escapes.js';
import { isExactNumber } from './exact-json.js';
import { isObject } from './json.js';
import type { Span } from './text-search.js';
import { joinSpans, SHORTEST_PATTERN, TextSearch } from './text-search.js';

/** Stands where a secret was. */
export const MASK = '[REDACTED]';

// The base64 or hex form of a shorter secret could turn up in other text by chance.
const SHORTEST_ENCODED_SECRET = 8;
// As in a URL inside JSON inside JSON.
const MOST_ESCAPE_LAYERS = 3;
// As in `\u003d`.
const CHARS_PER_ESCAPE = 6;
const KEY_LINE = /^[\w+/=-]{16}[\w+/=-]*$/gm;

/** A line break and its indentation, after what looks like base64 or hex. */
const WRAP = /\r?\n(?<=[\w+/-]{16}\r?\n)[ \t]*/g;

/** Base64 has three spellings of the same bytes, depending on how many come before them. */
function base64Forms(bytes: Buffer): string[] {
  const forms = [bytes.toString('base64').slice(0, Math.ceil((bytes.length * 4) / 3))];
  for (const before of [0, 1, 2]) {
    const shifted = Buffer.concat([Buffer.alloc(before), bytes]);
    // The characters at either end also hold bits of the neighbouring bytes.
    const start = Math.ceil((before * 4) / 3);
    const end = Math.floor((shifted.length * 4) / 3);
    forms.push(shifted.toString('base64').slice(start, end));
  }
  return [...forms, ...forms.map((form) => form.replaceAll('+', '-').replaceAll('/', '_'))];
}

function formsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const forms = [secret, secret.replaceAll(' ', '+'), JSON.stringify(secret).slice(1, -1)];
  // Unescaping a text also changes whatever looks like an escape in the secret itself.
  const unescaped = unescapeOnce(secret)?.text ?? '';
  if (unescaped.length >= SHORTEST_PATTERN) forms.push(unescaped);
  if (secret.length < SHORTEST_ENCODED_SECRET) return forms;
  const hex = bytes.toString('hex');
  // A key of several lines is often printed indented, or with other line ends.
  const lines = secret.match(KEY_LINE) ?? [];
  return forms.concat(base64Forms(bytes), hex, hex.toUpperCase(), lines);
}

function searchFor(secrets: Iterable<string>): TextSearch | undefined {
  const forms = new Set<string>();
  for (const secret of new Set(secrets)) {
    if (secret.length < SHORTEST_PATTERN) continue;
    for (const form of formsOf(secret)) forms.add(form);
  }
  return forms.size > 0 ? new TextSearch(forms) : undefined;
}

function findSecrets(text: string, search: TextSearch, layers: number): Span[] {
  const spans = search.find(text).concat(findAcrossLines(text, (joined) => search.find(joined)));
  const inner = layers > 0 ? unescapeOnce(text) : undefined;
  if (!inner) return spans;
  for (const { start, end } of findSecrets(inner.text, search, layers - 1)) {
    spans.push({ start: inner.originOf(start), end: inner.originOf(end) });
  }
  return spans;
}

function maskFound(text: string, search: TextSearch): string {
  const spans = findSecrets(text, search, MOST_ESCAPE_LAYERS);
  if (spans.length === 0) return text;
  const kept: string[] = [];
  let from = 0;
  for (const { start, end } of joinSpans(spans)) {
    kept.push(text.slice(from, start));
    from = end;
  }
  kept.push(text.slice(from));
  return kept.join(MASK);
}

/** Masks each secret as written, and in the encodings that servers echo it in. */
export function redact(text: string, secrets: Iterable<string>): string {
  const search = searchFor(secrets);
  return search ? maskFound(text, search) : text;
}

/** Masks a text that has lost its start or its end, and drops what could be part of a secret. */
export function redactPart(text: string, secrets: Iterable<string>, lost: 'start' | 'end'): string {
  const all = [...secrets];
  const longest = all.reduce((most, secret) => Math.max(most, secret.length), 0);
  const margin = longest * CHARS_PER_ESCAPE;
  const masked = redact(text, all);
  if (lost === 'start') return masked.slice(margin);
  return masked.slice(0, Math.max(masked.length - margin, 0));
}

/** Masks output that may have been stopped in the middle of a secret. */
export function redactUnfinished(text: string, secrets: Iterable<string>): string {
  const search = searchFor(secrets);
  if (!search) return text;
  const masked = maskFound(text, search);
  const begun = search.unfinished(masked);
  return begun < SHORTEST_PATTERN ? masked : masked.slice(0, -begun) + MASK;
}

/** Masks keys and values alike, but for those that are one of the `kept` words. */
export function redactJson<T>(root: T, secrets: readonly string[], kept?: ReadonlySet<string>): T {
  if (secrets.length === 0 || root === undefined) return root;
  const search = searchFor(secrets);
  const exact = new Set(secrets);
  const maskText = (text: string): string =>
    search && !kept?.has(text) ? maskFound(text, search) : text;

  function visit(value: unknown): unknown {
    if (typeof value === 'string') return maskText(value);
    if (typeof value === 'number') return exact.has(String(value)) ? MASK : value;
    if (isExactNumber(value)) return exact.has(value.$exactNumber) ? MASK : value;
    if (Array.isArray(value)) return value.map(visit);
    if (!isObject(value)) return value;
    const members = Object.entries(value).map(([key, member]) => [maskText(key), visit(member)]);
    return Object.fromEntries(members);
  }

  return visit(root) as T;
}

/** What `find` finds once wrapped lines are joined, as spans of the original text. */
function findAcrossLines(text: string, find: (joined: string) => Span[]): Span[] {
  if (!text.includes('\n')) return [];
  const joined = text.replace(WRAP, '');
  const spans = joined.length < text.length ? find(joined) : [];
  if (spans.length === 0) return spans;

  const origins = new Uint32Array(joined.length);
  let position = 0;
  let origin = 0;
  for (const { 0: wrap, index } of text.matchAll(WRAP)) {
    while (origin < index) origins[position++] = origin++;
    origin += wrap.length;
  }
  while (origin < text.length) origins[position++] = origin++;
  return spans.map(({ start, end }) => ({
    start: origins[start] as number,
    end: (origins[end - 1] as number) + 1,
  }));
}
