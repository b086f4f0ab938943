import { gzipSync } from 'node:zlib';
import { createGuard, isPublicAddress } from '../../src/system/guard.js';
import { always, json, on, rawServer, sseServer } from '../support/awkward.js';
import { verify, workbench } from '../support/builder.js';
import { until } from '../support/processes.js';
import { deadUrl, MARKER, mcpServer, tool } from '../support/servers.js';

const HTML = { 'content-type': 'text/html' };
const JSON_TYPE = { 'content-type': 'application/json' };

test.each([
  [
    'auth_required',
    always(401, 'not found, timeout'),
    { status: 401, credentialType: 'httpBearerAuth' },
  ],
  ['auth_required', always(403, '{}'), { status: 403 }],
  [
    'auth_required',
    always(401, '', { 'www-authenticate': 'Bearer resource_metadata="http://127.0.0.1/x"' }),
    { credentialType: 'mcpOAuth2Api' },
  ],
  [
    'blocked',
    always(403, '<html>Just a moment</html>', HTML),
    { error: expect.stringMatching(/^[^<]*firewall[^<]*$/) },
  ],
  ['not_found', always(404, 'unauthorized'), { status: 404 }],
  [
    'not_mcp',
    always(200, '<!doctype html>', HTML),
    { error: expect.stringContaining('a web page') },
  ],
  ['not_mcp', always(200, '{"hello":1}', JSON_TYPE), {}],
  ['not_mcp', always(405), {}],
  ['not_mcp', { odd: ({ request }) => request.socket.end('SSH-2.0\r\n') }, {}],
  ['rate_limited', always(429, '', { 'retry-after': '120' }), { hint: 'Try again in 120 s.' }],
  ['server_error', always(502, '<html>', HTML), { status: 502 }],
  ['redirect', always(307, '', { location: '/mcp' }), { error: expect.stringContaining('loop') }],
  ['protocol', { list: () => undefined }, {}],
  ['protocol', { list: () => ({ tools: 'none' }) }, {}],
  ['protocol', always(200, '{"jsonrpc":"2.0","res', JSON_TYPE), {}],
  ['timeout', { odd: () => true }, {}],
  [
    'timeout',
    { odd: on('tools/list', (response) => response.writeHead(200, JSON_TYPE).write('{"jsonrpc"')) },
    {},
  ],
  ['unreachable', { odd: ({ response }) => response.destroy() }, {}],
])('%s (%#)', async (code, behaviour, more) => {
  const server = await rawServer(behaviour);
  const result = await verify(server.url, { timeoutMs: code === 'timeout' ? 500 : 5000 });
  expect(result).toMatchObject({
    ok: false,
    code,
    hint: expect.stringMatching(/\w+ \w+/),
    ...more,
  });
  await until(() => server.sockets.size === 0);
});

test('faults before any reply', async () => {
  expect(await verify(await deadUrl())).toMatchObject({ code: 'unreachable' });
  expect(await verify('https://nowhere.invalid/mcp')).toMatchObject({ code: 'dns' });
  expect(await verify((await rawServer()).url.replace('http', 'https'))).toMatchObject({
    code: 'tls',
    hint: expect.stringContaining('http://'),
  });
  expect(await verify('ftp://a.invalid')).toMatchObject({ code: 'invalid_input' });
  expect(await verify({ url: 'https://a.invalid', credential: 'x' })).toMatchObject({
    code: 'unknown_credential',
  });
});

test.each([401, 500])('a %i is not hidden by a fallback to SSE', async (status) => {
  const server = await rawServer({
    odd: on('initialize', (response) => response.writeHead(status).end()),
  });
  expect(await verify(server.url)).toMatchObject({ status });
  expect(server.requests.filter(({ method, url }) => method === 'GET' && url === '/mcp')).toEqual(
    [],
  );
});

test.each([
  [401, 'auth_required'],
  [503, 'server_error'],
])('a %i on the probe is the cause, for a server of the new era only', async (status, code) => {
  const before = (request) =>
    request.headers.has('mcp-method') ? new Response(null, { status }) : undefined;
  expect(await verify((await mcpServer({ legacy: 'reject', before })).url)).toMatchObject({ code });
});

