import { createParser } from 'eventsource-parser';
import type { StreamedEvent } from './contract.js';
import { type CreateClientOptions, send, unreachable } from './send.js';

export interface EventOptions {
  signal?: AbortSignal;
  /** From now on no event is missed, so this is the moment to load what you show. */
  onOpen?(): void;
}

/** Over fetch, since `EventSource` cannot send a token. */
export async function readEvents(
  options: CreateClientOptions,
  onEvent: (event: StreamedEvent) => void,
  { signal, onOpen }: EventOptions = {},
): Promise<void> {
  const headers = { accept: 'text/event-stream' };
  const response = await send(options, 'GET', '/events', { headers, signal }).catch((error) =>
    signal?.aborted ? undefined : Promise.reject(error),
  );
  const reader = response?.body?.pipeThrough(new TextDecoderStream()).getReader();
  if (!reader) return;
  const parser = createParser({ onEvent: ({ data }) => onEvent(JSON.parse(data)) });
  const stop = (): void => void reader.cancel().catch(() => {});
  // A `fetch` that was given may not heed the signal.
  signal?.addEventListener('abort', stop);
  try {
    onOpen?.();
    while (!signal?.aborted) {
      const chunk = await reader
        .read()
        .catch((error) => (signal?.aborted ? undefined : Promise.reject(unreachable(error))));
      if (!chunk || chunk.done) return;
      parser.feed(chunk.value);
    }
  } finally {
    signal?.removeEventListener('abort', stop);
    stop();
  }
}
