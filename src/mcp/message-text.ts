// The text of messages, on its way from a stream to a parser.
import { isExactNumber, rounded, wrapNumbers } from '../system/exact-json.js';
import { isObject, mapValues, parseJsonOr } from '../system/json.js';

/** The members in which the protocol carries others' data. */
const DATA = new Set(
  `arguments structuredContent inputSchema input_schema parameters outputSchema input data
   _meta`.split(/\s+/),
);
const DEEPEST_OWN_NUMBER = 12;

/** The SDK refuses a whole message unless the protocol's own numbers, such as `total`, are plain. */
function withOwnNumbersPlain(value: unknown, levels: number): unknown {
  if (isExactNumber(value)) return rounded(value);
  if (levels === 0) return value;
  if (Array.isArray(value)) return value.map((item) => withOwnNumbersPlain(item, levels - 1));
  // A person's answer to a form is better refused than rounded.
  if (!isObject(value) || value.action === 'accept') return value;
  return mapValues(value, (member, key) =>
    DATA.has(key) ? member : withOwnNumbersPlain(member, levels - 1),
  );
}

/** A message's text with the long numbers of its data wrapped, so that parsing keeps them. */
export function withExactData(json: string): string {
  const wrapped = wrapNumbers(json);
  const message = wrapped === json ? undefined : parseJsonOr(wrapped);
  if (message === undefined) return json;
  try {
    return JSON.stringify(withOwnNumbersPlain(message, DEEPEST_OWN_NUMBER));
  } catch {
    // It is nested too deeply to be written again.
    return wrapped;
  }
}

/** Sees the messages of a stream piece by piece, and says which are to be read. */
export interface Gate {
  /** Whether the present message, with this piece, is still to be kept. */
  admits(piece: string): boolean;
  /** The present message is over. */
  next(): void;
}

/** Gives what takes a stream's chunks, and passes on each line that is admitted and not blank. */
export function lineReader(gate: Gate, onLine: (line: string) => void): (chunk: string) => void {
  let partial = '';
  return (chunk) => {
    const pieces = chunk.split('\n');
    for (const [i, piece] of pieces.entries()) {
      partial = gate.admits(piece) ? partial + piece : '';
      if (i === pieces.length - 1) return;
      const line = partial.trim();
      partial = '';
      gate.next();
      if (line) onLine(line);
    }
  };
}