test('a redirect to another origin is shown and not followed', async () => {
  const other = await rawServer();
  const { url } = await rawServer(always(301, '', { location: other.url }));
  expect(await verify(url)).toMatchObject({
    code: 'redirect',
    error: expect.stringContaining(other.url),
    hint: expect.stringContaining(`${url}/`),
  });
  expect(other.requests).toHaveLength(0);
});

test('an SSE endpoint that lost its prefix is named, and one on another origin refused', async () => {
  const { origin } = await sseServer({
    odd: ({ request, response }) => !request.url.startsWith('/p/') && response.writeHead(404).end(),
  });
  expect(await verify({ url: `${origin}/p/sse`, transport: 'sse' })).toMatchObject({
    code: 'not_found',
    hint: expect.stringContaining('(/p)'),
  });
  const other = await rawServer();
  expect(
    await verify({ url: (await sseServer({ endpoint: other.url })).url, transport: 'sse' }),
  ).toMatchObject({
    code: 'protocol',
  });
  expect(other.requests).toHaveLength(0);
});

test("a server's text is cut, stripped, and cleared of the secret in any encoding", async () => {
  const echo = `\u001b[31m\u202e\u{e0041}${MARKER} ${btoa(MARKER)} ${[...MARKER].join('\u200b')} ${'x'.repeat(5000)}`;
  const bench = workbench();
  for (const behaviour of [
    always(500, echo),
    { list: () => ({ tools: [tool('a', { description: echo })] }) },
  ]) {
    const { url } = await rawServer(behaviour);
    const result = await bench.verify({
      name: 'a',
      url,
      credential: await bench.bearer(url, MARKER),
    });
    expect(result.error ?? result.tools[0].description).toMatch(
      /^(.*said: )?(\[REDACTED\]=* ){3}x{50,270}…$/,
    );
  }
});

describe('limits', () => {
  const many = (length) => ({
    list: () => ({ tools: Array.from({ length }, (_, i) => tool(`t${i}`)) }),
  });
  const sized = (mib, send) => ({
    send,
    list: () => ({ tools: [tool('a', { description: 'x'.repeat(mib * 2 ** 20) })] }),
  });
  const paged = (last) => ({
    list: (cursor = '1') => ({
      tools: [],
      nextCursor: Number(cursor) < last ? String(Number(cursor) + 1) : undefined,
    }),
  });
  const gzip = (response, answer) =>
    response
      .writeHead(200, { ...JSON_TYPE, 'content-encoding': 'gzip' })
      .end(gzipSync(JSON.stringify(answer)));

  test.each([
    ['tools', many(5000), many(50_000)],
    ['replyBytes', sized(15.9, json), sized(100, gzip)],
    ['pages', paged(1000), paged(Number.POSITIVE_INFINITY)],
  ])('limits.%s holds just under, and refuses far over', async (name, under, over) => {
    const check = async (behaviour) =>
      verify((await rawServer(behaviour)).url, { timeoutMs: 25_000 });
    expect((await check(under)).error).toBeUndefined();
    expect(await check(over)).toMatchObject({
      code: 'too_large',
      error: expect.stringContaining(`limits.${name}`),
    });
  });

  test('a schema past the limits costs a warning, and not its tool', async () => {
    const nested = (depth) =>
      depth === 1 ? { type: 'object' } : { type: 'object', properties: { a: nested(depth - 1) } };
    const wide = (length) => ({ type: 'object', anyOf: Array.from({ length }, () => ({})) });
    const schemas = {
      deep: nested(64),
      deeper: nested(1000),
      wide: wide(9999),
      wider: wide(100_000),
    };
    const tools = Object.entries(schemas).map(([name, inputSchema]) => tool(name, { inputSchema }));
    const result = await verify((await rawServer({ list: () => ({ tools }) })).url);
    expect(result.tools).toHaveLength(4);
    expect(result.warnings).toMatchObject(
      ['deeper', 'wider'].map((name) => ({ code: 'schema_too_large', tool: name })),
    );
  });
});

