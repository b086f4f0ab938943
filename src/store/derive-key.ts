import { hkdfSync, scrypt } from 'node:crypto';
import { lazy } from '../system/async.js';
import { sha256 } from '../system/json.js';

const KEY_BYTES = 32;
const RANDOM_KEY = /^([0-9a-f]{64}|[\w+/-]{43}=?)$/i;
const MOST_REMEMBERED = 256;

// Shared by all keyrings, so that a builder made per request derives nothing twice.
const remembered = new Map<string, () => Promise<Buffer>>();

function stretch(passphrase: string, salt: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    scrypt(passphrase, salt, KEY_BYTES, (error, key) => (error ? reject(error) : resolve(key)));
  });
}

/** A passphrase gets the slow derivation. 32 random bytes gain nothing from it. */
export async function deriveKey(key: string, salt: string): Promise<Buffer> {
  if (RANDOM_KEY.test(key)) return Buffer.from(hkdfSync('sha256', key, salt, 'keyring', KEY_BYTES));
  const id = sha256(JSON.stringify([key, salt]));
  const derive = remembered.get(id) ?? lazy(() => stretch(key, salt));
  remembered.set(id, derive);
  const [oldest = ''] = remembered.keys();
  if (remembered.size > MOST_REMEMBERED) remembered.delete(oldest);
  return derive();
}
