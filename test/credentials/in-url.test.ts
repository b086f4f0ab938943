// HTTP Basic, and keys that travel in the URL or in a command's arguments.
import { always, rawServer, sseServer } from '../support/awkward.js';
import { codes, names, SUGGESTED, verify } from '../support/builder.js';
import { project } from '../support/in-process.js';
import { bay } from '../support/patchbay.js';
import { listen, MARKER, mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const ALL = ['read', 'write', 'erase'];
const KEY = 'k/3y+with &odd=signs';
const refuse = (error, headers = {}) => Response.json({ error }, { status: 401, headers });
const accepting = (test) =>
  mcpServer({ before: ({ url }) => (test(new URL(url)) ? undefined : refuse(`no: ${url}`)) });

async function through(type, url, secret, more = {}, options = {}) {
  const bench = bay(undefined, options);
  const { id } = await bench.builder.credentials.add({ type, url, secret });
  const entry = { name: 's', url, credential: id, ...more };
  return { ...bench, entry, result: await bench.verify(entry) };
}

test('Basic is recommended for its challenge, sent, and masked in both forms', async () => {
  const { url } = await mcpServer({
    before({ headers }) {
      const sent = headers.get('authorization')?.slice(6) ?? '';
      const pair = Buffer.from(sent, 'base64').toString();
      const challenge = { 'www-authenticate': 'Basic realm="a, Bearer b"' };
      if (pair !== 'ann:pä:ss') return refuse(`${sent} or ${pair.slice(4)}`, challenge);
    },
  });
  expect(await verify({ name: 's', url })).toMatchObject({ credentialType: 'httpBasicAuth' });
  expect(names((await through('httpBasicAuth', url, 'ann:pä:ss\n')).result)).toEqual(ALL);
  const { result } = await through('httpBasicAuth', url, 'ann:wrong-one');
  expect(result.error).toContain('It said: [REDACTED] or [REDACTED]');
});

test('a query key is sent, stays out of the config, and is masked when echoed', async () => {
  const { url } = await accepting(({ searchParams }) => searchParams.get('k') === KEY);
  const { add, entry, config } = await through('httpQueryAuth', url, `k=${KEY}`);
  expect(await add(entry)).toMatchObject({ ok: true });
  expect((await config.read()).mcpServers).toEqual([
    { ...entry, ...SUGGESTED, authentication: 'queryAuth' },
  ]);
  const { result } = await through('httpQueryAuth', url, `k=${KEY}!`);
  expect(result).toMatchObject({ code: 'auth_rejected' });
  expect(result.error).toContain('?k=[REDACTED]');
});

test("a query key goes to SSE's endpoint too", async () => {
  const server = await sseServer();
  const { result } = await through('httpQueryAuth', server.url, 'k=secret', { transport: 'sse' });
  expect(result.ok).toBe(true);
  const posted = server.requests.filter(({ method }) => method === 'POST').map(({ url }) => url);
  expect(new Set(posted)).toEqual(new Set(['/messages?s=0&k=secret']));
});

test('a query key follows a redirect within the origin, and no other', async () => {
  const moved = await mcpServer({
    before({ url }) {
      if (!url.includes(`k=${MARKER}`)) return refuse('no key');
      if (url.includes('/mcp?')) return Response.redirect(url.replace('/mcp', '/new'), 307);
    },
  });
  const { result } = await through('httpQueryAuth', moved.url, `k=${MARKER}`);
  expect(result).toMatchObject({ ok: true, url: `${moved.origin}/new` });

  const other = await listen((_request, response) => response.end());
  const away = await rawServer(always(307, '', { location: other.url }));
  expect((await through('httpQueryAuth', away.url, 'k=secret')).result.code).toBe('redirect');
  expect(other.requests).toEqual([]);
});

describe('${NAME} in a URL', () => {
  test('is filled from the credential, encoded', async () => {
    const { origin } = await accepting(
      (url) => url.pathname === `/${encodeURIComponent(KEY)}/mcp` && url.search === '?t=a%26b',
    );
    const url = `${origin}/\${KEY}/mcp?t=\${T}`;
    const { result, add, entry, verify } = await through('environment', url, `KEY=${KEY}\nT=a&b`);
    expect(result).toMatchObject({ ok: true, url, warnings: [] });
    expect(await add(entry)).toMatchObject({ ok: true });
    const other = await verify({ ...entry, url: `${url}&echo=\${KEY}` });
    expect(other.code).toBe('consent_required');
  });

  test('is never filled from the process, nor in the host', async () => {
    const server = await mcpServer();
    expect(await verify({ name: 's', url: `${server.origin}/\${HOME}` })).toMatchObject({
      code: 'auth_required',
      credentialType: 'environment',
    });
    const inHost = await verify({ name: 's', url: `http://\${A}@${server.host}/mcp` });
    expect(inHost.error).toContain('only in its path or query');
    expect(server.requests).toEqual([]);
  });

  test.each([
    ['..', 'invalid_input'],
    ['x/../../admin', 'invalid_input'],
    ['admin', 'policy_denied'],
  ])('cannot lead elsewhere with the value %s', async (value, code) => {
    const { origin, requests } = await mcpServer();
    const policy = { deniedMcpServers: [{ serverUrl: `${origin}/a/admin/*` }] };
    const url = `${origin}/a/\${K}/mcp`;
    const { result } = await through('environment', url, `K=${value}`, {}, { policy });
    expect([result.code, requests]).toEqual([code, []]);
  });

  test('gets its credential from ask_credential', async () => {
    const { origin } = await accepting(({ pathname }) => pathname === `/${MARKER}`);
    const { patchbay, config } = bay();
    const { tools } = patchbay.builder({ config, ask: async () => ({ secret: MARKER }) });
    const url = `${origin}/\${K}`;
    const need = { credentialType: 'environment', url, variables: ['K'], purpose: 'x' };
    const { credentialId } = await tools.ask_credential.run(need);
    expect(names(await tools.verify_mcp_server.run({ name: 's', url, credentialId }))).toEqual(ALL);
  });
});

test.each([
  ['/mcp?apiKey=YOUR_KEY', 'httpQueryAuth'],
  ['/<your-api-key>/mcp', 'environment'],
  ['/your-team/mcp?mode=fast', 'httpBearerAuth'],
])('a refusal at %s recommends %s', async (path, credentialType) => {
  const { origin } = await accepting(() => false);
  expect(await verify({ name: 's', url: origin + path })).toMatchObject({ credentialType });
});

test('a placeholder that the server lets pass gets a warning', async () => {
  const { url } = await mcpServer();
  const { warnings } = await verify({ name: 's', url: `${url}?apiKey=YOUR_KEY` });
  expect(codes(warnings)).toEqual(['placeholder_in_url']);
});

test.each([
  [`/mcp?a=1&apiKey=${MARKER}`, '/mcp?a=1'],
  [`/s/${MARKER}/mcp`, '/s/${URL_KEY}/mcp'],
])('add moves the key of %s into the vault', async (path, written) => {
  const { origin } = await accepting(({ pathname, search }) => pathname + search === path);
  const cli = project();
  expect((await cli.run(['add', origin + path, '--name', 's', '--yes'])).code).toBe(0);
  expect(cli.servers()[0].url).toBe(origin + written);
  expect(names(await cli.json('verify s'))).toEqual(ALL);
});

test('add leaves an id in the URL of a server that wants a sign-in', async () => {
  const { origin } = await mcpServer({ token: 'token' });
  const { stderr } = await project().run(['add', `${origin}/${MARKER}/mcp`, '--yes']);
  expect(stderr).toContain('needs authentication');
});

test('arguments are filled in only with expand, and a secret there gets a warning', async () => {
  const { command, args } = stdioServer({ description: 'String(process.argv[1].length)' });
  const cli = project({}, { SOME_TOKEN: MARKER });
  const server = { transport: 'stdio', command, args: [...args, '${SOME_TOKEN}'] };
  const verified = async (name, ...flags) => {
    await cli.run([
      'add',
      '--name',
      name,
      '--yes',
      ...flags,
      '--stdio',
      '--',
      command,
      ...server.args,
    ]);
    const { tools, warnings } = await cli.json(['verify', name]);
    return [Number(tools[0].description), codes(warnings)];
  };
  expect(await verified('literal')).toEqual(['${SOME_TOKEN}'.length, []]);
  expect(await verified('filled', '--expand')).toEqual([MARKER.length, ['secret_in_arguments']]);
});
