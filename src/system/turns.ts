import { ignore } from './async.js';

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
