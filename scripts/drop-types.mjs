import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';

/** Deletes the declaration files that no export of the package leads to. */
export function dropUnreachedTypes(tsc) {
  const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
  const entries = Object.values(exports).flatMap(({ types }) => types ?? []);
  const flags = ['--ignoreConfig', '--listFilesOnly', '--module', 'nodenext'];
  const listed = execFileSync(process.execPath, [tsc, ...flags, ...entries], { encoding: 'utf8' });
  const reached = new Set(listed.split(/\r?\n/).map((path) => resolve(path)));
  for (const name of readdirSync('dist', { recursive: true })) {
    const path = resolve('dist', name);
    if (path.endsWith('.d.ts') && !reached.has(path)) rmSync(path);
  }
}
