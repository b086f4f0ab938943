import type { Transport } from '@modelcontextprotocol/client';
import type { Start } from '../code/installer.js';
import type { Access } from '../credentials/access.js';
import type { Deadline } from '../system/async.js';
import type { PatchbayError, Warning } from '../system/errors.js';
import type { NetworkPolicy } from '../system/guard.js';
import type { Limits } from '../system/limits.js';
import type { Sandbox } from '../system/sandbox/grants.js';
import type { ClientSide } from './client-side.js';

/** What a channel reports to its session, beyond what the SDK's transport interface can say. */
export interface ChannelEvents {
  warn(warning: Warning): void;
  /** Counts bytes from the server. While connecting, it throws once they are over the limit. */
  received(bytes: number): void;
  /** No reply to this request will come. */
  lost(id: unknown, error: PatchbayError): void;
  /** The server's request `theirs` came in the reply to `ours`. */
  related(theirs: unknown, ours: unknown): void;
  /** No reply to any request will come. */
  broken(error: PatchbayError): void;
}

/** Carries messages to and from a server in one way: HTTP, SSE, stdio or in-process. */
export interface Channel {
  transport: Transport;
  /** Ends the session, and closes every socket and process. */
  close(): Promise<void>;
  /**
   * Where the server turned out to be, and whether a redirect that other clients cannot follow led
   * there.
   */
  location?(): { url: string; moved: boolean };
  /** Adds what the channel knows to a failure, such as the end of a process's stderr. */
  explain?(error: PatchbayError, during?: 'call'): PatchbayError | Promise<PatchbayError>;
}

export type OpenChannel = (events: ChannelEvents) => Channel | Promise<Channel>;

/** What every step of opening and using one session shares. */
export interface SessionSettings {
  access: Access;
  client: ClientSide;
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
  /** What runs in place of the entry's launcher. */
  start?: Start;
  /** For opening the session, up to the last page of tools. */
  deadline: Deadline;
  timeoutMs: number;
  /** Makes a server's text safe to show. */
  clean(text: string, maxChars?: number): string;
}
