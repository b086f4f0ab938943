import { mergeSecrets } from '../../src/credentials/next-secret.js';
import { codes, workbench } from '../support/builder.js';
import { tempDir } from '../support/cleanup.js';
import { project } from '../support/in-process.js';
import { oauthServers } from '../support/oauth.js';
import { inProcess } from '../support/rest.js';
import { listenFetch, MARKER, mcpServer } from '../support/servers.js';

const LOCAL = { network: { allowHosts: ['127.0.0.1'] } };
const using = (url, credential) => ({
  mcpServers: [{ name: 'crm', url, authentication: 'bearerAuth', credential }],
});

describe('removing', () => {
  test('names the agents of the project and the store, also through @user', async () => {
    const { url } = await mcpServer();
    const cli = project({
      'patchbay.json': JSON.stringify({ format: 1, agents: ['a.json', 'b.json', 'bad.json'] }),
      'a.json': JSON.stringify(using(`${url}/other`, '@user')),
      'b.json': JSON.stringify(using(url, '@user')),
      'bad.json': '{',
    });
    const add = `credentials add --type httpBearerAuth --url ${url}`;
    const { id } = await cli.json(add, { input: MARKER });
    await cli.run(`add ${url} --name crm --agent stored --credential ${id}`);
    const kept = await cli.run(`credentials remove ${id}`);
    expect(kept.stderr).toContain('"crm" in b.json, "crm" in stored would stop');
    expect((await cli.json(`credentials remove ${id} --yes`)).agents).toEqual(['b.json', 'stored']);
  });

  test.each(['store', 'folder'])('over REST still gives 204, for agents in a %s', async (kind) => {
    const { url } = await mcpServer();
    const api = inProcess({ ...LOCAL, ...(kind === 'folder' && { agentsDir: tempDir() }) });
    async function removeUsed(agent, query) {
      const { body } = await api.post('/credentials', { type: 'httpBearerAuth', url, secret: 'x' });
      await api.create(agent, using(url, body.id));
      return api.send('DELETE', `/credentials/${body.id}${query}`);
    }
    const plain = await removeUsed('sales team', '');
    expect([plain.status, plain.headers.get('patchbay-used-by')]).toEqual([204, 'sales%20team']);
    const { body } = await removeUsed('b', '?report=true');
    expect(body).toEqual({ agents: ['b'], revoked: false, warnings: [] });
  });

  test('revokes the grant, and only warns when the provider is down', async () => {
    const oauth = await oauthServers();
    const { builder } = workbench();
    async function logIn() {
      await oauth.logIn(builder, { url: oauth.url });
      return (await builder.credentials.list())[0].id;
    }
    const id = await logIn();
    const headers = { authorization: `Bearer ${oauth.issued[0].access_token}` };
    expect((await fetch(oauth.url, { headers })).status).not.toBe(401);
    expect(await builder.credentials.remove(id)).toMatchObject({ revoked: true, warnings: [] });
    expect((await fetch(oauth.url, { headers })).status).toBe(401);

    const second = await logIn();
    oauth.issuer.close();
    expect(codes((await builder.credentials.remove(second)).warnings)).toEqual(['not_revoked']);
    expect(await builder.credentials.list()).toEqual([]);
  });

  test('sends no token to a revocation URL that the guard refuses', async () => {
    const [server, inside] = [await mcpServer(), await listenFetch(() => new Response())];
    const secret = {
      client: { clientId: 'c' },
      tokens: { accessToken: MARKER },
      server: { url: server.origin, metadata: { revocation_endpoint: inside.url } },
    };
    const held = { id: 'c', name: 'c', type: 'mcpOAuth2Api', bindings: [{ url: server.url }] };
    const credentials = {
      list: async () => [held],
      get: async () => ({ ...held, secret }),
      save: async () => {},
      remove: async () => {},
    };
    const remove = (...allowHosts) =>
      workbench({}, { credentials, network: { allowHosts } }).builder.credentials.remove('c');
    expect(codes((await remove(server.host)).warnings)).toEqual(['not_revoked']);
    expect(inside.requests).toEqual([]);
    expect((await remove(server.host, inside.host)).revoked).toBe(true);
  });
});

