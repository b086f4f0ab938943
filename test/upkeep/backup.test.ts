import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sqliteStore } from '../../src/index.js';
import { backUp, restoreBackup } from '../../src/store/backup.js';
import { createKeyring } from '../../src/store/keyring.js';
import { postgresStore } from '../../src/store/postgres.js';
import { closing, tempDir } from '../support/cleanup.js';
import { needs } from '../support/needs.js';
import { freshDatabase } from '../support/postgres.js';
import { project } from '../support/processes.js';
import { serving } from '../support/rest.js';
import { MARKER } from '../support/servers.js';

const STORES = {
  SQLite: async () => closing(sqliteStore(join(tempDir(), 'a.db'))),
  PostgreSQL: async () => closing(postgresStore(await freshDatabase())),
};
const keySource = { key: 'a key for tests' };
const record = (id, value, more) => ({ scope: 'north', kind: 'note', id, value, ...more });

async function dumped(store) {
  const all = [];
  for await (const each of store.dump()) all.push(each);
  return all.sort((a, b) => a.id.localeCompare(b.id));
}

async function backupOf(records, make = STORES.SQLite) {
  const store = await make();
  await store.commit(records);
  const file = join(tempDir(), 'a.backup');
  await backUp({ store, keySource }, file);
  return file;
}

for (const [name, make] of Object.entries(STORES)) {
  needs(...(name === 'PostgreSQL' ? ['postgres'] : [])).describe(name, () => {
    test('a dump shows one moment, and holds up no writer', async () => {
      const store = await make();
      const all = (value) => Array.from({ length: 700 }, (_, n) => record(`${n}`, value));
      await store.commit(all('old'));
      const seen = [];
      for await (const { value } of store.dump()) {
        if (seen.push(value) === 1) await store.commit([...all('new'), record('z', 'new')]);
      }
      expect(seen).toEqual(Array(700).fill('old'));
    });

    test('records keep their expiry both ways, and locks are left out', async () => {
      const kept = [record('a', 'é\n😀'), record('b', '', { expiresAt: Date.now() + 3600_000 })];
      const gone = [record('c', '', { expiresAt: 1 }), record('d', '', { kind: 'lease' })];
      for (const [from, into] of [
        [make, STORES.SQLite],
        [STORES.SQLite, make],
      ]) {
        const store = await into();
        await restoreBackup({ store, keySource }, await backupOf([...kept, ...gone], from));
        await store.shrink();
        expect(await dumped(store)).toEqual(kept);
      }
    });

    test('a store that holds anything is refused and left as it is', async () => {
      const store = await make();
      await store.commit([record('mine', '1')]);
      const restoring = restoreBackup({ store, keySource }, await backupOf([record('a', '2')]));
      await expect(restoring).rejects.toMatchObject({ code: 'store_not_empty' });
      expect(await dumped(store)).toEqual([record('mine', '1')]);
    });
  });
}

test('a file that is not whole leaves the store empty', async () => {
  const file = await backupOf(['a', 'b', 'c'].map((id) => record(id, id.repeat(1_100_000))));
  const text = readFileSync(file, 'utf8');
  const [header, a, b, c, end] = text.split('\n');
  const flipped = (line, at) =>
    line.slice(0, at) + (line[at] === 'a' ? 'b' : 'a') + line.slice(at + 1);
  const store = await STORES.SQLite();
  for (const [code, lines] of [
    ['backup_damaged', []],
    ['backup_damaged', ['{"mcpServers": []}']],
    ['backup_damaged', [header]],
    ['backup_damaged', [header, a, b, c]],
    ['backup_damaged', [header, a, b.slice(0, 99)]],
    ['backup_damaged', [header, a, c, end]],
    ['backup_damaged', [header, a, flipped(b, 99), c, end]],
    ['backup_damaged', [flipped(header, 150), a, b, c, end]],
    ['unreadable_file', [header.replace('"format":1', '"format":2'), a, b, c, end]],
  ]) {
    writeFileSync(file, lines.join('\n'));
    await expect(restoreBackup({ store, keySource }, file)).rejects.toMatchObject({ code });
    expect(await dumped(store)).toEqual([]);
  }
  writeFileSync(file, text);
  expect(await restoreBackup({ store, keySource }, file)).toMatchObject({ records: 3 });
});

test('a backup that fails leaves no file', async () => {
  const dir = tempDir();
  const store = { ...(await STORES.SQLite()), dump: undefined };
  await expect(backUp({ store, keySource }, join(dir, 'a'))).rejects.toThrow('cannot list');
  expect(readdirSync(dir)).toEqual([]);
});

test('beside serve, the command writes no key and no secret, and only the key restores it', async () => {
  const cli = project();
  const api = await serving(cli);
  await api.create('sales', { apiKey: MARKER, notes: 'what no pattern finds' });
  expect((await cli.run('store backup a.backup')).stdout).toContain('secret.key');
  const key = cli.read('.home/secret.key').trim();
  const text = cli.read('a.backup');
  for (const secret of [key, MARKER, 'no pattern']) expect(text).not.toContain(secret);

  const other = project({ 'a.backup': text });
  expect((await other.run('store backup a.backup')).stderr).toContain('exists already');
  expect((await other.run('store restore a.backup')).stderr).toContain('needs the key');
  expect(existsSync(join(other.home, 'secret.key'))).toBe(false);
  const env = { PATCHBAY_SECRET_KEY: key };
  expect(await other.json('store restore a.backup', { env })).toMatchObject({ ok: true });
  expect((await (await serving(other, [], env)).read('sales')).body.apiKey).toBe(MARKER);
});

test('a rotation that was cut off is finished, and each backup keeps its key', async () => {
  const [store, dir] = [await STORES.SQLite(), tempDir()];
  const at = (name) => join(dir, name);
  const keyed = { store, keySource: { file: at('secret.key') } };
  const keyring = createKeyring(store, keyed.keySource);
  await keyring.seal('', 'a first use');
  await backUp(keyed, at('earlier'));
  // What a kill just before the rename leaves.
  writeFileSync(at('secret.key.next'), 'a'.repeat(64));
  await keyring.rotate('a'.repeat(64));
  await backUp(keyed, at('later'));

  async function restore(backup, keyFile) {
    const key = readFileSync(at(keyFile), 'utf8').trim();
    return restoreBackup({ store: await STORES.SQLite(), keySource: { key } }, at(backup));
  }
  expect(await restore('later', 'secret.key')).toMatchObject({ records: 1 });
  const retired = readdirSync(dir).find((name) => name.endsWith('.old'));
  expect(await restore('earlier', retired)).toMatchObject({ records: 1 });
});
