import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { storedConfig } from '../../src/config/stored.js';
import { OPERATOR } from '../../src/context/trust.js';
import { openCore } from '../../src/core.js';
import { createPatchbay, memoryStore, sqliteStore } from '../../src/index.js';
import { requireConsent } from '../../src/requests/consent.js';
import { writeConfig } from '../../src/write/write.js';
import { closing, tempDir } from '../support/cleanup.js';
import { skipAhead } from '../support/clock.js';
import { project } from '../support/in-process.js';
import { serving } from '../support/rest.js';

async function edit(options, agent, values, scope = 'default') {
  const core = openCore({ home: tempDir(), audit: true, ...options });
  const config = storedConfig({ store: core.store, scope }, agent);
  for (const text of values) {
    await writeConfig(core.contextFor({ config, scope }, OPERATOR), () => ({ text }), {});
  }
  await core.close();
}
const historyOf = async (cli, args) => (await cli.json(`history ${args}`)).revisions;
const onDisk = (cli) => ['', '-wal'].map((end) => join(cli.home, `patchbay.db${end}`));

test('--keep shrinks the file beside serve, and what is kept can be undone', async () => {
  const cli = project();
  const texts = Array.from({ length: 60 }, (_, n) => `${n} `.repeat(7000));
  await edit({ home: cli.home }, 'sales', texts);
  await edit({ home: cli.home }, 'small', ['a']);
  const api = await serving(cli);
  await api.read('sales');
  const size = () => onDisk(cli).reduce((sum, file) => sum + statSync(file).size, 0);

  expect((await cli.run('store prune --keep 2')).stderr).toContain('Add --yes');
  expect((await cli.json('store prune --keep 2 --dry-run')).records).toEqual({ revision: 58 });
  expect(size()).toBeGreaterThan(2_000_000);
  expect(await cli.json('store prune --keep 2 --yes')).toEqual({
    ok: true,
    records: { revision: 58 },
    warnings: [],
  });
  expect(size()).toBeLessThan(300_000);

  expect(await historyOf(cli, '--agent small')).toHaveLength(1);
  await api.post('/agents/sales/undo');
  await api.post('/agents/sales/undo');
  expect((await api.read('sales')).body.text).toBe(texts[57]);
  expect((await api.post('/agents/sales/undo')).text).toContain('nothing to undo');
});

test('--older-than takes the trail too, and the other flags narrow it', async () => {
  const cli = project();
  await edit({ home: cli.home }, 'a', ['1', '2', '3']);
  await edit({ home: cli.home }, 'b', ['1']);
  await edit({ home: cli.home }, 'a', ['1', '2'], 'north');
  const going = async (args) => (await cli.json(`store prune --dry-run ${args}`)).records;
  const all = '--older-than 2999-01-01';
  expect(await going('--older-than 1d')).toEqual({});
  expect(await going(all)).toEqual({ revision: 6, audit: 6 });
  expect(await going(`${all} --keep 1 --only history`)).toEqual({ revision: 3 });
  expect(await going(`${all} --scope north --only audit`)).toEqual({ audit: 2 });
  expect(await going(`${all} --agent a`)).toEqual({ revision: 3, audit: 3 });
  expect((await cli.run('store prune --yes')).code).toBe(2);
});

test('undoing a run that is partly pruned names the agent that it cannot revert', async () => {
  const cli = project({
    'agents/a.json': { mcpServers: [] },
    'agents/b.json': { mcpServers: [] },
    '001.mjs': 'export default (c) => { c.n = 1 }',
  });
  const { run } = await cli.json('migrate 001.mjs agents');
  await cli.run('store prune --keep 0 --yes --config agents/a.json');
  expect((await cli.json(`undo ${run}`)).agents.map(({ ok }) => ok).sort()).toEqual([false, true]);
  expect((await cli.json('store prune --keep 0 --yes')).records).toEqual({ revision: 2, run: 2 });
});

test('retention deletes what is older, each kind by its own days', async () => {
  const store = memoryStore();
  const retention = { historyDays: 10, auditDays: 2 };
  const left = () =>
    Promise.all(
      ['revision', 'audit'].map(async (kind) => (await store.list('north', kind)).length),
    );
  await edit({ store, retention }, 'a', ['1', '2'], 'north');
  expect(await left()).toEqual([2, 2]);
  skipAhead(3 * 24 * 60);
  await edit({ store, retention }, 'b', ['1']);
  expect(await left()).toEqual([2, 0]);
  skipAhead(11 * 24 * 60);
  await edit({ store, retention }, 'b', ['2']);
  expect(await left()).toEqual([0, 0]);
  expect(() => createPatchbay({ store, retention: { auditDays: 0 } })).toThrow('auditDays');
});

test('the saved retention holds for commands', async () => {
  const cli = project({
    'agent.json': { mcpServers: [] },
    '001.mjs': 'export default (c) => { c.n = 1 }',
  });
  const store = closing(sqliteStore(join(cli.home, 'patchbay.db')));
  const old = { scope: 'north', kind: 'audit', id: '2001-01-01T00:00:00.000Z_a' };
  await store.commit([{ ...old, value: '{"format":1,"data":{}}' }]);
  expect((await cli.run('settings set auditDays soon')).code).toBe(2);
  await cli.run('settings set auditDays 30');
  await cli.run('migrate 001.mjs agent.json');
  expect(await store.get(old)).toBeUndefined();
});

test("erase takes all of one user or scope out of the file, and nobody else's", async () => {
  const cli = project();
  const core = closing(openCore({ home: cli.home, audit: true }));
  const patchbay = closing(createPatchbay({ home: cli.home, audit: true }));
  const consent = { action: 'add', subject: 1, message: 'Add it?', summary: 'add it' };
  for (const [scope, user] of [
    ['north', 'annabel'],
    ['north', 'bob'],
    ['south', 'bob'],
  ]) {
    const config = storedConfig({ store: core.store, scope }, 'a');
    await patchbay.builder({ config, scope, user }).credentials.add({
      name: `of ${user}`,
      type: 'httpBearerAuth',
      url: 'https://crm.example/mcp',
      secret: { token: 'test-token' },
      personal: true,
    });
    const ask = () => ({ approved: true });
    await requireConsent(core.contextFor({ config, scope, user, ask }, OPERATOR), [consent]);
    const value = JSON.stringify({ format: 1, data: { scope, user } });
    await core.store.commit([{ scope: '', kind: 'login', id: scope + user, value }]);
  }
  await Promise.all([core.audit('north', {}), patchbay.audit()]);
  const each = { 'personal-credential': 1, request: 1, agreement: 1, login: 1, audit: 3 };
  const erase = async (args) => (await cli.json(`store erase ${args}`)).records;

  expect((await cli.run('store erase --yes')).code).toBe(2);
  expect((await cli.run('store erase --scope north')).code).toBe(1);
  expect(await erase('--scope north --user annabel --yes')).toEqual(each);
  expect(await erase('--scope north --yes')).toEqual(each);
  expect(await erase('--scope south --dry-run')).toEqual(each);
  const bytes = onDisk(cli).map((file) => readFileSync(file, 'latin1'));
  expect(new Set(bytes.join('').match(/annabel|north|south/g))).toEqual(new Set(['south']));
});
