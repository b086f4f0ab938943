import { z } from 'zod';
import { append, codes, refusal, SUGGESTED, workbench } from '../support/builder.js';
import { deadUrl, MARKER, mcpServer } from '../support/servers.js';

let server;
let url;
let dead;
beforeAll(async () => {
  server = await mcpServer();
  url = server.url;
  dead = await deadUrl();
});

const allow = (...tools) => ({ mode: 'allow', tools });

test('bad input is refused with its path, and the file stays byte for byte', async () => {
  const bench = workbench({ instructions: 'private words', mcpServers: [{ name: 'a b', url }] });
  const before = bench.text();
  const doubling = Array.from({ length: 40 }, () => ({
    op: 'copy',
    from: '/mcpServers',
    path: '/mcpServers/-',
  }));
  const cases = [
    [
      [append({ name: 'b', url, credential: 'made-up' })],
      'policy',
      'unknown_credential',
      '/mcpServers/1/credential',
    ],
    [
      [append({ name: 'b', url, toolFilter: allow('raed') })],
      'verify',
      'unknown_tool',
      '/mcpServers/1/toolFilter/tools/0',
    ],
    [[append({ name: 'a b', url })], 'schema', 'duplicate_name', '/mcpServers/1/name'],
    [[append({ name: 'a_b', url })], 'schema', 'duplicate_name', '/mcpServers/1/name'],
    [[append({ name: 'b', url: dead })], 'verify', 'unreachable', '/mcpServers/1'],
    [
      [append({ name: 'b', url: 'file:///etc/passwd' })],
      'schema',
      'invalid_value',
      '/mcpServers/1/url',
    ],
    [[append({ name: 'b', url, type: 'http' })], 'schema', 'unknown_field', '/mcpServers/1/type'],
    [
      [append({ name: 'b', url, authentication: 'bearerAuth' })],
      'schema',
      'credential_required',
      '/mcpServers/1/credential',
    ],
    [
      [append({ name: 'b', transport: 'bundle', bundle: '../x' })],
      'schema',
      'invalid_value',
      '/mcpServers/1/bundle',
    ],
    [[{ op: 'merge', path: '/mcpServers' }], 'patch', 'unknown_op', '/mcpServers'],
    [
      [{ op: 'add', path: '/mcpServers/0/__proto__', value: {} }],
      'patch',
      'forbidden_key',
      '/mcpServers/0/__proto__',
    ],
    [
      [append({ name: 'b', url }), { op: 'remove', path: '/mcpServers/7' }],
      'patch',
      'path_not_found',
      '/mcpServers/7',
    ],
    [
      [{ op: 'remove', path: '/mcpServers/name=zz' }],
      'patch',
      'unknown_server',
      '/mcpServers/name=zz',
    ],
    [doubling, 'patch', 'too_large', '/mcpServers/-'],
  ];
  for (const [operations, stage, code, path] of cases) {
    const result = await bench.patch(...operations);
    expect(result).toMatchObject(refusal(stage, code, { path }));
    expect(JSON.stringify(result)).not.toContain('private words');
    expect(bench.text()).toBe(before);
  }
});

test('a stale hash and operations that are no JSON are refused', async () => {
  const { tools, read } = workbench();
  expect(await tools.patch_config.run({ operations: '[]', baseConfigHash: 'old' })).toMatchObject(
    refusal('stale', 'stale_hash'),
  );
  const baseConfigHash = (await read()).configHash;
  expect(await tools.patch_config.run({ operations: '[{', baseConfigHash })).toMatchObject(
    refusal('parse', 'invalid_json'),
  );
  expect(await tools.patch_config.run({ operations: '[]' })).toMatchObject({
    ok: false,
    stage: 'parse',
  });
});

test('a file that does not parse names its line, and a map is named for what it is', async () => {
  const broken = workbench('{\n  "a": }');
  expect((await broken.read()).errors[0].message).toMatch(/line 2, column 8/);
  expect(
    await broken.tools.patch_config.run({ operations: [], baseConfigHash: null }),
  ).toMatchObject({
    stage: 'parse',
  });
  const desktop = workbench({ mcpServers: { a: { command: 'x' } } });
  const { message } = (await desktop.add({ name: 'b', url })).errors[0];
  expect(message).toContain('the format of desktop clients');
});

