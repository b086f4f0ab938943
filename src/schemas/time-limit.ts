import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Context, createContext, Script } from 'node:vm';
import { codeOf } from '../system/errors.js';

/** What work gives in place of its result when it ran out of time, or threw a `RangeError`. */
export const UNFINISHED = Symbol('the work did not finish');

const LIMIT_MS = 200;
const REST_AFTER_MS = 25;
const MOST_TRIES = 3;

// The context isolates nothing. It is there because a script's timeout is the only way to stop
// synchronous code, a regular expression included.
const CALL_WORK = new Script('work()');
let context: Context | undefined;

let busyMs = 0;
let resting: Promise<void> | undefined;

function runOnce<T>(work: () => T): T | typeof UNFINISHED {
  context ??= createContext({});
  context.work = work;
  try {
    return CALL_WORK.runInContext(context, { timeout: LIMIT_MS });
  } catch (error) {
    // A full stack is a RangeError too.
    const isTooLarge = (error as Error | undefined)?.name === 'RangeError';
    if (isTooLarge || codeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return UNFINISHED;
    throw error;
  } finally {
    context.work = undefined;
  }
}

/** Takes two turns, since the first can come before timers and sockets have had theirs. */
async function rest(): Promise<void> {
  await nextTurn();
  await nextTurn();
  busyMs = 0;
  resting = undefined;
}

/**
 * Runs synchronous work whose cost a stranger's schema decides, and stops it at the limit. Slow
 * runs are kept apart by a turn of the event loop, so parallel calls do not add up to one stall.
 * The work can be stopped anywhere and run again, so it must change nothing shared.
 */
export async function withTimeLimit<T>(work: () => T): Promise<T | typeof UNFINISHED> {
  for (let tries = 1; ; tries++) {
    while (resting) await resting;
    const startedAt = performance.now();
    const usageBefore = process.cpuUsage();
    const result = runOnce(work);
    busyMs += performance.now() - startedAt;
    if (busyMs > REST_AFTER_MS) resting = rest();
    if (result !== UNFINISHED || tries === MOST_TRIES) return result;

    // On a busy machine, the time can pass while the work hardly runs.
    const { user, system } = process.cpuUsage(usageBefore);
    const workedMs = (user + system) / 1000;
    if (workedMs > LIMIT_MS / 2) return result;
  }
}
