import { ignore, within } from '../system/async.js';
import type { PatchbayError } from '../system/errors.js';

export interface FallbackOptions<T> {
  /** Opens a session the preferred way. Cleans up after itself when it fails or is aborted. */
  first(signal: AbortSignal): Promise<T>;
  /** The same, the other way. */
  second(signal: AbortSignal): Promise<T>;
  /** Whether `second` is worth trying after `first` failed like this. */
  afterFailure(error: PatchbayError): boolean;
  /** When to start `second` beside `first`, if `isStuck` then says so. */
  afterMs: number;
  isStuck(): boolean;
  /** The error to report when both failed. */
  combine(first: PatchbayError, second: PatchbayError): PatchbayError;
}

/** The session that opens first. The other is aborted and ended before this returns. */
export async function withFallback<T extends { peer: { end(): Promise<void> } }>(
  options: FallbackOptions<T>,
  signal: AbortSignal,
): Promise<T> {
  const race = new AbortController();
  const abortRace = (): void => race.abort(signal.reason);
  signal.addEventListener('abort', abortRace, { once: true });
  if (signal.aborted) abortRace();

  const first = options.first(race.signal);
  const started = [first];
  let winner: T | undefined;
  const endUnlessWinner = (session: T): Promise<void> | undefined =>
    session === winner ? undefined : session.peer.end();
  try {
    const settled = await within(Promise.allSettled(started), options.afterMs);
    if (settled || !options.isStuck()) {
      winner = await first.catch((error) => {
        if (signal.aborted || !options.afterFailure(error)) throw error;
        return undefined;
      });
    }
    if (winner) return winner;
    started.push(options.second(race.signal));
    winner = await Promise.any(started);
    return winner;
  } catch (error) {
    if (error instanceof AggregateError) throw options.combine(error.errors[0], error.errors[1]);
    throw error;
  } finally {
    signal.removeEventListener('abort', abortRace);
    race.abort();
    await Promise.all(started.map((opening) => opening.then(endUnlessWinner, ignore)));
  }
}
