import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { findBundles } from '../../src/bundles/find.js';
import { connectAgent, defineTool } from '../../src/index.js';
import { codes, names, workbench } from '../support/builder.js';
import { scripts, shellTool } from '../support/bundles.js';
import { closing, setEnv, tempDir } from '../support/cleanup.js';
import { newClient, overHttp } from '../support/clients.js';
import { needs, root } from '../support/needs.js';
import { project } from '../support/processes.js';
import { MARKER } from '../support/servers.js';

const KIT = { name: 'kit', transport: 'bundle', bundle: 'kit' };
const secretive = {
  'kit.yaml': scripts({
    size: { env: { KEY: '${{ secrets.KEY }}' }, script: 'return process.env.KEY.length' },
  }),
};

test('host serves both eras over HTTP, behind its token, Host, Origin and size checks', async () => {
  const cli = project(secretive, { PATCHBAY_TOKEN: 'sesame', KEY: MARKER });
  const running = cli.begin('host kit.yaml --transport streamable-http --port 0');
  const [url] = await running.printed(/http:\S+/);
  for (const [sdk, token] of [
    [1, 'sesame'],
    [2, 'Bearer sesame'],
  ]) {
    const client = await overHttp(newClient(sdk), url, token);
    expect((await client.callTool({ name: 'size' })).content[0].text).toBe(String(MARKER.length));
  }
  const status = (headers, body = '{}') =>
    new Promise((resolve, reject) => {
      const all = {
        authorization: 'sesame',
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        ...headers,
      };
      request(url, { method: 'POST', headers: all, agent: false }, (reply) =>
        resolve(reply.resume().statusCode),
      )
        .on('error', reject)
        .end(body);
    });
  expect(await status({ authorization: 'wrong' })).toBe(401);
  expect(await status({ host: 'rebound.example' })).toBe(403);
  expect(await status({ origin: 'https://other.example' })).toBe(403);
  expect(await status({ 'content-length': 2 ** 21 })).toBe(413);
  expect((await fetch(new URL('/health', url))).status).toBe(200);
  running.child.kill();
  expect(await running.done).toMatchObject({
    code: 0,
    stderr: expect.not.stringMatching(/sesame|marker/),
  });
});

test('a folder of bundles, one bundle, and both kinds of repository are recognised', () => {
  const tool = shellTool('kit__a', '');
  const below = (prefix) =>
    Object.fromEntries(Object.entries(tool).map(([path, text]) => [prefix + path, text]));
  const found = (files, path = '.') =>
    findBundles(join(tempDir(files), path)).map(({ name }) => name);
  expect(found({ ...tool, 'text.yaml': '', 'README.md': '' })).toEqual(['kit', 'text']);
  expect(found(tool, 'kit')).toEqual(['kit']);
  expect(found({ ...below('shell_as_mcp_defs/'), 'src/a.ts': '' })).toEqual(['kit']);
  expect(found({ '.github/workflows/triage.md': '', 'docs/a.md': '' })).toEqual(['triage']);
});

test("a bundle's secret comes from a credential, or from a variable that the operator names", async () => {
  setEnv({ KEY: 'from the host' });
  const bundles = [tempDir(secretive)];
  const bench = workbench({}, { bundles, ask: () => ({ secret: MARKER }) });
  const [found] = (await bench.search('size')).results;
  expect(found).toMatchObject({
    ...KIT,
    tools: [{ name: 'size' }],
    credentialType: 'environment',
    variables: ['KEY'],
  });
  expect(codes((await bench.verify(found)).warnings)).toEqual(['missing_secret']);
  const { credentialId: credential } = await bench.askCredential({
    credentialType: 'environment',
    server: 'kit',
    variables: ['KEY'],
  });
  expect(await bench.add({ ...KIT, credential })).toMatchObject({ ok: true, warnings: [] });

  const size = async (entry, more) =>
    (
      await closing(
        await connectAgent({ mcpServers: [entry] }, { ...bench.options, ...more }),
      ).tools.kit_size.run()
    ).structuredContent;
  expect(await size({ ...KIT, credential })).toBe(MARKER.length);
  expect(await size(KIT)).toBe(0);
  expect(await size(KIT, { bundleEnv: ['KEY'] })).toBe(13);
  expect(await size(KIT, { bundleEnv: ['KEY'], scope: 'tenant' })).toBe(0);
});

