import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  defineMigration,
  migrate,
  moveUrl,
  renameServer,
  renameTool,
  replaceCredential,
  requireApproval,
} from '../../src/index.js';
import { workbench } from '../support/builder.js';
import { tempDir } from '../support/cleanup.js';
import { project } from '../support/in-process.js';
import { root } from '../support/needs.js';
import { until } from '../support/processes.js';
import { serving } from '../support/rest.js';
import { deadUrl, MARKER, mcpServer } from '../support/servers.js';

const fleet = (length, agent) =>
  Object.fromEntries(Array.from({ length }, (_, i) => [`agents/a${i}.json`, agent(i)]));
const COUNTING = { 'm/001-count.mjs': 'export default { up(config) { config.n++; } }' };
const module = (up) =>
  `import * as p from '${pathToFileURL(join(root, 'dist/index.js'))}'; export default p.defineMigration({ id: 'move', up: p.${up} });`;

test('a fleet is previewed, migrated with one verification, recorded beside the files, and undone', async () => {
  const server = await mcpServer();
  const from = `${server.origin}/sse`;
  const cli = project({
    ...fleet(5, () => ({ mcpServers: [{ name: 'crm', url: from, transport: 'sse' }] })),
    'agents/other.yaml': '# kept\nname: other\n',
    'm/001.mjs': module(
      `moveUrl(${JSON.stringify({ from, to: server.url, transport: 'streamableHttp' })})`,
    ),
    'm/002.json': readFileSync(join(root, 'examples/migrations/002-guard-crm.json')),
  });
  const before = cli.read('agents/a0.json');
  expect(await cli.run('migrate m agents --check')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('5 pending'),
  });
  expect((await cli.run('migrate m agents/*.json --dry-run')).stdout).toContain(
    `+      "url": "${server.url}"`,
  );
  expect([cli.read('agents/a0.json'), readdirSync(join(cli.dir, 'agents')).length]).toEqual([
    before,
    6,
  ]);

  server.listings = 0;
  await cli.run('migrate m agents --report report.json');
  const { run, counts } = JSON.parse(cli.read('report.json'));
  expect([counts.migrated, counts.unchanged, server.listings]).toEqual([5, 1, 1]);
  expect(cli.servers('agents/a4.json')).toEqual([
    { name: 'crm', url: server.url, transport: 'streamableHttp', approval: { mode: 'global' } },
  ]);
  expect(
    await cli.run('migrate m agents --check', { env: { PATCHBAY_HOME: tempDir() } }),
  ).toMatchObject({ code: 0 });
  expect((await cli.json('history --config agents/a0.json')).revisions).toMatchObject([
    { run, diff: expect.stringContaining('global') },
  ]);

  await cli.run('patch - --config agents/a1.json', {
    input: '[{"op":"add","path":"/mcpServers/0/description","value":"later"}]',
  });
  const { agents } = await cli.json(`undo ${run} --no-verify`);
  expect(agents.filter(({ ok }) => !ok)).toMatchObject([
    { agent: 'agents/a1.json', errors: [{ code: 'later_edit' }] },
  ]);
  expect(cli.read('agents/a0.json')).toBe(before);
  expect((await cli.json('migrate m agents --check')).counts.pending).toBe(4);
});

test('each helper makes its change', async () => {
  const { url } = await mcpServer();
  const bench = workbench({
    mcpServers: [
      {
        name: 'old',
        url,
        credential: 'gone',
        toolFilter: { mode: 'allow', tools: ['get', 'write'] },
      },
    ],
  });
  const to = await bench.bearer(url, MARKER);
  const ups = [
    renameServer({ from: 'old', to: 'new' }),
    renameTool({ url, from: 'get', to: 'read' }),
    replaceCredential({ from: 'gone', to }),
    requireApproval({ server: 'new', tools: ['write'] }),
  ];
  await migrate(
    ups.map((up, i) => defineMigration({ id: `m${i}`, up })),
    [bench.options.config],
    bench.options,
  );
  expect(await bench.servers()).toEqual([
    {
      name: 'new',
      url,
      credential: to,
      authentication: 'bearerAuth',
      toolFilter: { mode: 'allow', tools: ['read', 'write'] },
      approval: { mode: 'selected', tools: ['write'] },
    },
  ]);
});

test('a credential follows a move within its origin, and to another only with the flag', async () => {
  const [old, fresh] = [await mcpServer({ token: MARKER }), await mcpServer({ token: MARKER })];
  const bench = workbench();
  await bench.add({ name: 'crm', url: old.url, credential: await bench.bearer(old.url, MARKER) });
  const move = async (from, to, more) =>
    (
      await migrate({ id: to, up: moveUrl({ from, to }) }, [bench.file], {
        ...bench.options,
        ...more,
      })
    ).agents[0].status;
  expect(await move(old.url, `${old.origin}/v2`)).toBe('migrated');
  expect([await move(`${old.origin}/v2`, fresh.url), fresh.requests.length]).toEqual([
    'needs_login',
    0,
  ]);
  expect(await move(`${old.origin}/v2`, fresh.url, { moveCredentials: true })).toBe('migrated');
  expect(await bench.verify({ name: 'crm' })).toMatchObject({ ok: true });
});

