import { memoryStore } from '../../src/index.js';
import { syncRegistry } from '../../src/registry/official/sync.js';
import { DEFAULT_LIMITS } from '../../src/system/limits.js';
import { LOCAL, workbench } from '../support/builder.js';
import { corpus, needs } from '../support/needs.js';
import { page, record } from '../support/registry.js';
import { listenFetch } from '../support/servers.js';

const reply = (servers, nextCursor) => ({ servers, metadata: { nextCursor } });

let store;
let base;
let expected;
let unexpected;

/** The registry's next answer, to exactly this query, or to any for `true`. */
function expectPage(query, status, body = '', { headers, times = 1 } = {}) {
  expected.push(...Array(times).fill({ query, status, body, headers }));
}

function answer({ url }) {
  const { pathname, searchParams } = new URL(url);
  const { query, status = 404, body, headers } = expected.shift() ?? {};
  const wanted = new URLSearchParams(query === true ? searchParams : query);
  for (const parameters of [wanted, searchParams]) parameters.sort();
  const fits = query && pathname === '/v0.1/servers' && `${wanted}` === `${searchParams}`;
  if (!fits) unexpected.push(url);
  return Response.json(typeof body === 'function' ? body(url) : (body ?? ''), { status, headers });
}

const sync = (options) =>
  syncRegistry(store, base, {
    ...LOCAL,
    limits: DEFAULT_LIMITS,
    retryDelaysMs: [1, 1],
    ...options,
  });
const found = async (query) =>
  (await workbench({}, { store }).search(query)).results.filter(
    ({ source }) => source !== 'catalog',
  );

beforeEach(async () => {
  store = memoryStore();
  expected = [];
  unexpected = [];
  base = (await listenFetch(answer)).origin;
});
afterEach(() => expect([expected, unexpected]).toEqual([[], []]));

test('backs off on 429 and 5xx, and drops a bad record and not its page', async () => {
  expectPage(true, 429, '', { headers: { 'retry-after': '0' } });
  expectPage(true, 503);
  expectPage(true, 200, reply([null, { server: { name: 7 } }, record('com.a/wombat')]));
  const waits = [];
  expect(await sync({ onRetry: (_error, ms) => waits.push(ms) })).toMatchObject({
    servers: 1,
    skipped: 2,
  });
  expect(waits).toEqual([0, 1]);
});

test('resumes at its cursor, and then asks only for changes and applies deletions', async () => {
  expectPage({ limit: 100, version: 'latest' }, 200, reply([record('com.a/wombat')], 'next'), {
    headers: { date: 'Sat, 01 Aug 2026 12:00:00 GMT' },
  });
  expectPage(true, 500, '', { times: 3 });
  await expect(sync()).rejects.toMatchObject({ code: 'server_error' });
  expectPage(
    { limit: 100, version: 'latest', cursor: 'next' },
    200,
    reply([record('com.a/quokka')]),
  );
  expect(await sync()).toMatchObject({ pages: 1, servers: 2 });

  const changes = [
    record('com.a/wombat', { status: 'deleted' }),
    record('com.a/quokka', { version: '2', url: 'https://new.example' }),
    record('com.a/quokka', { isLatest: false }),
  ];
  expectPage({ limit: 100, updated_since: '2026-08-01T11:55:00.000Z' }, 200, reply(changes));
  expect(await sync()).toMatchObject({ updated: 1, deleted: 1, servers: 1 });
  expect([await found('wombat'), await found('qoukka')]).toMatchObject([
    [],
    [{ url: 'https://new.example' }],
  ]);
});

test('starts over when the cursor of an earlier run is refused', async () => {
  expectPage(true, 200, reply([record('com.a/wombat')], 'expired'));
  expectPage(true, 400, '', { times: 2 });
  await expect(sync()).rejects.toMatchObject({ code: 'protocol' });
  expectPage({ limit: 100, version: 'latest' }, 200, reply([record('com.a/quokka')]));
  expect(await sync()).toMatchObject({ servers: 2 });
});

test('stops on a cursor that never advances, and keeps what it read', async () => {
  expectPage(true, 200, reply([record('com.a/wombat')], 'same'), { times: 2 });
  await expect(sync()).rejects.toThrow('repeats a page cursor');
  expect(await found('wombat')).toHaveLength(1);
});

needs('corpus').test('copies the real records', async () => {
  const records = corpus('registry-records.jsonl');
  expectPage(true, 200, (uri) => page(records, uri), { times: 28 });
  expect((await sync()).servers).toBeGreaterThan(900);
  expect((await found('bitbucket'))[0].name).toContain('bitbucket');
  expect((await workbench({}, { store }).search('github')).results[0]).toMatchObject({
    name: 'github',
    source: 'catalog',
  });
});
