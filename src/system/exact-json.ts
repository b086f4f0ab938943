// JSON whose numbers keep their digits. A number that JavaScript would change is read as a small
// object, and written as a number again. Being plain data, that object passes unharmed through the
// SDK, a copy, another thread and the store. This file imports nothing, so the console can use it.

/** A number as it was written, such as `{ $exactNumber: '1234567890123456789' }`. */
export interface ExactNumber {
  $exactNumber: string;
}

const DIGITS = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`;
const NUMBER = new RegExp(`^${DIGITS}$`);
// Inside a string the quotes would be escaped, so this matches only the object itself.
const WRAPPED = new RegExp(String.raw`\{\s*"\$exactNumber":\s*"(${DIGITS})"\s*\}`, 'g');
/** A double holds any 15 digits with a small exponent, so most texts need no closer look. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d(?:[\d.]{15}|[\d.]*[eE][+-]?\d\d)/;
const SURE_DIGITS = 15;
/** From here on, JavaScript prints a number with an exponent. */
const LEAST_WITH_EXPONENT = 1e21;

export function isExactNumber(value: unknown): value is ExactNumber {
  const digits = (value as ExactNumber | null | undefined)?.$exactNumber;
  return typeof digits === 'string' && NUMBER.test(digits) && Object.keys(value ?? {}).length === 1;
}

/** Without recursion, since a server decides how deep its result is. */
export function holdsExactNumber(root: unknown): boolean {
  if (typeof root !== 'object') return false;
  const containers = new Set<unknown>([root]);
  for (const value of containers) {
    if (isExactNumber(value)) return true;
    for (const member of Object.values(value ?? {})) {
      if (typeof member === 'object') containers.add(member);
    }
  }
  return false;
}

/** A number without its sign, as `digits` times ten to the power of `exponent`. */
export interface Decimal {
  digits: string;
  exponent: number;
}

/** Drops the zeros at both ends, so that every spelling of a number gives the same result. */
export function toDecimal(written: string): Decimal {
  const [mantissa = '', power = '0'] = written.toLowerCase().split('e');
  const [whole = '', fraction = ''] = mantissa.split('.');
  const digits = (whole + fraction).replace(/^-?0*/, '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  const exponent = Number(power) - fraction.length + (digits.length - end);
  return { digits: digits.slice(0, end), exponent: end === 0 ? 0 : exponent };
}

export function isSameNumber(a: string, b: string): boolean {
  if (a === b) return true;
  const [first, second] = [toDecimal(a), toDecimal(b)];
  const sameSign = a.startsWith('-') === b.startsWith('-') || first.digits === '';
  return sameSign && first.digits === second.digits && first.exponent === second.exponent;
}

/**
 * Whether a JavaScript number can stand for this one. It cannot for 1234567890123456800, although
 * it prints the same, since nobody could tell that from an id that was rounded.
 */
function fitsDouble(written: string): boolean {
  const value = Number(written);
  const size = Math.abs(value);
  const isLongInteger = size > Number.MAX_SAFE_INTEGER && size < LEAST_WITH_EXPONENT;
  if (isLongInteger && toDecimal(written).digits.length > SURE_DIGITS) return false;
  return size < Infinity && isSameNumber(written, String(value));
}

/** The value of a decimal number, also as YAML and forms write it: `01`, `.5` or `1.`. */
export function readNumber(written: string): number | ExactNumber {
  const digits = NUMBER.test(written)
    ? written
    : written.replace(/^(-?)\./, '$10.').replace(/^(-?)0+(?=\d)|\.(?!\d)/g, '$1');
  return !NUMBER.test(digits) || fitsDouble(digits) ? Number(digits) : { $exactNumber: digits };
}

/** The offset after the string that opens at `start`. A pattern would overflow on a long one. */
function endOfString(json: string, start: number): number {
  for (let at = json.indexOf('"', start + 1); at >= 0; at = json.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (json[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at + 1;
  }
  return json.length;
}

/** The numbers of a JSON text that `JSON.parse` cannot be trusted with. */
export function longNumbersIn(json: string): RegExpExecArray[] {
  if (!LONG_NUMBER.test(json)) return [];
  const found: RegExpExecArray[] = [];
  const tokens = /"|-?\d[\d.eE+-]*/g;
  for (let token = tokens.exec(json); token; token = tokens.exec(json)) {
    if (token[0] === '"') tokens.lastIndex = endOfString(json, token.index);
    else if (NUMBER.test(token[0]) && !fitsDouble(token[0])) found.push(token);
  }
  return found;
}

/** The text with each long number as an `ExactNumber`, for any parser to read. */
export function wrapNumbers(json: string): string {
  let wrapped = '';
  let from = 0;
  for (const { 0: digits, index } of longNumbersIn(json)) {
    wrapped += `${json.slice(from, index)}{"$exactNumber":"${digits}"}`;
    from = index + digits.length;
  }
  return wrapped + json.slice(from);
}

/** The text with each `ExactNumber` as a number again, or each of those that `isWanted` picks. */
export function unwrapNumbers(json: string, isWanted = (_digits: string) => true): string {
  if (!json?.includes('"$exactNumber"')) return json;
  return json.replace(WRAPPED, (whole, digits) => (isWanted(digits) ? digits : whole));
}

/** `JSON.parse`, with an `ExactNumber` wherever that would round. */
export function parseExact(json: string): unknown {
  return JSON.parse(wrapNumbers(json));
}

/** `JSON.stringify`, with each `ExactNumber` written as a number. */
export function stringifyExact(value: unknown, indent?: number | string): string {
  return unwrapNumbers(JSON.stringify(value, null, indent));
}

/** The value as `JSON.parse` would have read it, in all numbers or in those that are picked. */
export function rounded<T>(value: T, isWanted?: (digits: string) => boolean): T {
  if (!holdsExactNumber(value)) return value;
  return JSON.parse(unwrapNumbers(JSON.stringify(value), isWanted));
}
