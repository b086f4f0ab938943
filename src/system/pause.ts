import { AsyncLocalStorage } from 'node:async_hooks';
import { PatchbayError } from './errors.js';

// LangGraph pauses a run by throwing from the host's callback. No tool throws, so the call ends as
// cancelled, and what was thrown is kept for the adapter.

interface Call {
  thrown?: unknown;
  /** The stored request that has had an answer during this call. */
  answered?: string;
  cannotPause?: boolean;
  /** Undoes what the call would otherwise miss when it starts again. */
  undo?: () => Promise<unknown>;
}

const calls = new AsyncLocalStorage<Call>();

/** LangGraph's own test, which spares us a dependency on it. */
function isPause(error: unknown): boolean {
  return (error as { is_bubble_up?: unknown } | undefined)?.is_bubble_up === true;
}

/** Wraps `ask` or `approve`. `storedAs` gives the id of a request whose answer is kept. */
export function pausable<Request, Answer>(
  callback: (request: Request) => Answer | Promise<Answer>,
  storedAs?: (request: Request) => string | undefined,
): (request: Request) => Promise<Answer | 'later'> {
  return async (request) => {
    const call = calls.getStore() ?? {};
    const id = storedAs?.(request);
    try {
      const answer = await callback(request);
      call.answered ??= id;
      return answer;
    } catch (error) {
      if (!isPause(error)) throw error;
      // A resumed call gets its answers again, by position. It would skip the question whose answer
      // we kept, and so take that answer for this one.
      const wouldShift = call.answered !== undefined && call.answered !== id;
      if (wouldShift || call.cannotPause) return 'later';
      call.thrown ??= error;
      throw new PatchbayError('cancelled', 'The call was stopped, to ask the person.');
    }
  };
}

/** Runs a tool, and throws on the pause that stopped it. */
export async function throwingPauses<Result>(run: () => Promise<Result>): Promise<Result> {
  const call: Call = {};
  const result = await calls.run(call, run);
  if (!call.thrown) return result;
  await call.undo?.();
  throw call.thrown;
}

/** Has `undo` run if a pause stops this call. */
export function onPause(undo: () => Promise<unknown>): void {
  const call = calls.getStore();
  if (call) call.undo = undo;
}

/** Within `run`, a pause counts as the answer `'later'`. */
export function withoutPauses<Result>(run: () => Result): Result {
  return calls.run({ cannotPause: true }, run);
}

/** Whether a pause is stopping this call. */
export function isPausing(): boolean {
  return calls.getStore()?.thrown !== undefined;
}
