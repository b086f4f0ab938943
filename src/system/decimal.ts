import { invalidInput } from './errors.js';
import { type Decimal, longNumbersIn, toDecimal } from './exact-json.js';
import { cut } from './text.js';

const SHOWN_CHARS = 40;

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

/** Throws `invalid_input` when a JSON text has a number that parsing changes, or has changed. */
export function assertExactNumbers(json: string): void {
  const digits = longNumbersIn(json)[0]?.[0];
  if (digits === undefined) return;
  const how = Math.abs(Number(digits)) > Number.MAX_SAFE_INTEGER ? 'large' : 'precise';
  throw invalidInput(
    `The number ${cut(digits, SHOWN_CHARS)} is too ${how} to be passed on exactly.`,
    'Give it as a string, if the tool takes one.',
  );
}
