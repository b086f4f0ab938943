import { withEitherSignal } from '../../system/async.js';

/**
 * The tool calls whose POST still waits. The SDK's SSE transport cannot abort a single request, so
 * a server that answers the POST only when the tool has finished would keep its socket.
 */
export interface SseCalls {
  post(
    id: unknown,
    init: RequestInit,
    send: (init: RequestInit) => Promise<Response>,
  ): Promise<Response>;
  abort(id: unknown): void;
}

export function trackSseCalls(): SseCalls {
  const waiting = new Map<unknown, AbortController>();
  return {
    post(id, init, send) {
      const call = new AbortController();
      waiting.set(id, call);
      const signals = [init.signal ?? undefined, call.signal];
      const posting = withEitherSignal(signals, (signal) => send({ ...init, signal }));
      return posting.finally(() => waiting.delete(id));
    },
    abort: (id) => waiting.get(id)?.abort(),
  };
}
