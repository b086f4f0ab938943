import type { Fault } from '../config/schema.js';
import type { ConfigStore } from '../config/store.js';
import type { SearchContext } from '../registry/search.js';
import { PatchbayError } from '../system/errors.js';

/** A zod 3 or zod 4 schema, as far as it is used here. */
export interface AgentSchema {
  safeParse(value: unknown): {
    success: boolean;
    error?: { issues: readonly { path: readonly PropertyKey[]; message: string }[] };
  };
}

/** Everything that an operation on one agent needs. Each layer below sees only its own part. */
export interface Context extends SearchContext {
  config: ConfigStore;
  /** Who is editing, for the history. */
  actor: string;
  /** Where a model may write. */
  writablePaths: readonly string[];
  agentSchema?: AgentSchema;
}

export type Stage = 'parse' | 'stale' | 'patch' | 'schema' | 'policy' | 'verify';

/** Why a write was refused. Nothing was written. */
export class Refusal extends Error {
  readonly stage: Stage;
  readonly faults: Fault[];
  readonly requestId?: string;

  constructor(stage: Stage, faults: Fault[], requestId?: string) {
    super(faults[0]?.message);
    this.stage = stage;
    this.faults = faults;
    this.requestId = requestId;
  }
}

/** An error as a fault below `base`. Anything but a `PatchbayError` is no fault of the write, and is thrown on. */
export function toFault(error: unknown, base = ''): Fault {
  if (!(error instanceof PatchbayError)) throw error;
  const { path = '', hint } = error.details;
  return {
    path: base + path,
    code: error.code,
    message: hint ? `${error.message} ${hint}` : error.message,
  };
}

/** Runs one stage, and turns its errors into a refusal. */
export async function atStage<T>(stage: Stage, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal(stage, [toFault(error)], (error as PatchbayError).details.requestId);
  }
}
