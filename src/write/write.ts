import type { AgentConfig } from '../config/schema.js';
import { assertServerArray, configHash, EMPTY_HASH, serversOf } from '../config/servers.js';
import { traitsOf } from '../config/store.js';
import type { Caller, Context } from '../context/context.js';
import type { Credential } from '../context/credential.js';
import { serverToJson } from '../policy/pins/lock-format.js';
import { atStage, faultAt, MOST_FAULTS, Refusal, runPaced } from '../policy/refusal.js';
import { noteRemovals } from '../policy/removed-servers.js';
import type { Findings, Review, RuleOptions } from '../policy/rule.js';
import { applyRules } from '../policy/rules.js';
import { consentWrites, describeConsents } from '../requests/consent.js';
import { createTurns, ignore, within } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { cancelled } from '../system/errors.js';
import { isObject } from '../system/json.js';
import { maskSecrets } from '../system/mask.js';
import { emit } from '../system/report.js';
import { cut } from '../system/text.js';
import { commit, saveAllowed } from './commit.js';
import type { Delta } from './delta.js';
import { changesOf, deltasOf } from './delta.js';
import { effectsOf } from './effects.js';
import type { Revision } from './history.js';
import { revisionWrites, TEXTS_LABEL } from './history.js';
import { parseOperations, patchInSteps } from './operations.js';
import type { Repins } from './repins.js';
import { changesOfPins, editFor } from './repins.js';
import type { WriteResult, Written } from './result.js';
import { refused } from './result.js';
import { reviewOf, verifyingOnce } from './review.js';
import { expandToolSets } from './tool-sets.js';
import { moveUrlKeys, staged, withStored } from './url-keys.js';

export interface WriteOptions
  extends Omit<RuleOptions, 'restoring'>,
    Pick<Revision, 'note' | 'run' | 'undoes'> {
  /** The hash that was read; `null` for no config. Without it, the write applies to any. */
  baseHash?: string | null;
  dryRun?: boolean;
  /** Writes even when nothing changes, to create or delete an empty agent. */
  always?: boolean;
  /** For the undo of an acceptance: what becomes of the pins. */
  repins?: Repins;
  /** Called when all the rules hold, just before the config is swapped. */
  beforeSwap?(hashes: { beforeHash: string; afterHash: string }): Promise<void>;
}

/** Gives the new config. It must not change `before`. */
export type Edit = (before: AgentConfig, warnings: Warning[]) => AgentConfig | Promise<AgentConfig>;

/** A write that has passed the rules. */
interface Plan {
  before: AgentConfig;
  beforeHash: string;
  after: AgentConfig;
  afterHash: string;
  deltas: Delta[];
  findings: Required<Findings>;
  /** For the keys that were taken out of its URLs. */
  credentials: Credential[];
  notes: string[];
  review: Review;
}

const NOTE_CHARS = 1000;
const MOST_TRIES = 200;
/** Others may change a config and change it back, but not this often in a row. */
const MOST_TRIES_UNCHANGED = 10;

function stale(): Refusal {
  const message =
    'The config has changed since it was read. Read it again, and send the patch with the new hash.';
  return new Refusal('stale', [faultAt({ path: '', code: 'stale_hash', message })]);
}

function neverSwaps(): Refusal {
  const message =
    "The config's compareAndSwap keeps giving false, though read gives the same config. " +
    'It must compare with configHash of what read gives, and give true once it has stored.';
  return new Refusal('patch', [faultAt({ path: '', code: 'store_error', message })]);
}

/** Reads the config, makes the edit on a copy, and runs the rules. */
async function planWrite(given: Context, edit: Edit, options: WriteOptions): Promise<Plan> {
  const code = options.restoredPins?.flatMap((each) => each.code ?? []);
  let context = code?.length ? { ...given, code } : given;
  const before = (await atStage('parse', () => context.config.read())) ?? {};
  // A desktop client's servers would be lost under any patch that made this an array.
  if (isObject(before.mcpServers)) await atStage('schema', () => assertServerArray(before));
  const beforeHash = configHash(before);
  const { baseHash } = options;
  if (baseHash !== undefined && (baseHash ?? EMPTY_HASH) !== beforeHash) throw stale();

  const editWarnings: Warning[] = [];
  let proposed = await atStage('patch', () => edit(before, editWarnings));
  const verifying = { ...options, verifier: verifyingOnce(options.verifier) };
  let review = await reviewOf(context, before, proposed, verifying);
  const moved = await atStage('policy', () => moveUrlKeys(context, proposed, review));
  if (moved) {
    context = staged(context, moved.credentials);
    proposed = moved.config;
    editWarnings.push(...moved.warnings);
    review = await reviewOf(context, before, proposed, verifying);
  }
  const notes: string[] = [];
  const expanded = await expandToolSets(context, proposed, review, notes);
  if (expanded) review = await reviewOf(context, before, expanded, verifying);
  const findings = await applyRules(context, review);
  if (options.repins)
    findings.pins.push({ edit: await editFor(context, options.repins), lost: [] });
  findings.warnings.unshift(...editWarnings);

  // A view may read back in another order, and the hash that we return has to be the true one.
  const { project } = traitsOf(context.config);
  const projected = await atStage('patch', () => project?.(review.after));
  const after = projected?.config ?? review.after;
  const deltas = await atStage('patch', () => deltasOf(before, after));
  return {
    before,
    beforeHash,
    after,
    afterHash: configHash(after),
    deltas,
    findings,
    credentials: moved?.credentials ?? [],
    notes,
    review,
  };
}

