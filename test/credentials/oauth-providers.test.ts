import { FOR_TERMINAL } from '../../src/cli/wording.js';
import { needsOf, warningsFor } from '../../src/credentials/oauth/providers.js';
import { isSameProvider } from '../../src/credentials/oauth/settings.js';
import { hintOf } from '../../src/system/errors.js';
import { workbench } from '../support/builder.js';
import { project } from '../support/in-process.js';
import { quirkyProvider } from '../support/oauth.js';
import { mcpServer } from '../support/servers.js';

const refusal = (error, error_description) =>
  Response.json({ error, error_description }, { status: 400 });
const hinting = (flag) => ({ hint: expect.stringContaining(flag) });
const onTerminal = (error) => ({ hint: hintOf(error, FOR_TERMINAL) });
const resources = (requests) => requests.map(({ resource }) => resource);

describe('known providers', () => {
  const at = (issuer, authorization_endpoint) => ({
    url: issuer,
    resource: 'api://crm',
    metadata: { issuer, authorization_endpoint, code_challenge_methods_supported: ['S256'] },
  });
  const entra = 'https://login.microsoftonline.com/{tenantid}/v2.0';
  const offline = { access_type: 'offline', prompt: 'consent' };

  test.each([
    [at(entra), 'a', { scope: 'a', resource: false }],
    [at(entra), undefined, { scope: 'api://crm/.default', resource: false }],
    [at('https://accounts.google.com'), 'a', { scope: 'a', authParams: offline }],
    [at('https://accounts.google.com.example'), 'a', { scope: 'a' }],
    [
      at('https://slack.com', 'https://slack.com/oauth/v2/authorize'),
      'a b',
      { authParams: { user_scope: 'a,b' } },
    ],
    [at('https://slack.com', 'https://slack.com/oauth/v2_user/authorize'), 'a', { scope: 'a' }],
  ])('get what they need (%#)', (server, scope, needs) => {
    expect(needsOf(server, scope)).toEqual(needs);
  });

  test('only Slack may name Slack from another origin', () => {
    expect(isSameProvider('https://mcp.slack.com', 'https://slack.com')).toBe(true);
    expect(isSameProvider('https://crm.example', 'https://slack.com')).toBe(false);
  });

  test('Auth0 without an audience gets a warning', () => {
    const auth0 = at('https://team.eu.auth0.com/');
    expect(warningsFor(auth0, {})).toMatchObject([{ code: 'no_audience' }]);
    expect(warningsFor(auth0, { authParams: { audience: 'a' } })).toEqual([]);
  });
});

test('an issuer may differ within its origin, and a reply must still name it', async () => {
  const oauth = await quirkyProvider({
    metadata: (origin) => ({ issuer: `${origin}/{tenantid}/v2.0` }),
  });
  const { builder } = workbench();
  const from = (iss) => {
    oauth.onLogin = () => ({ code: 'code', iss });
    return oauth.logIn(builder);
  };
  await expect(from('https://other.example/t1/v2.0')).rejects.toThrow('issuer');
  await expect(from(`${oauth.server.origin}/t1/other`)).rejects.toThrow('issuer');
  expect(oauth.tokenRequests).toEqual([]);
  await from(`${oauth.server.origin}/t1/v2.0`);
  expect(await builder.credentials.list()).toHaveLength(1);
});

test('an issuer on another origin must be named, and its own endpoints are used', async () => {
  const real = await quirkyProvider({ resourceMetadata: false });
  const issuer = real.server.origin;
  const oauth = await quirkyProvider({ metadata: () => ({ issuer }) });
  const { builder } = workbench();
  expect(await oauth.logIn(builder).catch(onTerminal)).toMatchObject(hinting('--issuer'));
  const { credential } = await oauth.logIn(builder, { issuer });
  await oauth.logIn(builder, { credentialId: credential.id });
  expect([oauth.tokenRequests.length, real.tokenRequests.length]).toEqual([0, 2]);
});

