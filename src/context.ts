// Types only. This is the one file that any folder may import from above.

import type { BundleLibrary } from './bundles/library.js';
import type { AgentSchema } from './config/schema.js';
import type { ConfigStore } from './config/store.js';
import type { CredentialStore } from './credentials/credential.js';
import type { Keyring } from './credentials/keyring.js';
import type { OAuthOptions } from './credentials/oauth/settings.js';
import type { ActivePolicy } from './policy/operator/policy.js';
import type { Trust } from './policy/trust.js';
import type { Listing, SearchSource } from './registry/source.js';
import type { Ask } from './requests/questions.js';
import type { Store } from './store/store.js';
import type { Warning } from './system/errors.js';
import type { OnEvent } from './system/events.js';
import type { NetworkPolicy } from './system/guard.js';
import type { Limits } from './system/limits.js';
import type { SandboxHost } from './system/sandbox/grants.js';

/** Everything that one operation can use. `core.ts` makes it; a function takes only its part. */
export interface Context {
  // Who is at work, and on which agent.
  scope: string;
  user?: string;
  actor: string;
  trust: Trust;
  /** The config's id, which tells this agent's records from others in the scope. */
  agent: string;
  config: ConfigStore;

  // What lives as long as the process.
  store: Store;
  keyring: Keyring;
  credentials: CredentialStore;
  bundles: BundleLibrary;
  sources(): Promise<readonly SearchSource[]>;

  // What the operator has set.
  /** Throws `policy_denied` when the policy cannot be used. */
  policy(): Promise<ActivePolicy>;
  /** The real path of the agent's project, whose commands and bundles need a person's consent. */
  projectRoot?: string;
  sandboxHost: SandboxHost;
  limits: Limits;
  network: Omit<NetworkPolicy, 'allowPrivate'>;
  /** Where a model may write. */
  writablePaths: readonly string[];
  agentSchema?: AgentSchema;
  requestTtlMs: number;
  oauth?: OAuthOptions;
  /** `plain` results are those of the first release: never cut short, and some without `ok`. */
  results: 'plain' | 'full' | 'compact';

  // The front's part.
  ask?: Ask;
  onEvent?: OnEvent;
  /** Follows each write, which stands whatever this finds. It must not throw. */
  afterWrite?(context: Context): Promise<Warning[]>;
  requestUrl?(requestId: string): string;
  /** Turns a bundle's listing into one for a URL at which the bundle is served. */
  publishBundle?(bundle: string): Promise<Partial<Listing>>;
  /** Called before each verification. It throws when too many are running. */
  admit?(): void;
  /** Aborts when the call is cancelled, or what it belongs to is closed. */
  signal?: AbortSignal;
}

/** The part of the context that a function uses. */
export type Uses<Field extends keyof Context> = Pick<Context, Field>;

/** For telling the host what happened. */
export type EventContext = Uses<'onEvent' | 'scope' | 'user' | 'actor' | 'config'>;

/** For turning an error into a result. */
export type FailureContext = EventContext & Uses<'trust' | 'limits'>;

export type PolicyContext = EventContext & Uses<'policy' | 'trust'>;

export type SearchContext = FailureContext &
  PolicyContext &
  Uses<'store' | 'sources' | 'publishBundle' | 'signal'>;

export type CredentialContext = FailureContext &
  PolicyContext &
  Uses<'store' | 'credentials' | 'network'>;

/** For putting a request to the person. */
export type AskContext = CredentialContext &
  Uses<'agent' | 'keyring' | 'ask' | 'requestUrl' | 'requestTtlMs' | 'oauth' | 'signal'>;

/** For opening a session with a server. */
export type ConnectContext = CredentialContext &
  Uses<'bundles' | 'projectRoot' | 'sandboxHost' | 'admit' | 'signal'>;
