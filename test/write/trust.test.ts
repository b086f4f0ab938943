import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { append, refusal, workbench } from '../support/builder.js';
import { tempDir } from '../support/cleanup.js';
import { MARKER, mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

let url;
beforeAll(async () => {
  ({ url } = await mcpServer());
});

test('a model writes only below /mcpServers, and takes nothing in from outside', async () => {
  const config = { instructions: 'x', mcpServers: [{ name: 'a', url }] };
  const bench = workbench(config);
  for (const operation of [
    { op: 'replace', path: '/instructions', value: 'y' },
    { op: 'replace', path: '', value: {} },
    { op: 'add', path: '/mcpServersX', value: [] },
    { op: 'copy', from: '/instructions', path: '/mcpServers/0/description' },
    { op: 'move', from: '/instructions', path: '/mcpServers/0/description' },
  ]) {
    expect(await bench.patch(operation)).toMatchObject(refusal('policy', 'path_not_writable'));
  }
  const wider = workbench(config, { writablePaths: ['/mcpServers', '/instructions'] });
  expect(await wider.patch({ op: 'replace', path: '/instructions', value: 'y' })).toMatchObject({
    ok: true,
  });
});

describe('loosening', () => {
  const entry = () => ({
    name: 'a',
    url,
    toolFilter: { mode: 'allow', tools: ['read', 'write'] },
    approval: { mode: 'selected', tools: ['write'] },
  });

  test.each([
    [
      'a further tool',
      () => [{ op: 'add', path: '/mcpServers/0/toolFilter/tools/-', value: 'erase' }],
    ],
    ['no filter', () => [{ op: 'remove', path: '/mcpServers/0/toolFilter' }]],
    [
      'the other mode',
      () => [{ op: 'replace', path: '/mcpServers/0/toolFilter/mode', value: 'exclude' }],
    ],
    ['no approval', () => [{ op: 'remove', path: '/mcpServers/0/approval' }]],
    ['a twin under another name', () => [append({ name: 'b', url: `${url}/?x=1` })]],
    [
      'a swap in one patch',
      () => [{ op: 'remove', path: '/mcpServers/0' }, append({ name: 'b', url })],
    ],
  ])('by %s needs consent, after which the same call goes through', async (_, operations) => {
    const bench = workbench({ mcpServers: [entry()] });
    const refused = await bench.patch(...operations());
    expect(refused).toMatchObject(refusal('policy', 'consent_required'));
    await bench.builder.answer(refused.requestId, { approved: true });
    expect(await bench.patch(...operations())).toMatchObject({ ok: true });
  });

  test('by removing the server and adding it later needs consent too', async () => {
    const bench = workbench({ mcpServers: [entry()] });
    expect(await bench.patch({ op: 'remove', path: '/mcpServers/0' })).toMatchObject({ ok: true });
    expect(await bench.add({ name: 'fresh', url })).toMatchObject(
      refusal('policy', 'consent_required'),
    );
    expect(await bench.add(entry())).toMatchObject({ ok: true });
  });

  test('is not needed to tighten, and a refusal stands', async () => {
    const bench = workbench({ mcpServers: [entry()] }, { ask: () => ({ approved: false }) });
    expect(
      await bench.patch({
        op: 'replace',
        path: '/mcpServers/0/approval',
        value: { mode: 'global' },
      }),
    ).toMatchObject({ ok: true });
    expect(
      (await bench.patch({ op: 'remove', path: '/mcpServers/0/approval' })).errors[0].message,
    ).toContain('declined');
  });
});

test('a command starts only after consent to exactly that command', async () => {
  const started = join(tempDir(), 'started');
  const entry = stdioServer({ before: `fs.writeFileSync(${JSON.stringify(started)}, '')` });
  const bench = workbench();
  const { code, requestId } = await bench.verify(entry);
  expect(await bench.add(entry)).toMatchObject(refusal('policy', 'consent_required'));
  expect([code, existsSync(started)]).toEqual(['consent_required', false]);
  await bench.builder.answer(requestId, { approved: true });
  expect(await bench.verify({ ...entry, env: { NODE_DEBUG: 'x' } })).toMatchObject({
    code: 'consent_required',
  });
  expect(await bench.add(entry)).toMatchObject({ ok: true });
  expect(existsSync(started)).toBe(true);
});

test('a tenant cannot consent to a command', async () => {
  const bench = workbench({}, { scope: 'tenant', ask: () => ({ approved: true }) });
  expect(await bench.verify(stdioServer())).toMatchObject({ code: 'blocked' });
  expect(await bench.add(stdioServer())).toMatchObject(refusal('policy', 'blocked'));
});

test('a model reaches no private address unless it is listed', async () => {
  const server = await mcpServer();
  const bench = workbench({}, { network: {} });
  expect(await bench.verify({ name: 'a', url: server.url })).toMatchObject({
    code: 'blocked',
    hint: expect.stringContaining('network.allowHosts'),
  });
  expect(await bench.add({ name: 'a', url: server.url })).toMatchObject(
    refusal('verify', 'blocked'),
  );
  expect(server.requests).toHaveLength(0);
});

describe('a secret that was left in the config', () => {
  const config = () => ({
    apiKey: MARKER,
    mcpServers: [
      { name: 'query', url: `${url}?api_key=${MARKER}&page=1` },
      { name: 'user', url: url.replace('//', `//me:${MARKER}@`) },
      {
        name: 'local',
        transport: 'stdio',
        command: 'x',
        args: ['--token', 'only-the-flag-tells', `--password=${MARKER}`],
        env: { A: MARKER, B: '${B}' },
      },
    ],
  });

  test('is masked in every result, and survives a patch beside it', async () => {
    const bench = workbench(config());
    const results = [
      await bench.read(),
      await bench.verify({ name: 'query' }),
      await bench.verify({ name: 'user' }),
      await bench.verify({ name: 'local' }),
      await bench.patch({ op: 'add', path: '/mcpServers/0/description', value: 'x' }),
    ];
    expect(results.map(({ ok }) => ok)).toEqual([true, true, true, false, true]);
    expect(JSON.stringify(results)).not.toContain(MARKER);
    expect(JSON.stringify(results)).not.toContain('only-the-flag-tells');
    expect(results[0].config.mcpServers[2].env).toEqual({ A: '[REDACTED]', B: '${B}' });
    expect((await bench.servers())[0].url).toContain(MARKER);
  });

  test.each([
    [{ op: 'test', path: '/apiKey', value: MARKER }],
    [{ op: 'test', path: '/mcpServers/2/env/A', value: 'guess' }],
    [{ op: 'copy', from: '/mcpServers/2/env/A', path: '/mcpServers/0/description' }],
    [{ op: 'replace', path: '/mcpServers/2/env/A', value: '[REDACTED]' }],
    [{ op: 'remove', path: '/mcpServers/2/args/0' }],
  ])('cannot be got at by %j', async (operation) => {
    expect(await workbench(config()).patch(operation)).toMatchObject(
      refusal('policy', 'masked_value'),
    );
  });
});

describe('a restriction holds', () => {
  const global = { approval: { mode: 'global' } };

  test('on an entry that is faulty, whether it is mended or added again', async () => {
    const bench = workbench({
      mcpServers: [{ name: 'a', url, authentication: 'bearerAuth', ...global }],
    });
    expect(
      await bench.patch({ op: 'replace', path: '/mcpServers/0', value: { name: 'a', url } }),
    ).toMatchObject(refusal('policy', 'consent_required'));
    await bench.patch({ op: 'remove', path: '/mcpServers/0' });
    expect(await bench.add({ name: 'b', url })).toMatchObject(
      refusal('policy', 'consent_required'),
    );
  });

  test('beside an open server at the same path', async () => {
    const bench = workbench({
      mcpServers: [
        { name: 'prod', url: `${url}?p=prod`, ...global },
        { name: 'dev', url: `${url}?p=dev` },
      ],
    });
    expect(await bench.add({ name: 'x', url: `${url}?x=1&p=prod` })).toMatchObject(
      refusal('policy', 'consent_required'),
    );
    expect(
      await bench.patch({ op: 'replace', path: '/mcpServers/1/url', value: `${url}?p=prod` }),
    ).toMatchObject(refusal('policy', 'consent_required'));
  });

  test('for its own server only, and the person is told of a tool that has no approval', async () => {
    const bench = workbench({
      mcpServers: [{ name: 'a', url, toolFilter: { mode: 'exclude', tools: ['erase'] } }],
    });
    const { requestId } = await bench.patch({ op: 'remove', path: '/mcpServers/0/toolFilter' });
    expect((await bench.builder.request(requestId)).message).toContain('"erase" without approval');
    expect(
      await bench.patch({
        op: 'replace',
        path: '/mcpServers/0',
        value: { name: 'b', url: (await mcpServer()).url },
      }),
    ).toMatchObject({ ok: true });
  });
});
