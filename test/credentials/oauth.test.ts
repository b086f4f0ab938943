import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SUGGESTED, workbench } from '../support/builder.js';
import { needs } from '../support/needs.js';
import { oauthServers, REDIRECT } from '../support/oauth.js';
import { project, until } from '../support/processes.js';
import { listenFetch, MARKER } from '../support/servers.js';

test('add logs in and writes the config, and ten processes then share one refresh', async () => {
  const oauth = await oauthServers();
  oauth.lifetime = 4;
  const cli = project();
  const adding = cli.begin(['add', oauth.url, '--name', 'crm', '--login'], { input: null });
  const [authorizationUrl] = await adding.printed(/http:\S+state=\S+(?=\n)/);
  expect(await (await fetch(await oauth.authorize(authorizationUrl))).text()).toContain(
    'You are logged in',
  );
  const outputs = [await adding.done];
  expect(cli.servers()).toMatchObject([
    { authentication: 'mcpOAuth2Api', toolFilter: { tools: ['read', 'write', 'erase'] } },
  ]);

  await sleep(4000);
  oauth.lifetime = 3600;
  oauth.grants.length = 0;
  outputs.push(...(await Promise.all(Array.from({ length: 10 }, () => cli.run('verify crm')))));
  expect(outputs.map(({ code }) => code)).toEqual(Array(11).fill(0));
  expect(oauth.grants).toEqual(['refresh_token']);

  const seen = JSON.stringify([
    outputs,
    cli.read(),
    readdirSync(cli.home).map((name) => cli.read(`.home/${name}`)),
  ]);
  for (const tokens of oauth.issued)
    for (const token of [tokens.access_token, tokens.refresh_token])
      expect(seen).not.toContain(token);
});

const BROWSER = '#!/bin/sh\nenv > variables; printf %s "$1" > part && mv part opened\n';

async function logInThrough(envIn) {
  const oauth = await oauthServers();
  const programs = ['browser', 'open', 'xdg-open'];
  const cli = project(Object.fromEntries(programs.map((name) => [name, BROWSER])));
  for (const name of programs) chmodSync(join(cli.dir, name), 0o755);
  const login = cli.begin(['credentials', 'login', oauth.url, '--json'], {
    input: null,
    env: envIn(cli.dir),
  });
  await until(() => existsSync(join(cli.dir, 'opened')));
  expect(cli.read('variables')).not.toMatch(/^PATCHBAY_/m);
  login.child.stdin.write(
    `${await oauth.authorize(readFileSync(join(cli.dir, 'opened'), 'utf8'))}\n`,
  );
  const { id } = JSON.parse((await login.done).stdout);
  expect(await cli.json(['verify', oauth.url, '--credential', id])).toMatchObject({ ok: true });
}

needs('sh', 'mv').describe('login takes a pasted redirect, and hides our variables from', () => {
  test('BROWSER', () => logInThrough((dir) => ({ BROWSER: join(dir, 'browser') })));
  test('the default browser', () =>
    logInThrough((dir) => ({ BROWSER: '', PATH: `${dir}:${process.env.PATH}` })));
});

test('a 401 causes one refresh, and a revoked grant leads to a login under the same id', async () => {
  const oauth = await oauthServers();
  const bench = workbench();
  const { id } = (await oauth.logIn(bench.builder, { url: oauth.url })).credential;
  const verify = () => bench.verify({ name: 'crm', url: oauth.url, credential: id });
  await oauth.expire();
  expect(await verify()).toMatchObject({ ok: true });
  expect(oauth.grants).toEqual(['authorization_code', 'refresh_token']);

  await oauth.revoke();
  expect(await verify()).toMatchObject({
    code: 'auth_rejected',
    hint: expect.stringContaining(`replace "${id}"`),
  });
  const need = { credentialType: 'mcpOAuth2Api', replace: id };
  await oauth.logIn(bench.builder, { requestId: (await bench.askCredential(need)).requestId });
  expect(await bench.askCredential(need)).toMatchObject({ credentialId: id });
  expect(await verify()).toMatchObject({ ok: true });
});

test.each(['crmMcpOAuth2Api', 'mcpOAuth2Api'])(
  "a model that knows only n8n's workflow connects %s from search",
  async (credentialType) => {
    const oauth = await oauthServers();
    const bench = workbench(
      {},
      {
        sources: [
          { id: 'team', search: async () => [{ name: 'crm', url: oauth.url, credentialType }] },
        ],
      },
    );
    const [{ name, url }] = (await bench.search('crm')).results;
    await oauth.logIn(bench.builder, {
      requestId: (await bench.askCredential({ credentialType })).requestId,
    });
    const { credentialId: credential } = await bench.askCredential({ credentialType });
    expect(await bench.verify({ name, url, credential })).toMatchObject({ ok: true });
    await bench.add({ name, url, credential });
    expect(await bench.servers()).toEqual([
      { name, url, credential, authentication: credentialType, ...SUGGESTED },
    ]);
  },
);

test('a provider that registers no clients asks for one, and takes it, for a person or a machine', async () => {
  const client = {
    client_id: 'app',
    client_secret: MARKER,
    redirect_uris: [REDIRECT],
    grant_types: ['authorization_code', 'refresh_token', 'client_credentials'],
  };
  const oauth = await oauthServers({ registration: false, clients: [client] });
  const bench = workbench();
  const { url } = oauth;
  await expect(oauth.logIn(bench.builder, { url })).rejects.toMatchObject({
    code: 'client_required',
  });
  const secret = { clientId: 'app', clientSecret: MARKER };
  const { credential: person } = await oauth.logIn(bench.builder, { url, ...secret });
  const machine = await bench.builder.credentials.add({ type: 'mcpOAuth2Api', url, secret });
  for (const { id } of [person, machine])
    expect(await bench.verify({ name: 'a', url, credential: id })).toMatchObject({ ok: true });
  expect(oauth.grants).toEqual(['authorization_code', 'client_credentials']);
});

