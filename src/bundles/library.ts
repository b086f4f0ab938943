import { statSync } from 'node:fs';
import { join } from 'node:path';
import { type Environment, inheritedEnvironment, pickEnvironment } from '../system/environment.js';
import { PatchbayError } from '../system/errors.js';
import { sha256 } from '../system/json.js';
import { offerNearest, quote } from '../system/text.js';
import { type BundleLocation, findBundles } from './find.js';
import { Tasks } from './task-runner.js';
import type { Loaded, Runtime, Tool, ToolDefinition } from './tool.js';

export interface Bundle extends Loaded {
  name: string;
  /** Absent for a bundle made in code. */
  location?: BundleLocation;
}

/** A bundle made in code, from `defineTool`. */
export interface CodeBundle {
  name: string;
  // biome-ignore lint/suspicious/noExplicitAny: each tool has an input type of its own
  tools: readonly ToolDefinition<any>[];
}

type Place = BundleLocation | CodeBundle;

export interface BundleOptions {
  /** Folders of bundles, and bundles made in code. Without a sandbox, scripts run as this user. */
  bundles?: readonly (string | CodeBundle)[];
  /** Variables of this process that every script gets, and that expressions may read. */
  bundleEnv?: readonly string[];
  /** Whether verification runs a bundle's `healthz` tool. Default: true. */
  healthChecks?: boolean;
}

/** Each user of a scope has its own tasks, and only a caller that may use the host gets its variables. */
export interface BundleCaller {
  scope: string;
  user?: string;
  trust: { usesHost: boolean };
}

export interface BundleLibrary {
  readonly healthChecks: boolean;
  all(): Promise<Bundle[]>;
  get(name: string): Promise<Bundle>;
  /** Changes whenever the files that define the bundle's tools do. */
  stamp(name: string): Promise<string | undefined>;
  runtime(bundle: string, caller: BundleCaller, secrets: Environment): Runtime;
  /** Ends the background tasks. */
  close(): Promise<void>;
}

// Shared by all libraries, so that a builder made per request parses nothing twice.
const loadedBundles = new Map<string, { stamp: string; bundle: Bundle }>();

/** A copy may keep a file's size and `mtime`, but not its `ctime`. */
function stateOf(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return `${stats?.mtimeMs} ${stats?.ctimeMs} ${stats?.size}`;
  } catch {
    return 'unreadable';
  }
}

function stampOf({ paths, absent = [] }: Loaded): string {
  return sha256([...paths, ...absent].map((path) => `${path} ${stateOf(path)}`).join('\n'));
}

/** A README, a folder of data or an ordinary workflow among bundles is none itself. */
function isBundle({ tools, problems }: Loaded): boolean {
  return tools.length + problems.length > 0;
}

async function loadBundle(location: BundleLocation): Promise<Bundle> {
  const key = `${location.name} ${location.path}`;
  const known = loadedBundles.get(key);
  if (known && known.stamp === stampOf(known.bundle)) return known.bundle;
  const { loadLocation } = await import('./load.js');
  const bundle = { ...loadLocation(location.path), name: location.name, location };
  loadedBundles.set(key, { stamp: stampOf(bundle), bundle });
  return bundle;
}

async function load(place: Place): Promise<Bundle> {
  if (!('tools' in place)) return loadBundle(place);
  return { name: place.name, tools: [...place.tools] as Tool[], problems: [], paths: [] };
}

export function createBundleLibrary(
  { bundles = [], bundleEnv = [], healthChecks = true }: BundleOptions,
  home: string,
): BundleLibrary {
  const tasks = new Map<string, Tasks>();

  function places(): Place[] {
    return bundles.flatMap((each): Place[] =>
      typeof each === 'string' ? findBundles(each) : [each],
    );
  }

  /** The first bundle of a name wins. */
  async function named(name: string, among = places()): Promise<Bundle | undefined> {
    for (const place of among.filter((each) => each.name === name)) {
      const bundle = await load(place);
      if (isBundle(bundle)) return bundle;
    }
    return undefined;
  }

  async function all(): Promise<Bundle[]> {
    const among = places();
    const names = new Set(among.map(({ name }) => name));
    const found = await Promise.all([...names].map((name) => named(name, among)));
    return found.filter((bundle) => bundle !== undefined);
  }

  return {
    healthChecks,
    all,
    async get(name) {
      const bundle = await named(name);
      if (bundle) return bundle;
      const names = (await all()).map((other) => other.name);
      throw new PatchbayError(
        'not_found',
        `There is no bundle named ${quote(name)}.${offerNearest(name, names)}`,
        {
          next: {
            do: 'set',
            why: 'Use a name that search gives.',
            to: 'add a folder',
            option: 'bundles',
          },
        },
      );
    },
    async stamp(name) {
      const bundle = await named(name);
      if (!bundle) return undefined;
      return bundle.location ? stampOf(bundle) : bundle.tools.map((tool) => tool.name).join();
    },
    runtime(bundle, { scope, user, trust }, secrets) {
      // A task runs with its user's credential, so its output is not for the scope's other users.
      const key = JSON.stringify([scope, user, bundle]);
      const own = tasks.get(key) ?? new Tasks();
      tasks.set(key, own);
      const passed = trust.usesHost ? pickEnvironment(bundleEnv) : {};
      return {
        scope,
        secrets,
        readable: passed,
        passed,
        nameable: trust.usesHost ? inheritedEnvironment() : {},
        cacheDir: join(home, 'cache'),
        tasks: own,
      };
    },
    async close() {
      await Promise.all([...tasks.values()].map((each) => each.close()));
    },
  };
}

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
    nameable: inherited,
    cacheDir,
    tasks: new Tasks(mostTasks),
  };
}
