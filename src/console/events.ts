import { useEffect, useRef } from 'preact/hooks';
import { client } from './api.js';
import { useInterval } from './hooks.js';

const RECONNECT_MS = 3000;
/** A command, or a host's own process, puts no event on the stream. */
const LOOK_AGAIN_MS = 3000;

/**
 * Calls `changed` when a request is opened or answered, and whenever one may have been missed. A
 * hidden tab lets go of its stream, since a browser has only six connections to a server.
 */
export function useRequestEvents(changed: () => void): void {
  const latest = useRef(changed);
  latest.current = changed;
  useInterval(() => document.hidden || changed(), LOOK_AGAIN_MS);
  useEffect(() => {
    const tell = (): void => latest.current();
    let stream = new AbortController();
    async function follow(signal: AbortSignal): Promise<void> {
      while (!signal.aborted) {
        await client
          .events(({ type }) => type.startsWith('request.') && tell(), { signal, onOpen: tell })
          // Loading then shows what is wrong, or still works where a proxy forbids streams.
          .catch(tell);
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
      }
    }
    function restart(): void {
      stream.abort();
      stream = new AbortController();
      if (!document.hidden) void follow(stream.signal);
    }
    restart();
    document.addEventListener('visibilitychange', restart);
    return () => {
      stream.abort();
      document.removeEventListener('visibilitychange', restart);
    };
  }, []);
}
