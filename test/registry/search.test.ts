import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEntry } from '../../src/config/schema.js';
import { EMBEDDER } from '../../src/context/trust.js';
import { openCore } from '../../src/core.js';
import { builtInCatalog, memoryStore } from '../../src/index.js';
import { parseRecord } from '../../src/registry/official/record.js';
import { syncRegistry } from '../../src/registry/official/sync.js';
import { toResult } from '../../src/registry/result.js';
import { DEFAULT_LIMITS } from '../../src/system/limits.js';
import { toCandidate } from '../../src/tools/candidate.js';
import { codes, LOCAL, workbench } from '../support/builder.js';
import { scripts } from '../support/bundles.js';
import { tempDir } from '../support/cleanup.js';
import { corpus, needs, root } from '../support/needs.js';
import { project } from '../support/processes.js';
import { record, registryServer } from '../support/registry.js';
import { deadUrl, MARKER, mcpServer } from '../support/servers.js';

const found = async (bench, ...queries) =>
  (await bench.search(...queries)).results.map(({ name }) => name);
const faultsOf = (result) =>
  parseEntry(
    toCandidate({
      ...result,
      url: result.url?.replace(/^\{.*?\}/, 'https://x').replace(/\{.*?\}/g, '1'),
    }),
  ).faults;

async function synced(records) {
  const store = memoryStore();
  await syncRegistry(store, (await registryServer(records)).origin, {
    ...LOCAL,
    limits: DEFAULT_LIMITS,
  });
  return { store };
}

test.each([
  ['git hub', 'github'],
  ['strpie', 'stripe'],
  ['jira', 'atlassian'],
  ['mcp server for Notion', 'notion'],
  ['take card payments', expect.stringMatching(/^(stripe|paypal|square)$/)],
  ['box.com', 'box'],
  ['who is on call', 'pagerduty'],
  ['will it rain tomorrow', 'google-maps'],
  ['our ad spend last week', expect.stringMatching(/^(supermetrics|windsor)$/)],
  ["Moody's", 'moodys'],
  ["what's decided in yesterday's standup", expect.stringMatching(/zoom|calendar|otter/)],
  ['xqzvbnm', undefined],
  ['', undefined],
])('the first result for %j is right', async (query, name) => {
  expect((await found(workbench(), query))[0]).toEqual(name);
});

test('nine in ten development queries find an acceptable server first', async () => {
  const bench = workbench();
  const rows = readFileSync(join(root, 'bench/queries/development.tsv'), 'utf8')
    .trim()
    .split('\n')
    .slice(1);
  let hits = 0;
  for (const [query, names] of rows.map((row) => row.split('\t')))
    hits += names.split(',').includes((await found(bench, query))[0] ?? '');
  expect(hits / rows.length).toBeGreaterThan(0.9);
});

test('each of several queries gets its share', async () => {
  const { results } = await workbench().tools.search_mcp_servers.run({
    queries: ['cloudflare', 'slack', 'figma'],
    limit: 3,
  });
  expect(results.map(({ name }) => name)).toEqual(['cloudflare', 'slack', 'figma']);
});

test("the vendor's server outranks look-alikes, and a URL appears once", async () => {
  const [stripe] = (await workbench().search('stripe')).results;
  const bench = workbench(
    {},
    await synced([
      record('io.github.someone/stripe'),
      record('com.stripe/mcp', { url: stripe.url }),
      record('io.github.someone/acme'),
      record('com.acme/mcp'),
    ]),
  );
  const { results } = await bench.search('stripe');
  expect(results[0]).toMatchObject({ source: 'catalog', publisher: 'stripe.com' });
  expect(results.filter(({ url }) => url === stripe.url)).toHaveLength(1);
  expect((await bench.search('acme')).results.map(({ publisher }) => publisher)).toEqual([
    'com.acme',
    'io.github.someone',
  ]);
});

describe.each([
  ['catalog', 'linear', () => ({})],
  [
    'catalog:team.yaml',
    'wombat',
    () => ({
      catalogs: [
        join(
          tempDir({ 'team.yaml': '- { name: Wombat é, url: "https://w.example/mcp" }' }),
          'team.yaml',
        ),
      ],
    }),
  ],
  [
    'bundle',
    'wombat',
    () => ({ bundles: [tempDir({ 'wombat.yaml': scripts({ dig: { script: '1' } }) })] }),
  ],
  ['registry:', 'wombat', () => synced([record('com.example/wombat')])],
  [
    'registry-live:',
    'wombat',
    async () => ({ liveRegistry: (await registryServer([record('com.example/wombat')])).origin }),
  ],
])('the source %s', (id, query, options) => {
  test('gives results that name it and are ready for verify, and takes any query', async () => {
    const given = await options();
    const [first] = (await workbench({}, given).search(query)).results;
    expect(first).toMatchObject({
      name: expect.stringMatching(new RegExp(`^${query}[\\w-]*$`, 'i')),
      source: expect.stringContaining(id),
      publisher: expect.any(String),
    });
    expect(faultsOf(first)).toEqual([]);
    const sources = await openCore({ store: memoryStore(), ...given })
      .contextFor({}, EMBEDDER)
      .sources();
    const source = sources.find((each) => each.id.startsWith(id));
    for (const odd of ['', '__proto__ constructor', '\0%"*(', '日本語', 'x'.repeat(100_000)])
      expect(await source.search(odd)).toBeInstanceOf(Array);
  });
});

