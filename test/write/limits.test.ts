import { append, codes, workbench } from '../support/builder.js';
import { project } from '../support/processes.js';
import { mcpServer } from '../support/servers.js';

const MIB = 2 ** 20;
const nested = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;
const servers = (length) =>
  Array.from({ length }, (_, i) => ({ name: `s${i}`, url: 'https://a.example/mcp' }));
const set = (value) => [{ op: 'add', path: '/x', value }];
const repeated = (length) => Array(length).fill(set(1)[0]);
const doubling = (length, letters = 1) => [
  ...set(['x'.repeat(letters)]),
  ...Array(length).fill({ op: 'copy', from: '/x', path: '/x/-' }),
];

test.each([
  [
    'configBytes',
    [{ a: 'x'.repeat(8 * MIB - 100) }, set(1)],
    [{ a: 'x'.repeat(80 * MIB) }, set(1)],
  ],
  ['copiedValues', [{}, doubling(15)], [{}, doubling(60)]],
  ['configBytes', [{}, doubling(10, 1000)], [{}, doubling(60, 1000)]],
  ['configDepth', [nested(64), set(1)], [nested(100_000), set(1)]],
  [
    'servers',
    [{}, [{ op: 'add', path: '/mcpServers', value: servers(1000) }]],
    [{}, [{ op: 'add', path: '/mcpServers', value: servers(10_000) }]],
  ],
  ['patchBytes', [{}, set('x'.repeat(MIB - 100))], [{}, set('x'.repeat(7 * MIB))]],
  ['patchOperations', [{}, repeated(1000)], [{}, repeated(20_000)]],
])(
  'limits.%s holds just under, and refuses far over, in 512 MiB of heap (%#)',
  async (name, under, over) => {
    async function patch([config, operations]) {
      const cli = project(
        { 'agent.json': config },
        { NODE_OPTIONS: `${process.env.NODE_OPTIONS} --max-old-space-size=512` },
      );
      const { errors, error } = await cli.json('patch - --no-verify', {
        input: JSON.stringify(operations),
      });
      return errors?.[0].message ?? error;
    }
    expect(await patch(under)).toBeUndefined();
    expect(await patch(over)).toContain(`limits.${name}`);
  },
);

test('the operator can raise a limit', async () => {
  const cli = project();
  await cli.run('settings set limits.patchOperations 2000');
  expect(await cli.json('patch -', { input: JSON.stringify(repeated(2000)) })).toMatchObject({
    ok: true,
  });
});

test("two hundred servers are verified and written in one patch, with a warning of n8n's limit", async () => {
  const server = await mcpServer();
  const result = await workbench({}, { fileName: 'a.yaml' }).patch(
    ...servers(200).map(({ name }) => append({ name, url: `${server.url}/${name}` })),
  );
  expect([codes(result.warnings), server.listings]).toEqual([['many_servers'], 200]);
});

test('a write without a hash does not wait for one that is stuck', async () => {
  const { options } = workbench();
  const file = options.config;
  let release = () => {};
  let gate: Promise<void> | undefined = new Promise((resolve) => {
    release = resolve;
  });
  async function read() {
    const waiting = gate;
    gate = undefined;
    await waiting;
    return file.read();
  }
  const config = { id: 'one', read, compareAndSwap: file.compareAndSwap };
  const { builder } = workbench({}, { config });
  const [stuck, next] = [1, 2].map((value) => builder.config.patch({ operations: set(value) }));
  expect(await Promise.race([stuck, next])).toMatchObject({ ok: true });
  release();
  expect(await Promise.all([stuck, next])).toMatchObject([{ ok: true }, { ok: true }]);
});