test('the flags reach the provider, and are kept for the next login', async () => {
  const oauth = await quirkyProvider();
  const cli = project();
  const flags = '--auth-param audience=a=b --no-resource --redirect-host localhost'.split(' ');
  await oauth.through(cli, ['add', oauth.url, '--name', 'crm', '--login', ...flags]);
  const [{ credential }] = cli.servers();
  await oauth.through(cli, ['credentials', 'login', oauth.url, '--id', credential]);
  const login = { audience: 'a=b', redirect_uri: expect.stringContaining('//localhost:') };
  expect(oauth.logins).toMatchObject([login, login]);
  expect(resources([...oauth.logins, ...oauth.tokenRequests])).toEqual(Array(4).fill(undefined));
});

describe("an entry's plain headers", () => {
  const headers = { 'X-Tenant': 'acme' };
  async function pathsWithTenant({ server }, work) {
    server.requests.length = 0;
    await work();
    const sent = server.requests.filter((request) => request.headers['x-tenant'] === 'acme');
    return sent.map(({ url }) => new URL(url, server.origin).pathname);
  }
  const OF_THE_SERVER = ['/mcp', '/.well-known/oauth-protected-resource/mcp'];

  test('go to the server in a login after a verification, and in the next login', async () => {
    const oauth = await quirkyProvider();
    const { builder, verify } = workbench();
    await verify({ name: 'a', url: oauth.url, headers });
    expect(await pathsWithTenant(oauth, () => oauth.logIn(builder))).toEqual(OF_THE_SERVER);

    await verify({ name: 'a', url: oauth.url });
    const [{ id: credentialId }] = await builder.credentials.list();
    const again = () => oauth.logIn(builder, { credentialId });
    expect(await pathsWithTenant(oauth, again)).toEqual(OF_THE_SERVER);
    expect(await pathsWithTenant(oauth, () => oauth.logIn(builder))).toEqual([]);
  });

  test('are found in the config', async () => {
    const oauth = await quirkyProvider();
    const { builder } = workbench({ mcpServers: [{ name: 'a', url: oauth.url, headers }] });
    expect(await pathsWithTenant(oauth, () => oauth.logIn(builder))).toEqual(OF_THE_SERVER);
  });
});

test('a login that answers a personal request is personal, and needs a user at once', async () => {
  const oauth = await quirkyProvider();
  const { builder, askCredential } = workbench();
  const need = { credentialType: 'mcpOAuth2Api', url: oauth.url, personal: true };
  const { requestId } = await askCredential(need);
  const { credential } = await oauth.logIn(builder, { requestId, personal: false });
  expect(credential.personal).toBe(true);
  const nobody = workbench({}, { scope: 'acme' }).builder;
  await expect(oauth.start(nobody, { personal: true })).rejects.toThrow('needs a user');
});

test("a login again takes the credential's URL as it is shown, with its key masked", async () => {
  const oauth = await quirkyProvider({ resourceMetadata: false });
  const { builder } = workbench();
  const [url, masked] = ['Zk3xQ9vLm27RtYb8Wc41NpHs', '[REDACTED]'].map(
    (key) => `${oauth.url}/${key}`,
  );
  const { credential, requestId } = await oauth.logIn(builder, { url });
  expect((await builder.request(requestId)).message).toBe(`Log in to ${masked}`);
  await oauth.logIn(builder, { url: masked, credentialId: credential.id });
  expect(resources(oauth.logins)).toEqual([url, url]);
  await expect(oauth.start(builder, { url: masked })).rejects.toThrow('masked');
});

test('a parameter of the login itself cannot be set', async () => {
  const oauth = await quirkyProvider();
  const authParams = { redirect_uri: 'https://other.example' };
  await expect(oauth.start(workbench().builder, { authParams })).rejects.toThrow('redirect_uri');
});

test.each([
  ['invalid_target', 'unknown', '--no-resource'],
  ['access_denied', 'No audience was given', '--auth-param audience'],
  ['invalid_scope', '', '--oauth-scope'],
])('%s names the flag that helps', async (error, error_description, flag) => {
  const oauth = await quirkyProvider({ onLogin: () => ({ error, error_description }) });
  expect(await oauth.logIn(workbench().builder).catch(onTerminal)).toMatchObject(hinting(flag));
});

