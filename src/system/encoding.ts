import { isUtf8 } from 'node:buffer';
import { PatchbayError } from './errors.js';
import { readIfPresent } from './files.js';

export interface DecodedText {
  /** Without a byte-order mark. */
  text: string;
  /** Turns text back into bytes the way that the original was saved. */
  encode(text: string): Buffer;
}

function unreadable(message: string): PatchbayError {
  return new PatchbayError('unreadable_file', message, { hint: 'Save it as UTF-8.' });
}

/** Reads UTF-8 and UTF-16 (which PowerShell writes), with or without a byte-order mark. */
export function decodeText(bytes: Buffer, name: string): DecodedText {
  const [first, second] = bytes;
  const little = (first === 0xff && second === 0xfe) || (Boolean(first) && second === 0);
  const big = (first === 0xfe && second === 0xff) || (first === 0 && Boolean(second));
  if ((little || big) && bytes.length % 2 === 1) {
    throw unreadable(`${name} looks like UTF-16 but is cut short.`);
  }
  if (!little && !big && !isUtf8(bytes)) {
    const line = bytes.toString().split('\ufffd')[0]?.split('\n').length;
    throw unreadable(`${name} is not UTF-8 or UTF-16 text (line ${line}).`);
  }
  const charset = little || big ? 'utf16le' : 'utf8';
  const ordered = (buffer: Buffer): Buffer => (big ? Buffer.from(buffer).swap16() : buffer);
  const whole = ordered(bytes).toString(charset);
  const mark = whole.startsWith('\ufeff') ? '\ufeff' : '';
  return {
    text: whole.slice(mark.length),
    encode: (text) => ordered(Buffer.from(mark + text, charset)),
  };
}

/** The text of a user's file, which must exist. */
export async function readText(path: string): Promise<string> {
  const bytes = await readIfPresent(path);
  if (!bytes) {
    throw new PatchbayError('file_error', `There is no file ${path}.`, { hint: 'Check the path.' });
  }
  return decodeText(bytes, path).text;
}
