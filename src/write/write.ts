import { maskSecrets } from '../config/mask.js';
import type { AgentConfig, Fault } from '../config/schema.js';
import { assertServerArray, configHash, serversOf } from '../config/servers.js';
import { isStoredConfig } from '../config/stored.js';
import { bindCredential } from '../credentials/manage.js';
import { checkPolicy, type Waivers } from '../policy/check.js';
import { atStage, type Context, Refusal, type Stage, toFault } from '../policy/refusal.js';
import { forgetRestrictions, rememberRestrictions } from '../policy/restrictions.js';
import { checkWorks, type Verifier, verifyUnlessRecent } from '../policy/rules/connection-works.js';
import { checkAgentSchema, checkShape } from '../policy/shape.js';
import { requireConsent, spendConsents } from '../requests/consent.js';
import type { RecordWrite } from '../store/store.js';
import { ignore } from '../system/async.js';
import { cancelled, messageOf, PatchbayError, type Warning } from '../system/errors.js';
import { compact, isObject } from '../system/json.js';
import { cleanText } from '../system/text.js';
import { baselineWrite } from './baseline.js';
import { type Change, changesOf, deltasOf } from './delta.js';
import { type Revision, type RevisionWrites, revisionWrites } from './history.js';
import { applyOperations, POLICY_CODES, parseOperations } from './operations.js';

export interface WriteOptions extends Waivers, Pick<Revision, 'note' | 'run' | 'undoes'> {
  /** The hash that the caller read; `null` for no config. Without it, the write applies to whatever is there. */
  baseHash?: string | null;
  dryRun?: boolean;
  /** Writes even when nothing changes, to create or delete an empty agent. */
  always?: boolean;
  verifier?: Verifier;
  /** Called when all the rules hold, just before the config is swapped. */
  beforeSwap?(hashes: { beforeHash: string; afterHash: string }): Promise<void>;
}

export interface Written {
  ok: true;
  config: AgentConfig;
  configHash: string;
  changes: Change[];
  warnings: Warning[];
  /** Absent when nothing was written. */
  revision?: string;
  /** With `dryRun`, `config` and `configHash` are what a write would give. */
  dryRun?: true;
}

export interface Refused {
  ok: false;
  stage: Stage;
  errors: Fault[];
  requestId?: string;
}

export type WriteResult = Written | Refused;

/** Gives the new config. It must not change `before`. */
export type Edit = (before: AgentConfig, warnings: Warning[]) => AgentConfig | Promise<AgentConfig>;

const MOST_FAULTS = 20;
const MOST_TRIES = 200;

function stale(): Refusal {
  const message =
    'The config has changed since it was read. Read it again, and send the patch with the new hash.';
  return new Refusal('stale', [{ path: '', code: 'stale_hash', message }]);
}

/** Swaps the config and records its revision, so that a kill at any point leaves no write without one. */
async function commit(
  context: Context,
  beforeHash: string,
  after: AgentConfig,
  revision: RevisionWrites,
  first: RecordWrite[],
  last: RecordWrite[],
): Promise<boolean> {
  const { config, store } = context;
  if (isStoredConfig(config, store))
    return config.swapWith(beforeHash, after, [...first, ...revision.record(), ...last]);
  await store.commit([...first, ...revision.announce()]);
  let swapped = false;
  try {
    swapped = await config.compareAndSwap(beforeHash, after);
    return swapped;
  } finally {
    // The write has happened or not by now, and the history can tell which even if this fails.
    await store
      .commit(swapped ? [...revision.record(), ...last] : revision.retract())
      .catch(ignore);
  }
}

