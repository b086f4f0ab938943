import pg from 'pg';
import { postgresStore } from '../../src/store/postgres.js';
import { cleanUp } from '../support/cleanup.js';
import { needs } from '../support/needs.js';
import { freshDatabase } from '../support/postgres.js';

needs('postgres').test("postgresStore works on a host's pool, and leaves it open", async () => {
  const pool = new pg.Pool({ connectionString: await freshDatabase(), max: 1 });
  cleanUp.push(() => pool.end());
  pool.on('error', () => {});
  const store = postgresStore(pool);
  const key = { scope: 's', kind: 'k', id: 'a' };
  await store.commit([{ ...key, value: 'kept' }]);
  expect(await store.get(key)).toMatchObject({ value: 'kept' });
  await store.close();
  expect((await pool.query('select value from patchbay_records')).rows).toEqual([
    { value: 'kept' },
  ]);
});
