/** A text with one layer of JSON, URL and HTML escapes undone. */
export interface Unescaped {
  text: string;
  /** Where a position in `text` lies in the original. */
  originOf(position: number): number;
}

const BACKSLASH = 0x5c;
const PERCENT = 0x25;
const AMPERSAND = 0x26;
const ANY_ESCAPE = /\\["'\\/bfnrtux]|%[\da-f]{2}|&#?\w{1,8};/i;
const ENTITY = /&(?:#x([\da-f]{1,6})|#(\d{1,7})|([a-z]{2,6}));/iy;
const AFTER_BACKSLASH = codesOf({
  '"': '"',
  "'": "'",
  '\\': '\\',
  '/': '/',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
});
const NAMED_ENTITIES = codesOf({
  amp: '&',
  lt: '<',
  gt: '>',
  quot: '"',
  apos: "'",
  sol: '/',
  bsol: '\\',
  plus: '+',
  equals: '=',
  colon: ':',
  commat: '@',
  num: '#',
  percnt: '%',
  dollar: '$',
  excl: '!',
  quest: '?',
  lowbar: '_',
  period: '.',
});
const LAST_CODE_POINT = 0x10ffff;
const NONE = -1;

function codesOf(characters: Record<string, string>): Map<string, number> {
  return new Map(Object.entries(characters).map(([name, text]) => [name, text.charCodeAt(0)]));
}

/** Reads escapes without allocating, since a text may hold millions. */
class EscapeReader {
  /** Where the escape that was read last ends. */
  end = 0;

  constructor(private readonly text: string) {}

  /** The code point that the escape at this position stands for, or `NONE`. */
  read(at: number, code: number): number {
    if (code === BACKSLASH) return this.backslash(at);
    if (code === PERCENT) return this.utf8(at);
    return code === AMPERSAND ? this.entity(at) : NONE;
  }

  private hex(from: number, digits: number): number {
    let value = 0;
    this.end = from + digits;
    if (this.end > this.text.length) return NONE;
    for (let at = from; at < this.end; at++) {
      const code = this.text.charCodeAt(at);
      const lower = code | 0x20;
      if (code >= 0x30 && code <= 0x39) value = value * 16 + code - 0x30;
      else if (lower >= 0x61 && lower <= 0x66) value = value * 16 + lower - 0x61 + 10;
      else return NONE;
    }
    return value;
  }

  private backslash(at: number): number {
    const letter = this.text.charAt(at + 1);
    if (letter === 'u') return this.hex(at + 2, 4);
    if (letter === 'x') return this.hex(at + 2, 2);
    this.end = at + 2;
    return AFTER_BACKSLASH.get(letter) ?? NONE;
  }

  private utf8(at: number): number {
    const lead = this.hex(at + 1, 2);
    if (lead < 0xc0) return lead;
    // The leading ones of the first byte count the bytes of the character.
    const bytes = Math.clz32(~lead << 24);
    let point = lead & (0x7f >> bytes);
    for (let i = 1; i < bytes; i++) {
      const next = this.text[this.end] === '%' ? this.hex(this.end + 1, 2) : NONE;
      if (next >> 6 !== 0b10) return NONE;
      point = (point << 6) | (next & 0x3f);
    }
    return point;
  }

  private entity(at: number): number {
    ENTITY.lastIndex = at;
    const match = ENTITY.exec(this.text);
    if (!match) return NONE;
    this.end = ENTITY.lastIndex;
    if (match[1]) return Number.parseInt(match[1], 16);
    return match[2] ? Number(match[2]) : (NAMED_ENTITIES.get(match[3] ?? '') ?? NONE);
  }
}

/** Fills `units` with the unescaped text and `origins` with their places. Gives the length. */
function decode(text: string, units: Uint16Array, origins?: Uint32Array): number {
  const reader = new EscapeReader(text);
  let length = 0;
  for (let at = 0; at < text.length; ) {
    if (origins) origins[length] = at;
    const code = text.charCodeAt(at);
    let point = reader.read(at, code);
    if (point === NONE || point > LAST_CODE_POINT) {
      units[length++] = code;
      at++;
      continue;
    }
    if (point > 0xffff) {
      units[length++] = 0xd7c0 + (point >> 10);
      point = 0xdc00 + (point & 0x3ff);
      if (origins) origins[length] = at;
    }
    units[length++] = point;
    at = reader.end;
  }
  if (origins) origins[length] = text.length;
  return length;
}

/** Undoes any mix of escapes, once. Gives `undefined` for a text that has none. */
export function unescapeOnce(text: string): Unescaped | undefined {
  if (!ANY_ESCAPE.test(text)) return undefined;
  const units = new Uint16Array(text.length);
  const length = decode(text, units);
  if (length === text.length) return undefined;
  let origins: Uint32Array | undefined;
  return {
    text: Buffer.from(units.buffer, 0, length * 2).toString('utf16le'),
    originOf(position) {
      // Most texts hold no secret, so positions are worked out only when one is asked for.
      if (!origins) {
        origins = new Uint32Array(length + 1);
        decode(text, units, origins);
      }
      return origins[position] ?? text.length;
    },
  };
}
