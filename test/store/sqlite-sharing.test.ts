import { readdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'libsql';
import { sqliteStore } from '../../src/index.js';
import { deriveKey } from '../../src/store/keyring.js';
import { closing, tempDir } from '../support/cleanup.js';

const key = { scope: 's', kind: 'k', id: 'a' };
const put = (store, value) => store.commit([{ ...key, value }]);
const onLinux = process.platform === 'linux' ? test : test.skip;

function descriptorsIn(folder) {
  return readdirSync('/proc/self/fd').filter((descriptor) => {
    try {
      return readlinkSync(`/proc/self/fd/${descriptor}`).startsWith(folder);
    } catch {
      return false; // The one that read the list.
    }
  });
}

test("writes wait in order for another's lock, while reads and timers go on", async () => {
  const file = join(tempDir(), 'a.db');
  const store = closing(sqliteStore(file));
  await put(store, 'before');
  const other = closing(new Database(file));
  other.exec('begin immediate');
  const writes = [];
  for (const value of ['1', '2', '3']) {
    writes.push(put(store, value));
    await sleep(30);
  }
  expect((await store.get(key)).value).toBe('before');
  other.exec('commit');
  expect(await Promise.all(writes)).toEqual([true, true, true]);
  expect((await store.get(key)).value).toBe('3');
});

test('opening waits for a lock that keeps readers out too', async () => {
  const file = join(tempDir(), 'a.db');
  const other = closing(new Database(file));
  other.exec('begin exclusive');
  const reading = closing(sqliteStore(file)).get(key);
  await sleep(100);
  other.exec('commit');
  expect(await reading).toBeUndefined();
});

onLinux('stores on one file share its descriptors, and outlive each other', async () => {
  const [folder, link] = [tempDir(), join(tempDir(), 'link')];
  symlinkSync(folder, link);
  const first = closing(sqliteStore(join(folder, 'a.db')));
  await put(first, 'first');
  const before = descriptorsIn(folder);
  for (let i = 0; i < 20; i++) {
    const store = sqliteStore(join(link, 'a.db'));
    await put(store, String(i));
    await store.close();
  }
  expect([descriptorsIn(folder), (await first.get(key)).value]).toEqual([before, '19']);
});

test('a folder that is deleted and made again holds a new store', async () => {
  const home = join(tempDir(), 'home');
  const open = () => closing(sqliteStore(join(home, 'a.db')));
  await put(open(), 'old');
  rmSync(home, { recursive: true });
  expect(await open().get(key)).toBeUndefined();
  await put(open(), 'new');
  expect((await open().get(key)).value).toBe('new');
});

test('a passphrase is stretched once for each salt', async () => {
  const first = await deriveKey('correct horse', 'a');
  expect(await deriveKey('correct horse', 'a')).toBe(first);
  expect(await deriveKey('correct horse', 'b')).not.toEqual(first);
  expect(await deriveKey('wrong horse', 'a')).not.toEqual(first);
});
