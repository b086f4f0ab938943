// v1/ is what format 1 stored. It is never regenerated, and every later release must open it whole.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { storedConfig } from '../../src/config/stored.js';
import { OPERATOR } from '../../src/context/trust.js';
import { openCore } from '../../src/core.js';
import { createBuilder, migrate, sqliteStore } from '../../src/index.js';
import { backUp, restoreBackup } from '../../src/store/backup.js';
import { postgresStore } from '../../src/store/postgres.js';
import { closing, tempDir } from '../support/cleanup.js';
import { needs, root } from '../support/needs.js';
import { freshDatabase, sql } from '../support/postgres.js';
import { project } from '../support/processes.js';
import { inProcess } from '../support/rest.js';

const V1 = join(root, 'test/kept/v1');
const secretKey = readFileSync(join(V1, 'test.key'), 'utf8').trim();

async function opensWhole(store) {
  const options = { store: closing(store), secretKey };
  const { credentials } = openCore(options).contextFor({}, OPERATOR);
  const all = await Promise.all((await credentials.list()).map(({ id }) => credentials.get(id)));
  expect(Object.fromEntries(all.map(({ name, secret }) => [name, secret]))).toMatchObject({
    bearer: { token: 'test-token' },
    header: { name: 'X-Key', value: { env: 'CRM_KEY' } },
    headers: {
      headers: {
        values: [
          { name: 'A', value: '1' },
          { name: 'B', value: '2' },
        ],
      },
    },
    variables: { variables: { KEY: 'test-value' } },
    oauth: {
      client: { clientId: 'app' },
      tokens: { accessToken: 'test-access', refreshToken: 'test-refresh' },
    },
  });

  const api = inProcess({ ...options, authenticate: () => 'north' });
  expect((await api.read('sales')).text).toMatch(
    /12345678901234567891.*crm\.example.*"global".*test-left-in/,
  );
  expect((await api.as('tenant').read('own')).body).toEqual({ name: 'north' });
  expect((await api.get('/servers?q=wombat')).body.results).toMatchObject([
    { url: 'https://wombat.example/mcp' },
  ]);
  expect((await api.get('/agents/sales/revisions')).body.revisions).toHaveLength(3);
  expect((await api.post('/agents/sales/undo')).body.changes).toEqual([
    { type: 'removed', path: '/apiKey' },
  ]);

  const config = storedConfig({ store, scope: 'default' }, 'sales');
  const again = { id: '001', up: (draft) => Object.assign(draft, { twice: true }) };
  expect((await migrate(again, [config], options)).counts).toMatchObject({ unchanged: 1 });
  const builder = createBuilder({ ...options, config });
  await builder.answer((await builder.requests())[0].id, { values: ['b'] });
  expect(await builder.tools.ask_question.run({ question: 'Which?', options: ['a', 'b'] })).toEqual(
    { ok: true, values: ['b'] },
  );
}

test('the SQLite file of format 1 opens whole', async () => {
  const copy = tempDir({ 'a.db': readFileSync(join(V1, 'patchbay.db')) });
  await opensWhole(sqliteStore(join(copy, 'a.db')));
});

needs('postgres').test('the PostgreSQL dump of format 1 opens whole', async () => {
  const url = await freshDatabase();
  await sql(url, readFileSync(join(V1, 'postgres.sql'), 'utf8'));
  await opensWhole(postgresStore(url));
});

for (const database of ['SQLite', 'PostgreSQL']) {
  const isSqlite = database === 'SQLite';
  needs(...(isSqlite ? [] : ['postgres'])).test(
    `format 1 is restored whole to ${database}`,
    async () => {
      const copy = tempDir({ 'a.db': readFileSync(join(V1, 'patchbay.db')) });
      const keySource = { key: secretKey };
      const file = join(copy, 'a.backup');
      await backUp({ store: closing(sqliteStore(join(copy, 'a.db'))), keySource }, file);
      const store = isSqlite
        ? sqliteStore(join(copy, 'b.db'))
        : postgresStore(await freshDatabase());
      await restoreBackup({ store, keySource }, file);
      await opensWhole(store);
    },
  );
}

test('the settings and the ledger of format 1 still count', async () => {
  const cli = project({
    '.home/settings.json': readFileSync(join(V1, 'settings.json')),
    '001.mjs': 'export default (c) => { c.n++ }',
  });
  cpSync(join(V1, 'agents'), join(cli.dir, 'agents'), { recursive: true });
  expect(await cli.json('settings')).toEqual({
    allowHosts: ['intranet.example'],
    limits: { servers: 2000 },
  });
  expect((await cli.json('migrate 001.mjs agents')).counts).toMatchObject({ unchanged: 1 });
});
