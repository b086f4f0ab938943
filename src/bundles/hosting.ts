import type { Environment } from '../system/environment.js';
import { inheritedEnvironment, pickEnvironment } from '../system/environment.js';
import { PatchbayError } from '../system/errors.js';
import { findBundles } from './find.js';
import { type Bundle, isBundle, loadBundle } from './library.js';
import { Tasks } from './task-runner.js';
import type { Runtime } from './tool.js';

/** The bundles at the paths that the operator named. */
export async function bundlesAt(paths: readonly string[]): Promise<Bundle[]> {
  const loaded = await Promise.all(paths.flatMap(findBundles).map(loadBundle));
  const bundles = loaded.filter(isBundle);
  if (bundles.length > 0) return bundles;
  throw new PatchbayError('not_found', `There are no tools in ${paths.join(', ')}.`, {
    hint: 'Name an MCP Scripts file, a folder with spec_yaml/, or a folder of those.',
  });
}

/**
 * For tools that the operator runs directly, whose expressions may read this process's whole
 * environment.
 */
export function operatorRuntime(options: {
  cacheDir: string;
  secrets?: Environment;
  bundleEnv?: readonly string[];
  mostTasks?: number;
}): Runtime {
  const inherited = inheritedEnvironment();
  const { cacheDir, secrets = {}, bundleEnv = [], mostTasks } = options;
  return {
    secrets,
    readable: inherited,
    passed: pickEnvironment(bundleEnv),
    inherited,
    cacheDir,
    tasks: new Tasks(mostTasks),
  };
}
