import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { append } from '../support/builder.js';
import { needs, root } from '../support/needs.js';
import { BIN, node, project, start } from '../support/processes.js';
import { mcpServer } from '../support/servers.js';

const patchFor = (name) => ({
  input: JSON.stringify([append({ name, url: 'https://a.example/mcp' })]),
});

test('twenty processes that write one file at once lose nothing', async () => {
  const cli = project({ 'agent.json': { mcpServers: [] } });
  const wanted = Array.from({ length: 20 }, (_, i) => `s${i}`);
  const results = await Promise.all(
    wanted.map((name) => cli.json('patch - --no-verify', patchFor(name))),
  );
  expect(results.filter(({ ok }) => !ok)).toEqual([]);
  expect(
    cli
      .servers()
      .map(({ name }) => name)
      .sort(),
  ).toEqual(wanted.sort());
  expect((await cli.json('history --limit 50')).revisions).toHaveLength(20);
});

test('a writer killed at any point leaves a whole file with all that it was told, and blocks nobody', async () => {
  const { url } = await mcpServer();
  const cli = project({
    'agent.json': { padding: 'x'.repeat(100_000), n: 0, mcpServers: [{ name: 'a', url }] },
  });
  const writer = `
    import { configFile, createBuilder } from '${pathToFileURL(join(root, 'dist/index.js'))}';
    const { tools } = createBuilder({ results: 'full', config: configFile('agent.json'), writablePaths: ['/n'] });
    for (;;) {
      const { config, configHash } = await tools.read_config.run();
      const operations = [{ op: 'replace', path: '/n', value: config.n + 1 }];
      const result = await tools.patch_config.run({ operations, baseConfigHash: configHash });
      if (!result.ok) throw new Error(JSON.stringify(result));
      console.log(result.config.n);
    }`;
  for (let round = 0; round < 6; round++) {
    const running = node(['--input-type=module', '-e', writer], { cwd: cli.dir, env: cli.env });
    await running.printed(/^\d+\n/);
    await sleep(round * 7);
    running.child.kill('SIGKILL');
    const accepted = Number((await running.done).stdout.trim().split('\n').at(-1));
    expect([accepted, accepted + 1]).toContain(JSON.parse(cli.read()).n);
  }
  expect(await cli.json('patch - --no-verify', patchFor('b'))).toMatchObject({ ok: true });
  expect(readdirSync(cli.dir).sort()).toEqual(['.home', 'agent.json']);
  expect((await cli.json('history --limit 5000')).revisions).toHaveLength(
    JSON.parse(cli.read()).n + 1,
  );
});

needs('bash').test('a disk that takes no more gives a plain error and keeps the file', async () => {
  const cli = project({ 'agent.json': { padding: 'x'.repeat(600_000) } });
  const before = cli.read();
  // A limit on the size of files makes a write fail midway, as a full disk does.
  const args = [
    '-c',
    'trap "" XFSZ; ulimit -f 300; exec "$@"',
    '-',
    process.execPath,
    BIN,
    'patch',
    '-',
    '--no-verify',
  ];
  const { code, stderr } = await start('bash', args, {
    cwd: cli.dir,
    env: cli.env,
    ...patchFor('a'),
  }).done;
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/Cannot write .*agent\.json \(EFBIG\)/),
  ]);
  expect(cli.read()).toBe(before);
  expect((await cli.json('history')).revisions).toEqual([]);
});

needs('bash').test('a read-only folder gives a plain error and keeps the file', async () => {
  const cli = project({ 'locked/agent.json': '{}' });
  mkdirSync(cli.home);
  // Root ignores permissions unless it gives up that right.
  const asUser = process.getuid() === 0 ? 'setpriv --bounding-set=-dac_override' : '';
  const script = `chmod 555 locked; ${asUser} "$@"; code=$?; chmod 755 locked; exit $code`;
  const args = [
    '-c',
    script,
    '-',
    process.execPath,
    BIN,
    'patch',
    '-',
    '--no-verify',
    '--config',
    'locked/agent.json',
  ];
  const { code, stderr } = await start('bash', args, {
    cwd: cli.dir,
    env: cli.env,
    ...patchFor('a'),
  }).done;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/EACCES.*permissions/)]);
  expect(readFileSync(join(cli.dir, 'locked/agent.json'), 'utf8')).toBe('{}');
});