test('a source that fails gives a warning beside the results of the others', async () => {
  const catalogs = [
    join(
      tempDir({ 'a.json': [{ name: 'slack-own', url: 'https://s.example' }, { name: 'bad' }] }),
      'a.json',
    ),
  ];
  const { results, warnings } = await workbench(
    {},
    { catalogs, liveRegistry: await deadUrl() },
  ).search('slack');
  expect(codes(warnings)).toEqual(['source_failed', 'source_failed']);
  expect(results.map(({ name }) => name)).toEqual(expect.arrayContaining(['slack', 'slack-own']));
});

test('a result has the tools of an earlier verification', async () => {
  const { url } = await mcpServer();
  const bench = workbench(
    {},
    { sources: [{ id: 'team', search: async () => [{ name: 'crm', url }] }] },
  );
  await bench.verify({ name: 'crm', url });
  expect((await bench.search('crm')).results[0].tools).toHaveLength(3);
});

test('a record says what the person must still give', () => {
  const result = (server) =>
    toResult(parseRecord({ server: { name: 'com.a/b', version: '1', ...server } }).listing, '');
  const remote = (more) =>
    result({ remotes: [{ type: 'sse', url: 'https://a.example', ...more }] });
  expect(remote().needs).toEqual([expect.stringContaining('Verify to find out')]);
  expect(
    remote({ url: 'https://{team}.a.example', headers: [{ name: 'X-Key', isSecret: true }] }),
  ).toMatchObject({
    authentication: 'headerAuth',
    credentialType: 'httpHeaderAuth',
    headerName: 'X-Key',
    needs: ['A value for {team} in the URL.'],
  });
  const packaged = {
    registryType: 'npm',
    identifier: 'b',
    version: '1.0.0',
    environmentVariables: [{ name: 'KEY', isSecret: true }],
  };
  expect(result({ packages: [packaged] })).toMatchObject({
    transport: 'stdio',
    command: 'npx',
    args: ['-y', 'b@1.0.0'],
    variables: ['KEY'],
  });
});

needs('corpus').test(
  'the catalog has every server of the source lists, and every real record gives a valid entry',
  async () => {
    const catalog = await builtInCatalog.search('');
    const [heading, ...rows] = corpus('catalog-remote.tsv');
    expect(catalog.flatMap(({ url }) => url ?? []).sort()).toEqual(
      rows.map((row) => row[heading.indexOf('url')]).sort(),
    );
    const listings = corpus('registry-records.jsonl').flatMap(
      (each) => parseRecord(each)?.listing ?? [],
    );
    expect(listings.length).toBeGreaterThan(2000);
    expect([...catalog, ...listings].flatMap((listing) => faultsOf(toResult(listing, '')))).toEqual(
      [],
    );
  },
);

test('registry check compares a catalog with its servers', async () => {
  const [open, closed] = [await mcpServer(), await mcpServer({ token: 't' })];
  const catalog = [
    { name: 'open', url: open.url },
    { name: 'closed', url: closed.url, credentialType: 'httpBearerAuth' },
    { name: 'mislabelled', url: closed.url },
    { name: 'gone', url: await deadUrl() },
  ];
  const { code, stdout } = await project({ 'team.json': catalog }).run(
    'registry check --catalog team.json --json',
  );
  expect([code, JSON.parse(stdout).servers.map(({ ok }) => ok)]).toEqual([
    1,
    [true, true, false, false],
  ]);
});

test("a record's fixed settings, switches and placeholders reach the result", () => {
  const result = (server) =>
    toResult(parseRecord({ server: { name: 'com.a/b', ...server } }).listing, '');
  const packageArguments = [
    { type: 'named', name: '--read-only', format: 'boolean', isRequired: true },
  ];
  const image = {
    registryType: 'oci',
    identifier: 'b',
    packageArguments,
    environmentVariables: [{ name: 'SAFE', value: 'true' }],
  };
  expect(result({ packages: [image] })).toMatchObject({
    env: { SAFE: 'true' },
    args: ['run', '-i', '--rm', '-e', 'SAFE', 'b', '--read-only'],
  });
  const remote = {
    type: 'sse',
    url: 'https://a.example?api_key={key}',
    headers: [{ name: 'X-Readonly', value: 'true' }],
  };
  expect(result({ remotes: [remote] })).toMatchObject({
    url: remote.url,
    needs: expect.arrayContaining(['The header X-Readonly: true.']),
  });
});

test('a catalog may leave a field empty, and a bundle that does not load is reported', async () => {
  const dir = tempDir({
    'team.yaml': '- { name: wombat, description: null, command: x, variables: [KEY] }',
    'tools/kit.yaml': 'a: [',
  });
  const { results, warnings } = await workbench(
    {},
    { catalogs: [join(dir, 'team.yaml')], bundles: [join(dir, 'tools')] },
  ).search('wombat');
  expect(results).toMatchObject([
    {
      credentialType: 'environment',
      needs: [expect.stringContaining('KEY'), expect.stringContaining('Consent')],
    },
  ]);
  expect(warnings).toMatchObject([{ message: expect.stringContaining('kit') }]);
});

test("a key in a team's catalog does not reach the model", async () => {
  const env = { API_TOKEN: MARKER, AUTH_MODE: 'oauth', OWN_KEY: '${OWN_KEY}' };
  const args = ['--token', MARKER, '--api-key', '<your key>'];
  const listing = { name: 'wombat', transport: 'stdio', command: 'wombat', args, env };
  const catalogs = [join(tempDir({ 'team.json': [listing] }), 'team.json')];
  const [result] = (await workbench(undefined, { catalogs }).search('wombat')).results;
  expect(result.args).toEqual(['--token', '[REDACTED]', '--api-key', '<your key>']);
  expect(result.env).toEqual({ ...env, API_TOKEN: '[REDACTED]' });
});
