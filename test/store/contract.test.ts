import { join } from 'node:path';
import Database from 'libsql';
import { memoryStore, sqliteStore } from '../../src/index.js';
import { postgresStore } from '../../src/store/postgres.js';
import { closing, tempDir } from '../support/cleanup.js';
import { needs } from '../support/needs.js';
import { freshDatabase, sql } from '../support/postgres.js';

// Each gives a function that opens the same data again, as another replica would.
const STORES = {
  memory: () => {
    const store = memoryStore();
    return () => store;
  },
  SQLite: () => sqliteStore.bind(undefined, join(tempDir(), 'a.db')),
  PostgreSQL: async () => postgresStore.bind(undefined, await freshDatabase()),
};
const key = (id, scope = 's') => ({ scope, kind: 'k', id });
const put = (id, value, more) => ({ ...key(id), value, ...more });

for (const [name, make] of Object.entries(STORES)) {
  needs(...(name === 'PostgreSQL' ? ['postgres'] : [])).describe(name, () => {
    let open;
    let store;
    beforeEach(async () => {
      open = await make();
      store = closing(open());
    });
    const ids = async (query) => (await store.list('s', 'k', query)).map(({ id }) => id);

    test('keeps text as it is, within its scope and kind', async () => {
      const text = `'"?$1 %_\\ é😀`;
      await store.commit([put(text, text), { ...key('b', 'other'), value: '' }]);
      expect(await store.get(key(text))).toMatchObject({ id: text, value: text });
      expect([await store.get(key('b')), await store.get({ ...key(text), kind: 'x' })]).toEqual([
        undefined,
        undefined,
      ]);
      expect((await store.scopes('k')).sort()).toEqual(['other', 's']);
      await store.commit([put(text, null)]);
      expect(await ids()).toEqual([]);
    });

    test('commits all or nothing', async () => {
      await store.commit([put('a', '1')]);
      const { version } = await store.get(key('a'));
      expect(
        await store.commit([
          put('b', '1', { ifVersion: null }),
          put('a', '2', { ifVersion: 'old' }),
        ]),
      ).toBe(false);
      expect(await store.commit([put('a', '2', { ifVersion: null })])).toBe(false);
      expect(await ids()).toEqual(['a']);
      expect(await store.commit([put('b', '1'), put('a', '2', { ifVersion: version })])).toBe(true);
      expect(await store.commit([put('a', '3', { ifVersion: version })])).toBe(false);
    });

    test('lists by prefix, in byte order and in pages', async () => {
      await store.commit(['a/2', 'a/B', 'a/a', 'a/é', 'a%', 'b'].map((id) => put(id, '')));
      expect(await ids({ prefix: 'a/' })).toEqual(['a/2', 'a/B', 'a/a', 'a/é']);
      expect(await ids({ prefix: 'a/', after: 'a/2', limit: 2 })).toEqual(['a/B', 'a/a']);
      expect(await ids({ prefix: 'a/', after: 'a/a', descending: true })).toEqual(['a/B', 'a/2']);
      expect(await ids({ prefix: 'a%' })).toEqual(['a%']);
    });

    test('treats what has expired as absent', async () => {
      await store.commit([
        put('old', '1', { expiresAt: Date.now() - 1 }),
        put('new', '1', { expiresAt: Date.now() + 60_000 }),
      ]);
      expect([await store.get(key('old')), await ids()]).toEqual([undefined, ['new']]);
      expect(await store.commit([put('old', '2', { ifVersion: null })])).toBe(true);
    });

    test('loses no update among replicas that start together', async () => {
      async function increment(replica) {
        const record = await replica.get(key('n'));
        const write = put('n', String(Number(record?.value ?? 0) + 1), {
          ifVersion: record?.version ?? null,
        });
        if (!(await replica.commit([write]))) await increment(replica);
      }
      const replicas = Array.from({ length: 5 }, () => closing(open()));
      await Promise.all(
        replicas.flatMap((replica) => Array.from({ length: 8 }, () => increment(replica))),
      );
      expect((await store.get(key('n'))).value).toBe('40');
    });
  });
}

test('a SQLite file from a later release is refused', async () => {
  const file = join(tempDir(), 'a.db');
  closing(new Database(file)).exec('pragma user_version = 99');
  await expect(closing(sqliteStore(file)).get(key('a'))).rejects.toThrow('has format 99');
});

needs('postgres').test('a database from a later release is refused', async () => {
  const url = await freshDatabase();
  await sql(
    url,
    'create table patchbay_schema (version integer); insert into patchbay_schema values (99)',
  );
  await expect(closing(postgresStore(url)).get(key('a'))).rejects.toThrow('has format 99');
});

needs('postgres').test('a role that may not create uses the finished tables', async () => {
  const url = await freshDatabase();
  const role = `app_${new URL(url).pathname.slice(-12)}`;
  await sql(
    url,
    `create role ${role} login password 'test'; revoke create on schema public from public`,
  );
  const limited = Object.assign(new URL(url), { username: role, password: 'test' });
  const store = closing(postgresStore(limited.href));
  await expect(store.get(key('a'))).rejects.toMatchObject({
    details: { hint: expect.stringContaining('grant') },
  });

  await closing(postgresStore(url)).get(key('a'));
  await sql(
    url,
    `grant select on patchbay_schema to ${role};
    grant select, insert, update, delete on patchbay_records to ${role}`,
  );
  expect(await store.commit([{ ...key('a'), value: '1', ifVersion: null }])).toBe(true);
  await store.shrink();
  expect((await store.get(key('a'))).value).toBe('1');
});
