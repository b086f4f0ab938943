import { invalidInput } from './errors.js';
import { cut } from './text.js';

const SHOWN_CHARS = 40;

/** A number without its sign, as `digits` times ten to the power of `exponent`. */
interface Decimal {
  digits: string;
  exponent: number;
}

/** Drops the zeros at both ends, so that every spelling of a number gives the same result. */
function toDecimal(written: string): Decimal {
  const [mantissa = '', power = '0'] = written.toLowerCase().split('e');
  const [whole = '', fraction = ''] = mantissa.split('.');
  const digits = (whole + fraction).replace(/^-?0*/, '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  const exponent = Number(power) - fraction.length + (digits.length - end);
  return { digits: digits.slice(0, end), exponent };
}

/** Judges by the decimal digits too, since in binary 19.99 / 0.01 is 1998.9999999999998. */
export function isMultipleOf(value: number, step: number): boolean {
  if (step === 0 || !Number.isFinite(value) || !Number.isFinite(step)) return false;
  if (Number.isSafeInteger(value / step)) return true;
  const dividend = toDecimal(String(value));
  const divisor = toDecimal(String(step));
  const smallest = Math.min(dividend.exponent, divisor.exponent);
  const scaled = ({ digits, exponent }: Decimal): bigint =>
    BigInt(digits) * 10n ** BigInt(exponent - smallest);
  return scaled(dividend) % scaled(divisor) === 0n;
}

/** Whether parsing and printing give another whole number. A long fraction may be rounded. */
function changesWhenParsed(written: string): boolean {
  const value = Math.abs(Number(written));
  if (Number.isNaN(value) || value <= Number.MAX_SAFE_INTEGER) return false;
  if (value === Infinity) return true;
  const given = toDecimal(written);
  const printed = toDecimal(String(value));
  return given.digits !== printed.digits || given.exponent !== printed.exponent;
}

/** Throws `invalid_input` when a JSON text has a number that is too large to pass on exactly. */
export function assertExactNumbers(json: string): void {
  let inString = false;
  for (const [token] of json.matchAll(/\\.|"|-?\d[\d.eE+-]*/g)) {
    if (token === '"') inString = !inString;
    if (inString || !changesWhenParsed(token)) continue;
    throw invalidInput(
      `The number ${cut(token, SHOWN_CHARS)} is too large to be passed on exactly.`,
      'Give it as a string, if the tool takes one.',
    );
  }
}