test("warns of each tool that the agent's provider would reject", async () => {
  const tools = [
    tool('fine'),
    tool('catalog.get'),
    tool('list', { inputSchema: { type: 'object', properties: { a: { type: 'array' } } } }),
  ];
  const { url } = await mcpServer({ tools });
  const rejected = async (config, provider) =>
    (await workbench(config).verify({ name: 'a', url, provider })).warnings.map(
      (each) => each.tool,
    );
  expect(await rejected({ model: 'openai/gpt-5' })).toEqual(['catalog.get', 'list']);
  expect(await rejected({}, 'anthropic')).toEqual(['catalog.get']);
  expect(await rejected({})).toEqual([]);
});

describe('the guard, as a pure function', () => {
  const PRIVATE =
    '0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.169.254 172.16.0.1 192.168.1.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::a00:1 64:ff9b::a00:1 2002:a00:1:: fc00::1 fe80::1 ff02::1';
  const ADDRESSES = {
    'public.example': ['8.8.8.8'],
    'mixed.example': ['8.8.8.8', '10.0.0.1'],
    'inner.example': ['10.0.0.1'],
  };
  const resolve = async (name) => ADDRESSES[name].map((address) => ({ address, family: 4 }));
  const check = (root, target, policy) =>
    createGuard(new URL(root), { resolve, ...policy })
      .addressesOf(new URL(target))
      .then(
        () => 'ok',
        ({ code }) => code,
      );

  test('tells public addresses from all others', () => {
    expect(PRIVATE.split(' ').filter(isPublicAddress)).toEqual([]);
    expect(['8.8.8.8', '2606:4700::1', '64:ff9b::808:808'].map(isPublicAddress)).toEqual([
      true,
      true,
      true,
    ]);
  });

  test.each([
    'http://2130706433',
    'http://0x7f.1',
    'http://[::ffff:7f00:1]',
    'http://a.localhost.invalid@127.1',
    'http://mixed.example',
  ])('blocks %s', async (url) => {
    expect(await check(url, url)).toBe('blocked');
  });

  test('a listed host:port opens that port only', async () => {
    const policy = { allowHosts: ['inner.example:8080'] };
    expect(await check('http://inner.example:8080', 'http://inner.example:8080', policy)).toBe(
      'ok',
    );
    expect(await check('http://inner.example:8080', 'http://inner.example:9090', policy)).toBe(
      'blocked',
    );
  });

  test('a public server cannot send even the operator to a private address', async () => {
    expect(
      await check('https://public.example', 'http://inner.example', { allowPrivate: true }),
    ).toBe('blocked');
    expect(
      await check('http://inner.example', 'http://inner.example:1', { allowPrivate: true }),
    ).toBe('ok');
  });

  test('a name is resolved once, so the address checked is the address dialled', async () => {
    const answers = ['8.8.8.8', '10.0.0.1'];
    const url = new URL('https://rebind.example');
    const guard = createGuard(url, {
      resolve: async () => [{ address: answers.shift(), family: 4 }],
    });
    await guard.check(url);
    expect(await guard.addressesOf(url)).toEqual([{ address: '8.8.8.8', family: 4 }]);
  });
});

test('a secret stays hidden in a redirect, as a part of a cookie, decoded, and inside JSON', async () => {
  const moving = await rawServer({
    odd: ({ request, response }) =>
      request.url === '/mcp' && response.writeHead(302, { location: `/s/${MARKER}` }).end(),
  });
  const { url } = await rawServer(always(401, `${MARKER} ${MARKER}+x`));
  const bench = workbench({ headers: JSON.stringify({ Authorization: `Bearer ${MARKER}` }) });
  const cookie = await bench.builder.credentials.add({
    type: 'httpHeaderAuth',
    url,
    secret: `Cookie: a=1; sid=${MARKER}`,
  });
  const moved = { name: 'a', url: moving.url, credential: await bench.bearer(moving.url, MARKER) };
  const results = [
    await bench.verify(moved),
    await bench.add(moved),
    await bench.verify({ name: 'b', url, credential: cookie.id }),
  ];
  expect(results).toMatchObject([{ url: moving.url }, { ok: true }, { code: 'auth_rejected' }]);
  expect(JSON.stringify(results)).not.toContain(MARKER);
  expect((await bench.verify({ name: 'c', url: `${url}?key=${MARKER}%2Bx` })).error).toMatch(
    /\[REDACTED\]$/,
  );
});
