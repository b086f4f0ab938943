import { join } from 'node:path';
import {
  configFile,
  connectAgent,
  createPatchbay,
  memoryStore,
  sqliteStore,
} from '../../src/index.js';
import { createRecorder } from '../../src/store/audit/recorder.js';
import { postgresStore } from '../../src/store/postgres.js';
import { LOCAL } from '../support/builder.js';
import { closing, tempDir } from '../support/cleanup.js';
import { needs } from '../support/needs.js';
import { bay } from '../support/patchbay.js';
import { freshDatabase } from '../support/postgres.js';
import { until } from '../support/processes.js';
import { MARKER, mcpServer } from '../support/servers.js';

const STORES = {
  memory: memoryStore,
  SQLite: () => sqliteStore(join(tempDir(), 'a.db')),
  PostgreSQL: async () => postgresStore(await freshDatabase()),
};
const ARGS = { text: MARKER };
const day = (n) => `2026-01-0${n}T00:00:00.000Z`;
const call = (more) => ({
  type: 'tool.call',
  at: day(1),
  scope: 'default',
  actor: 'person',
  server: 'a',
  tool: 'read',
  ...more,
});
const reader = (store) => closing(createPatchbay({ store })).audit;

async function trailOf(store, events) {
  const recorder = createRecorder(store, undefined);
  for (const [n, event] of events.entries()) {
    recorder.onEvent(event);
    if (n % 5000 === 0) await recorder.flush();
  }
  await recorder.close();
  return reader(store);
}

for (const [name, make] of Object.entries(STORES)) {
  needs(...(name === 'PostgreSQL' ? ['postgres'] : [])).describe(name, () => {
    test('records who did what, in order, without arguments or secrets', async () => {
      const store = closing(await make());
      const { url } = await mcpServer();
      const policy = { deniedMcpServers: [{ serverName: 'bad' }] };
      const { patchbay, config, builder } = bay(undefined, { store, audit: true, policy });
      const add = (value) =>
        builder.config.patch({ operations: [{ op: 'add', path: '/mcpServers/-', value }] });
      const { id } = await builder.credentials.add({ type: 'httpBearerAuth', url, secret: MARKER });
      await add({ name: 'a', url, approval: { mode: 'global' } });
      await add({ name: 'bad', url });
      await builder.config.lock();
      const { run } = (await patchbay.connect(config, { user: 'ann' })).tools.a_write;
      const { requestId } = await run(ARGS);
      await patchbay.builder({ config, user: 'ann' }).answer(requestId, { approved: true });
      await run(ARGS);
      await run(ARGS, { approve: () => false });
      await run(ARGS, { approve: () => Promise.reject(new Error(MARKER)) });

      const byAnn = { user: 'ann', agent: config.id, server: 'a', tool: 'write' };
      expect((await patchbay.audit()).entries.reverse()).toMatchObject([
        { type: 'credential.change', credentialId: id, change: 'added', actor: 'person' },
        { type: 'config.write', servers: ['a'], at: expect.stringMatching(/^20.*Z$/) },
        { type: 'policy.deny', server: 'bad' },
        { type: 'pins.record' },
        { type: 'request.open', requestId, ...byAnn },
        { type: 'tool.call', code: 'approval_required', ...byAnn },
        { type: 'request.answer', requestId, status: 'answered', ...byAnn },
        { type: 'tool.approval', approved: true, via: 'request', ...byAnn },
        { type: 'tool.call', ok: true, requestId, ...byAnn },
        { type: 'request.open' },
        { type: 'request.answer', approved: false, answeredBy: 'ann' },
        { type: 'tool.approval', approved: false, via: 'callback', ...byAnn },
        { type: 'tool.call', code: 'declined' },
        { type: 'request.open' },
        { type: 'tool.call', code: 'internal_error' },
      ]);
      const stored = await store.list('default', 'audit');
      expect(JSON.parse(stored[0].value).format).toBe(1);
      expect(JSON.stringify(stored)).not.toContain(MARKER);
    });

    test('filters and pages within one scope', async () => {
      const audit = await trailOf(closing(await make()), [
        call({ at: day(1), user: 'ann', agent: 'x' }),
        call({ at: day(2), user: 'bob', tool: 'write' }),
        call({ at: day(3), type: 'config.write', servers: ['b'], agent: 'x' }),
        call({ at: day(4), type: 'pins.record', tools: [{ server: 'b', tool: 'write' }] }),
        call({ at: day(5), type: 'policy.deny', tools: ['write'] }),
        call({ at: day(6), scope: 'other' }),
      ]);
      const days = async (query) => (await audit(query)).entries.map(({ at }) => at[9]).join('');
      expect(await days()).toBe('54321');
      expect(await days({ scope: 'other' })).toBe('6');
      expect(await days({ user: 'ann' })).toBe('1');
      expect(await days({ agent: 'x' })).toBe('31');
      expect(await days({ type: 'tool' })).toBe('21');
      expect(await days({ server: 'b' })).toBe('43');
      expect(await days({ server: 'a', tool: 'write' })).toBe('52');
      expect(await days({ since: '2026-01-02', until: '2026-01-04T01:00+01:00' })).toBe('32');
      const { nextCursor: cursor } = await audit({ limit: 2, until: day(5) });
      expect(await days({ cursor, until: day(5) })).toBe('21');
      expect((await audit({ cursor, limit: 2 })).nextCursor).toBeUndefined();
    });
  });
}

