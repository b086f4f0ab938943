import { jest } from '@jest/globals';
import { cleanUp } from './cleanup.js';

/** Moves the wall clock on for the rest of the test. Timers and sockets stay real. */
export function skipAhead(minutes) {
  const now = Date.now() + minutes * 60_000;
  const startedAt = performance.now();
  const clock = jest.spyOn(Date, 'now');
  clock.mockImplementation(() => Math.round(now + performance.now() - startedAt));
  cleanUp.push(() => clock.mockRestore());
}
