// v2/ is what the second release stored, under the key of v1/. It is never regenerated either.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { storedConfig } from '../../src/config/stored.js';
import { OPERATOR } from '../../src/context/trust.js';
import { openCore } from '../../src/core.js';
import { sqliteStore } from '../../src/index.js';
import { readPins } from '../../src/policy/pins/lock-store.js';
import { answerRequest, pendingRequests, takeReply } from '../../src/requests/requests.js';
import { restoreBackup } from '../../src/store/backup.js';
import { postgresStore } from '../../src/store/postgres.js';
import { closing, tempDir } from '../support/cleanup.js';
import { needs, root } from '../support/needs.js';
import { freshDatabase } from '../support/postgres.js';
import { project } from '../support/processes.js';

const V2 = join(root, 'test/kept/v2');
const sample = (name) => readFileSync(join(V2, name));
const secretKey = readFileSync(join(root, 'test/kept/v1/test.key'), 'utf8').trim();

async function opensWhole(store) {
  const core = closing(openCore({ store, secretKey }));
  const config = storedConfig({ store, scope: 'default' }, 'sales');
  const [ann, bob] = ['ann', 'bob'].map((user) => core.contextFor({ config, user }, OPERATOR));

  const [{ id }] = await ann.credentials.list();
  expect((await ann.credentials.get(id)).secret).toEqual({ token: 'test-token' });
  expect(await bob.credentials.list()).toEqual([]);

  const { level, lock } = await readPins(ann);
  expect([level, ...lock.servers.get('crm').tools.keys()]).toEqual(['locked', 'find']);

  const [request] = await pendingRequests(ann);
  expect(request).toMatchObject({ kind: 'approval', tool: 'find', arguments: { text: 'wombat' } });
  await answerRequest(ann, request.id, { approved: true });
  expect(await takeReply(ann, 'the call')).toEqual({ approved: true });

  expect((await core.audit('default', { type: 'request' })).entries).toMatchObject([
    { type: 'request.open', user: 'ann', agent: 'sales', requestId: request.id },
  ]);
}

async function restored(store) {
  const into = { store: closing(store), keySource: { key: secretKey } };
  await restoreBackup(into, join(V2, 'patchbay.backup'));
  return store;
}

test('the store with a personal credential, pins, an approval and a trail opens whole', async () => {
  const copy = tempDir({ 'a.db': sample('patchbay.db') });
  await opensWhole(closing(sqliteStore(join(copy, 'a.db'))));
});

test('the backup of format 1 is restored to SQLite', async () => {
  await opensWhole(await restored(sqliteStore(join(tempDir(), 'a.db'))));
});

needs('postgres').test('the backup of format 1 is restored to PostgreSQL', async () => {
  await opensWhole(await restored(postgresStore(await freshDatabase())));
});

test('sync still knows an entry as its own by patchbay.synced.json of format 1', async () => {
  const cli = project({
    'patchbay.json': { format: 1, clients: ['cursor'] },
    'agent.json': { mcpServers: [] },
    'patchbay.synced.json': sample('patchbay.synced.json'),
    '.cursor/mcp.json': sample('cursor-mcp.json'),
  });
  const { files } = await cli.json('sync');
  expect(files[0].servers).toMatchObject([{ name: 'docs', status: 'removed' }]);
});
