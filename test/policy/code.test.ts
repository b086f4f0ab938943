// The code that a server runs is pinned, as its tools are.
import { appendFileSync, chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { closing, setEnv, tempDir } from '../support/cleanup.js';
import { needs } from '../support/needs.js';
import { answeringCode, npmRegistry, PYTHON_SERVER, pythonIndex } from '../support/packages.js';
import { bay } from '../support/patchbay.js';
import { project } from '../support/processes.js';

const BUNDLE = {
  'words.yaml': 'mcp-scripts:\n  hello:\n    description: Greets.\n    run: echo hi\n',
};
const entryOf = (line) => {
  const [command, ...args] = line.split(' ');
  return { name: 's', transport: 'stdio', command, args };
};

/** `wombat` answers with its version, that of its dependency, and its arguments. */
const ECOSYSTEMS = {
  async npm() {
    const registry = await npmRegistry();
    const more = { bin: { wombat: 'index.js' }, dependencies: { burrow: '^1' } };
    function release(version, salt = '') {
      registry.publish('burrow', version, `module.exports = '${version}'; ${salt}`);
      const answer = `['${version}', require('burrow'), ...process.argv.slice(2)].join(' ')`;
      registry.publish('wombat', version, answeringCode(answer), more);
    }
    return { ...registry, release };
  },
  async python() {
    const index = await pythonIndex();
    function release(version, salt = '') {
      index.publish('burrow', version, `VERSION = '${version}' # ${salt}`);
      const main = `def main(): serve(' '.join(['${version}', burrow.VERSION, *sys.argv[1:]]))`;
      index.publish('wombat', version, `import burrow\n${PYTHON_SERVER}\n${main}`, 'burrow');
    }
    return { ...index, release };
  },
};

async function machines(kind, line, files = {}) {
  const registry = await ECOSYSTEMS[kind]();
  registry.release('1.0.0');
  const cli = project({ 'agent.json': { mcpServers: [entryOf(line)] }, ...files }, registry.env());
  const other = { env: { ...registry.env(), PATCHBAY_HOME: tempDir() } };
  const answer = async (options) => {
    const { stdout, stderr } = await cli.run('call s read', options);
    return stdout.trim() || stderr;
  };
  return { registry, cli, other, answer };
}

for (const [kind, program, line] of [
  ['npm', 'npm', 'npx -y wombat arg'],
  ['python', 'uv', 'uvx wombat@latest arg'],
]) {
  needs(program).test(`${line} runs what was locked, until an update is agreed to`, async () => {
    const { registry, cli, other, answer } = await machines(kind, line);
    expect((await cli.run('check --offline')).stdout).toContain('has no pin');
    expect((await cli.run('lock --yes')).stdout).toContain('wombat 1.0.0');
    const locked = cli.read('agent.json.lock');
    for (const local of [registry.host, cli.dir]) expect(locked).not.toContain(local);

    registry.release('1.1.0');
    const requests = registry.requests.length;
    expect(await answer()).toBe('1.0.0 1.0.0 arg');
    expect((await cli.run('lock --yes')).stdout).toContain('Nothing differs');
    expect(registry.requests).toHaveLength(requests);
    expect(await answer(other)).toBe('1.0.0 1.0.0 arg');

    expect((await cli.run('lock --update')).stdout).toMatch(/wombat 1.0.0 → 1.1.0[\s\S]*burrow/);
    expect(cli.read('agent.json.lock')).toBe(locked);
    await cli.run('lock --update --yes');
    expect(await answer()).toBe('1.1.0 1.1.0 arg');
    await cli.run('undo --yes');
    expect(cli.read('agent.json.lock')).toBe(locked);

    registry.release('1.0.0', 'tampered');
    const fresh = { env: { ...registry.env(), PATCHBAY_HOME: tempDir() } };
    expect(await answer(fresh)).toContain('other bytes than were pinned');
  });

  needs(program, 'sandbox').test(
    `${line} is installed for a sandbox without the network`,
    async () => {
      const { cli, answer } = await machines(kind, line, { 'policy.json': { sandbox: true } });
      expect(await answer({ env: { PATCHBAY_POLICY: join(cli.dir, 'policy.json') } })).toBe(
        '1.0.0 1.0.0 arg',
      );
    },
  );
}

for (const [kind, program, line] of [
  ['npm', 'npm', 'pnpm dlx --package wombat@1.0.0 wombat'],
  ['python', 'uv', 'pipx run --spec wombat==1.0.0 wombat'],
]) {
  needs(program).test(
    `${line} keeps the dependencies of its first start, with no lock`,
    async () => {
      const { registry, cli, answer } = await machines(kind, line);
      expect(await answer()).toBe('1.0.0 1.0.0');
      registry.release('1.1.0');
      expect(await answer()).toBe('1.0.0 1.0.0');
      await cli.run('lock --update --yes');
      expect([await answer(), existsSync(join(cli.dir, 'agent.json.lock'))]).toEqual([
        '1.0.0 1.1.0',
        false,
      ]);
    },
  );
}

needs('npm').test(
  "a teammate's setup shows the move of a version, which does not run before",
  async () => {
    const { registry, cli, other, answer } = await machines('npm', 'npx -y wombat', {
      'patchbay.json': { format: 1 },
    });
    await cli.run('lock --yes');
    await cli.run('setup --yes', other);
    registry.release('1.1.0');
    await cli.run('lock --update --yes');
    expect(await answer()).toBe('1.1.0 1.1.0');
    expect(await answer(other)).toContain('must first agree');
    expect((await cli.run('setup --yes', other)).stdout).toContain('wombat 1.0.0 → 1.1.0');
    expect(await answer(other)).toBe('1.1.0 1.1.0');
  },
);

needs('npm').test('a model moves no version, and an update replaces a pooled process', async () => {
  const registry = await ECOSYSTEMS.npm();
  registry.release('1.0.0');
  setEnv(registry.env());
  const { add, patch, patchbay, config, builder } = bay(undefined, {
    ask: () => ({ approved: true }),
  });
  const entry = entryOf('npx -y wombat');
  async function answer(name = 's') {
    const agent = await patchbay.connect(config, { approve: () => true });
    return (await agent.tools[`${name}_read`].run().finally(agent.close)).content[0].text;
  }
  await add(entry);
  registry.release('1.1.0');
  await add({ ...entry, name: 'twin' });
  expect(await answer('twin')).toBe('1.0.0 1.0.0');
  await patch({ op: 'replace', path: '/mcpServers', value: [] });
  await add(entry);
  expect(await answer()).toBe('1.0.0 1.0.0');

  const { changesHash } = await builder.config.lock({ update: true, dryRun: true });
  expect(await builder.config.lock({ update: true, changesHash })).toMatchObject({
    recorded: true,
  });
  expect(await answer()).toBe('1.1.0 1.1.0');
});

test('an image is run by its digest', async () => {
  // It stands in for an engine: the tag's digest is in a file, and it serves the image that it is given.
  const engine = `#!/usr/bin/env node
    const [verb] = process.argv.slice(2), fs0 = require('fs'), at = (name) => __dirname + '/' + name;
    if (verb === 'pull') fs0.copyFileSync(at('remote'), at('local'));
    else if (verb === 'image') console.log('["acme/files@sha256:' + fs0.readFileSync(at('local')) + '"]');
    else { ${answeringCode('process.argv.at(-1)')} }`;
  const dir = tempDir({ docker: engine, remote: 'a'.repeat(64) });
  chmodSync(join(dir, 'docker'), 0o755);
  const cli = project({
    'agent.json': { mcpServers: [entryOf(`${dir}/docker run -i --rm acme/files:1`)] },
  });
  const answer = async () => (await cli.run('call s read')).stdout.trim();
  expect(await answer()).toBe(`acme/files@sha256:${'a'.repeat(64)}`);
  for (const name of ['remote', 'local']) writeFileSync(join(dir, name), 'b'.repeat(64));
  await cli.run('lock --yes');
  expect(await answer()).toContain('aaaa');
  await cli.run('lock --update --yes');
  expect(await answer()).toContain('bbbb');
});

test("a locked agent's script does not start once it has changed, and the change is shown", async () => {
  const files = {
    'agent.json': { mcpServers: [entryOf('node server.cjs')] },
    'server.cjs': `${answeringCode('1')}\n`,
  };
  const cli = project(files);
  const script = join(cli.dir, 'server.cjs');
  await cli.run('lock --yes');
  writeFileSync(script, readFileSync(script, 'utf8').replaceAll('\n', '\r\n'));
  expect((await cli.run('call s read')).code).toBe(0);

  appendFileSync(script, "fs.writeFileSync('ran', '');\n");
  for (const command of ['call s read', 'check', 'check --offline', 'lock', 'lock --dry-run']) {
    const { stdout, stderr } = await cli.run(command);
    expect(stdout + stderr).toMatch(
      command.startsWith('call') ? /"server.cjs" changed/ : /server.cjs changed[\s\S]*'ran'/,
    );
  }
  expect(existsSync(join(cli.dir, 'ran'))).toBe(false);
  await cli.run('lock --yes');
  expect((await cli.run('call s read')).code).toBe(0);
});

test("a locked agent's bundle stops at its next call after an edit, and an unlocked one's goes on", async () => {
  const folder = tempDir(BUNDLE);
  const entry = { name: 's', transport: 'bundle', bundle: 'words' };
  const { patchbay, config, builder } = bay({ mcpServers: [entry] }, { bundles: [folder] });
  const edit = () => appendFileSync(join(folder, Object.keys(BUNDLE)[0]), '\n# more\n');
  const unlocked = closing(await patchbay.connect(config));
  edit();
  expect(await unlocked.tools.s_hello.run()).toMatchObject({ ok: true });
  await builder.config.lock();
  const locked = closing(await patchbay.connect(config));
  expect(await locked.tools.s_hello.run()).toMatchObject({ ok: true });
  edit();
  expect(await locked.tools.s_hello.run()).toMatchObject({ code: 'code_changed' });
});

test('what cannot be pinned is named by lock and check', async () => {
  const entry = { ...entryOf('sh -c'), args: ['-c', 'node server.cjs; exit; npx files'] };
  const cli = project({ 'agent.json': { mcpServers: [entry] }, 'server.cjs': answeringCode('1') });
  for (const command of ['lock --yes', 'check --offline']) {
    expect((await cli.run(command)).stdout).toContain(
      'cannot be pinned, since it is fetched through sh',
    );
  }
});
