import { join } from 'node:path';
import { secretFile } from '../system/files.js';
export interface ListenFlags {
  port: number;
  host: string;
  hostname?: string[];
  cors?: string[];
}

/** Resolves on the first Ctrl-C or SIGTERM. A second one ends the process at once. */
export function untilStopped(): Promise<void> {
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  return new Promise((done) => {
    function stop(): void {
      // The listeners stay until this signal has been handled. The hook that ends child processes
      // assumes that the process is exiting when a signal has no other listener.
      setImmediate(() => {
        for (const signal of signals) process.off(signal, stop);
      });
      done();
    }
    for (const signal of signals) process.on(signal, stop);
  });
}

/** For a server on stdio, whose client ends it by closing its input. */
export function untilInputEnds(): Promise<unknown> {
  return Promise.race([
    untilStopped(),
    new Promise((ended) => process.stdin.once('close', ended).once('end', ended)),
  ]);
}

/** `PATCHBAY_TOKEN`, or else one that is generated once and kept in the home. `file` says where. */
export async function accessToken(home: string): Promise<{ token: string; file?: string }> {
  const given = process.env.PATCHBAY_TOKEN?.trim();
  if (given) return { token: given };
  const file = join(home, 'token');
  return { token: await secretFile(file), file };
}

/** A log that others may read gets the path of the token, and only a terminal the token itself. */
export function describeToken({ token, file }: { token: string; file?: string }): string {
  if (!file) return 'Token: from PATCHBAY_TOKEN';
  return process.stderr.isTTY ? `Token: ${token} (kept in ${file})` : `Token: in ${file}`;
}
