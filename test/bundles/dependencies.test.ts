// The real installers, against packages that these tests make.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { scripts } from '../support/bundles.js';
import { tempDir } from '../support/cleanup.js';
import { needs } from '../support/needs.js';
import { project } from '../support/processes.js';

const zip = (cwd, archive, ...paths) =>
  execFileSync(
    'python3',
    [
      '-c',
      'import sys, zipfile\nwith zipfile.ZipFile(sys.argv[1], "w") as z: [z.write(p) for p in sys.argv[2:]]',
      archive,
      ...paths,
    ],
    { cwd },
  );

async function installsOnceOnFirstCall(source, tool, env) {
  const cli = project({ 'tools/kit.yaml': scripts({ greet: tool }) }, env);
  await cli.run('search greet --bundles tools');
  expect(await cli.json('add kit --bundles tools --approval none')).toMatchObject({ ok: true });
  expect(existsSync(join(cli.home, 'cache'))).toBe(false);
  expect(await cli.json('call kit greet')).toMatchObject({ content: [{ text: '"hello"' }] });
  for (const name of readdirSync(source).filter((each) => each !== 'cache'))
    rmSync(join(source, name), { recursive: true });
  expect(await cli.json('call kit greet')).toMatchObject({ content: [{ text: '"hello"' }] });
}

needs('npm').test('npm, without install scripts', async () => {
  const ran = join(tempDir(), 'ran');
  const source = tempDir({
    'greeter/package.json': {
      name: 'greeter',
      version: '1.0.0',
      scripts: { postinstall: `touch ${ran}` },
    },
    'greeter/index.js': 'module.exports = "hello"',
  });
  const env = {
    npm_config_offline: 'true',
    npm_config_update_notifier: 'false',
    npm_config_cache: join(source, 'cache'),
  };
  execFileSync('npm', ['pack', '--silent', './greeter'], {
    cwd: source,
    env: { ...process.env, ...env },
  });
  await installsOnceOnFirstCall(
    source,
    { dependencies: [join(source, 'greeter-1.0.0.tgz')], script: 'return require("greeter")' },
    env,
  );
  expect(existsSync(ran)).toBe(false);
});

needs('python3').test('pip, into a venv', async () => {
  const files = {
    'greeter.py': 'WORD = "hello"',
    'greeter-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n',
    'greeter-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'greeter-1.0.dist-info/RECORD': '',
  };
  const source = tempDir(files);
  zip(source, 'greeter-1.0-py3-none-any.whl', ...Object.keys(files));
  const tool = {
    dependencies: ['greeter==1.0'],
    py: 'import greeter; print(json.dumps(greeter.WORD))',
  };
  await installsOnceOnFirstCall(source, tool, { PIP_NO_INDEX: '1', PIP_FIND_LINKS: source });
});

needs('go', 'python3').test(
  'Go modules',
  async () => {
    const mod = 'module example.com/greeter\n\ngo 1.19\n';
    const files = {
      'example.com/greeter@v1.0.0/go.mod': mod,
      'example.com/greeter@v1.0.0/g.go': 'package greeter\nconst Word = "hello"\n',
    };
    const at = 'example.com/greeter/@v';
    const source = tempDir({
      ...files,
      [`${at}/list`]: 'v1.0.0\n',
      [`${at}/v1.0.0.mod`]: mod,
      [`${at}/v1.0.0.info`]: { Version: 'v1.0.0' },
    });
    zip(source, `${at}/v1.0.0.zip`, ...Object.keys(files));
    const tool = {
      dependencies: ['example.com/greeter@v1.0.0'],
      go: 'import "example.com/greeter"\nfmt.Printf("%q", greeter.Word)',
    };
    const env = {
      GOPROXY: `file://${source}`,
      GOSUMDB: 'off',
      GOFLAGS: '-modcacherw',
      GOMODCACHE: join(source, 'cache'),
    };
    await installsOnceOnFirstCall(source, tool, env);
  },
  180_000,
);
