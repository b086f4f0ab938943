import { randomBytes } from 'node:crypto';
import type { Stats } from 'node:fs';
import * as fs from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore } from './async.js';
import { codeOf, PatchbayError } from './errors.js';
import { sha256 } from './json.js';

const STALE_MS = 5000;
const GIVE_UP_MS = 60_000;
const HOST = sha256(hostname()).slice(0, 8);

const FILE_HINTS: Record<string, string> = {
  ENOENT: 'Check the path.',
  EISDIR: 'It is a folder; name a file.',
  ENOTDIR: 'A part of the path is not a folder.',
  EACCES: 'Check the permissions of the file and its folder.',
  EPERM: 'Check the permissions of the file and its folder.',
  EROFS: 'The file system is read-only.',
  ENOSPC: 'The disk is full. Free some space and try again.',
  EDQUOT: 'The disk quota is used up. Free some space and try again.',
  EFBIG: 'The file would pass the size that this system allows.',
};

export function fileFailure(action: 'read' | 'write', path: string, cause: unknown): unknown {
  const code = codeOf(cause);
  if (cause instanceof PatchbayError || !code) return cause;
  return new PatchbayError('file_error', `Cannot ${action} ${path} (${code}).`, {
    hint: FILE_HINTS[code],
    cause,
  });
}

function unlessMissing(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}

/** The file's bytes, or `undefined` when there is no such file. */
export function readIfPresent(path: string): Promise<Buffer | undefined> {
  return fs
    .readFile(path)
    .catch(unlessMissing)
    .catch((error) => Promise.reject(fileFailure('read', path, error)));
}

/**
 * Follows links, even to a file that does not exist yet, so that a write replaces the target and
 * not the link.
 */
async function finalTarget(path: string): Promise<string> {
  const real = await fs.realpath(path).catch(unlessMissing);
  if (real) return real;
  const link = await fs.readlink(path).catch(ignore);
  return link ? finalTarget(resolve(dirname(path), link)) : path;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

async function removeIfAbandoned(claim: string): Promise<void> {
  const [host, pid] = basename(claim).split('-');
  const dead = host === HOST && !isRunning(Number(pid));
  const stats = await fs.stat(claim).catch(ignore);
  if (stats && (dead || Date.now() - stats.mtimeMs > STALE_MS)) {
    await fs.unlink(claim).catch(ignore);
  }
}

/** A writer holds the lock when its claim is the only file in the lock folder. */
async function acquire(claim: string): Promise<fs.FileHandle> {
  const folder = dirname(claim);
  const startedAt = Date.now();
  for (let tries = 1; Date.now() - startedAt < GIVE_UP_MS; tries++) {
    await fs.mkdir(folder, { recursive: true }).catch(unlessMissing);
    const handle = await fs.open(claim, 'wx', 0o600).catch(unlessMissing);
    if (!handle) continue; // The last holder removed the folder in between.
    const others = (await fs.readdir(folder)).filter((name) => name !== basename(claim));
    if (others.length === 0) return handle;
    await handle.close();
    await fs.unlink(claim).catch(ignore);
    await Promise.all(others.map((name) => removeIfAbandoned(join(folder, name))));
    await sleep(Math.random() * Math.min(5 * tries, 100));
  }
  throw new PatchbayError('busy', `Other writers keep ${folder} locked.`, { hint: 'Try again.' });
}

export async function syncFolder(path: string): Promise<void> {
  // Windows cannot open a folder, and makes a rename durable by itself.
  const folder = await fs.open(path, 'r').catch(ignore);
  await folder?.sync().catch(ignore);
  await folder?.close();
}

async function fill(
  handle: fs.FileHandle,
  bytes: Uint8Array,
  like: Stats | undefined,
  mode: number,
): Promise<void> {
  await handle.writeFile(bytes);
  if (like && like.uid !== process.getuid?.()) await handle.chown(like.uid, like.gid).catch(ignore);
  await handle.chmod(like ? like.mode & 0o7777 : mode);
  await handle.sync();
}

/**
 * Replaces a file with what `change` makes of its bytes, as one atomic step across processes.
 * `change` returns `undefined` to leave the file alone, and may be called more than once. `mode`
 * applies to a new file.
 *
 * The claim on the lock is also the temporary file that gets renamed into place. So a writer whose
 * lock was taken away as abandoned cannot complete its write, and taking a lock away is always
 * safe.
 */
export async function updateFile(
  path: string,
  change: (current: Buffer | undefined) => Uint8Array | undefined | Promise<Uint8Array | undefined>,
  mode = 0o644,
): Promise<boolean> {
  try {
    const target = await finalTarget(resolve(path));
    const folder = join(dirname(target), `.${basename(target)}.lock`);
    for (;;) {
      const claim = join(folder, `${HOST}-${process.pid}-${randomBytes(6).toString('hex')}`);
      const handle = await acquire(claim);
      let renamed = false;
      try {
        const stats = await fs.stat(target).catch(unlessMissing);
        const next = await change(stats && (await fs.readFile(target)));
        if (!next) return false;
        // A rename would get past a read-only file, which its owner meant to stay as it is.
        if (stats) await fs.access(target, fs.constants.W_OK);
        await fill(handle, next, stats, mode);
        await handle.close();
        renamed = (await fs.rename(claim, target).then(() => true, unlessMissing)) ?? false;
      } finally {
        await handle.close();
        if (!renamed) await fs.unlink(claim).catch(ignore);
        await fs.rmdir(folder).catch(ignore);
      }
      if (renamed) {
        await syncFolder(dirname(target));
        return true;
      }
    }
  } catch (error) {
    throw fileFailure('write', path, error);
  }
}

/**
 * The text of a file that holds a generated secret, which is created with mode 0600 on first use.
 */
export async function secretFile(path: string): Promise<string> {
  const existing = await readIfPresent(path);
  if (existing) return existing.toString().trim();
  await updateFile(
    path,
    (current) => (current ? undefined : Buffer.from(`${randomKey()}\n`)),
    0o600,
  );
  return secretFile(path);
}

export function randomKey(): string {
  return randomBytes(32).toString('hex');
}