describe('replacing', () => {
  test('tries the value at a server that uses it, and repeats none of it', async () => {
    const { url } = await mcpServer({ token: 'right' });
    const api = inProcess(LOCAL);
    const { body } = await api.post('/credentials', {
      type: 'httpBearerAuth',
      url,
      secret: 'right',
    });
    await api.create('a', using(url, body.id));
    const put = (change) => api.send('PUT', `/credentials/${body.id}`, change);
    const wrong = await put({ secret: MARKER });
    expect(codes(wrong.body.warnings)).toEqual(['credential_failed']);
    expect(wrong.text).not.toContain(MARKER);
    expect((await put({ secret: 'right' })).body).toMatchObject({ triedAt: 'crm', warnings: [] });
    expect((await put({ secret: MARKER, verify: false })).body.warnings).toEqual([]);
    expect((await put({ secret: 'right', merge: true })).body.warnings).toEqual([]);
    expect((await put({ secret: 'right', drop: ['A'] })).body.code).toBe('invalid_input');
  });

  test('keeps the headers that are not named, and drops those that it is told to', async () => {
    const { url, requests } = await mcpServer();
    const api = inProcess(LOCAL);
    const secret = 'X-One: first\nX-Two: second';
    const { body } = await api.post('/credentials', {
      type: 'httpMultipleHeadersAuth',
      url,
      secret,
    });
    await api.create('a', { mcpServers: [{ name: 'crm', url, credential: body.id }] });
    const put = async (change) => (await api.send('PUT', `/credentials/${body.id}`, change)).body;
    async function sentAfter(change) {
      expect(await put(change)).toMatchObject({ triedAt: 'crm', warnings: [] });
      const headers = new Headers(requests.at(-1).headers);
      return [headers.get('x-one'), headers.get('x-two')];
    }
    expect(await sentAfter({ secret: 'x-one: third' })).toEqual(['third', 'second']);
    for (const drop of [['X-Other'], ['X-One', 'X-Two']]) {
      expect(await put({ drop })).toMatchObject({ code: 'invalid_input' });
    }
    expect(await sentAfter({ drop: ['x-two'] })).toEqual(['third', null]);
  });

  test('keeps the variables that are not named; and a name can change', async () => {
    const { builder } = workbench();
    const added = await builder.credentials.add({ type: 'environment', secret: 'A=1\nB=2' });
    await builder.credentials.replace(added.id, { secret: 'B=4' });
    await expect(builder.credentials.replace(added.id, { drop: ['C'] })).rejects.toThrow(
      'only A, B',
    );

    const cli = project();
    const { id } = await cli.json('credentials add --type environment', { input: 'A=1\nB=2' });
    const replaced = await cli.json(`credentials replace ${id} --merge`, { input: 'C=3' });
    expect(replaced).toMatchObject({ id, warnings: [] });
    await cli.run(`credentials rename ${id} Ours`);
    expect((await cli.json('credentials list')).credentials).toMatchObject([{ id, name: 'Ours' }]);
  });

  test('a variable that a merge keeps stays marked as no secret', () => {
    const secret = { variables: { A: '1', B: '2' }, notSecret: ['A', 'B'] };
    const given = { variables: { B: '3', C: '4' }, notSecret: ['C'] };
    expect(mergeSecrets({ type: 'environment', secret }, given)).toEqual({
      variables: { A: '1', B: '3', C: '4' },
      notSecret: ['A', 'C'],
    });
  });

  test("rotates a machine client's secret, and does not go on with the old token", async () => {
    const client = {
      client_id: 'machine',
      client_secret: MARKER,
      grant_types: ['client_credentials'],
      redirect_uris: [],
      response_types: [],
    };
    const { url } = await oauthServers({ clients: [client] });
    const cli = project();
    const add = `credentials add --type mcpOAuth2Api --client-id machine --url ${url}`;
    const { id } = await cli.json(add, { input: MARKER });
    await cli.run(`add ${url} --name crm`);
    const rotate = (input) => cli.json(`credentials replace ${id}`, { input });
    expect(codes((await rotate('wrong\n')).warnings)).toEqual(['credential_failed']);
    expect(await rotate(`${MARKER}\n`)).toMatchObject({ triedAt: 'crm', warnings: [] });
  });
});

test('REST shows no key that stands in the path of a binding', async () => {
  const key = 'Zk3xQ9vLm27RtYb8Wc41NpHs';
  const [rest, type] = [inProcess(), 'httpBearerAuth'];
  const url = `https://crm.example/${key}/mcp`;
  const { id } = (await rest.post('/credentials', { type, url, secret: MARKER })).body;
  const need = { credentialType: type, url: 'https://crm.example/other' };
  await rest.post('/agents/a/tools/ask_credential', need);
  for (const { body } of [
    await rest.get('/credentials'),
    await rest.get('/requests'),
    await rest.send('PUT', `/credentials/${id}`, { name: 'CRM' }),
  ]) {
    expect(JSON.stringify(body)).toContain('https://crm.example/[REDACTED]/mcp');
    expect(JSON.stringify(body)).not.toContain(key);
  }
});