test('is off unless asked for, and close stores what is left', async () => {
  const { url } = await mcpServer();
  const home = tempDir({ 'agent.json': { mcpServers: [{ name: 'a', url }] } });
  for (const audit of [undefined, true]) {
    const agent = await connectAgent(configFile(join(home, 'agent.json')), {
      ...LOCAL,
      home,
      audit,
    });
    await agent.tools.a_read.run();
    await agent.close();
  }
  expect((await closing(createPatchbay({ home })).audit()).entries).toHaveLength(1);
});

test('a store that hangs or fails holds up no call, and gets the entries later', async () => {
  const { url } = await mcpServer();
  const real = memoryStore();
  let fail;
  const commit = (writes) =>
    writes[0].kind === 'audit' && !fail
      ? new Promise((_, reject) => {
          fail = reject;
        })
      : real.commit(writes);
  const options = { audit: true, store: { ...real, commit } };
  const { patchbay, config, events } = bay({ mcpServers: [{ name: 'a', url }] }, options);
  const { tools } = await patchbay.connect(config);
  await tools.a_read.run();
  await until(() => fail);
  expect(await tools.a_write.run()).toMatchObject({ ok: true });
  fail(new Error('away'));
  await until(async () => (await real.list('default', 'audit')).length === 2);
  expect(events.at(-1)).toMatchObject({ type: 'error', during: 'storing the audit trail' });
  expect((await patchbay.audit()).entries.map(({ tool }) => tool)).toEqual(['write', 'read']);
});

test('says how many entries were lost while the store was away', async () => {
  const store = memoryStore();
  let isAway = true;
  const commit = (writes) => (isAway ? Promise.reject(new Error('away')) : store.commit(writes));
  const recorder = createRecorder({ ...store, commit }, undefined);
  for (let n = 0; n < 10_002; n++) recorder.onEvent(call({}));
  await expect(recorder.flush()).rejects.toThrow('away');
  recorder.onEvent(call({}));
  isAway = false;
  await recorder.close();
  expect((await reader(store)({ limit: 2 })).entries).toMatchObject([
    { type: 'audit.gap', lost: 3 },
    { type: 'tool.call' },
  ]);
});

test('keeps the order when the clock is set back', async () => {
  const audit = await trailOf(memoryStore(), [call({ at: day(2) }), call({ at: day(1) })]);
  expect((await audit()).entries.map(({ at }) => at)).toEqual([day(1), day(2)]);
});

test('a page reads only a part of a long trail', async () => {
  const events = [call({ user: 'ann' }), ...Array(10_100).fill(call({}))];
  const audit = await trailOf(closing(STORES.SQLite()), events);
  const first = await audit({ user: 'ann' });
  expect(first.entries).toEqual([]);
  expect((await audit({ user: 'ann', cursor: first.nextCursor })).entries).toHaveLength(1);
});

test.each([
  [{ type: 'tool.cal' }, /tool\.call/],
  [{ since: 'last 5' }, /"since" is not a time/],
  [{ limit: 0 }, /1 to 1000/],
  [{ cursor: 'x' }, /cursor/],
])('refuses %j', (query, message) => expect(reader(memoryStore())(query)).rejects.toThrow(message));
