import { jsonBytes } from '../system/json.js';

const MOST_REPEATED_BYTES = 1024 * 1024;

/**
 * Gives a function that says whether a part of a schema may be written out. The first time is free.
 * Repeats share one allowance, since references can multiply a schema at every level.
 */
export function limitRepeats(): (part: unknown) => boolean {
  const seen = new Set<unknown>();
  let bytesLeft = MOST_REPEATED_BYTES;
  return (part) => {
    if (!seen.has(part)) {
      seen.add(part);
      return true;
    }
    if (bytesLeft >= 0) bytesLeft -= jsonBytes(part);
    return bytesLeft >= 0;
  };
}
