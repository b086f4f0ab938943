import type { AgentConfig, Fault } from '../config/schema.js';
import type { Caller } from '../context/context.js';
import type { Stage } from '../policy/refusal.js';
import { MOST_FAULTS, Refusal, toFault } from '../policy/refusal.js';
import type { Warning } from '../system/errors.js';
import { compact } from '../system/json.js';
import { textOfError, toShownError } from '../system/report.js';
import { cleanText } from '../system/text.js';
import type { Change } from './delta.js';
import type { Effect } from './effects.js';

export interface Written<Config = AgentConfig> {
  ok: true;
  config: Config;
  configHash: string;
  changes: Change[];
  warnings: Warning[];
  /** What the person was asked, and agreed to. */
  consented?: string[];
  /** What a model's new entry was given, since it left that out. */
  note?: string;
  /** Absent when nothing was written. */
  revision?: string;
  /** With `dryRun`, `config` and `configHash` are what a write would give. */
  dryRun?: true;
  /** With `dryRun`: the tools whose access would change. */
  effects?: Effect[];
}

export interface Refused {
  ok: false;
  stage: Stage;
  errors: Fault[];
  requestId?: string;
}

export type WriteResult<Config = AgentConfig> = Written<Config> | Refused;

/** These are about what the caller may do, though they are found while the patch is applied. */
const POLICY_CODES = ['path_not_writable', 'masked_value'];

/** Any error as a refused write. */
export function refused(context: Caller, error: unknown): Refused {
  const refusal = error instanceof Refusal ? error : new Refusal('parse', [toFault(error)]);
  const errors = refusal.faults.slice(0, MOST_FAULTS).map((fault): Fault => {
    const shown = toShownError(context, fault.error, 'a write');
    return {
      path: cleanText(fault.path, 200),
      code: shown.code,
      message: textOfError(context, shown, context.limits.errorChars),
    };
  });
  const stage = POLICY_CODES.includes(errors[0]?.code ?? '') ? 'policy' : refusal.stage;
  const requestId = refusal.faults.map(({ error }) => error.details.requestId).find(Boolean);
  return compact({ ok: false, stage, errors, requestId });
}
