import type { Grants } from '../system/sandbox/grants.js';

/** One server, or a kind of them. `*` stands for any text in a URL. */
export type ServerMatcher =
  | { serverUrl: string }
  | { serverCommand: readonly string[] }
  | { serverName: string }
  | { bundle: string };

/** What a sandboxed process may reach. A path may be relative, or start with `~/`. */
export interface SandboxGrants {
  /** All of the network, with this computer's own ports. Default: false. */
  network?: boolean;
  read?: readonly string[];
  write?: readonly string[];
}

export interface SandboxPolicy extends SandboxGrants {
  /** Other values for single servers. The first that matches counts. */
  servers?: readonly (SandboxGrants &
    ({ bundle: string } | { serverCommand: readonly string[] }))[];
}

/** What the operator allows. It binds model, tenant and operator alike. */
export interface Policy {
  /** Without it, every server is allowed. An empty list allows none. */
  allowedMcpServers?: readonly ServerMatcher[];
  /** A denial wins. */
  deniedMcpServers?: readonly ServerMatcher[];
  /** Tool names, with `*`. */
  deniedTools?: readonly string[];
  /**
   * `destructive`: not read-only, and not marked harmless. `writes`: not read-only. Or tool names,
   * with `*`.
   */
  requireApproval?: 'destructive' | 'writes' | 'all' | readonly string[];
  /** A model needs consent for any new server. */
  consentToNewServers?: boolean;
  /** `true` treats every agent as locked. `false` offers an unlocked one whatever its servers say. */
  pinTools?: boolean;
  /** Runs bundles and stdio servers in a sandbox. `true` grants them nothing. */
  sandbox?: boolean | SandboxPolicy;
}

/** A function is asked anew for each operation. If it throws, everything is denied. */
export type PolicySource =
  Policy | ((caller: { scope: string; user?: string }) => Policy | Promise<Policy>);

/** As much of an entry or a search result as a list can match. */
export interface ServerAddress {
  name?: string;
  url?: string;
  bundle?: string;
  command?: string;
  args?: readonly string[];
}

/** All the policies that hold for one caller, ready to be asked. */
export interface ActivePolicy {
  /** Why the server is denied, if it is. `byName` says whether its name may admit it. */
  denial(server: ServerAddress, byName: boolean): string | undefined;
  /** For an address that a redirect or a guess leads to. */
  deniesUrl(url: string): boolean;
  /** For a command whose variables have been filled in. Allow lists play no part. */
  deniesCommand(command: string, args: readonly string[]): boolean;
  deniesTool(name: string): boolean;
  /** The pattern of `deniedTools` that denies it. */
  toolDenial(name: string): string | undefined;
  guardsTool(tool: { name: string; annotations?: Record<string, unknown> }): boolean;
  /** Absent for a server that runs in no sandbox. */
  grantsFor(server: ServerAddress): Grants | undefined;
  hasAllowList: boolean;
  hasToolRules: boolean;
  /** Whether any of the policies has `requireApproval`, even an empty one. */
  decidesApproval: boolean;
  guardsAll: boolean;
  consentToNewServers: boolean;
  /** `true` if any of the policies says so. */
  pinTools?: boolean;
}
