import type { Access } from '../credentials/access.js';
import type { Deadline } from '../system/async.js';
import type { NetworkPolicy } from '../system/guard.js';
import type { Limits } from '../system/limits.js';
import type { Sandbox } from '../system/sandbox/grants.js';

/** What every step of opening and using one session shares. */
export interface SessionSettings {
  access: Access;
  /** The entry's plain headers. */
  headers?: Record<string, string>;
  network: NetworkPolicy;
  limits: Limits;
  /** The operator's policy, for addresses that a redirect or a guess leads to. */
  policy: {
    deniesUrl(url: string): boolean;
    deniesCommand(command: string, args: readonly string[]): boolean;
    hasAllowList: boolean;
  };
  sandbox?: Sandbox;
  /** For opening the session, up to the last page of tools. */
  deadline: Deadline;
  timeoutMs: number;
  /** Makes a server's text safe to show. */
  clean(text: string, maxChars?: number): string;
}
