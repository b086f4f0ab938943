import { setMaxListeners } from 'node:events';
import { cancelled } from './errors.js';

/** Node fires a timer at once when its delay is longer than this. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Settles as `work` does, or rejects with the signal's reason as soon as it aborts. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    else signal.addEventListener('abort', abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** The result of `work`, or `undefined` after `ms`. Leaves no timer behind. */
export function within<T>(work: Promise<T>, ms: number): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), Math.min(ms, LONGEST_TIMER_MS));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

export interface Deadline {
  signal: AbortSignal;
  remainingMs(): number;
  /** Stops the timer and lets go of the parent signal. */
  clear(): void;
}

/** Aborts with `reason()` after `ms`, or when `parent` does. */
export function deadline(ms: number, reason: () => unknown, parent?: AbortSignal): Deadline {
  const controller = new AbortController();
  const endsAt = performance.now() + ms;
  const timer = setTimeout(() => controller.abort(reason()), Math.min(ms, LONGEST_TIMER_MS));
  const follow = (): void => controller.abort(parent?.reason);
  if (parent?.aborted) follow();
  else parent?.addEventListener('abort', follow, { once: true });
  return {
    signal: controller.signal,
    remainingMs: () => endsAt - performance.now(),
    clear() {
      clearTimeout(timer);
      parent?.removeEventListener('abort', follow);
    },
  };
}

/**
 * Runs `load` on first use and keeps its result. A failure is not kept, so the next use tries
 * again.
 */
export function lazy<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () => {
    loading ??= load().catch((error) => {
      loading = undefined;
      throw error;
    });
    return loading;
  };
}

export function ignore(): undefined {}

/** A controller whose signal any number of calls may listen to. */
export function manyListeners(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/**
 * Runs `work` with a signal that aborts when any of these does, or when `work` says so. `AbortSignal.any` would stay tied
 * to one that lives long.
 */
export async function withEitherSignal<T>(
  signals: readonly (AbortSignal | undefined)[],
  work: (signal: AbortSignal, abort: () => void) => Promise<T>,
): Promise<T> {
  const controller = manyListeners();
  const abort = (): void => controller.abort();
  for (const signal of signals) {
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
  }
  try {
    return await work(controller.signal, abort);
  } finally {
    for (const signal of signals) signal?.removeEventListener('abort', abort);
  }
}

/** Waits for a callback of the host, unless the call is cancelled first. */
export async function unlessCancelled<T>(
  callback: () => T | Promise<T>,
  signal: AbortSignal | undefined,
): Promise<T> {
  try {
    signal?.throwIfAborted();
    return await unlessAborted(Promise.resolve(callback()), signal);
  } catch (error) {
    throw signal?.aborted ? cancelled() : error;
  }
}

export type InTurn = <T>(key: string, work: () => Promise<T>) => Promise<T>;

/** Runs work under the same key one at a time, in the order of arrival. */
export function createTurns(): InTurn {
  const lastInLine = new Map<string, Promise<unknown>>();
  return async (key, work) => {
    const result = Promise.resolve(lastInLine.get(key)).then(work);
    const ended = result.then(ignore, ignore);
    lastInLine.set(key, ended);
    try {
      return await result;
    } finally {
      if (lastInLine.get(key) === ended) lastInLine.delete(key);
    }
  };
}
