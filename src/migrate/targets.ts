import { existsSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import { glob } from 'tinyglobby';
import { isFolder } from '../bundles/find.js';
import { configFile } from '../config/file.js';
import type { ConfigStore } from '../config/store.js';
import { storedAgents, storedConfig } from '../config/stored.js';
import type { Scoped } from '../store/records.js';
import { PatchbayError } from '../system/errors.js';
import type { Limits } from '../system/limits.js';

/** A config, or the path of a file, a folder or a glob. */
export type Target = ConfigStore | string;

const NO_AGENTS = ['**/node_modules/**', '**/{package,package-lock,tsconfig,biome}.json'];

async function filesAt(target: string, except: readonly string[]): Promise<string[]> {
  if (existsSync(target) && !isFolder(target)) return [target];
  const options = { ignore: NO_AGENTS, expandDirectories: false, absolute: true };
  const found = isFolder(target)
    ? await glob('**/*.{json,jsonc,yaml,yml}', { ...options, cwd: target })
    : await glob(target.replaceAll(sep, '/'), options);
  const isExcepted = (file: string): boolean =>
    except.some((path) => `${resolve(file)}${sep}`.startsWith(`${resolve(path)}${sep}`));
  const files = found.filter((file) => /\.(jsonc?|ya?ml)$/i.test(file) && !isExcepted(file));
  if (files.length > 0) return files.sort();
  throw new PatchbayError('file_error', `No agent file is at ${target}.`, {
    hint: 'Name a JSON or YAML file, a folder of them, or a glob.',
  });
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