test('an unknown tool is answered with the nearest', async () => {
  const result = await workbench().add({
    name: 'a',
    url,
    approval: { mode: 'selected', tools: ['a_write'] },
  });
  expect(result.errors[0].message).toContain('Nearest: "write"');
});

test('the three conveniences', async () => {
  const bench = workbench(null);
  expect(await bench.add({ name: 'a/b', url })).toMatchObject({
    ok: true,
    changes: [{ type: 'added', name: 'a/b' }],
  });
  expect(
    codes((await bench.patch({ op: 'add', path: '/mcpServers', value: [] })).warnings),
  ).toEqual(['kept_array']);
  await bench.patch({ op: 'add', path: '/mcpServers/name=a~1b/description', value: 'x' });
  expect(await bench.servers()).toEqual([{ name: 'a/b', url, description: 'x', ...SUGGESTED }]);
  await bench.patch({ op: 'replace', path: '/mcpServers', value: [] });
  expect(await bench.servers()).toEqual([]);
});

test('a dry run checks everything and writes nothing', async () => {
  const bench = workbench(undefined, { results: 'full' });
  const { configHash: baseConfigHash } = await bench.read();
  const dry = (entry) =>
    bench.tools.patch_config.run({ operations: [append(entry)], baseConfigHash, dryRun: true });
  expect(await dry({ name: 'a', url })).toMatchObject({
    ok: true,
    config: { mcpServers: [{ name: 'a' }] },
  });
  expect(await dry({ name: 'a', url: dead })).toMatchObject({ ok: false });
  expect(await bench.servers()).toBeUndefined();
});

test('a recent verification counts, but only for exactly that connection', async () => {
  const own = await mcpServer();
  const bench = workbench();
  await bench.verify({ name: 'a', url: own.url });
  await bench.add({ name: 'a', url: own.url });
  expect(own.listings).toBe(1);
  await bench.add({ name: 'b', url: `${own.url}?other` });
  expect(own.listings).toBe(2);
});

test('all named tools must exist when the connection changes, and only new ones otherwise', async () => {
  const bench = workbench({
    mcpServers: [{ name: 'a', url, approval: { mode: 'selected', tools: ['gone'] } }],
  });
  expect(
    await bench.patch({ op: 'add', path: '/mcpServers/0/approval/tools/-', value: 'write' }),
  ).toMatchObject({
    ok: true,
  });
  expect(
    await bench.patch({ op: 'replace', path: '/mcpServers/0/url', value: `${url}2` }),
  ).toMatchObject(refusal('verify', 'unknown_tool'));
});

test('faults in untouched entries are warnings, so a broken config can be mended', async () => {
  const bench = workbench({ mcpServers: [{ name: 'broken' }, { name: 'down', url: dead }] });
  expect(await bench.add({ name: 'a', url })).toMatchObject({
    ok: true,
    warnings: [{ path: '/mcpServers/0/url' }],
  });
  expect(await bench.patch({ op: 'remove', path: '/mcpServers/0' })).toMatchObject({
    ok: true,
    warnings: [],
  });
});

describe('a credential', () => {
  test('gives the entry its authentication, and must fit one that is given', async () => {
    const bench = workbench();
    const credential = await bench.bearer(url, MARKER);
    expect(
      await bench.add({ name: 'a', url, credential, authentication: 'headerAuth' }),
    ).toMatchObject(refusal('policy', 'credential_not_allowed'));
    await bench.add({ name: 'a', url, credential });
    expect(await bench.servers()).toEqual([
      { name: 'a', url, credential, authentication: 'bearerAuth', ...SUGGESTED },
    ]);
  });

  test('never goes to another origin, and to another path only with consent', async () => {
    const [home, other] = [await mcpServer(), await mcpServer()];
    const bench = workbench();
    const credential = await bench.bearer(home.url, MARKER);
    expect(await bench.verify({ name: 'a', url: other.url, credential })).toMatchObject({
      code: 'credential_not_allowed',
    });
    expect(await bench.add({ name: 'a', url: other.url, credential })).toMatchObject(
      refusal('policy', 'credential_not_allowed'),
    );
    const entry = { name: 'a', url: `${home.origin}/other`, credential };
    const { requestId } = await bench.add(entry);
    expect([...home.requests, ...other.requests]).toHaveLength(0);
    await bench.builder.answer(requestId, { approved: true });
    expect(await bench.add(entry)).toMatchObject({ ok: true });
  });
});

