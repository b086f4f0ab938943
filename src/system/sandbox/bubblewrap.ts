import { existsSync, mkdirSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { certificateFiles, type Environment } from '../environment.js';
import { realPath } from '../paths.js';
import type { Sandbox } from './grants.js';
import { NETWORK_FILES, systemFiles } from './programs.js';

interface Mount {
  /** As it was named, and with its links followed. */
  path: string;
  real: string;
  writable: boolean;
}

// The child is a session of its own already, so it has no terminal to type into.
export const ISOLATION = ['--unshare-all', '--die-with-parent', '--cap-drop', 'ALL'];

// In memory, and at a path where nobody would look for a file afterwards.
const SCRATCH = '/dev/shm';
/** Where programs put what they can do without, and where package runners install. */
const SCRATCH_FOLDERS: Environment = {
  TMPDIR: SCRATCH,
  TMP: SCRATCH,
  TEMP: SCRATCH,
  RUNNER_TEMP: SCRATCH,
  XDG_CACHE_HOME: `${SCRATCH}/cache`,
  npm_config_cache: `${SCRATCH}/npm`,
  PNPM_HOME: `${SCRATCH}/pnpm`,
  PIPX_HOME: `${SCRATCH}/pipx`,
  UV_TOOL_DIR: `${SCRATCH}/uv-tools`,
  UV_PYTHON_INSTALL_DIR: `${SCRATCH}/uv-python`,
};

/** The paths are normalised, and `isInside` is too slow to ask of every pair at every start. */
const holds = (folder: string, path: string): boolean =>
  path === folder || folder === '/' || path.startsWith(`${folder}/`);

function mountsOf(paths: readonly string[], writable: boolean): Mount[] {
  const present = paths.filter((path) => existsSync(path));
  return present.map((path) => ({ path, real: realPath(path), writable }));
}

const systemMounts = new WeakMap<readonly string[], Mount[]>();

/** Looked up once, since they are most of the mounts of every start. */
function mountsOfSystem(): Mount[] {
  const files = systemFiles();
  const mounts = systemMounts.get(files) ?? mountsOf(files, false);
  systemMounts.set(files, mounts);
  return mounts;
}

/** Everything that the process may see. */
export function visibleIn(sandbox: Sandbox): Mount[] {
  const { network, read, write, own = {} } = sandbox;
  const home = realPath(sandbox.home);
  const granted = [...mountsOf(read, false), ...mountsOf(write, true)];
  const all = [
    ...mountsOfSystem(),
    ...mountsOf(
      [...(network ? NETWORK_FILES : []), ...certificateFiles(), ...(own.read ?? [])],
      false,
    ),
    ...mountsOf(own.write ?? [], true),
    ...granted.filter(({ real }) => !holds(home, real)),
  ];
  const writable = all.filter((mount) => mount.writable);
  // Where it may write, an earlier run could have put a link in the place of a granted folder.
  const leadsOut = ({ path, real }: Mount): boolean =>
    writable.some(
      (folder) =>
        (holds(folder.path, path) || holds(folder.real, path)) && !holds(folder.real, real),
    );
  return all.filter((mount) => !leadsOut(mount));
}

/** The options that build the file system, in which a deeper mount covers a shallower one. */
function fileOptions(sandbox: Sandbox, folders: string[]): string[] {
  const home = realPath(sandbox.home);
  const visible = visibleIn(sandbox).sort(
    (a, b) => a.real.length - b.real.length || Number(b.writable) - Number(a.writable),
  );
  const shows = (mount: Mount, path: string): boolean =>
    holds(mount.real, path) && (!holds(home, path) || holds(home, mount.real));
  const mounts: Mount[] = [];
  for (const mount of visible) {
    const covers = (other: Mount): boolean =>
      shows(other, mount.real) && (other.writable || !mount.writable);
    if (mount.real !== home && !mounts.some(covers)) mounts.push(mount);
  }
  const links: Mount[] = [];
  const isThere = (path: string): boolean =>
    mounts.some((mount) => shows(mount, path)) || links.some((link) => holds(link.path, path));
  for (const mount of visible.toSorted((a, b) => a.path.length - b.path.length)) {
    if (mount.path !== mount.real && !isThere(mount.path)) links.push(mount);
  }

  const bind = ({ real, writable }: Mount) => [writable ? '--bind' : '--ro-bind-try', real, real];
  const hidesHome = mounts.some(({ real }) => holds(real, home));
  // A vault that is made later must not appear in a server that is running by then.
  if (hidesHome) mkdirSync(home, { recursive: true, mode: 0o700 });
  // These are in memory, where a write would succeed and be lost.
  const inMemory = [
    ...(mounts.some(({ real }) => real === '/') ? [] : ['/']),
    ...(hidesHome ? [home] : []),
  ];
  return [
    ...mounts.filter(({ real }) => !holds(home, real)).flatMap(bind),
    ...(hidesHome ? ['--tmpfs', home] : []),
    ...mounts.filter(({ real }) => holds(home, real)).flatMap(bind),
    ...links.flatMap(({ path, real }) => ['--symlink', real, path]),
    ...folders.filter((folder) => !isThere(folder)).flatMap((folder) => ['--dir', folder]),
    ...['--proc', '/proc', '--dev', '/dev'],
    ...(sandbox.discardsWrites ? [] : inMemory).flatMap((folder) => ['--remount-ro', folder]),
  ];
}

/** The variables, with those for temporary files leading to memory unless their folder is granted. */
function withScratch({ write }: Sandbox, env: Environment): Environment {
  const moved = Object.entries(SCRATCH_FOLDERS).filter(
    ([name]) => !write.some((folder) => env[name] && holds(folder, env[name])),
  );
  return { ...env, ...Object.fromEntries(moved) };
}

/** The root is a fresh file system in memory, so the folders that programs expect start empty. */
export function bubblewrapOptions(sandbox: Sandbox, env: Environment, cwd: string): string[] {
  const expected = ['/tmp', cwd, env.HOME].filter(
    (folder): folder is string => folder !== undefined && isAbsolute(folder),
  );
  return [
    ...ISOLATION,
    ...(sandbox.network ? ['--share-net'] : []),
    ...fileOptions(sandbox, [...new Set(expected)]),
    ...['--chdir', cwd],
    ...Object.entries(withScratch(sandbox, env)).flatMap(([name, value]) => [
      '--setenv',
      name,
      value,
    ]),
  ];
}