/** Makes the write, and gives its revision. `undefined` when another writer got in between. */
async function carryOut(
  context: Context,
  plan: Plan,
  options: WriteOptions,
): Promise<string | undefined> {
  const { before, after, beforeHash, afterHash, deltas, findings } = plan;
  const { note, run, undoes, repins } = options;
  if (context.signal?.aborted) throw cancelled();
  const lost = findings.pins.flatMap(({ lost }) => lost.map(serverToJson));
  const lostPins = lost.length > 0 ? lost : undefined;
  const facts = { note, run, undoes, beforeHash, afterHash, deltas, lostPins, repins };
  const onlyAdds = deltas.every((delta) => delta.before === undefined);
  const kept = onlyAdds ? undefined : await traitsOf(context.config).textsToKeep?.(after);
  const texts = kept && (await context.keyring.seal(kept, TEXTS_LABEL));
  const revision = await revisionWrites(context, { ...facts, texts });
  const first = await noteRemovals(context, serversOf(before), serversOf(after));
  const last = consentWrites(context, [...findings.consents, ...findings.unasked]);
  await options.beforeSwap?.({ beforeHash, afterHash });
  const swap = (): Promise<boolean> => commit(context, plan, revision, { first, last });
  return (await withStored(context, plan.credentials, swap)) ? revision.id : undefined;
}

function toWritten({ trust }: Caller, plan: Plan, { repins }: WriteOptions): Written {
  const consented = describeConsents(plan.findings.consents);
  return {
    ok: true,
    config: trust.model ? maskSecrets(plan.after) : plan.after,
    configHash: plan.afterHash,
    changes: [...changesOf(plan.deltas), ...changesOfPins(repins)],
    warnings: plan.findings.warnings.slice(0, MOST_FAULTS),
    ...(consented && { consented }),
    ...(plan.notes.length > 0 && { note: cut(plan.notes.join(' '), NOTE_CHARS) }),
  };
}

async function writeOrThrow(context: Context, edit: Edit, options: WriteOptions): Promise<Written> {
  if (!context.trust.waivesRules && (options.noVerify || options.moveCredentials)) {
    const message = 'Only the operator can waive a write rule.';
    throw new Refusal('policy', [faultAt({ path: '', code: 'blocked', message })]);
  }
  // After a lost race, a caller that gave a hash gets `stale` from the next pass.
  const lostAt: string[] = [];
  while (lostAt.length < MOST_TRIES) {
    const plan = await planWrite(context, edit, options);
    const lastLosses = lostAt.slice(-MOST_TRIES_UNCHANGED);
    const unchanged = lastLosses.filter((hash) => hash === plan.beforeHash);
    if (unchanged.length === MOST_TRIES_UNCHANGED) throw neverSwaps();
    const written = await atStage('patch', () => toWritten(context, plan, options));
    if (options.dryRun) {
      // A model would read the names of hidden tools, and a migration shows only its diffs.
      if (context.trust.model || options.run) return { ...written, dryRun: true };
      const effects = await effectsOf(plan.review, plan.findings);
      return { ...written, dryRun: true, ...(effects.length > 0 && { effects }) };
    }
    if (plan.deltas.length === 0 && !options.always) return written;
    const revision = await atStage('patch', () => carryOut(context, plan, options));
    if (!revision) {
      lostAt.push(plan.beforeHash);
      continue;
    }
    written.warnings.push(...(await saveAllowed(context, plan.findings)));
    written.warnings.push(...((await context.afterWrite?.(context)) ?? []));
    const servers = written.changes.flatMap(({ name }) => name ?? []);
    emit(context, { type: 'config.write', revision, configHash: plan.afterHash, servers });
    return { ...written, revision };
  }
  throw stale();
}

// A write may wait for a person or a slow server, so the next in line starts after this long.
const LONGEST_TURN_MS = 250;
const inTurn = createTurns();

/** The one function that changes a config, whole or not at all. Every front goes through it. */
export async function writeConfig(
  context: Context,
  edit: Edit,
  options: WriteOptions = {},
): Promise<WriteResult> {
  const write = (): Promise<WriteResult> =>
    writeOrThrow(context, edit, options).catch((error) => refused(context, error));
  const { id } = context.config;
  if (options.baseHash !== undefined || options.dryRun || id === undefined) return write();

  // Writes without a hash start again when they lose a race, so those to one agent take turns.
  const { writing } = await inTurn(JSON.stringify([context.scope, id]), async () => {
    const writing = write();
    await within(writing.catch(ignore), LONGEST_TURN_MS);
    return { writing };
  });
  return writing;
}

/** A write by JSON Patch, with our conveniences. `operations` may be the array's JSON text. */
export async function patchConfig(
  context: Context,
  operations: unknown,
  options: WriteOptions = {},
): Promise<WriteResult> {
  let parsed: unknown[];
  try {
    parsed = await atStage('parse', () => parseOperations(operations, context.limits));
  } catch (error) {
    return refused(context, error);
  }
  const edit: Edit = (before, warnings) =>
    runPaced(patchInSteps(context, before, parsed, warnings));
  return writeConfig(context, edit, options);
}