/** One pass through the write rules. `undefined` when another writer got in between. */
async function attempt(
  context: Context,
  edit: Edit,
  options: WriteOptions,
): Promise<Written | undefined> {
  const warnings: Warning[] = [];
  const before = (await atStage('parse', () => context.config.read())) ?? {};
  // A desktop client's servers would be lost under any patch that made this an array.
  if (isObject(before.mcpServers)) await atStage('schema', () => assertServerArray(before));
  const beforeHash = configHash(before);
  if (options.baseHash !== undefined && (options.baseHash ?? configHash({})) !== beforeHash)
    throw stale();

  const after = await atStage('patch', () => edit(before, warnings));
  const touched = await atStage('schema', () => checkShape(context, before, after, warnings));
  const { consents, bindings } = await checkPolicy(
    context,
    before,
    touched,
    { ...options, restoring: Boolean(options.undoes) },
    warnings,
  );
  checkAgentSchema(context, before, after, warnings); // Only now has an omitted authentication been filled in.
  await atStage('policy', () => requireConsent(context, consents));
  const verified = options.noVerify
    ? []
    : await checkWorks(context, touched, options.verifier ?? verifyUnlessRecent, warnings);

  const deltas = deltasOf(before, after);
  const afterHash = configHash(after);
  const written: Written = {
    ok: true,
    config: after,
    configHash: afterHash,
    changes: changesOf(deltas),
    warnings,
  };
  if (options.dryRun) return { ...written, dryRun: true };
  if (deltas.length === 0 && !options.always) return written;

  return atStage('patch', async () => {
    if (context.signal?.aborted) throw cancelled();
    for (const { credential, binding } of bindings)
      await bindCredential(context, credential, binding);
    const { note, run, undoes } = options;
    const revision = await revisionWrites(context, {
      note,
      run,
      undoes,
      beforeHash,
      afterHash,
      deltas,
    });
    const first = context.trust.model
      ? rememberRestrictions(context, serversOf(before), serversOf(after))
      : [];
    const baselines = [...verified].map(([entry, verification]) =>
      baselineWrite(context, entry, verification),
    );
    const last = [
      ...baselines,
      ...spendConsents(context, consents),
      ...forgetRestrictions(context, touched),
    ];
    await options.beforeSwap?.({ beforeHash, afterHash });
    return (await commit(context, beforeHash, after, revision, first, last))
      ? { ...written, revision: revision.id }
      : undefined;
  });
}

export function refused({ limits }: Context, error: unknown): Refused {
  // What a host's store throws is no `PatchbayError`, and a tool must not throw it on.
  const known =
    error instanceof PatchbayError ? error : new PatchbayError('internal_error', messageOf(error));
  const { stage, faults, requestId } =
    error instanceof Refusal ? error : new Refusal('parse', [toFault(known)]);
  const errors = faults.slice(0, MOST_FAULTS).map(({ path, code, message }) => ({
    path: cleanText(path, 200),
    code,
    message: cleanText(maskSecrets(message), limits.errorChars),
  }));
  return compact({
    ok: false,
    stage: POLICY_CODES.includes(faults[0]?.code ?? '') ? 'policy' : stage,
    errors,
    requestId,
  });
}

/** The one function that changes a config. It applies whole or not at all, and every front goes through it. */
export async function writeConfig(
  context: Context,
  edit: Edit,
  options: WriteOptions = {},
): Promise<WriteResult> {
  const { model, tenant } = context.trust;
  try {
    if ((model || tenant) && (options.noVerify || options.moveCredentials)) {
      throw new Refusal('policy', [
        toFault(new PatchbayError('blocked', 'Only the operator can waive a write rule.')),
      ]);
    }
    // After a lost race, a caller that gave a hash gets `stale` from the next pass.
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const written = await attempt(context, edit, options);
      if (!written) continue;
      const warnings = written.warnings.slice(0, MOST_FAULTS);
      return { ...written, warnings, config: model ? maskSecrets(written.config) : written.config };
    }
    throw stale();
  } catch (error) {
    return refused(context, error);
  }
}

/** A write by JSON Patch, with `patch_config`'s conveniences. `operations` may be the JSON text of the array. */
export async function patchConfig(
  context: Context,
  operations: unknown,
  options: WriteOptions = {},
): Promise<WriteResult> {
  let parsed: unknown[];
  try {
    parsed = parseOperations(operations, context.limits);
  } catch (error) {
    return refused(context, error);
  }
  return writeConfig(
    context,
    (before, warnings) => applyOperations(context, before, parsed, warnings),
    options,
  );
}
