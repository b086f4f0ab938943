// A backup is lines of JSON: a header, and then sealed parts, of which the last is empty. Every
// record is sealed, since no search for secrets finds all that people leave in configs and answers.

import { gunzipSync, gzipSync } from 'node:zlib';
import { ignore } from '../system/async.js';
import { codeOf, PatchbayError } from '../system/errors.js';
import { isObject, own, parseJsonOr, sha256 } from '../system/json.js';
import { createKeyring, type Keyring, type KeySource } from './keyring.js';
import { memoryStore } from './memory.js';
import { type DumpedRecord, SYSTEM_SCOPE } from './store.js';

const FORMAT = 1;
const TYPE = 'patchbay-backup';

/** The record of the data keys, which only the secret key opens. */
export const RING = { scope: SYSTEM_SCOPE, kind: 'keyring', id: 'main' };

export interface Header {
  createdAt: string;
  line: string;
  keyring: Keyring;
}

export function damaged(file: string, why: string): PatchbayError {
  return new PatchbayError('backup_damaged', `${file} ${why}.`, {
    hint: 'Use another backup. Nothing was restored.',
  });
}

/** Without the store's `ring`, one is made for the file alone, so a backup changes no store. */
export async function newHeader(ring: string | undefined, key: KeySource): Promise<Header> {
  const holder = memoryStore();
  await holder.commit([{ ...RING, value: ring ?? null }]);
  const keyring = createKeyring(holder, key);
  await keyring.seal('', 'a first use, which checks the key or makes the ring');
  const value = (await holder.get(RING))?.value ?? '';
  const createdAt = new Date().toISOString();
  // The hash tells a damaged ring from a wrong key.
  const header = { type: TYPE, format: FORMAT, createdAt, ring: value, ringHash: sha256(value) };
  return { createdAt, keyring, line: JSON.stringify(header) };
}

export async function readHeader(line: string, file: string, key: KeySource): Promise<Header> {
  const header = parseJsonOr(line);
  if (!isObject(header) || header.type !== TYPE) {
    throw damaged(file, 'is no backup, or its start is damaged');
  }
  if (Number(header.format) > FORMAT) {
    throw new PatchbayError('unreadable_file', `${file} is from a later release.`, {
      hint: 'Upgrade mcp-patchbay. Nothing was restored.',
    });
  }
  const { ring, ringHash, createdAt } = header;
  if (typeof ring !== 'string' || sha256(ring) !== ringHash) throw damaged(file, 'is damaged');
  const holder = memoryStore();
  await holder.commit([{ ...RING, value: ring }]);
  const keyring = createKeyring(holder, key);
  await keyring.check().catch((cause) => {
    if (codeOf(cause) !== 'wrong_key') throw cause;
    const place = 'file' in key ? `, or copy its file to ${key.file}` : '';
    throw new PatchbayError('wrong_key', `${file} needs the key that it was made with.`, {
      hint: `Set PATCHBAY_SECRET_KEY to that key${place}. Nothing was restored.`,
      cause,
    });
  });
  return { line, keyring, createdAt: String(createdAt) };
}

// A part opens only at its own place in its own file.
const labelOf = ({ line }: Header, position: number): string => `backup\n${position}\n${line}`;

export async function sealPart(
  header: Header,
  position: number,
  records: readonly DumpedRecord[],
): Promise<string> {
  const packed = gzipSync(JSON.stringify(records)).toString('base64');
  return JSON.stringify(await header.keyring.seal(packed, labelOf(header, position)));
}

/** `undefined` for a part that is not as it was written. */
export async function openPart(
  header: Header,
  position: number,
  line: string,
): Promise<DumpedRecord[] | undefined> {
  const part = parseJsonOr(line);
  const sealed = { key: Number(own(part, 'key')), sealed: String(own(part, 'sealed')) };
  const packed = await header.keyring.open<string>(sealed, labelOf(header, position)).catch(ignore);
  if (!packed) return undefined;
  return JSON.parse(gunzipSync(Buffer.from(packed, 'base64')).toString());
}
