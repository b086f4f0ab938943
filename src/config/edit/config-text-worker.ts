// The thread that off-thread.ts starts.
import { parentPort } from 'node:worker_threads';
import { PatchbayError } from '../../system/errors.js';
import { documentOf, loadFormat } from './document.js';
import type { Job, Reply } from './off-thread.js';

async function answer({ format: formatName, text, name, limits, next }: Job): Promise<Reply> {
  try {
    const format = await loadFormat(formatName);
    if (!next) return { result: format.parse(text, name, limits) };
    // Parsing again costs this thread's time. Sending the old value would cost the main one's.
    return { result: documentOf(format, text, name, limits).withValue(next) };
  } catch (error) {
    if (!(error instanceof PatchbayError)) return { failed: true };
    const { code, message, details } = error;
    return { refusal: { code, message, details } };
  }
}

parentPort?.on('message', async (job: Job) => parentPort?.postMessage(await answer(job)));
