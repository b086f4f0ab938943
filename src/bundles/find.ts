import { readdirSync, statSync } from 'node:fs';
import { basename, extname, join, resolve } from 'node:path';
import { PatchbayError } from '../system/errors.js';
import { fileFailure } from '../system/files.js';

export interface BundleLocation {
  name: string;
  path: string;
}

const TOOL_FILE = /\.(md|ya?ml|jsonc?)$/i;
// These sit beside tool files and never hold tools. A `.lock.yml` is a compiled workflow.
const OTHER_FILES = [
  /^(package(-lock)?|tsconfig|biome|composer)\.json$/i,
  /\.lock\.ya?ml$/i,
  /^(README|SKILL|CHANGELOG|LICENSE)\.md$/i,
];

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The visible entries of a folder, as paths in name order; none when there is no such folder. */
export function entriesOf(folder: string): string[] {
  if (!isFolder(folder)) return [];
  try {
    const names = readdirSync(folder).filter(
      (name) => !name.startsWith('.') && name !== 'node_modules',
    );
    return names.sort().map((name) => join(folder, name));
  } catch (error) {
    throw fileFailure('read', folder, error);
  }
}

export function isToolFile(path: string): boolean {
  if (!TOOL_FILE.test(path)) return false;
  const name = basename(path);
  return !OTHER_FILES.some((pattern) => pattern.test(name)) && !isFolder(path);
}

export function isShellBundle(path: string): boolean {
  return isFolder(join(path, 'spec_yaml'));
}

function locate(path: string): BundleLocation {
  return { path, name: isFolder(path) ? basename(path) : basename(path, extname(path)) };
}

/**
 * The places that may hold a bundle, given a file, a bundle, a folder of bundles or a repository.
 * Parses nothing.
 */
export function findBundles(given: string): BundleLocation[] {
  const path = resolve(given);
  if (!statSync(path, { throwIfNoEntry: false })) {
    throw new PatchbayError('not_found', `There is no bundle file or folder ${given}.`, {
      hint: 'Check the path.',
    });
  }
  if (!isFolder(path) || isShellBundle(path)) return [locate(path)];
  const definitions = join(path, 'shell_as_mcp_defs');
  const workflows = join(path, '.github', 'workflows');
  const shellBundles = entriesOf(definitions).filter(isShellBundle);
  const workflowFiles = [...entriesOf(workflows), ...entriesOf(join(workflows, 'shared'))];
  const inRepository = [...shellBundles, ...workflowFiles.filter((file) => /\.md$/i.test(file))];
  if (inRepository.length > 0) return inRepository.map(locate);
  return entriesOf(path)
    .filter((entry) => isFolder(entry) || isToolFile(entry))
    .map(locate);
}
