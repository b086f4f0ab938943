import { createCipheriv, createDecipheriv, hkdfSync, randomBytes, scrypt } from 'node:crypto';
import { rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { lazy } from '../system/async.js';
import { codeOf, invalidInput, PatchbayError } from '../system/errors.js';
import { randomKey, readIfPresent, secretFile, syncFolder, updateFile } from '../system/files.js';
import { sha256 } from '../system/json.js';
import { exclusively } from './lease.js';
import { defineTable, type Entry, RESTORE } from './records.js';
import { type Store, SYSTEM_SCOPE } from './store.js';

const KEY_BYTES = 32;
const RANDOM_KEY = /^([0-9a-f]{64}|[\w+/-]{43}=?)$/i;
const MOST_REMEMBERED = 256;

// Shared by all keyrings, so that a builder made per request derives nothing twice.
const remembered = new Map<string, () => Promise<Buffer>>();

const stretch = promisify<string, string, number, Buffer>(scrypt);

/** A passphrase gets the slow derivation. 32 random bytes gain nothing from it. */
export async function deriveKey(key: string, salt: string): Promise<Buffer> {
  if (RANDOM_KEY.test(key)) return Buffer.from(hkdfSync('sha256', key, salt, 'keyring', KEY_BYTES));
  const id = sha256(JSON.stringify([key, salt]));
  const derive = remembered.get(id) ?? lazy(() => stretch(key, salt, KEY_BYTES));
  remembered.set(id, derive);
  const [oldest = ''] = remembered.keys();
  if (remembered.size > MOST_REMEMBERED) remembered.delete(oldest);
  return derive();
}

/**
 * `sealed` is base64 of nonce, tag and AES-256-GCM ciphertext; `key` is the position of its data
 * key.
 */
export type Sealed<T> = { key: number; sealed: string } | { plain: T };

export interface Keyring {
  /**
   * `label` says where the value belongs. It is authenticated, and its first line is shown in
   * errors.
   */
  seal<T>(value: T, label: string): Promise<Sealed<T>>;
  open<T>(value: Sealed<T>, label: string): Promise<T>;
  /** Throws when the key is not the one that the store was sealed with. */
  check(): Promise<void>;
  /** Seals the ring under a new key, and adds a data key for all that is sealed from now on. */
  rotate(newKey?: string): Promise<void>;
}

/** The key itself, or else the file that holds a generated one. */
export type KeySource = { key: string } | { file: string };

// The user's key seals only this record, which holds the data keys. So changing the key is one
// atomic write.
interface Ring {
  salt: string;
  sealed: string;
}
const rings = defineTable<Ring>('keyring');
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const SALT_BYTES = 16;

function encrypt(key: Buffer, value: unknown, label: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(label));
  const data = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), data]).toString('base64');
}

function decrypt<T>(key: Buffer, sealed: string, label: string): T | undefined {
  try {
    const bytes = Buffer.from(sealed, 'base64');
    const nonce = bytes.subarray(0, NONCE_BYTES);
    const tag = bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES);
    const data = bytes.subarray(NONCE_BYTES + TAG_BYTES);
    const decipher = createDecipheriv('aes-256-gcm', key, nonce, { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(label)).setAuthTag(tag);
    const plain = Buffer.concat([decipher.update(data), decipher.final()]);
    return JSON.parse(plain.toString());
  } catch {
    return undefined;
  }
}

async function toRing(key: string, dataKeys: string[]): Promise<Ring> {
  const salt = randomBytes(SALT_BYTES).toString('hex');
  return { salt, sealed: encrypt(await deriveKey(key, salt), dataKeys, 'keyring') };
}

const keyIn = async (file: string): Promise<string | undefined> =>
  (await readIfPresent(file))?.toString().trim();

