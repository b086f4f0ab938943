import pLimit from 'p-limit';
import type { ServerEntry } from '../config/entry.js';
import type { AgentConfig } from '../config/schema.js';
import type { Context } from '../context/context.js';
import type { Binding } from '../context/credential.js';
import type { ActivePolicy } from '../context/policy.js';
import type { Verification } from '../mcp/verify/connection.js';
import type { Consent } from '../requests/consent.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import type { Normalised, Touched } from './normalise.js';
import type { LockEdit, PinnedServer } from './pins/lock.js';
import type { AgentPins } from './pins/lock-store.js';
import type { PlacedError, Stage } from './refusal.js';
import { toFault } from './refusal.js';

/** What only the operator may ask for. */
export interface Waivers {
  /** Contacts no server, and lets a credential follow its server within the origin. */
  noVerify?: boolean;
  /** Lets a credential's binding follow its server: within the origin, or to any. */
  moveCredentials?: 'origin' | 'anywhere';
}

export type Verifier = (context: Context, entry: ServerEntry) => Promise<Verification>;

export interface RuleOptions extends Waivers {
  /** True for an undo, which puts back what once passed the rules. */
  restoring?: boolean;
  /** False where the caller did not write the entries: in a migration, an undo or an import. */
  byHand?: boolean;
  /** For an undo: the pins that the undone write took away. */
  restoredPins?: readonly PinnedServer[];
  /** Default: connects, unless the same connection was verified a short while ago. */
  verifier?: Verifier;
}

export interface Draft extends Normalised, RuleOptions {
  before: AgentConfig;
}

/** A write as a rule sees it. A rule changes none of it. */
export interface Write extends Draft {
  policy: ActivePolicy;
  /** Read on first use, since most writes have nothing to do with them. */
  pins(): Promise<AgentPins>;
  /** What earlier rules have verified. */
  verified: ReadonlyMap<Touched, Verification>;
  /** What earlier rules have let through without verification. */
  unverifiable: ReadonlySet<Touched>;
}

export interface Findings {
  /** Any of these refuses the write. */
  faults?: PlacedError[];
  warnings?: Warning[];
  /** What a person must agree to. */
  consents?: Consent[];
  /** Bindings to add to credentials if the write goes through. */
  bindings?: { credential: string; binding: Binding }[];
  verified?: [Touched, Verification][];
  unverifiable?: Touched[];
  /** What becomes of the pins if the write goes through, and those that it takes away. */
  pins?: { edit: LockEdit; lost: PinnedServer[] }[];
}

export interface Rule {
  /** Rules of the stage `verify` may contact servers, so the operator's `noVerify` skips them. */
  stage: Stage;
  /** Runs even then, with nothing verified. */
  alsoUnverified?: boolean;
  check(context: Context, write: Write): Findings | Promise<Findings>;
}

export function mergeFindings(all: readonly Findings[]): Required<Findings> {
  return {
    faults: all.flatMap((each) => each.faults ?? []),
    warnings: all.flatMap((each) => each.warnings ?? []),
    consents: all.flatMap((each) => each.consents ?? []),
    bindings: all.flatMap((each) => each.bindings ?? []),
    verified: all.flatMap((each) => each.verified ?? []),
    unverifiable: all.flatMap((each) => each.unverifiable ?? []),
    pins: all.flatMap((each) => each.pins ?? []),
  };
}

const MOST_AT_ONCE = 16;

/** Checks each of these entries. What `check` throws becomes a fault of that entry. */
export async function checkEach(
  entries: readonly Touched[],
  check: (touched: Touched) => Findings | Promise<Findings>,
): Promise<Findings> {
  async function checkOne(touched: Touched): Promise<Findings> {
    try {
      return await check(touched);
    } catch (error) {
      if (!(error instanceof PatchbayError)) throw error;
      return { faults: [toFault(error, touched.path)] };
    }
  }
  // Most writes touch one entry, and a queue would cost more than its check.
  const few = entries.length <= MOST_AT_ONCE;
  const checking = few
    ? Promise.all(entries.map(checkOne))
    : pLimit(MOST_AT_ONCE).map(entries, checkOne);
  return mergeFindings(await checking);
}
