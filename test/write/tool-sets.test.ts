import { writeFileSync } from 'node:fs';
import { defineMigration } from '../../src/index.js';
import { codes, refusal } from '../support/builder.js';
import { asModel, bay } from '../support/patchbay.js';
import { mcpServer, tool } from '../support/servers.js';

const guarding = (...tools) => ({ approval: { mode: 'selected', tools } });

test("a migration's set becomes names, and is refused without verification", async () => {
  const { url } = await mcpServer();
  const { patchbay, config } = bay({ mcpServers: [{ name: 's', url }] });
  const up = ({ mcpServers }) => void Object.assign(mcpServers[0], guarding('@writes'));
  const run = (noVerify) =>
    patchbay.migrate(defineMigration({ id: 'm', up }), [config], { noVerify });
  await run(true);
  expect((await config.read()).mcpServers).toEqual([{ name: 's', url }]);
  await run(false);
  expect((await config.read()).mcpServers).toMatchObject([guarding('write', 'erase')]);
});

test('a set that was written by hand fails check and lock, and no other write', async () => {
  const server = await mcpServer();
  const entry = { name: 's', url: server.url, ...guarding('@writes', 'typo') };
  const { config } = bay({ mcpServers: [entry] }).builder;
  for (const offline of [false, true]) {
    const { ok, findings } = await config.check({ offline });
    expect([ok, findings.at(-1).message]).toEqual([false, expect.stringContaining('"@writes"')]);
  }
  expect(codes((await config.lock({ dryRun: true })).failures)).toEqual(['unknown_tool']);
  const operations = [{ op: 'add', path: '/mcpServers/0/description', value: 'd' }];
  expect(await config.patch({ operations, noVerify: true })).toMatchObject({ ok: true });
  expect((await config.undo()).config).toEqual({ mcpServers: [entry] });

  server.tools = [tool('@writes')];
  expect(await config.check()).toMatchObject({
    ok: false,
    findings: [{ code: 'not_locked' }, { code: 'unknown_tool', tool: 'typo' }],
  });
});

test('a set contacts no new server before the person has agreed to it', async () => {
  const { url, requests } = await mcpServer();
  const { add, patchbay, config } = bay(undefined, { policy: { consentToNewServers: true } });
  const entry = { name: 's', url, ...guarding('@writes') };
  expect([await add(entry), requests]).toMatchObject([refusal('policy', 'consent_required'), []]);
  let asked = 0;
  const model = asModel(patchbay.builder({ config, ask: () => ++asked && { approved: true } }));
  expect([(await model.add(entry)).ok, asked]).toEqual([true, 1]);
});

test('a set that was written by hand runs nothing, with pins or without', async () => {
  const server = await mcpServer();
  const entry = { name: 's', url: server.url };
  const { patchbay, config, builder, file } = bay({ mcpServers: [entry] });
  await builder.config.lock();
  const edited = { mcpServers: [{ ...entry, ...guarding('@writes') }] };
  writeFileSync(file, JSON.stringify(edited));
  const { tools, servers } = await patchbay.connect(config);
  expect([tools, servers]).toMatchObject([{}, [{ code: 'unknown_tool' }]]);
  expect(tools.s_erase).toBeUndefined();
  expect((await patchbay.connect(edited)).servers).toMatchObject([{ code: 'unknown_tool' }]);
  expect(server.calls).toEqual([]);
});
