import type { ServerEntry } from '../config/entry.js';
import type { AgentConfig, Fault } from '../config/schema.js';
import type { Context } from '../context/context.js';
import type { Binding } from '../context/credential.js';
import type { ActivePolicy } from '../context/policy.js';
import type { Verification } from '../mcp/verify/connection.js';
import type { Consent } from '../requests/consent.js';
import type { PatchbayError, Warning } from '../system/errors.js';
import type { ServerAccess } from './access.js';
import type { AgentPins, LockEdit, PinnedServer } from './pins/lock.js';
import type { Gain } from './reach.js';
import type { PlacedError, Stage } from './refusal.js';
import type { KnownServer } from './removed-servers.js';

/** When the rules are asked: for a change, before a server is contacted, or for a report. */
export type Occasion = 'write' | 'connect' | 'check';

export type Verifier = (context: Context, entry: ServerEntry) => Promise<Verification>;

export interface RuleOptions {
  /** Contacts no server, and lets a credential follow its server within the origin. */
  noVerify?: boolean;
  /** Lets a credential's binding follow its server: within the origin, or to any. */
  moveCredentials?: 'origin' | 'anywhere';
  /** True for an undo, which puts back what once passed the rules. */
  restoring?: boolean;
  /** True where the caller wrote the entries, and no migration, undo or import did. */
  byHand?: boolean;
  /** For an undo: the pins that the undone write took away. */
  restoredPins?: readonly PinnedServer[];
  /** Default: connects, unless the same connection was verified a short while ago. */
  verifier?: Verifier;
}

/** A valid entry that is put to the rules. */
export interface Subject {
  index: number;
  path: string;
  entry: ServerEntry;
  /** What it was before, under this name or, if it was renamed, at this address. */
  previous?: ServerEntry;
  /** Whether it is new, or connects in another way than before. */
  reconnects: boolean;
  /** Whether it is new, or its filter or approval allows more than before. */
  widens: boolean;
  /** Whether its server is going to be contacted. */
  contacts: boolean;
  /** Where a write reconnects it: the id that its `credential` stands for, for the writer. */
  credentialId?: string;
  // The rest is left by one rule for the later ones.
  verification?: Verification;
  /** What the person is asked to let it gain. */
  gain?: Gain;
  /** In a check. */
  access?: ServerAccess;
  /** What a rule threw for it, after which no other is asked. */
  failure?: PatchbayError;
}

/** What the rules are asked about. */
export interface Review extends RuleOptions {
  occasion: Occasion;
  /** Whether nothing follows but a listing of tools, which gets round no restriction. */
  onlyVerifies?: boolean;
  policy: ActivePolicy;
  before: AgentConfig;
  /** With each omitted `authentication` filled in. */
  after: AgentConfig;
  /** For each server in `after`: whether a write leaves it as it was, and its faults. */
  servers: readonly { untouched: boolean; faults: Fault[] }[];
  subjects: readonly Subject[];
  // These are read on first use, since most writes need none of them.
  /** The valid entries of `before`. */
  configured(): readonly ServerEntry[];
  pins(): Promise<AgentPins>;
  removed(): Promise<KnownServer[]>;
}

export interface Findings {
  /** Any of these refuses a write or a connection, and fails a check. */
  faults?: PlacedError[];
  warnings?: Warning[];
  /** What a person must be asked for. */
  consents?: Consent[];
  /** What a person consents to by writing it themselves. */
  unasked?: Consent[];
  /** Bindings to add to credentials if the write goes through. */
  bindings?: { credential: string; binding: Binding }[];
  /** The credentials that the agent gains if the write goes through. */
  uses?: string[];
  /** What becomes of the pins if the write goes through, and those that it takes away. */
  pins?: { edit: LockEdit; lost: PinnedServer[] }[];
}

type Found = Findings | undefined | Promise<Findings | undefined>;

/** A rule looks at the whole config, or at each subject. */
export interface Rule {
  on: readonly Occasion[];
  /** Only rules of the stage `verify` may contact a server. */
  stage: Stage;
  config?(context: Context, review: Review): Found;
  /** What it throws is a fault of that entry. */
  server?(context: Context, subject: Subject, review: Review): Found;
}

export function mergeFindings(all: readonly (Findings | undefined)[]): Required<Findings> {
  const found = all.filter((each) => each !== undefined);
  return {
    faults: found.flatMap((each) => each.faults ?? []),
    warnings: found.flatMap((each) => each.warnings ?? []),
    consents: found.flatMap((each) => each.consents ?? []),
    unasked: found.flatMap((each) => each.unasked ?? []),
    bindings: found.flatMap((each) => each.bindings ?? []),
    uses: found.flatMap((each) => each.uses ?? []),
    pins: found.flatMap((each) => each.pins ?? []),
  };
}
