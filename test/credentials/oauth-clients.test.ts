import { jest } from '@jest/globals';
import { createBuilder, memoryStore } from '../../src/index.js';
import { oauthServers, quirkyProvider } from '../support/oauth.js';
import { MARKER } from '../support/servers.js';

const config = { read: async () => null, compareAndSwap: async () => false };

function host(oauth) {
  const network = { allowHosts: ['127.0.0.1'] };
  const options = { store: memoryStore(), secretKey: '0'.repeat(64), network, config, oauth };
  return (scope = 'default', user) => createBuilder({ ...options, scope, ...(user && { user }) });
}

function anHourLater() {
  const now = Date.now;
  jest.spyOn(Date, 'now').mockImplementation(() => now() + 3_600_000);
}

afterEach(() => jest.restoreAllMocks());

test("a scope's users share one registration, under the host's name", async () => {
  const oauth = await quirkyProvider();
  const as = host({ clientName: 'Acme' });
  await Promise.all(['ann', 'bob'].map((user) => oauth.logIn(as('a', user), { personal: true })));
  await oauth.logIn(as('b', 'ann'));
  expect(oauth.logins.map(({ client_id }) => client_id)).toEqual(['client1', 'client1', 'client2']);
  expect(oauth.registrations[0].client_name).toBe('Acme');
});

test('a real provider is found to know an old registration still', async () => {
  const { url } = await oauthServers();
  const builder = host()('a');
  const clientId = async () => {
    const started = await builder.startOAuth({ url, redirectUri: 'http://127.0.0.1:1/callback' });
    return new URL(started.authorizationUrl).searchParams.get('client_id');
  };
  const first = await clientId();
  anHourLater();
  expect(await clientId()).toBe(first);
});

test.each(['before', 'during'])('a client found dropped %s a login is replaced', async (when) => {
  const oauth = await quirkyProvider();
  const builder = host()('a');
  await oauth.logIn(builder);
  oauth.onToken = ({ client_id }) =>
    client_id === 'client1'
      ? Response.json({ error: 'invalid_client' }, { status: 401 })
      : undefined;
  if (when === 'before') anHourLater();
  else await expect(oauth.logIn(builder)).rejects.toThrow('invalid_client');
  await oauth.logIn(builder);
  expect(oauth.logins.at(-1).client_id).toBe('client2');
});

test("the host's client is used, but not at an issuer that a user names", async () => {
  const [oauth, other] = [
    await quirkyProvider(),
    await quirkyProvider({ resourceMetadata: false }),
  ];
  const client = { clientId: 'app', clientSecret: MARKER, authParams: { audience: 'crm' } };
  const builder = host({ clients: { [`${oauth.url}/`]: client } })('a', 'ann');
  const { credential } = await oauth.logIn(builder, { personal: true });
  expect([oauth.registrations, oauth.logins]).toMatchObject([[], [{ audience: 'crm' }]]);
  expect(oauth.tokenRequests[0].authorization).toBe(`Basic ${btoa(`app:${MARKER}`)}`);

  await oauth.logIn(builder, { credentialId: credential.id, issuer: other.server.origin });
  expect(other.tokenRequests).toMatchObject([{ client_id: 'client1', authorization: null }]);
});

test("a login that reuses a machine's client reads its secret from the variable", async () => {
  jest.replaceProperty(process, 'env', { ...process.env, APP_SECRET: MARKER });
  const oauth = await quirkyProvider();
  const builder = host()();
  const secret = { clientId: 'app', clientSecret: { env: 'APP_SECRET' } };
  const { id } = await builder.credentials.add({ type: 'mcpOAuth2Api', url: oauth.url, secret });
  await builder.tools.verify_mcp_server.run({ name: 'a', url: oauth.url, credential: id });
  await oauth.logIn(builder, { credentialId: id });
  expect(oauth.tokenRequests.at(-1)).toMatchObject({
    grant_type: 'authorization_code',
    authorization: `Basic ${btoa(`app:${MARKER}`)}`,
  });
});
