// Hands the parsing and editing of large texts to one worker thread, a job at a time.
// Hashing and the write rules stay on the main thread, so tens of thousands of keys still block it.

import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Worker } from 'node:worker_threads';
import { createTurns } from '../../system/async.js';
import type { ResultCode } from '../../system/codes.js';
import { codeOf, type ErrorDetails, PatchbayError } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import type { Limits } from '../../system/limits.js';

export type FormatName = 'json' | 'yaml' | 'toml';

/** Asks for the text's value or, with `next`, for the text with that value in it. */
export interface Job {
  format: FormatName;
  text: string;
  name: string;
  limits: Limits;
  next?: JsonObject;
}

/** An error loses its class between threads, so a refusal travels as its parts. */
export interface Reply {
  result?: unknown;
  refusal?: { code: ResultCode; message: string; details: ErrorDetails };
  /** Any other error. The main thread runs the job again, to throw it as it is. */
  failed?: boolean;
}

// One write parses several times, so the thread is kept for a while. Ending it frees its heap.
const IDLE_MS = 5000;

const inTurn = createTurns();
let worker: Worker | undefined;
let idleTimer: NodeJS.Timeout | undefined;

async function startWorker(): Promise<Worker | undefined> {
  // The file is missing where a host has bundled the library.
  const file = new URL('config-text-worker.js', import.meta.url);
  if (!existsSync(file)) return undefined;
  const { Worker } = await import('node:worker_threads');
  // The host's own flags, such as --input-type, may not be valid for a thread.
  return new Worker(file, { execArgv: [] });
}

function stopWorker(): void {
  void worker?.terminate();
  worker = undefined;
}

/** `undefined` when there is no thread to be had. */
async function askWorker(job: Job): Promise<Reply | undefined> {
  clearTimeout(idleTimer);
  try {
    worker ??= await startWorker();
    if (!worker) return undefined;
    worker.ref();
    worker.postMessage(job);
    const [reply] = await once(worker, 'message');
    worker.unref();
    idleTimer = setTimeout(stopWorker, IDLE_MS).unref();
    return reply;
  } catch (error) {
    stopWorker();
    if (codeOf(error) !== 'ERR_WORKER_OUT_OF_MEMORY') return undefined;
    // Trying again on the main thread would end the process.
    throw new PatchbayError('too_large', `${job.name} needs more memory than there is.`, {
      hint: 'Make the file smaller, or give Node more memory.',
    });
  }
}

/** The job's result from the worker thread, or from `onMainThread` if there cannot be one. */
export async function offThread<T>(job: Job, onMainThread: () => T): Promise<T> {
  const reply = await inTurn('worker', () => askWorker(job));
  if (!reply || reply.failed) return onMainThread();
  const { result, refusal } = reply;
  if (refusal) throw new PatchbayError(refusal.code, refusal.message, refusal.details);
  return result as T;
}
