import { PatchbayError } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import type { Limits } from '../../system/limits.js';

export interface Format {
  parse(text: string, name: string, limits: Limits): unknown;
  /** The text with only what differs between `before` and `after` rewritten. */
  edit(text: string, before: JsonObject, after: JsonObject): string;
}

export interface Span {
  start: number;
  end: number;
}

/** Collects replacements in a text, all by their offsets in the original. */
export class Edits {
  readonly text: string;
  readonly #eol: string;
  readonly #edits: (Span & { text: string })[] = [];
  #lineStarts?: number[];

  constructor(text: string) {
    this.text = text;
    this.#eol = /\r\n|\r|\n/.exec(text)?.[0] ?? '\n';
  }

  replace(start: number, end: number, text: string): void {
    this.#edits.push({ start, end, text: text.replaceAll('\n', this.#eol) });
  }

  insert(at: number, text: string): void {
    this.replace(at, at, text);
  }

  /** Searches an index, since one long line may hold a great many values. */
  lineStart(offset: number): number {
    this.#lineStarts ??= [
      0,
      ...Array.from(this.text.matchAll(/[\r\n]/g), ({ index }) => index + 1),
    ];
    const starts = this.#lineStarts;
    let low = 0;
    let high = starts.length - 1;
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((starts[middle] as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return starts[low] as number;
  }

  /** The offset of the line break at or after `offset`, or the end of the text. */
  lineEnd(offset: number): number {
    return this.skip(/[^\r\n]*/y, offset);
  }

  /**
   * Removes the lines that a span touches, and the line break before them. The break after them
   * stays, because another edit may insert text there.
   */
  removeLines({ start, end }: Span): void {
    const first = this.lineStart(start);
    const breakLength = this.text.startsWith('\r\n', first - 2) ? 2 : 1;
    this.replace(first - breakLength, this.lineEnd(end), '');
  }

  /** The offset after what a sticky pattern matches at `offset`. */
  skip(pattern: RegExp, offset: number): number {
    pattern.lastIndex = offset;
    return offset + (pattern.exec(this.text)?.[0].length ?? 0);
  }

  indentAt(offset: number): string {
    const start = this.lineStart(offset);
    return this.text.slice(start, this.skip(/[ \t]*/y, start));
  }

  startsLine(offset: number): boolean {
    let start = offset;
    while (start > 0 && ' \t'.includes(this.text[start - 1] as string)) start--;
    return start === 0 || '\r\n'.includes(this.text[start - 1] as string);
  }

  result(): string {
    let output = '';
    let at = 0;
    // The sort is stable, so insertions at one offset keep the order in which they were made.
    for (const { start, end, text } of this.#edits.toSorted((a, b) => a.start - b.start)) {
      output += this.text.slice(at, Math.max(at, start)) + text;
      at = Math.max(at, end);
    }
    return output + this.text.slice(at);
  }
}

export function positionOf(text: string, offset: number): { line: number; column: number } {
  const lines = text.slice(0, offset).split(/\r\n|\r|\n/);
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}

/** Text copied from a chat or a web page brings faults along that no parser names. */
function adviceFor(text: string, line: number): string {
  if (/^\s*```/.test(text)) return 'Remove the Markdown fence around it.';
  const written = text.split(/\r\n|\r|\n/)[line - 1] ?? '';
  if (written.includes('\u00a0')) return 'That line has a no-break space; use a plain one.';
  return 'Mend that line.';
}

/** Gives the place and the cause, and none of the text, which may hold a secret. */
export function syntaxError(
  name: string,
  text: string,
  offset: number,
  cause: string,
): PatchbayError {
  const conflict = findConflict(text);
  if (conflict >= 0) {
    const message = `${name} has merge markers, from line ${positionOf(text, conflict).line}.`;
    const hint = 'Resolve the conflict. The file was left as it is.';
    return new PatchbayError('unreadable_file', message, { hint });
  }
  const { line, column } = positionOf(text, offset);
  const message = `${name} does not parse at line ${line}, column ${column}: ${cause}.`;
  const hint = `${adviceFor(text, line)} The file was left as it is.`;
  return new PatchbayError('unreadable_file', message, { hint });
}

// What git leaves in a file when a merge has conflicts.

const OPENING = /^<{7,}(?= |\r?$)/m;

/** The offset of the first conflict, or -1. */
export function findConflict(text: string): number {
  return text.search(OPENING);
}

/** The text as each side of the merge would have it. The base, in the diff3 style, is left out. */
export function sidesOfConflict(text: string): [ours: string, theirs: string] {
  // A conflict inside the base has longer markers, so the first one says which length counts.
  const length = OPENING.exec(text)?.[0].length ?? 0;
  const marker = new RegExp(`^([<|=>])\\1{${length - 1}}(?= |\\r?$)`);
  const ours: string[] = [];
  const theirs: string[] = [];
  const after: Record<string, string[][]> = {
    '<': [ours],
    '|': [],
    '=': [theirs],
    '>': [ours, theirs],
  };
  let sides = [ours, theirs];
  for (const line of text.split('\n')) {
    const next = after[marker.exec(line)?.[1] ?? ''];
    if (next) sides = next;
    else for (const side of sides) side.push(line);
  }
  return [ours.join('\n'), theirs.join('\n')];
}
