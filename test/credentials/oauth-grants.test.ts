import { connectAgent, createBuilder, memoryStore } from '../../src/index.js';
import { oauthServers, quirkyProvider, REDIRECT } from '../support/oauth.js';
import { listenFetch, MARKER } from '../support/servers.js';

const config = { read: async () => null, compareAndSwap: async () => false };
const type = 'mcpOAuth2Api';

function host(oauth?) {
  const network = { allowHosts: ['127.0.0.1'] };
  const options = { store: memoryStore(), secretKey: '0'.repeat(64), network };
  const inScope = (scope) => createBuilder({ ...options, config, oauth, scope });
  async function call(url, credential?, before?) {
    const agent = await connectAgent({ mcpServers: [{ name: 's', url, credential }] }, options);
    try {
      await before?.();
      const read = Object.values(agent.tools).find(({ tool }) => tool === 'read');
      return read ? await read.run({}) : agent.servers[0];
    } finally {
      await agent.close();
    }
  }
  return { builder: inScope('default'), inScope, call };
}

test("the host's client stays with its first provider, in every scope", async () => {
  const [oauth, other] = [
    await quirkyProvider(),
    await quirkyProvider({ resourceMetadata: false }),
  ];
  const client = { clientId: 'app', clientSecret: MARKER };
  const { inScope } = host({ clients: { [oauth.url]: client } });
  await oauth.logIn(inScope('a'));
  oauth.provider = other.server.origin;
  await expect(oauth.logIn(inScope('b'))).rejects.toThrow('its client belongs to');
  expect(other.tokenRequests).toEqual([]);
  Object.assign(client, { issuer: other.server.origin });
  await oauth.logIn(inScope('b'));
  expect(other.tokenRequests).toHaveLength(1);
});

test.each(['works', 'fails'])(
  'a new login adds only the scope of a 401, if the refresh %s',
  async (refresh) => {
    const oauth = await quirkyProvider({ scopes: ['read', 'write', 'admin'] });
    const { builder, call } = host();
    const { id } = (await oauth.logIn(builder, { scope: 'read' })).credential;
    await oauth.logIn(builder, { credentialId: id });
    Object.assign(oauth, { refusesCalls: true, challenge: 'Bearer scope="write"' });
    if (refresh === 'fails') oauth.onToken = () => Response.json({ error: 'bad_refresh_token' });
    expect(await call(oauth.url, id)).toMatchObject({ code: 'auth_rejected' });
    Object.assign(oauth, { challenge: undefined, onToken: undefined });
    await oauth.logIn(builder, { credentialId: id });
    expect(oauth.logins.map(({ scope }) => scope)).toEqual(['read', 'read', 'read write']);
  },
);

test('a first login asks for the scope that a call was refused for', async () => {
  const habits = { scopes: ['write', 'admin'], challenge: 'Bearer scope="write"' };
  const oauth = await quirkyProvider({ ...habits, listsToAnyone: true });
  const { builder, call } = host();
  expect(await call(oauth.url)).toMatchObject({ code: 'auth_required' });
  await oauth.logIn(builder);
  expect(oauth.logins[0].scope).toBe('write');
});

test('a refresh that fails after a 401 does not say that the call may have run', async () => {
  const oauth = await quirkyProvider({ refusesCalls: true });
  const { builder, call } = host();
  const { id } = (await oauth.logIn(builder)).credential;
  oauth.onToken = () => Response.json({ error: 'temporarily_unavailable' }, { status: 503 });
  const result = await call(oauth.url, id);
  expect(result).toMatchObject({ code: 'server_error' });
  expect(JSON.stringify(result)).not.toContain('may have run');
});

test('a secret with signs in it logs in, refreshes and revokes at a real provider', async () => {
  const secret = { clientId: 'urn:app', clientSecret: 'a+b/c%d e=' };
  const client = {
    client_id: secret.clientId,
    client_secret: secret.clientSecret,
    redirect_uris: [REDIRECT],
    grant_types: ['authorization_code', 'refresh_token', 'client_credentials'],
  };
  const oauth = await oauthServers({ clients: [client] });
  const { url } = oauth;
  const { builder, call } = host();
  const { id } = (await oauth.logIn(builder, { url, ...secret })).credential;
  expect((await call(url, id, oauth.expire)).code).toBeUndefined();
  expect(await oauth.isLive()).toBe(true);
  await builder.credentials.remove(id);
  expect(await oauth.isLive()).toBe(false);
  await call(url, (await builder.credentials.add({ type, url, secret })).id);
  expect(oauth.grants).toEqual(['authorization_code', 'refresh_token', 'client_credentials']);
});

test('a bound token is used and refreshed with its stored key', async () => {
  const oauth = await oauthServers({ dpop: true });
  const { builder, call } = host();
  const { id } = (await oauth.logIn(builder, { url: oauth.url })).credential;
  expect((await call(oauth.url, id, oauth.expire)).code).toBeUndefined();
  expect(oauth.issued.map(({ token_type }) => token_type)).toEqual(['DPoP', 'DPoP']);
});

test('an ID token that the identity provider refuses has to be replaced', async () => {
  const oauth = await quirkyProvider();
  const grant = {
    access_token: 'grant',
    issued_token_type: 'urn:ietf:params:oauth:token-type:id-jag',
    token_type: 'N_A',
  };
  const company = await listenFetch(async (request) => {
    const issuer = new URL(request.url).origin;
    if (request.method === 'GET')
      return Response.json({ issuer, token_endpoint: `${issuer}/token` });
    return (await request.text()).includes(MARKER)
      ? Response.json(grant)
      : Response.json({ error: 'invalid_grant' }, { status: 400 });
  });
  const secretWith = (idToken) => ({
    clientId: 'app',
    identityProvider: { issuer: company.origin, clientId: 'ours', idToken },
  });
  const { builder, call } = host();
  const { id } = await builder.credentials.add({ type, url: oauth.url, secret: secretWith('old') });
  expect(await call(oauth.url, id)).toMatchObject({ code: 'auth_rejected' });
  await builder.credentials.replace(id, { secret: secretWith(MARKER) });
  expect((await call(oauth.url, id)).code).toBeUndefined();
  expect(oauth.tokenRequests).toContainEqual(expect.objectContaining({ assertion: 'grant' }));
  expect(JSON.stringify(oauth.tokenRequests)).not.toContain(MARKER);
});
