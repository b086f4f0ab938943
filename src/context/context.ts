import type { BundleLibrary } from '../bundles/library.js';
import type { ServerEntry } from '../config/entry.js';
import type { CodePin } from '../config/launcher.js';
import type { AgentSchema } from '../config/schema.js';
import type { ConfigStore } from '../config/store.js';
import type { Keyring } from '../store/keyring.js';
import type { Store } from '../store/store.js';
import type { Warning } from '../system/errors.js';
import type { OnEvent } from '../system/events.js';
import type { NetworkPolicy } from '../system/guard.js';
import type { Limits } from '../system/limits.js';
import type { Front } from '../system/next-step.js';
import type { SandboxHost } from '../system/sandbox/grants.js';
import type { Binding, Credential, CredentialStore, OAuthOptions } from './credential.js';
import type { Listing, SearchSource } from './listing.js';
import type { ActivePolicy } from './policy.js';
import type { Ask } from './questions.js';
import type { Trust } from './trust.js';

// What an operation works with, by how long it lives. `core.ts` makes all three.

/** What is opened once, and what the operator has set. It lives as long as the patchbay. */
export interface App {
  store: Store;
  /** For records that last only as long as the patchbay. */
  memory: Store;
  keyring: Keyring;
  bundles: BundleLibrary;
  limits: Limits;
  network: Omit<NetworkPolicy, 'allowPrivate'>;
  sandboxHost: SandboxHost;
  /** Throws if the server refuses a secret that a person has just given for it. */
  trySecret(
    context: Context,
    target: Binding,
    credential: Pick<Credential, 'type' | 'secret'>,
  ): Promise<void>;
  /** For whatever starts a server. `isStale`: a locked entry has a pin, but for other code. */
  codePins: {
    find(
      context: Context,
      entry: ServerEntry,
    ): Promise<{ pin?: CodePin; locked: boolean; isStale?: boolean }>;
    /** Pins what an agent that is not locked has first started. */
    keep(context: Context, entry: ServerEntry, code?: CodePin): Promise<void>;
  };
  /** The real path of the project, whose commands and bundles need a person's consent. */
  projectRoot?: string;
  /** Where a model may write. */
  writablePaths: readonly string[];
  agentSchema?: AgentSchema;
  oauth?: OAuthOptions;
  results: 'compact' | 'full';
  /** How an error's next step is put into words. */
  front: Front;
  requestTtlMs: number;
  requestUrl?(requestId: string): string;
  onEvent?: OnEvent;
  /** Where there is an audit trail: resolves once it holds all events so far. */
  storeTrail?(): Promise<void>;
  /** Follows each write, which stands whatever this finds. It must not throw. */
  afterWrite?(context: Context): Promise<Warning[]>;
}

/** Someone at work in the app. It lives as long as their request. */
export interface Caller extends App {
  scope: string;
  user?: string;
  actor: string;
  trust: Trust;
  credentials: CredentialStore;
  /** Throws `policy_denied` when the policy cannot be used. */
  policy(): Promise<ActivePolicy>;
  sources(): Promise<readonly SearchSource[]>;
  ask?: Ask;
  /** Turns a bundle's listing into one for a URL at which the bundle is served. */
  publishBundle?(bundle: string): Promise<Partial<Listing>>;
  /** Called before each verification. It throws when too many are running. */
  admit?(): void;
  /** Aborts when the call is cancelled, or what it belongs to is closed. */
  signal?: AbortSignal;
}

/** A caller at work on one agent. */
export interface Context extends Caller {
  /** Nothing that it stores outlasts the process, so no request of it can be answered. */
  dryRun?: true;
  /** The config's id, which tells this agent's records from others in the scope. */
  agent: string;
  config: ConfigStore;
  /** The conversation of a running agent. */
  session?: string;
  /** Code that the person has just chosen, in `lock` or an undo. It goes before the agent's pins. */
  code?: readonly CodePin[];
  /** Set by `lock` for a lock file with merge markers: the entries by which its sides are joined. */
  merging?: readonly ServerEntry[];
  /** Whether a project lists this agent's file. */
  isProjectAgent(): Promise<boolean>;
}
