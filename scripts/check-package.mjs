// Installs the package as a user would, from its tarball and from git, and uses it with each Node given.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import {
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from './ensure-built.mjs';

const MOST_MIB = 72;
const MOST_PACKAGES = 50;
const nodes = process.argv.length > 2 ? process.argv.slice(2) : [process.execPath];
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const scratch = mkdtempSync(join(tmpdir(), 'patchbay-package-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

const tool = (name) => join(root, 'node_modules/.bin', name);
execFileSync('npm', ['pack', '--silent', '--pack-destination', scratch], {
  cwd: root,
  stdio: ['ignore', 'ignore', 2],
});
const tarball = join(scratch, readdirSync(scratch)[0]);
execFileSync(tool('publint'), ['--strict', tarball], { stdio: 'inherit' });
execFileSync(tool('attw'), [tarball, '--profile', 'esm-only', '--format', 'ascii'], {
  stdio: 'inherit',
});

function checkSize(folder) {
  const packages = Object.entries(
    JSON.parse(readFileSync(join(folder, 'node_modules/.package-lock.json'))).packages,
  );
  const files = readdirSync(join(folder, 'node_modules'), { recursive: true, withFileTypes: true });
  const bytes = files.reduce(
    (sum, file) => sum + statSync(join(file.parentPath, file.name)).blocks * 512,
    0,
  );
  const size = `${(bytes / 2 ** 20).toFixed(1)} MiB in ${packages.length} packages`;
  assert(bytes < MOST_MIB * 2 ** 20 && packages.length < MOST_PACKAGES, size);
  const compiling = packages
    .filter(([, { hasInstallScript }]) => hasInstallScript)
    .map(([name]) => name);
  assert.deepEqual(compiling, []);
  return size;
}

for (const node of nodes) {
  for (const source of [tarball, `git+${pathToFileURL(root).href.replace(/\/$/, '')}`]) {
    const cwd = mkdtempSync(join(scratch, 'user-'));
    const env = {
      ...process.env,
      PATH: dirname(node) + delimiter + process.env.PATH,
      PATCHBAY_HOME: join(cwd, 'home'),
    };
    const run = (command, ...args) =>
      execFileSync(command, args, { cwd, env, stdio: ['ignore', 2, 2] });
    const install = (...what) =>
      run('npm', 'install', '--no-audit', '--no-fund', '--loglevel=error', ...what);
    writeFileSync(join(cwd, 'package.json'), '{"private": true, "type": "module"}');
    install(source);
    const size = checkSize(cwd);

    cpSync(join(root, 'test/package'), cwd, { recursive: true });
    cpSync(join(root, 'examples/bundles/text.yaml'), join(cwd, 'text.yaml'));
    run(node, '--require', join(root, 'test/support/loopback.cjs'), 'use.mjs');

    install(
      ...['ai', '@langchain/core', 'pg', '@types/node'].map(
        (name) => `${name}@${manifest.devDependencies[name]}`,
      ),
    );
    run(tool('tsc'), '--project', '.');
    run(node, 'consumer.js');
    const version = execFileSync(node, ['--version'], { encoding: 'utf8' }).trim();
    console.log(
      `Installed from ${source === tarball ? 'the tarball' : 'git'} on Node ${version}: ${size}`,
    );
  }
}
