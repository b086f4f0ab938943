import { existsSync } from 'node:fs';
import { basename, relative, resolve, sep } from 'node:path';
import { glob } from 'tinyglobby';
import { isFolder } from '../../bundles/find.js';
import { configFile, PROJECT_FILE, SYNCED_FILE } from '../../config/file.js';
import type { ConfigStore } from '../../config/store.js';
import { storedAgents, storedConfig } from '../../config/stored.js';
import type { Scoped } from '../../store/records.js';
import { PatchbayError } from '../../system/errors.js';
import type { Limits } from '../../system/limits.js';

/** A config, or the path of a file, a folder or a glob. */
export type Target = ConfigStore | string;

const AGENT_ENDING = /\.(jsonc?|ya?ml)$/i;
const OF_PROJECT = [PROJECT_FILE, SYNCED_FILE];
const NO_AGENTS = new Set([
  ...OF_PROJECT,
  'package.json',
  'package-lock.json',
  'npm-shrinkwrap.json',
  'pnpm-lock.yaml',
  'tsconfig.json',
  'biome.json',
]);

function isLockOrProject(file: string): boolean {
  const isLock = file.endsWith('.lock') && AGENT_ENDING.test(basename(file, '.lock'));
  return isLock || OF_PROJECT.includes(basename(file));
}

export function noAgentAt(target: string): PatchbayError {
  return new PatchbayError('file_error', `No agent file is at ${target}.`, {
    hint: 'Name a JSON or YAML file, a folder of them, or a glob.',
  });
}

/** The files that a path, a folder or a glob stands for. Throws if it matches nothing. */
export async function filesAt(target: string, except: readonly string[] = []): Promise<string[]> {
  // A shell expands `*` before we see it, and so names our own files along with the agents.
  if (existsSync(target) && !isFolder(target)) return isLockOrProject(target) ? [] : [target];
  const options = { ignore: ['**/node_modules/**'], expandDirectories: false, absolute: true };
  const found = isFolder(target)
    ? await glob('**/*.{json,jsonc,yaml,yml}', { ...options, cwd: target })
    : await glob(target.replaceAll(sep, '/'), options);
  const isExcepted = (file: string): boolean =>
    except.some((path) => `${resolve(file)}${sep}`.startsWith(`${resolve(path)}${sep}`));
  const files = found.filter(
    (file) => AGENT_ENDING.test(file) && !NO_AGENTS.has(basename(file)) && !isExcepted(file),
  );
  if (files.length > 0) return files.sort();
  throw noAgentAt(target);
}

/**
 * Each config in turn, opened only when it is reached. `except` are paths that hold no agents, such
 * as the migrations.
 */
export async function* configsOf(
  targets: Iterable<Target> | AsyncIterable<Target>,
  limits: Limits,
  except: readonly string[],
): AsyncGenerator<ConfigStore> {
  // A wrong path among several is reported before any agent has been changed.
  const listed = new Map<string, string[]>();
  for (const target of Array.isArray(targets) ? targets : []) {
    if (typeof target === 'string') listed.set(target, await filesAt(target, except));
  }
  for await (const target of targets) {
    if (typeof target !== 'string') yield target;
    else {
      for (const file of listed.get(target) ?? (await filesAt(target, except))) {
        yield configFile(relative('.', file), { limits });
      }
    }
  }
}

export async function* configsInStore(where: Scoped): AsyncGenerator<ConfigStore> {
  for await (const { id } of storedAgents(where).all()) yield storedConfig(where, id);
}
