import { randomBytes } from 'node:crypto';
import { readFileSync, type Stats, statSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { createTurns, ignore } from './async.js';
import { codeOf, PatchbayError } from './errors.js';
import { type Claim, keptLocked, lockFile, unlessMissing } from './file-lock.js';

const GIVE_UP_MS = 60_000;
// The writers of one process queue here, since many that try for the lock at once all fail.
const inTurn = createTurns();

type Change = (
  current: Buffer | undefined,
) => Uint8Array | undefined | Promise<Uint8Array | undefined>;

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

const SMALL_BYTES = 256 * 1024;

export function fileFailure(action: 'read' | 'write', path: string, cause: unknown): unknown {
  const code = codeOf(cause);
  if (cause instanceof PatchbayError || !code) return cause;
  return new PatchbayError('file_error', `Cannot ${action} ${path} (${code}).`, {
    hint: FILE_HINTS[code],
    cause,
  });
}

/** The file's bytes, or `undefined` when there is no such file. `checkSize` may refuse it. */
export async function readIfPresent(
  path: string,
  checkSize?: (bytes: number) => void,
): Promise<Buffer | undefined> {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    checkSize?.(stats.size);
    // Each request reads a config and a lock. Trips to the thread pool would cost more than that.
    return stats.isFile() && stats.size <= SMALL_BYTES
      ? readFileSync(path)
      : await fs.readFile(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw fileFailure('read', path, error);
  }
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

/** The lock's folder shows the umask. Asking the process would clear it for a moment. */
async function underUmask(mode: number, claim: Claim): Promise<number> {
  const folder = await fs.stat(dirname(claim.path)).catch(unlessMissing);
  return mode & (folder?.mode ?? mode);
}

async function replace(
  target: string,
  claim: Claim,
  change: Change,
  mode: number,
): Promise<'written' | 'unchanged' | 'lock lost'> {
  const stats = await fs.stat(target).catch(unlessMissing);
  const next = await change(stats && (await fs.readFile(target)));
  if (!next) return 'unchanged';
  // A rename would get past a read-only file, which its owner meant to stay as it is.
  if (stats) await fs.access(target, fs.constants.W_OK);
  await fill(claim.handle, next, stats, stats ? mode : await underUmask(mode, claim));
  await claim.handle.close();
  const renamed = await fs.rename(claim.path, target).then(() => true, unlessMissing);
  return renamed ? 'written' : 'lock lost';
}

/**
 * Replaces a file with what `change` makes of its bytes, as one atomic step across processes.
 * `change` returns `undefined` to leave the file alone, and may be called more than once. `mode`
 * applies to a new file, less the umask.
 *
 * The claim on the lock is also the temporary file that gets renamed into place. So a writer whose
 * lock was taken away as abandoned cannot complete its write, and taking a lock away is always
 * safe.
 */
export async function updateFile(path: string, change: Change, mode = 0o644): Promise<boolean> {
  const giveUpAt = Date.now() + GIVE_UP_MS;
  async function update(target: string): Promise<boolean> {
    do {
      const claim = await lockFile(target, giveUpAt);
      const outcome = await replace(target, claim, change, mode).finally(claim.release);
      if (outcome === 'written') await syncFolder(dirname(target));
      if (outcome !== 'lock lost') return outcome === 'written';
    } while (Date.now() < giveUpAt);
    throw keptLocked(target);
  }
  try {
    const target = await finalTarget(resolve(path));
    return await inTurn(target, () => update(target));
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
