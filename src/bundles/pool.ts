import { cancelled } from '../system/errors.js';
import { Shares } from '../system/shares.js';

interface Waiter {
  scope: string;
  start(): void;
}

// All bundles share one pool, because the limit is there to protect the machine.
const running = new Shares(16);
const waiting = new Shares(256);
const queue = new Set<Waiter>();

/** Gives a free place to the scope that runs least, and there to the call that came first. */
function startNext(): void {
  const inOrder = [...queue].sort((a, b) => running.heldBy(a.scope) - running.heldBy(b.scope));
  const [next] = inOrder;
  if (next && running.take(next.scope)) next.start();
}

function waitForPlace(scope: string, signal: AbortSignal): Promise<void> {
  if (signal.aborted) throw cancelled();
  if (!waiting.take(scope)) throw new Error('Too many calls are waiting. Try again shortly.');
  return new Promise((resolve, reject) => {
    function leave(): void {
      queue.delete(waiter);
      waiting.giveBack(scope);
      signal.removeEventListener('abort', cancel);
    }
    function start(): void {
      leave();
      resolve();
    }
    function cancel(): void {
      leave();
      reject(cancelled());
    }
    const waiter = { scope, start };
    queue.add(waiter);
    signal.addEventListener('abort', cancel);
  });
}

/** Runs a tool's call as soon as its scope has a place. */
export async function inPool(
  { scope = '', signal }: { scope?: string; signal: AbortSignal },
  run: () => unknown,
): Promise<unknown> {
  if (!running.take(scope)) await waitForPlace(scope, signal);
  try {
    return await run();
  } finally {
    running.giveBack(scope);
    startNext();
  }
}