test('nodeTypeName is accepted only as a source gave it for that server', async () => {
  const metadata = { nodeTypeName: '@team/crm' };
  const bench = workbench(
    {},
    { sources: [{ id: 'team', search: async () => [{ name: 'crm', url, metadata }] }] },
  );
  expect(await bench.add({ name: 'a', url, metadata: { nodeTypeName: 'invented' } })).toMatchObject(
    refusal('policy', 'unknown_node_type'),
  );
  expect(await bench.add({ name: 'a', url: `${url}2`, metadata })).toMatchObject(
    refusal('policy', 'unknown_node_type'),
  );
  expect(await bench.add({ name: 'a', url, metadata })).toMatchObject({ ok: true });
});

test("the host's agent schema holds too", async () => {
  const bench = workbench(
    {},
    { agentSchema: z.object({ mcpServers: z.array(z.unknown()).max(1).optional() }) },
  );
  expect(await bench.add({ name: 'a', url })).toMatchObject({ ok: true });
  expect(await bench.add({ name: 'b', url })).toMatchObject(
    refusal('schema', 'invalid_value', { path: '/mcpServers' }),
  );
});

test("the host's schema sees the authentication that is filled in", async () => {
  const agentSchema = z.object({
    mcpServers: z.array(z.object({ authentication: z.literal('bearerAuth') })).optional(),
  });
  const bench = workbench({}, { agentSchema });
  const { id } = await bench.builder.credentials.add({
    type: 'httpHeaderAuth',
    url,
    secret: 'A: b',
  });
  expect(await bench.add({ name: 'a', url, credential: id })).toMatchObject(
    refusal('schema', 'invalid_value'),
  );
  expect(
    await bench.add({ name: 'a', url, credential: await bench.bearer(url, MARKER) }),
  ).toMatchObject({ ok: true });
});

test('a value that is replaced during a verification does not inherit its success', async () => {
  const bench = workbench();
  const replace = () => bench.builder.credentials.replace(credential, { secret: 'wrong' });
  const own = await mcpServer({
    token: MARKER,
    before: async () => void (own.listings === 0 && (await replace())),
  });
  const credential = await bench.bearer(own.url, MARKER);
  expect(await bench.verify({ name: 'a', url: own.url, credentialId: credential })).toMatchObject({
    ok: true,
  });
  expect(await bench.add({ name: 'a', url: own.url, credential })).toMatchObject(
    refusal('verify', 'auth_rejected'),
  );
});

test.each(['cancelled', 'closed'])(
  'a patch that is %s during its verification writes nothing',
  async (how) => {
    const bench = workbench();
    const controller = new AbortController();
    const own = await mcpServer({
      before: () => void (how === 'closed' ? bench.builder.close() : controller.abort()),
    });
    const input = {
      operations: [append({ name: 'a', url: own.url })],
      baseConfigHash: (await bench.read()).configHash,
    };
    expect(await bench.tools.patch_config.run(input, { signal: controller.signal })).toMatchObject(
      refusal('verify', 'cancelled'),
    );
    expect(await bench.servers()).toBeUndefined();
  },
);

test('a server addressed as in a map is answered with the right paths', async () => {
  expect(
    (await workbench().patch({ op: 'add', path: '/mcpServers/crm', value: { url } })).errors[0]
      .message,
  ).toContain('/mcpServers/-');
});
