// Runs before any dependency is installed, so it imports only from Node.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

const changedAt = (path) => (existsSync(join(root, path)) ? statSync(join(root, path)).mtimeMs : 0);

function run(command, args) {
  // Output goes to stderr, so that `npm start -- ... --json` prints nothing but its JSON.
  const shell = command === 'npm' && process.platform === 'win32';
  const { status } = spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2], shell });
  if (status !== 0) process.exit(status ?? 1);
}

/** Installs and builds whatever is missing or older than its source. */
export function ensureBuilt() {
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
    console.error('Installing dependencies...');
    run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']);
  }
  const sources = readdirSync(join(root, 'src'), { recursive: true }).map((file) =>
    join('src', file),
  );
  const builtAt = changedAt('dist/.stamp');
  if ([...sources, 'package.json', 'scripts/build.mjs'].some((file) => changedAt(file) > builtAt)) {
    console.error('Building...');
    run(process.execPath, ['scripts/build.mjs']);
  }
}

/** Runs a script with this Node and the same terminal, and exits as it does. */
export function handOver(args, cwd = root) {
  process.on('SIGINT', () => {}); // Ctrl-C reaches the child too, and the child decides when to end.
  process.exit(spawnSync(process.execPath, args, { cwd, stdio: 'inherit' }).status ?? 1);
}