/** Puts the new key in the file's place. The old one is kept, since earlier backups need it. */
async function finishRotation(file: string): Promise<void> {
  const old = await keyIn(file);
  if (old) {
    const retired = `${file}.${sha256(old).slice(0, 8)}.old`;
    await updateFile(retired, () => Buffer.from(`${old}\n`), 0o600);
  }
  await rename(`${file}.next`, file).catch((error) => {
    // Another process may have finished it first.
    if (codeOf(error) !== 'ENOENT') throw error;
  });
  await syncFolder(dirname(file));
}

export function createKeyring(store: Store, keySource: KeySource): Keyring {
  let source = keySource;
  const system = { store, scope: SYSTEM_SCOPE };
  const table = rings(system);
  let known: { version: string; dataKeys: string[] } | undefined;

  async function unlock({ data, version }: Entry<Ring>): Promise<string[]> {
    if (known?.version === version) return known.dataKeys;
    // `.next` is there while a rotation is under way, and after one was cut off.
    const next = 'file' in source ? await keyIn(`${source.file}.next`) : undefined;
    const current = 'file' in source ? await keyIn(source.file) : source.key;
    const keys = [current, next].filter((key) => key !== undefined);
    for (const key of keys) {
      const ringKey = await deriveKey(key, data.salt);
      const dataKeys = decrypt<string[]>(ringKey, data.sealed, 'keyring');
      if (!dataKeys) continue;
      if (key !== current && 'file' in source) await finishRotation(source.file);
      known = { version, dataKeys };
      return dataKeys;
    }
    const given = 'key' in source ? 'The secret key' : `The key file ${source.file}`;
    throw new PatchbayError(
      'wrong_key',
      `${given} ${keys.length === 0 ? 'is missing' : 'does not open the vault'}.`,
      {
        hint:
          'Set PATCHBAY_SECRET_KEY to the key that the vault was made with, ' +
          'or restore its key file. Nothing was changed.',
      },
    );
  }

  async function dataKeys(): Promise<string[]> {
    const ring = await table.get('main');
    if (ring) return unlock(ring);
    const key = 'key' in source ? source.key : await secretFile(source.file);
    if (!key) {
      throw invalidInput('The key file is empty.', 'Remove it to have a new key generated.');
    }
    await table.put('main', await toRing(key, [randomKey()]), { ifVersion: null });
    return dataKeys();
  }

  async function rotate(newKey: string | undefined): Promise<void> {
    const ring = [...(await dataKeys()), randomKey()];
    if (newKey) {
      await table.put('main', await toRing(newKey, ring));
      source = { key: newKey };
    } else if ('file' in source) {
      await table.put('main', await toRing(await secretFile(`${source.file}.next`), ring));
      await finishRotation(source.file);
    } else {
      throw invalidInput('The key in use was given from outside.', 'Give the new key as well.');
    }
  }

  return {
    async seal(value, label) {
      const keys = await dataKeys();
      return {
        key: keys.length - 1,
        sealed: encrypt(Buffer.from(keys.at(-1) ?? '', 'hex'), value, label),
      };
    },
    async open<T>(value: Sealed<T>, label: string) {
      if ('plain' in value) return value.plain;
      const key = known?.dataKeys[value.key] ?? (await dataKeys())[value.key];
      const opened =
        key === undefined ? undefined : decrypt<T>(Buffer.from(key, 'hex'), value.sealed, label);
      if (opened !== undefined) return opened;
      const message = `The stored ${label.split('\n')[0]} is damaged and cannot be decrypted.`;
      throw new PatchbayError('store_error', message, { next: RESTORE });
    },
    async check() {
      const ring = await table.get('main');
      if (ring) await unlock(ring);
    },
    rotate: (newKey) => exclusively(system, 'keyring', () => rotate(newKey)),
  };
}

/**
 * For a host that brings its own vault and store but no key: what is stored is then the host's to
 * protect.
 */
export const NO_KEYRING: Keyring = {
  seal: async (plain) => ({ plain }),
  async open(value) {
    if ('plain' in value) return value.plain;
    throw new PatchbayError('wrong_key', 'This record is sealed, and no secretKey was given.');
  },
  check: async () => {},
  rotate: () => Promise.reject(invalidInput('There is no key to rotate.')),
};
