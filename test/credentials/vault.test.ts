import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { workbench } from '../support/builder.js';
import { project } from '../support/processes.js';
import { MARKER, mcpServer } from '../support/servers.js';

let server;
beforeAll(async () => {
  server = await mcpServer({ token: MARKER });
});

const store = async (cli, input = MARKER, ...flags) =>
  (
    await cli.json(
      [
        'credentials',
        'add',
        '--type',
        'httpBearerAuth',
        '--name',
        'n',
        '--url',
        server.url,
        ...flags,
      ],
      {
        input,
      },
    )
  ).id;
const verified = (cli, id, env) => cli.json(['verify', server.url, '--credential', id], { env });

test.each([
  ['httpBearerAuth', `  Bearer Bearer ${MARKER}\r\n`],
  ['httpBearerAuth', { token: MARKER }],
  ['httpHeaderAuth', `Authorization: Bearer Bearer ${MARKER}\n`],
  ['httpHeaderAuth', { name: 'Authorization', value: `Bearer ${MARKER}` }],
  [
    'httpMultipleHeadersAuth',
    {
      headers: {
        values: [
          { name: 'X-Team', value: 'a' },
          { name: 'Authorization', value: `Bearer ${MARKER}` },
        ],
      },
    },
  ],
])('%s takes %j', async (type, secret) => {
  const bench = workbench();
  const { id } = await bench.builder.credentials.add({ type, url: server.url, secret });
  expect(await bench.verify({ name: 'a', url: server.url, credential: id })).toMatchObject({
    ok: true,
  });
});

test.each([
  ['httpBearerAuth', `${MARKER}\r\nX-Evil: 1`, /line break/],
  ['httpBearerAuth', 'Bearer ', /empty/],
  ['httpBearerAuth', `“${MARKER}”`, /cannot carry/],
  ['httpBearerAuth', { token: { env: 'PATCHBAY_SECRET_KEY' } }, /cannot come from/],
  ['httpHeaderAuth', { name: 'X Key', value: MARKER }, /name/],
  ['httpHeaderAuth', `Host: ${MARKER}`, /set by the transport/],
  ['httpMultipleHeadersAuth', `A: ${MARKER}\na: 2`, /twice/],
])('%s refuses %j without repeating it', async (type, secret, message) => {
  const { credentials } = workbench().builder;
  const error = await credentials.add({ type, url: server.url, secret }).catch((caught) => caught);
  expect(error.message).toMatch(message);
  expect([error.message.includes(MARKER), await credentials.list()]).toEqual([false, []]);
});

test('the generated key is private, and a wrong or lost key resets nothing', async () => {
  const cli = project();
  const id = await store(cli);
  const keyFile = join(cli.home, 'secret.key');
  expect(statSync(keyFile).mode & 0o777).toBe(0o600);
  const key = readFileSync(keyFile, 'utf8');
  expect(await verified(cli, id, { PATCHBAY_SECRET_KEY: 'another' })).toMatchObject({
    code: 'wrong_key',
  });
  rmSync(keyFile);
  expect(await store(cli)).toBeUndefined();
  expect(await verified(cli, id, { PATCHBAY_SECRET_KEY: key.trim() })).toMatchObject({ ok: true });
});

test('a damaged store is an error, and is left as it is', async () => {
  const cli = project({ '.home/patchbay.db': 'not a database '.repeat(500) });
  expect(await cli.json('credentials list')).toMatchObject({
    code: 'store_error',
    error: expect.stringContaining('damaged'),
  });
  expect(cli.read('.home/patchbay.db')).toBe('not a database '.repeat(500));
});

test('a binding that was altered in the store does not decrypt', async () => {
  const other = await mcpServer();
  const bench = workbench();
  const id = await bench.bearer(server.url, MARKER);
  const key = { scope: 'default', kind: 'credential', id };
  const { value } = await bench.options.store.get(key);
  await bench.options.store.commit([{ ...key, value: value.replaceAll(server.url, other.url) }]);
  expect(await bench.verify({ name: 'a', url: other.url, credential: id })).toMatchObject({
    code: 'store_error',
  });
  expect(other.requests).toHaveLength(0);
});

test('the key can be rotated, to a generated one or a given one', async () => {
  const cli = project();
  const id = await store(cli);
  const old = cli.read('.home/secret.key');
  expect(await cli.json('credentials rotate-key')).toEqual({ ok: true, credentials: 1 });
  expect(await verified(cli, id)).toMatchObject({ ok: true });
  expect(await verified(cli, id, { PATCHBAY_SECRET_KEY: old.trim() })).toMatchObject({
    code: 'wrong_key',
  });
  await cli.run('credentials rotate-key', { env: { PATCHBAY_NEW_SECRET_KEY: 'a new phrase' } });
  expect(await verified(cli, id, { PATCHBAY_SECRET_KEY: 'a new phrase' })).toMatchObject({
    ok: true,
  });
});

test('a value can be replaced by a reference to a variable, which a tenant cannot do', async () => {
  const cli = project();
  const id = await store(cli, 'wrong');
  await cli.run(`credentials replace ${id} --from-env CI_TOKEN`);
  expect(await verified(cli, id)).toMatchObject({
    code: 'auth_required',
    error: expect.stringContaining('$CI_TOKEN'),
  });
  expect(await verified(cli, id, { CI_TOKEN: MARKER })).toMatchObject({ ok: true });
  await expect(
    workbench({}, { scope: 'tenant' }).bearer(server.url, { token: { env: 'HOME' } }),
  ).rejects.toThrow('Only the operator');
});

test('removing a credential that the config uses warns first', async () => {
  const cli = project();
  const id = await store(cli);
  writeFileSync(
    join(cli.dir, 'agent.json'),
    JSON.stringify({ mcpServers: [{ name: 'crm', url: server.url, credential: id }] }),
  );
  expect(await cli.json(`credentials remove ${id}`)).toMatchObject({
    code: 'credential_in_use',
    error: expect.stringContaining('"crm"'),
  });
  await cli.run(`credentials remove ${id} --yes`);
  expect(await cli.json('credentials list')).toEqual({ credentials: [] });
});
