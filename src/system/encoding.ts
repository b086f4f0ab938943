import { PatchbayError } from './errors.js';
import { readIfPresent } from './files.js';
import { getBOMEncoding } from './inlined/bytes.js';

export interface DecodedText {
  /** Without a byte-order mark. */
  text: string;
  /** Turns text back into bytes the way that the original was saved. */
  encode(text: string): Buffer;
}

/** Reads UTF-8, and the UTF-16 that PowerShell writes, which has a byte-order mark. */
export function decodeText(bytes: Buffer, name: string): DecodedText {
  const marked = getBOMEncoding(bytes);
  const text = new TextDecoder(marked ?? 'utf-8').decode(bytes);

  function encode(edited: string): Buffer {
    const charset = marked?.startsWith('utf-16') ? 'utf16le' : 'utf8';
    const encoded = Buffer.from(marked ? `\ufeff${edited}` : edited, charset);
    return marked === 'utf-16be' ? encoded.swap16() : encoded;
  }

  // Bytes that do not come back were misread, and an edit would destroy them.
  if (encode(text).equals(bytes)) return { text, encode };
  const line = text.split('\ufffd')[0]?.split('\n').length;
  const message = `${name} is not UTF-8 or UTF-16 text (line ${line}).`;
  throw new PatchbayError('unreadable_file', message, { hint: 'Save it as UTF-8.' });
}

/** The text of a user's file, which must exist. */
export async function readText(path: string): Promise<string> {
  const bytes = await readIfPresent(path);
  if (!bytes) {
    throw new PatchbayError('file_error', `There is no file ${path}.`, { hint: 'Check the path.' });
  }
  return decodeText(bytes, path).text;
}
