import { LONGEST_TIMER_MS } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';

const CALL_TIMEOUT_MS = 60_000;
const MAX_CALL_MS = 10 * 60_000;

export interface CallLimits {
  /** For one call. Progress from the server starts it anew. Default: 60 s. */
  callTimeoutMs?: number;
  /** For one call, whatever progress it reports. Default: 10 minutes. */
  maxCallMs?: number;
}

/** A call's two time limits. They measure the server, so they stand still while we are asked. */
export interface Clock {
  /** The server has shown that it is at work. */
  touch(): void;
  pauseFor<T>(work: Promise<T>): Promise<T>;
  stop(): void;
}

export function startClock(limits: CallLimits, expire: (error: PatchbayError) => void): Clock {
  const { callTimeoutMs = CALL_TIMEOUT_MS, maxCallMs = Math.max(MAX_CALL_MS, callTimeoutMs) } =
    limits;
  let endsAt = performance.now() + maxCallMs;
  let pauses = 0;
  let pausedAt = 0;
  let timer: NodeJS.Timeout | undefined;

  function touch(): void {
    clearTimeout(timer);
    const leftMs = endsAt - performance.now();
    const ms = Math.min(callTimeoutMs, leftMs);
    if (pauses > 0 || ms > LONGEST_TIMER_MS) return;
    timer = setTimeout(
      () => {
        const limit =
          leftMs < callTimeoutMs ? `${maxCallMs} ms (maxCallMs)` : `${callTimeoutMs} ms`;
        const message = `The server did not answer within ${limit}. The call may have run.`;
        expire(new PatchbayError('timeout', message));
      },
      Math.max(ms, 0),
    );
  }

  touch();
  return {
    touch,
    pauseFor(work) {
      if (pauses++ === 0) pausedAt = performance.now();
      clearTimeout(timer);
      return work.finally(() => {
        if (--pauses === 0) endsAt += performance.now() - pausedAt;
        touch();
      });
    },
    stop() {
      pauses = Infinity;
      clearTimeout(timer);
    },
  };
}
