import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { configView } from '../../src/index.js';
import { refusal, SUGGESTED } from '../support/builder.js';
import { asModel, bay } from '../support/patchbay.js';
import { mcpServer } from '../support/servers.js';

let url;
beforeAll(async () => {
  ({ url } = await mcpServer());
});

const KEYED = { at: '/tools/mcp', keyed: true, keep: ['id', 'enabled'] };
const document = () => ({ title: 'Sales', tools: { mcp: { crm: { id: 7, enabled: true, url } } } });

function viewing(given = document(), layout = KEYED, options = {}) {
  const { patchbay, config, file } = bay(given, options);
  const view = configView(config, layout);
  const builder = patchbay.builder({ config: view });
  const stored = () => JSON.parse(readFileSync(file, 'utf8'));
  return { patchbay, view, builder, stored, ...asModel(builder) };
}

test("the model sees a plain array, and the host's fields outlast edits and renames", async () => {
  const { read, patch, add, stored, patchbay, view } = viewing();
  expect((await read()).config).toEqual({ title: 'Sales', mcpServers: [{ name: 'crm', url }] });
  await patch({ op: 'replace', path: '/mcpServers/name=crm/name', value: 'sales' });
  await patch({ op: 'add', path: '/mcpServers/0/approval', value: { mode: 'global' } });
  await add({ name: 'b', url, approval: { mode: 'global' } });
  const entry = { url, approval: { mode: 'global' } };
  const mcp = {
    sales: { id: 7, enabled: true, ...entry },
    b: { ...entry, toolFilter: SUGGESTED.toolFilter },
  };
  expect(stored()).toEqual({ title: 'Sales', tools: { mcp } });
  expect(Object.keys((await patchbay.connect(view)).tools)).toContain('sales_read');
});

test('the rules apply, and a wider writablePaths is no way round them', async () => {
  const writablePaths = ['/mcpServers', '/tools'];
  const { patch, add, stored } = viewing(document(), KEYED, { writablePaths });
  expect(await add({ name: 'x', url, enabled: false })).toMatchObject(
    refusal('schema', 'unknown_field'),
  );
  const value = { mcp: { x: { url: 'nowhere' } } };
  expect(await patch({ op: 'add', path: '/tools', value })).toMatchObject(
    refusal('policy', 'path_not_writable'),
  );
  expect(stored()).toEqual(document());
});

test('the hash that a write returns is the next one read, also when a map reorders', async () => {
  const { add, read, builder, stored } = viewing();
  const written = await add({ name: '1', url });
  expect(await read()).toMatchObject({ configHash: written.configHash });
  expect(await builder.config.undo()).toMatchObject({ ok: true });
  expect(stored()).toEqual(document());
});

test('a missing place is made, beside what the host has there', async () => {
  const given = { mcpServers: 'not ours', tools: { web: true } };
  const { add, stored } = viewing(given, { at: '/tools/mcp/list' });
  await add({ name: 'a', url });
  expect(stored()).toEqual({
    ...given,
    tools: { web: true, mcp: { list: [{ name: 'a', url, ...SUGGESTED }] } },
  });
});

test('servers in another shape than the view says are never overwritten', async () => {
  const { read } = viewing(document(), { at: '/tools/mcp' });
  expect(await read()).toMatchObject(refusal('parse', 'not_an_array'));
});

test("the host's schema judges the host's document", async () => {
  const mcp = z.record(z.string().max(3), z.unknown());
  const { add } = viewing(document(), KEYED, {
    agentSchema: z.object({ tools: z.object({ mcp }) }),
  });
  expect(await add({ name: 'long', url })).toMatchObject(refusal('schema', 'invalid_value'));
  expect(await add({ name: 'ok', url })).toMatchObject({ ok: true, warnings: [] });
});

test("in a map the key is the name, and an entry's own name stays", async () => {
  const titled = { name: 'GitHub', url };
  const mcp = { gh: titled, gh2: titled, same: { name: 'same', url: `${url}/2` } };
  const { patch, read, stored, view } = viewing({ tools: { mcp } });
  await patch(
    { op: 'add', path: '/mcpServers/name=gh2/description', value: 'd' },
    { op: 'replace', path: '/mcpServers/name=same/name', value: 'next' },
  );
  expect(stored().tools.mcp).toEqual({
    gh: titled,
    gh2: { ...titled, description: 'd' },
    next: { name: 'next', url: `${url}/2` },
  });
  const twice = { mcpServers: [titled, titled] };
  await expect(view.compareAndSwap((await read()).configHash, twice)).rejects.toMatchObject({
    code: 'duplicate_name',
  });
});
