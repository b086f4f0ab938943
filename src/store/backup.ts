import { existsSync } from 'node:fs';
import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ignore } from '../system/async.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import { fileFailure, syncFolder } from '../system/files.js';
import {
  damaged,
  type Header,
  newHeader,
  openPart,
  RING,
  readHeader,
  sealPart,
} from './backup-format.js';
import { allRecords } from './dump.js';
import type { KeySource } from './keyring.js';
import { randomId } from './records.js';
import type { DumpedRecord, Store } from './store.js';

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

/** Fills an empty store in one commit, so that any failure leaves it empty. */
/** `storeFile` is where the store lies, unless it is a database server's. */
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