test('an agent is migrated whole or not at all, and its failure stops no other', async () => {
  const { url } = await mcpServer();
  const from = await deadUrl();
  const dir = tempDir({
    ...fleet(2, (i) => ({
      mcpServers: [
        { name: 'crm', url: from, toolFilter: { mode: 'allow', tools: [i ? 'read' : 'retired'] } },
      ],
    })),
    'agents/broken.json': '{',
  });
  const before = readFileSync(join(dir, 'agents/a0.json'), 'utf8');
  const { agents, ok } = await migrate(
    [
      { id: '1', up: requireApproval() },
      { id: '2', up: moveUrl({ from, to: url }) },
    ],
    [dir],
  );
  expect([ok, ...agents.map(({ status, errors }) => errors?.[0].code ?? status)]).toEqual([
    false,
    'unknown_tool',
    'migrated',
    'unreadable_file',
  ]);
  expect(readFileSync(join(dir, 'agents/a0.json'), 'utf8')).toBe(before);
});

test('verification takes a few at a time per origin, and backs off on 429', async () => {
  let [running, most, refusals] = [0, 0, 2];
  async function before() {
    most = Math.max(most, ++running);
    await new Promise((resolve) => setTimeout(resolve, 20));
    running--;
  }
  const { url } = await mcpServer({
    before: (request) =>
      request.url.endsWith('/0') && refusals-- > 0 ? new Response(null, { status: 429 }) : before(),
  });
  const up = (config) => void config.mcpServers.push({ name: 'a', url: `${url}/${config.n}` });
  expect(
    (await migrate({ id: '1', up }, [tempDir(fleet(12, (n) => ({ n })))])).counts.migrated,
  ).toBe(12);
  expect([2, 3, 4]).toContain(most);
});

test('--max-failures stops a run', async () => {
  const cli = project({
    ...fleet(20, () => ({})),
    'm.mjs': 'export default () => { throw new Error("no") }',
  });
  expect(await cli.json('migrate m.mjs agents --max-failures 3')).toMatchObject({
    stopped: true,
    counts: { failed: 3 },
  });
});

test('a run killed at any point resumes, and applies nothing twice', async () => {
  const cli = project({ ...fleet(400, () => ({ n: 0 })), ...COUNTING });
  const counters = () =>
    Array.from({ length: 400 }, (_, i) => JSON.parse(cli.read(`agents/a${i}.json`)).n);
  for (const done of [1, 100, 200]) {
    const running = cli.begin('migrate m agents', { env: { PATCHBAY_HOME: tempDir() } });
    await until(() => counters().filter(Boolean).length >= done);
    running.child.kill('SIGKILL');
    await running.done;
  }
  expect(await cli.json('migrate m agents')).toMatchObject({ ok: true });
  expect(counters()).toEqual(Array(400).fill(1));
});

test('the agents in the store are a target too', async () => {
  const cli = project(COUNTING);
  const api = await serving(cli);
  await api.create('a', { n: 0 });
  for (const migrated of [1, 0])
    expect((await cli.json('migrate m --store')).counts).toMatchObject({ migrated });
  expect((await api.read('a')).body).toEqual({ n: 1 });
});

test('undo goes back write by write, and refuses to overwrite a later edit', async () => {
  const { url } = await mcpServer();
  const cli = project({ 'agent.json': { mcpServers: [] } });
  const first = await cli.json(['add', url, '--name', 'a']);
  await cli.run(['add', url, '--name', 'b']);
  await cli.run('patch -', {
    input: '[{"op":"add","path":"/mcpServers/0/description","value":"later"}]',
  });
  expect(await cli.json(`undo ${first.revision}`)).toMatchObject({
    errors: [{ code: 'later_edit' }],
  });
  await cli.run('undo');
  await cli.run(`undo ${first.revision}`);
  expect(cli.servers()).toMatchObject([{ name: 'b' }]);
});

test("undoing one write of a run warns that it stays recorded, and a run's report is no agent", async () => {
  const cli = project({ ...fleet(1, () => ({ n: 0 })), ...COUNTING });
  const { run } = await cli.json('migrate m agents --report agents/report.json');
  expect((await cli.json('undo --config agents/a0.json')).warnings).toMatchObject([
    { code: 'still_recorded' },
  ]);
  expect((await cli.run(`undo ${run}`)).stdout).toContain('1 agent reverted');
  expect((await cli.json('migrate m agents')).counts).toMatchObject({ migrated: 1, unchanged: 1 });
  expect((await cli.run(`undo ${run}`)).stdout).toContain('0 agents reverted, 1 undone earlier');
});

test("with no target, the project's agents are migrated", async () => {
  const files = { ...COUNTING, ...fleet(3, () => ({ n: 0 })) };
  expect((await project(files).run('migrate m')).code).toBe(2);
  const agents = ['agents/a0.json', 'agents/a1.json'];
  const cli = project({ ...files, 'patchbay.json': { format: 1, agents } });
  await cli.run('migrate m');
  expect([0, 1, 2].map((i) => JSON.parse(cli.read(`agents/a${i}.json`)).n)).toEqual([1, 1, 0]);
});
