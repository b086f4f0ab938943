import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileFailure } from '../system/files.js';
import { own } from '../system/json.js';
import { realPath } from '../system/paths.js';

/** These change by themselves, while the bundle stays the same. */
const IGNORED = new Set(['.git', '.DS_Store']);
const PYTHON_CACHE = '__pycache__';

/**
 * Python uses the bytecode that it writes by itself only while the source's time and size fit.
 * Bytecode with other flags in its header can run in place of any source, so it counts.
 */
function foreignBytecode(folder: string): string[] {
  const files = readdirSync(folder)
    .sort()
    .map((name) => join(folder, name));
  const isForeign = (file: string): boolean =>
    file.endsWith('.pyc') &&
    statSync(file).isFile() &&
    readFileSync(file).subarray(4, 8).some(Boolean);
  return files.filter(isForeign);
}

/** Everything at or below these paths, but for folders with a `skipped` name. */
export function* walk(
  paths: readonly string[],
  skipped?: ReadonlySet<string>,
  seen = new Set<string>(),
): Generator<{ path: string; real: string; isFile: boolean }> {
  for (const path of paths) {
    const real = realPath(path);
    // A link may lead in a circle.
    const stats = seen.has(real) ? undefined : statSync(path, { throwIfNoEntry: false });
    seen.add(real);
    yield { path, real, isFile: stats?.isFile() === true };
    for (const name of stats?.isDirectory() ? readdirSync(path).sort() : []) {
      const below = join(path, name);
      if (IGNORED.has(name) || skipped?.has(name)) continue;
      yield* walk(name === PYTHON_CACHE ? foreignBytecode(below) : [below], skipped, seen);
    }
  }
}

/**
 * A hash of the names and contents of all files at or below these paths. Unlike a stamp, it covers
 * the scripts too, and stays the same when git checks a file out again.
 */
export function digestOf(base: string, paths: readonly string[]): string {
  const hash = createHash('sha256');
  try {
    for (const { path, real, isFile } of walk(paths)) {
      hash.update(JSON.stringify([relative(base, path), relative(base, real)]));
      const bytes = isFile && readFileSync(path);
      if (bytes) hash.update(`${bytes.length}:`).update(bytes);
    }
  } catch (error) {
    throw fileFailure('read', String(own(error, 'path') ?? base), error);
  }
  return hash.digest('hex');
}
