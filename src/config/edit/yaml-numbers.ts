// Long numbers in YAML, read and written as system/exact-json.ts has them for JSON.
import { type ExactNumber, isExactNumber, readNumber } from '../../system/exact-json.js';
import * as YAML from '../../system/inlined/yaml.js';

/** Lets the library write an `ExactNumber`. */
export const EXACT_NUMBER = {
  tag: 'tag:yaml.org,2002:float',
  default: true,
  identify: isExactNumber,
  resolve: readNumber,
  stringify: ({ value }: YAML.Scalar) => (value as ExactNumber).$exactNumber,
};

/** YAML also has `0x1f`, `0o17`, `+1` and `1_000`. */
function inDecimal(source: string): string {
  const plain = source.replace(/^\+|_/g, '');
  return /^0(x[\da-f]{1,256}|o[0-7]{1,256})$/i.test(plain) ? String(BigInt(plain)) : plain;
}

/** Gives each number of the document the digits that it is written with. */
export function keepDigits(document: YAML.Document.Parsed): void {
  YAML.visit(document, {
    Scalar(place, node) {
      if (typeof node.value !== 'number' || !node.source) return;
      const number = readNumber(inDecimal(node.source));
      // The two differ where YAML 1.1 reads a leading zero as octal.
      if (!isExactNumber(number) || Number(number.$exactNumber) !== node.value) return;
      node.value = place === 'key' ? node.source : number;
    },
  });
}
