// A backup is lines of JSON: a header, and then sealed parts, of which the last is empty. Every
// record is sealed, since no search for secrets finds all that people leave in configs and answers.

import { existsSync } from 'node:fs';
import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { ignore } from '../system/async.js';
import { codeOf, invalidInput, PatchbayError } from '../system/errors.js';
import { fileFailure, syncFolder } from '../system/files.js';
import { isObject, own, parseJsonOr, sha256 } from '../system/json.js';
import { createKeyring, type Keyring, type KeySource } from './keyring.js';
import { memoryStore } from './memory.js';
import { allRecords, randomId } from './records.js';
import { type DumpedRecord, type Store, SYSTEM_SCOPE } from './store.js';

const FORMAT = 1;
const TYPE = 'patchbay-backup';

/** The record of the data keys, which only the secret key opens. */
const RING = { scope: SYSTEM_SCOPE, kind: 'keyring', id: 'main' };

interface Header {
  createdAt: string;
  line: string;
  keyring: Keyring;
}

function damaged(file: string, why: string): PatchbayError {
  return new PatchbayError('backup_damaged', `${file} ${why}.`, {
    hint: 'Use another backup. Nothing was restored.',
  });
}

/** A keyring in a store of its own, which starts with this ring or with none. */
async function keyringApart(ring: string | undefined, key: KeySource) {
  const holder = memoryStore();
  await holder.commit([{ ...RING, value: ring ?? null }]);
  return { holder, keyring: createKeyring(holder, key) };
}

/** Without the store's `ring`, one is made for the file alone, so a backup changes no store. */
async function newHeader(ring: string | undefined, key: KeySource): Promise<Header> {
  const { holder, keyring } = await keyringApart(ring, key);
  await keyring.seal('', 'a first use, which checks the key or makes the ring');
  const value = (await holder.get(RING))?.value ?? '';
  const createdAt = new Date().toISOString();
  // The hash tells a damaged ring from a wrong key.
  const header = { type: TYPE, format: FORMAT, createdAt, ring: value, ringHash: sha256(value) };
  return { createdAt, keyring, line: JSON.stringify(header) };
}

async function readHeader(line: string, file: string, key: KeySource): Promise<Header> {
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
  const { keyring } = await keyringApart(ring, key);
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

async function sealPart(
  header: Header,
  position: number,
  records: readonly DumpedRecord[],
): Promise<string> {
  const packed = gzipSync(JSON.stringify(records)).toString('base64');
  return JSON.stringify(await header.keyring.seal(packed, labelOf(header, position)));
}

/** `undefined` for a part that is not as it was written. */
async function openPart(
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

interface KeyedStore {
  store: Store;
  keySource: KeySource;
}

interface Summary {
  records: number;
  createdAt: string;
}

const PART_CHARS = 1024 * 1024;

async function writeLines({ store, keySource }: KeyedStore, out: FileHandle): Promise<Summary> {
  const ring = (await store.get(RING))?.value;
  const header = await newHeader(ring, keySource);
  await out.appendFile(`${header.line}\n`);
  const part: DumpedRecord[] = [];
  let [position, records, chars] = [0, 0, 0];
  async function endPart(): Promise<void> {
    await out.appendFile(`${await sealPart(header, position++, part.splice(0))}\n`);
    chars = 0;
  }
  for await (const record of allRecords(store)) {
    // The file would need one key, and the credentials in it another.
    if (record.kind === RING.kind && record.value !== ring) {
      throw new PatchbayError('busy', 'The key changed just as the backup began.', {
        hint: 'Run it again.',
      });
    }
    part.push(record);
    records++;
    chars += record.value.length;
    if (chars >= PART_CHARS) await endPart();
  }
  if (part.length > 0) await endPart();
  await endPart(); // The empty one, without which the file counts as cut off.
  await out.sync();
  return { records, createdAt: header.createdAt };
}

/** Writes the store as it is at one moment. The file appears only once it is whole. */
export async function backUp(from: KeyedStore, file: string): Promise<Summary> {
  // Typing `backup` for `restore` must not put an empty store in place of the only copy.
  if (existsSync(file)) throw invalidInput(`${file} exists already.`, 'Name a new file.');
  const partial = `${file}.${randomId('', 4)}.partial`;
  try {
    const out = await open(partial, 'ax', 0o600);
    const summary = await writeLines(from, out).finally(() => out.close());
    await rename(partial, file);
    await syncFolder(dirname(file));
    return summary;
  } catch (error) {
    await rm(partial, { force: true }).catch(ignore);
    throw fileFailure('write', file, error);
  }
}

async function readBackup(
  file: string,
  key: KeySource,
): Promise<{ createdAt: string; records: DumpedRecord[] }> {
  const handle = await open(file);
  let header: Header | undefined;
  const parts: DumpedRecord[][] = [];
  try {
    for await (const line of handle.readLines()) {
      if (!header) {
        header = await readHeader(line, file, key);
        continue;
      }
      const part = await openPart(header, parts.length, line);
      if (!part) throw damaged(file, `is damaged or cut off at line ${parts.length + 2}`);
      parts.push(part);
    }
  } finally {
    await handle.close();
  }
  if (!header || parts.at(-1)?.length !== 0) throw damaged(file, 'is cut off');
  return { createdAt: header.createdAt, records: parts.flat() };
}

function notEmpty(storeFile: string | undefined): PatchbayError {
  const way = storeFile
    ? `Stop what uses it and move ${storeFile} aside, with its -wal and -shm files.`
    : 'Use a new database.';
  return new PatchbayError('store_not_empty', 'The store holds records already.', {
    hint: `${way} Nothing was restored.`,
  });
}

/**
 * Fills an empty store in one commit, so that any failure leaves it empty. `storeFile` is where the
 * store lies, unless it is a database server's.
 */
export async function restoreBackup(
  into: KeyedStore,
  file: string,
  storeFile?: string,
): Promise<Summary> {
  const { store, keySource } = into;
  const { createdAt, records } = await readBackup(file, keySource).catch((error) => {
    throw fileFailure('read', file, error);
  });
  for await (const _ of allRecords(store)) throw notEmpty(storeFile);
  const now = Date.now();
  const writes = records
    .filter(({ expiresAt }) => expiresAt === undefined || expiresAt > now)
    .map((record) => ({ ...record, ifVersion: null }));
  if (!(await store.commit(writes))) throw notEmpty(storeFile);
  return { records: writes.length, createdAt };
}
