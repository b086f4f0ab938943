import type { PatchOperation } from '../config/json-patch.js';
import type { AgentConfig } from '../config/schema.js';
import { configHash } from '../config/servers.js';
import type { Context } from '../context/context.js';
import type { VerifyOptions } from '../mcp/verify/connection.js';
import type { Failure } from '../mcp/verify/result.js';
import { failureOf } from '../mcp/verify/result.js';
import type { AccessReport, CheckOptions, CheckReport, InspectOptions } from '../policy/check.js';
import { agentAccess, checkAgent } from '../policy/check.js';
import { reportingVerifier } from '../policy/connect.js';
import { withEitherSignal } from '../system/async.js';
import type { AgentReport } from './drift.js';
import { verifyAgent } from './drift.js';
import type { Revision } from './history.js';
import { listRevisions, presentRevision } from './history.js';
import type { LockPlan, LockReport, LockRequest, LockSelection } from './lock.js';
import { lockAgent, planLock } from './lock.js';
import type { WriteResult } from './result.js';
import { refused } from './result.js';
import { undo } from './undo.js';
import type { WriteOptions } from './write.js';
import { patchConfig } from './write.js';

export interface EditOptions {
  /** The hash that was read. Without it, the write applies to whatever is there. */
  baseConfigHash?: string | null;
  /** Checks the write, and makes none. */
  dryRun?: boolean;
  /** Connects to no server. Not for a tenant. */
  noVerify?: boolean;
}

export interface PatchRequest extends EditOptions {
  operations: readonly PatchOperation[];
}

export interface UndoRequest extends EditOptions {
  /** Default: the last write that has not been undone. */
  revision?: string;
}

export interface HistoryQuery {
  /** Default: 50. */
  limit?: number;
  /** The id of the last revision on the page before. */
  before?: string;
}

export interface DriftOptions extends VerifyOptions {
  /** Takes the present tools of an agent that is not locked as agreed. */
  accept?: boolean;
  /** Only this server, and with its `details`. */
  server?: string;
}

/** One agent's config, with the person's trust. No method throws. */
export interface ConfigEditor<Config = AgentConfig> {
  /** The config with nothing masked, and its hash. */
  read(): Promise<{ ok: true; config: Config; configHash: string } | Failure>;
  /** Applies a JSON Patch under the write rules. */
  patch(request: PatchRequest): Promise<WriteResult<Config>>;
  /** The writes, newest first. */
  history(query?: HistoryQuery): Promise<{ ok: true; revisions: Revision[] } | Failure>;
  /** Reverts one write, as a new write under the same rules. */
  undo(request?: UndoRequest): Promise<WriteResult<Config>>;
  /** What may run: for each tool `free`, `approval`, `hidden`, `denied` or `withheld`, and why. */
  access(options?: CheckOptions): Promise<AccessReport | Failure>;
  /** The gate for CI: the config is valid, obeys the policy, works, and matches its pins. */
  check(options?: CheckOptions): Promise<CheckReport>;
  /** Records the present tools as agreed. From then on, any other is withheld. */
  lock(request?: LockRequest): Promise<LockReport | Failure>;
  /** Verifies every server and reports drift. `ok` is false when one of them fails. */
  verify(options?: DriftOptions): Promise<({ ok: boolean } & AgentReport) | Failure>;
}

const inspecting = (options?: CheckOptions): InspectOptions =>
  options?.offline ? {} : { verifier: reportingVerifier() };

export function toWriteOptions({ baseConfigHash, dryRun, noVerify }: EditOptions): WriteOptions {
  return { baseHash: baseConfigHash, dryRun, noVerify };
}

/**
 * What a person can do with a config. The command and REST call this, and turn what it throws
 * into an exit code or a status.
 */
export function editing(context: Context) {
  const read = async (): Promise<AgentConfig> => (await context.config.read()) ?? {};
  return {
    read,
    patch: (operations: unknown, options: EditOptions = {}): Promise<WriteResult> =>
      patchConfig(context, operations, toWriteOptions(options)),
    history: async (query?: HistoryQuery): Promise<Revision[]> =>
      (await listRevisions(context, query)).map(presentRevision),
    undo: ({ revision, ...options }: UndoRequest = {}): Promise<WriteResult> =>
      undo(context, revision ? [revision] : [], toWriteOptions(options)),
    access: (options?: CheckOptions): Promise<AccessReport> =>
      agentAccess(context, inspecting(options)),
    check: (options?: CheckOptions): Promise<CheckReport> =>
      checkAgent(context, inspecting(options)),
    lock: (request?: LockRequest): Promise<LockReport> => lockAgent(context, request),
    planLock: (selection: LockSelection): Promise<LockPlan> => planLock(context, selection),
    verify: (options?: DriftOptions): Promise<AgentReport> => verifyAgent(context, options),
  };
}

/** The same for the library, where every failure is a result. */
export function configEditor(context: Context, closed: AbortSignal): ConfigEditor {
  function attempt<Result, Failed>(
    fail: (context: Context, error: unknown) => Failed,
    work: (editor: ReturnType<typeof editing>) => Promise<Result>,
  ): Promise<Result | Failed> {
    const run = (signal: AbortSignal): Promise<Result> => work(editing({ ...context, signal }));
    return withEitherSignal([context.signal, closed], run).catch((error) => fail(context, error));
  }

  return {
    read: () =>
      attempt(failureOf, async (editor) => {
        const config = await editor.read();
        return { ok: true as const, config, configHash: configHash(config) };
      }),
    patch: (request) => attempt(refused, (editor) => editor.patch(request?.operations, request)),
    history: (query) =>
      attempt(failureOf, async (editor) => ({
        ok: true as const,
        revisions: await editor.history(query),
      })),
    undo: (request) => attempt(refused, (editor) => editor.undo(request)),
    check: (options) =>
      withEitherSignal([context.signal, closed], (signal) =>
        editing({ ...context, signal }).check(options),
      ),
    access: (options) => attempt(failureOf, (editor) => editor.access(options)),
    lock: (request) => attempt(failureOf, (editor) => editor.lock(request)),
    verify: (options) =>
      attempt(failureOf, async (editor) => {
        const report = await editor.verify(options);
        return { ok: report.servers.every(({ ok }) => ok), ...report };
      }),
  };
}
