import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Fault } from '../config/schema.js';
import { PatchbayError } from '../system/errors.js';
import { hostFailure } from '../system/report.js';
import type { ToolChange } from './pins/tool-change.js';

export type Stage = 'parse' | 'stale' | 'patch' | 'schema' | 'policy' | 'verify';

/** An error, and the place in the config that it is about. */
export interface PlacedError {
  path: string;
  error: PatchbayError;
  tool?: string;
  change?: ToolChange;
}

/** Why a write was refused. Nothing was written. */
export class Refusal extends Error {
  readonly stage: Stage;
  readonly faults: PlacedError[];

  constructor(stage: Stage, faults: PlacedError[]) {
    super(faults[0]?.error.message);
    this.stage = stage;
    this.faults = faults;
  }
}

/** Whatever was thrown, placed below the pointer `base`. */
export function toFault(thrown: unknown, base = ''): PlacedError {
  const error = hostFailure(thrown);
  return { path: base + (error.details.path ?? ''), error };
}

export function faultAt({ path, code, message }: Fault): PlacedError {
  return { path, error: new PatchbayError(code, message) };
}

/** Runs one stage, and turns its errors into a refusal, placed below the pointer `base`. */
export async function atStage<T>(stage: Stage, work: () => T | Promise<T>, base = ''): Promise<T> {
  const startedAt = performance.now();
  try {
    const result = await work();
    const turn = giveWay(startedAt);
    if (turn) await turn;
    return result;
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal(stage, [toFault(error, base)]);
  }
}

/** A result lists no more faults or warnings than this. */
export const MOST_FAULTS = 20;

// A write seldom waits for I/O, so the steps of a large one would hold up every other request.

/** No step of an ordinary write comes near this, so such a write never waits for a turn. */
const LONG_MS = 15;

/** Lets others run if the work that began at `startedAt` was long. */
function giveWay(startedAt: number): Promise<void> | undefined {
  return performance.now() - startedAt > LONG_MS ? nextTurn() : undefined;
}

/** Runs the steps to their end, and gives way between them whenever they have taken long. */
export async function runPaced<T>(steps: Generator<void, T>): Promise<T> {
  for (let startedAt = performance.now(); ; ) {
    const step = steps.next();
    if (step.done) return step.value;
    const turn = giveWay(startedAt);
    if (!turn) continue;
    await turn;
    startedAt = performance.now();
  }
}