test('a forged state, a wrong issuer and a replayed callback store nothing', async () => {
  const oauth = await oauthServers();
  const { builder } = workbench();
  const callback = async (change = {}) => {
    const url = new URL(
      await oauth.authorize(
        (await builder.startOAuth({ url: oauth.url, redirectUri: REDIRECT })).authorizationUrl,
      ),
    );
    for (const [name, value] of Object.entries(change)) url.searchParams.set(name, value);
    return url;
  };
  await expect(builder.finishOAuth(await callback({ state: 'forged' }))).rejects.toThrow(
    'not started here',
  );
  await expect(
    builder.finishOAuth(await callback({ iss: 'https://evil.example' })),
  ).rejects.toThrow('issuer');
  expect([await builder.credentials.list(), oauth.grants]).toEqual([[], []]);
  const genuine = await callback();
  await builder.finishOAuth(genuine);
  await expect(builder.finishOAuth(genuine)).rejects.toThrow('already finished');
  expect(await builder.credentials.list()).toHaveLength(1);
});

test('a second login to one URL has its own request and result', async () => {
  const oauth = await oauthServers();
  const { builder } = workbench();
  const first = await oauth.logIn(builder, { url: oauth.url });
  const second = await builder.startOAuth({ url: oauth.url, redirectUri: REDIRECT });
  expect(await builder.request(second.requestId)).toMatchObject({ status: 'pending' });
  const { credential } = await builder.finishOAuth(await oauth.authorize(second.authorizationUrl));
  expect((await builder.request(second.requestId)).credentialId).toBe(credential.id);
  expect((await builder.request(first.requestId)).credentialId).toBe(first.credential.id);
});

test.each([
  ['access_denied', 'declined'],
  ['server_error', 'pending'],
])("%s leaves a model's request %s", async (error, status) => {
  const oauth = await oauthServers();
  const { builder, askCredential } = workbench();
  const { requestId } = await askCredential({ credentialType: 'mcpOAuth2Api', url: oauth.url });
  const { authorizationUrl } = await builder.startOAuth({ requestId, redirectUri: REDIRECT });
  const back = (await oauth.authorize(authorizationUrl)).replace(/code=[^&]+/, `error=${error}`);
  await expect(builder.finishOAuth(back)).rejects.toThrow(error);
  expect(await builder.request(requestId)).toMatchObject({ status });
});

describe('discovery', () => {
  /** A server that is its own issuer, at a path. Any other GET gets a web page, as from a catch-all route. */
  async function publishing({
    resource,
    metadata,
    register = Response.json({ client_id: 'c', redirect_uris: [REDIRECT] }),
    page = 200,
  }) {
    const server = await listenFetch((request) => {
      const { origin, pathname } = new URL(request.url);
      const issuer = `${origin}/auth/v1`;
      const endpoints = {
        authorization_endpoint: `${issuer}/go`,
        token_endpoint: `${issuer}/token`,
        registration_endpoint: `${issuer}/new`,
      };
      const routes = {
        '/.well-known/oauth-protected-resource': Response.json({
          resource: origin,
          authorization_servers: [issuer],
          ...resource,
        }),
        '/.well-known/oauth-authorization-server/auth/v1': Response.json({
          issuer,
          response_types_supported: ['code'],
          code_challenge_methods_supported: ['S256'],
          ...endpoints,
          ...metadata,
        }),
        '/auth/v1/new': register,
      };
      if (pathname === '/mcp') return new Response(null, { status: 401 });
      return (
        (page === 200 && routes[pathname]) ||
        new Response('<html>', { status: page, headers: { 'content-type': 'text/html' } })
      );
    });
    const { builder } = workbench({}, { network: { allowHosts: [server.host] } });
    return {
      ...server,
      builder,
      start: () => builder.startOAuth({ url: server.url, redirectUri: REDIRECT }),
    };
  }

  test('passes over web pages, finds an issuer with a path, and sends the resource as advertised', async () => {
    const { start, origin } = await publishing({});
    const { pathname, searchParams } = new URL((await start()).authorizationUrl);
    expect([pathname, searchParams.get('resource'), searchParams.get('scope')]).toEqual([
      '/auth/v1/go',
      origin,
      null,
    ]);
  });

  test.each([
    ['oauth_failed', () => ({ metadata: { authorization_endpoint: 'javascript:alert(1)' } })],
    ['oauth_failed', () => ({ metadata: { authorization_endpoint: 'file:///etc/passwd' } })],
    ['oauth_failed', () => ({ resource: { resource: 'https://other.example' } })],
    [
      'client_required',
      () => ({ register: Response.json({ error: 'invalid_client_metadata' }, { status: 400 }) }),
    ],
    ['blocked', (unlisted) => ({ resource: { authorization_servers: [unlisted] } })],
    ['blocked', (unlisted) => ({ metadata: { token_endpoint: unlisted } })],
    ['blocked', () => ({ page: 403 })],
  ])('fails with %s and stores nothing (%#)', async (code, fault) => {
    const unlisted = await listenFetch(() => new Response());
    const { start, builder } = await publishing(fault(unlisted.origin));
    await expect(start()).rejects.toMatchObject({ code });
    expect([await builder.credentials.list(), await builder.requests(), unlisted.requests]).toEqual(
      [[], [], []],
    );
  });
});