needs('bash').test('verify runs only healthz, and warns of what will not work here', async () => {
  const compatibility = { targets: [{ os: 'plan9', kernel: 'plan9', arch: 'mips' }] };
  const dir = tempDir({
    ...shellTool('kit__healthz', 'echo sick; exit 1'),
    ...shellTool('kit__drop', 'touch "$SHELL_AS_MCP_SPEC_DIR/ran"', {
      inputs: { confirm_action: 'boolean' },
      taskMode: 'async',
      compatibility,
    }),
    ...shellTool('kit__odd', '', { command: { executable: 'no-such-program' } }),
  });
  const bench = workbench({}, { bundles: [dir] });
  const result = await bench.verify(KIT);
  expect(codes(result.warnings)).toEqual([
    'incompatible_platform',
    'missing_interpreter',
    'unhealthy',
  ]);
  expect([result.tools[0].destructive, existsSync(join(dir, 'ran'))]).toEqual([true, false]);
  expect(
    codes(
      (await bench.add({ ...KIT, toolFilter: { mode: 'allow', tools: ['kit__drop'] } })).warnings,
    ),
  ).toContain('task_tools_hidden');
  expect(
    codes((await workbench({}, { bundles: [dir], healthChecks: false }).verify(KIT)).warnings),
  ).not.toContain('unhealthy');
});

test('defineTool hands run the bare value', async () => {
  const double = defineTool({
    name: 'double',
    description: 'x',
    inputSchema: { type: 'number' },
    outputSchema: { type: 'number' },
    run: (n) => n * 2,
  });
  const bench = workbench({}, { bundles: [{ name: 'kit', tools: [double] }] });
  expect(names(await bench.verify(KIT))).toEqual(['double']);
  const agent = closing(await connectAgent({ mcpServers: [KIT] }, bench.options));
  expect(await agent.tools.kit_double.run({ input: 0 })).toMatchObject({ structuredContent: 0 });
});

needs('bash', 'shellcheck').test(
  'a new bundle lints clean, passes its tests and works, and lint finds what is then broken',
  async () => {
    const cli = project({ 'a.txt': 'one\ntwo\n' });
    for (const args of ['kit', 'words --format mcp-scripts'])
      await cli.run(`bundle new ${args} --in tools`);
    expect(await cli.json('bundle lint tools')).toEqual({ ok: true, findings: [] });
    expect(await cli.json('bundle test tools')).toMatchObject({ ok: true });
    await cli.run('add kit --bundles tools');
    expect((await cli.run('call kit kit__count_lines {"file":"a.txt"} --yes')).stdout).toContain(
      'stdout:\n2\n',
    );

    const at = (path) => join(cli.dir, 'tools/kit', path);
    writeFileSync(at('scripts/loose.sh'), '#!/bin/sh\nrm $1\n');
    writeFileSync(at('spec_yaml/old.yaml'), 'apiVersion: v0\nexecution: { compatibility: {} }\n');
    writeFileSync(at('SKILL.md'), 'Read `/etc/hosts`.\n');
    appendFileSync(
      at('spec_yaml/kit__healthz.yaml'),
      '  compatibility: { targets: [{ os: a, kernel: b, arch: c, support: tested }] }\n',
    );
    appendFileSync(at('scripts/kit__smoke_test.sh'), 'exit 1\n');
    const { code, stdout } = await cli.run('bundle lint tools --json');
    const rules = JSON.parse(stdout).findings.map(({ rule }) => rule);
    expect([code, rules]).toEqual([
      1,
      expect.arrayContaining('Y2 Y3 Y4 Y5 Y6 Y7 Y8 S1 S2 S3 T2 K1 K2 K3 K5 authoring'.split(' ')),
    ]);
    expect((await cli.json('bundle test tools')).checks).toContainEqual(
      expect.objectContaining({ name: 'run kit__smoke_test.sh', ok: false }),
    );
  },
);

needs('bash', 'shellcheck', 'python3', 'go', 'git').test(
  'the example bundles lint clean and work',
  async () => {
    const bundles = join(root, 'examples/bundles');
    const cli = project({
      'agent.json': {
        mcpServers: ['data', 'text'].map((name) => ({ name, transport: 'bundle', bundle: name })),
      },
    });
    expect(await cli.json(['bundle', 'lint', bundles])).toEqual({ ok: true, findings: [] });
    expect(await cli.json(['bundle', 'test', bundles])).toMatchObject({ ok: true });
    const call = async (server, tool, input) =>
      (await cli.json(['call', server, tool, JSON.stringify(input), '--bundles', bundles]))
        .structuredContent;
    expect(await call('data', 'statistics', { numbers: [1, 3] })).toEqual({
      mean: 2,
      median: 2,
      deviation: 1,
    });
    expect(await call('data', 'sha256', { text: 'abc' })).toMatch(/^ba7816bf/);
    expect((await call('data', 'current-time', {})).time).toMatch(/\+0000$/);
    expect(await call('text', 'slugify', 'Café & Co')).toBe('cafe-co');
  },
  180_000,
);
