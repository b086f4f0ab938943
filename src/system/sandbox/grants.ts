import { isInside, realPath } from '../paths.js';

/** What the policy lets a sandboxed process reach. The paths are absolute. */
export interface Grants {
  network: boolean;
  read: readonly string[];
  write: readonly string[];
}

/** What is the same for every sandbox of this process. */
export interface SandboxHost {
  /** Our own folder. It holds the vault, so it stays hidden even inside a granted folder. */
  home: string;
  /** A program that takes bubblewrap's place. */
  wrapper?: string;
}

export interface Sandbox extends Grants, SandboxHost {
  /** What it needs whatever the policy says: its code, and the files that we collect from it. */
  own?: { read?: readonly string[]; write?: readonly string[] };
  /** For an installer, whose caches may be anywhere: a write that is not granted goes to memory. */
  discardsWrites?: boolean;
}

function common(these: readonly string[], those: readonly string[]): string[] {
  const within = (paths: readonly string[], folders: readonly string[]): string[] =>
    paths.filter((path) => folders.some((folder) => isInside(realPath(folder), realPath(path))));
  return [...new Set([...within(these, those), ...within(those, these)])];
}

/** Only what all of them grant. One that asks for no sandbox has no say. */
export function narrowest(all: readonly (Grants | undefined)[]): Grants | undefined {
  const asked = all.filter((grants) => grants !== undefined);
  if (asked.length === 0) return undefined;
  return asked.reduce((a, b) => ({
    network: a.network && b.network,
    read: common([...a.read, ...a.write], [...b.read, ...b.write]),
    write: common(a.write, b.write),
  }));
}

export function toSandbox(host: SandboxHost, grants: Grants | undefined): Sandbox | undefined {
  return grants && { ...grants, ...host };
}

export function withOwn(
  sandbox: Sandbox | undefined,
  read: readonly string[],
  write: readonly string[] = [],
): Sandbox | undefined {
  if (!sandbox) return undefined;
  const { read: oldRead = [], write: oldWrite = [] } = sandbox.own ?? {};
  return { ...sandbox, own: { read: [...oldRead, ...read], write: [...oldWrite, ...write] } };
}

const NETWORK_FAULT =
  /\bENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|fetch failed|resolve host|name resolution|unreachable|connection refused|(failed to|couldn't) connect|dial tcp/i;
const WRITE_FAULT = /EROFS|read-only file system/i;
const READ_FAULT = /ENOENT|no such file|cannot find|not found|not accessible|cannot access/i;

/** For a process that failed. What it printed tells which grant it may lack. */
export function sandboxHint({ network }: Grants, output: string): string {
  const inPolicy = "in the policy's sandbox";
  if (!network && NETWORK_FAULT.test(output)) {
    return `It ran in a sandbox without the network. Try "network": true ${inPolicy}.`;
  }
  if (WRITE_FAULT.test(output)) {
    return `It ran in a sandbox. Try granting that folder with "write" ${inPolicy}.`;
  }
  if (network || READ_FAULT.test(output)) {
    return `It ran in a sandbox, which hides your files. Try "read" or "write" ${inPolicy}.`;
  }
  return `It ran in a sandbox. If it needs files or a server, try "read", "write" or "network" ${inPolicy}.`;
}