test('a firewall that refuses 127.0.0.1 leads to localhost', async () => {
  const page = { status: 403, headers: { 'content-type': 'text/html' } };
  const oauth = await quirkyProvider({
    onRegister: ({ redirect_uris: [uri] }) =>
      uri.includes('127.0.0.1') ? new Response('<html>', page) : undefined,
  });
  const { builder } = workbench();
  expect(await oauth.logIn(builder).catch(onTerminal)).toMatchObject(
    hinting('--redirect-host localhost'),
  );
  await oauth.logIn(builder, { redirectHost: 'localhost' });
});

test('a token under authed_user is read, at login and on refresh', async () => {
  const tokens = ['stale-token', 'good-token'];
  const oauth = await quirkyProvider({
    onToken: () =>
      Response.json({
        ok: true,
        authed_user: { access_token: tokens.shift(), refresh_token: 'r' },
      }),
  });
  const { builder, verify } = workbench();
  const credential = (await oauth.logIn(builder)).credential.id;
  expect(await verify({ name: 'a', url: oauth.url, credential })).toMatchObject({ ok: true });
});

test('a provider that does not advertise PKCE gets it anyway, with a warning', async () => {
  const oauth = await quirkyProvider({
    metadata: () => ({ code_challenge_methods_supported: undefined }),
  });
  const { code, stderr } = await oauth.through(project(), ['credentials', 'login', oauth.url]);
  expect([code, oauth.logins[0].code_challenge_method]).toEqual([0, 'S256']);
  expect(stderr).toContain('PKCE');
});

describe('a server that wants a login only for a call', () => {
  test('is logged in to by add --login', async () => {
    const oauth = await quirkyProvider({ listsToAnyone: true });
    const cli = project();
    await oauth.through(cli, ['add', oauth.url, '--name', 'crm', '--login']);
    expect((await cli.run('call crm read --yes')).stdout).toContain('did read');
  });

  test('asks for a login at the call, and gets a later one attached', async () => {
    const oauth = await quirkyProvider({ listsToAnyone: true });
    const cli = project();
    await cli.run(['add', oauth.url, '--name', 'crm']);
    await cli.run(['add', (await mcpServer()).url, '--name', 'other']);
    expect((await cli.run('call crm read --yes')).stdout).toContain('credentials login');
    await oauth.through(cli, ['credentials', 'login', oauth.url]);
    expect((await cli.run('call crm read --yes')).stdout).toContain('did read');
    expect(cli.servers().map(({ credential }) => credential)).toEqual([
      expect.any(String),
      undefined,
    ]);
  });

  test('is told from one that has no login at all', async () => {
    const cli = project();
    const added = await cli.run(['add', (await mcpServer()).url, '--name', 'open', '--login']);
    expect(added).toMatchObject({ code: 0, stderr: expect.stringContaining('offers no login') });
  });
});

describe('without resource metadata', () => {
  const refusing = ({ resource }) => resource && { error: 'invalid_target' };

  test('a refused resource is left out of the token request, and of each refresh', async () => {
    const stale = { access_token: 'stale-token', token_type: 'Bearer', refresh_token: 'r' };
    const oauth = await quirkyProvider({
      resourceMetadata: false,
      onToken: ({ resource, code }) =>
        resource ? refusal('invalid_target') : code && Response.json(stale),
    });
    const { builder, verify } = workbench();
    const credential = (await oauth.logIn(builder)).credential.id;
    expect(await verify({ name: 'a', url: oauth.url, credential })).toMatchObject({ ok: true });
    expect(resources(oauth.tokenRequests)).toEqual([oauth.url, undefined, undefined]);
  });

  test('the browser is sent to log in again without a refused resource', async () => {
    const oauth = await quirkyProvider({ resourceMetadata: false, onLogin: refusing });
    const { code } = await oauth.through(project(), ['credentials', 'login', oauth.url]);
    expect([code, resources(oauth.logins)]).toEqual([0, [oauth.url, undefined]]);
  });

  test('a host that only starts again gets a login without it', async () => {
    const oauth = await quirkyProvider({ resourceMetadata: false, onLogin: refusing });
    const { builder } = workbench();
    await expect(oauth.logIn(builder)).rejects.toThrow('invalid_target');
    await oauth.logIn(builder);
    expect(resources(oauth.logins)).toEqual([oauth.url, undefined]);
  });
});
