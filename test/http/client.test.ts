import { join } from 'node:path';
import { build } from 'esbuild';
import { ClientError, createClient } from '../../src/http/client/index.js';
import { append } from '../support/builder.js';
import { root } from '../support/needs.js';
import { clientOf, inProcess } from '../support/rest.js';
import { deadUrl, mcpServer } from '../support/servers.js';

test('an agent is built, changed, undone and removed through the client', async () => {
  const { url } = await mcpServer({ token: 'key' });
  const { agents, credentials, verify } = clientOf(inProcess());
  const { id: credential } = await credentials.add({ type: 'httpBearerAuth', url, secret: 'key' });
  expect(await verify({ url, credential })).toMatchObject({ ok: true });
  await agents.create('a b');
  const { etag } = await agents.read('a b');
  const add = [append({ name: 's', url, credential })];
  expect(await agents.patch('a b', add, { etag, dryRun: true })).toHaveProperty('diff');
  await agents.patch('a b', add, { etag });
  await expect(agents.patch('a b', add, { etag })).rejects.toMatchObject({ code: 'stale_hash' });
  expect((await credentials.uses(credential)).agents).toEqual([{ agent: 'a b', servers: ['s'] }]);
  await agents.undo('a b');
  expect((await credentials.remove(credential)).agents).toEqual([]);
  expect(await agents.remove('a b')).toBeUndefined();
  expect((await agents.list({ q: 'a' })).agents).toEqual([]);
});

test('a refusal, a proxy and a stopped server each give an error with a code', async () => {
  const refusal = await clientOf(inProcess(), 'wrong')
    .agents.list()
    .catch((error) => error);
  expect(refusal).toBeInstanceOf(ClientError);
  expect(refusal).toMatchObject({ status: 401, code: 'unauthorized', hint: expect.any(String) });
  const baseUrl = await deadUrl();
  const fetch = async () => new Response('<h1>Bad Gateway</h1>', { status: 502 });
  await expect(createClient({ baseUrl, fetch }).servers()).rejects.toMatchObject({
    status: 502,
    code: 'server_error',
  });
  await expect(createClient({ baseUrl }).servers()).rejects.toMatchObject({
    status: 0,
    code: 'unreachable',
  });
});

test('the client bundles for a browser, without zod or the core', async () => {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [join(root, 'src/http/client/index.ts')],
    bundle: true,
    write: false,
    metafile: true,
  });
  const others = Object.keys(metafile.inputs).filter(
    (input) => !/src\/http\/client\/|eventsource-parser/.test(input),
  );
  expect(others).toEqual([]);
});

test('OpenAPI tells the kinds of request apart, and types entries and what verify takes', async () => {
  const reply = await inProcess().handler.fetch(new Request('http://localhost/openapi.json'));
  const { components, paths } = await reply.json();
  const { Request: request, AgentConfig, VerifyInput } = components.schemas;
  expect(Object.keys(request.discriminator.mapping).sort()).toEqual(
    'approval consent credential elicitation question'.split(' '),
  );
  expect(AgentConfig.properties.mcpServers.items.$ref).toMatch(/ServerEntry$/);
  expect(JSON.stringify(paths['/v1/verify'].post.requestBody)).toContain('VerifyInput');
  expect(VerifyInput.properties.url).toEqual({ type: 'string' });
});
