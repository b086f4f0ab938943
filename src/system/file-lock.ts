import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore } from './async.js';
import { codeOf, PatchbayError } from './errors.js';
import { sha256 } from './json.js';

const REFRESH_EVERY_MS = 1000;
const STALE_MS = 5000;
// A running process may be too busy to refresh its claim. But its id may also have passed to
// another program, so even its claim does not last for ever.
const STALE_WHILE_RUNNING_MS = 45_000;
const HOST = sha256(hostname()).slice(0, 8);

/** An empty file in the lock folder. A writer holds the lock while its claim is alone there. */
export interface Claim {
  path: string;
  handle: fs.FileHandle;
  release(): Promise<void>;
}

export function unlessMissing(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}

export function keptLocked(target: string): PatchbayError {
  return new PatchbayError('busy', `Other writers keep ${target} locked.`, { hint: 'Try again.' });
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

function isAbandoned(name: string, ageMs: number): boolean {
  const [host, pid] = name.split('-');
  if (host !== HOST) return ageMs > STALE_MS;
  // A restarted container gives its new process the id of the old one.
  if (Number(pid) === process.pid && ageMs > process.uptime() * 1000) return true;
  return !isRunning(Number(pid)) || ageMs > STALE_WHILE_RUNNING_MS;
}

async function removeIfAbandoned(path: string): Promise<void> {
  const stats = await fs.stat(path).catch(ignore);
  if (stats && isAbandoned(basename(path), Date.now() - stats.mtimeMs)) {
    await fs.unlink(path).catch(ignore);
  }
}

function hold(path: string, handle: fs.FileHandle): Claim {
  const refresh = (): Promise<void> => fs.utimes(path, new Date(), new Date()).catch(ignore);
  const refreshing = setInterval(refresh, REFRESH_EVERY_MS).unref();
  async function release(): Promise<void> {
    clearInterval(refreshing);
    await handle.close().catch(ignore);
    await fs.unlink(path).catch(ignore);
    await fs.rmdir(dirname(path)).catch(ignore);
  }
  return { path, handle, release };
}

/** Takes the lock on a file. It tries at least once, and then until the time `giveUpAt`. */
export async function lockFile(target: string, giveUpAt: number): Promise<Claim> {
  const folder = join(dirname(target), `.${basename(target)}.lock`);
  let tries = 0;
  do {
    // A new name each time, so that nobody removes this claim for the age of an earlier one.
    const name = `${HOST}-${process.pid}-${randomBytes(6).toString('hex')}`;
    const path = join(folder, name);
    await fs.mkdir(folder, { recursive: true }).catch(unlessMissing);
    const handle = await fs.open(path, 'wx', 0o600).catch(unlessMissing);
    if (!handle) continue; // The last holder removed the folder in between.
    const others = (await fs.readdir(folder)).filter((other) => other !== name);
    if (others.length === 0) return hold(path, handle);
    await handle.close();
    await fs.unlink(path).catch(ignore);
    await Promise.all(others.map((other) => removeIfAbandoned(join(folder, other))));
    await sleep(Math.random() * Math.min(5 * ++tries, 100));
  } while (Date.now() < giveUpAt);
  throw keptLocked(target);
}
