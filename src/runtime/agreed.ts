import type { ServerEntry } from '../config/entry.js';
import { NO_AGENT } from '../config/store.js';
import type { Context } from '../context/context.js';
import type { Lock } from '../policy/pins/lock.js';
import { enforcedLock, lockFromBytes } from '../policy/pins/lock-store.js';
import { lazy } from '../system/async.js';
import { reportTo } from '../system/report.js';
import type { Baseline } from '../write/baseline.js';
import { readBaseline } from '../write/baseline.js';

/** What is known of one server's tools. With `lock` it is enforced, and otherwise only compared. */
export interface Agreed {
  lock?: Lock;
  baseline?: Baseline;
}

const MOST_KEPT_BYTES = 8 * 1024 * 1024;
const parsedLocks = new Map<string, { bytes: Buffer; lock: Lock }>();
let keptBytes = 0;

/**
 * Every request reads the lock, but only a changed one is parsed. The bytes are compared, since a
 * file's time and size can stay the same through an edit.
 */
function parseUnlessKnown(bytes: Buffer, file: string): Lock {
  const known = parsedLocks.get(file);
  if (known?.bytes.equals(bytes)) return known.lock;
  const lock = lockFromBytes(bytes, file);
  if (keptBytes > MOST_KEPT_BYTES) {
    parsedLocks.clear();
    keptBytes = 0;
  }
  parsedLocks.set(file, { bytes, lock });
  keptBytes += bytes.length;
  return lock;
}

/** Gives what looks up the agreed tools of an entry. A bare config has no records of its own. */
export function agreements(context: Context): (entry: ServerEntry) => Promise<Agreed> {
  const isBare = context.config === NO_AGENT;
  const readLock = lazy(async () => {
    const policy = await context.policy();
    if (isBare && !policy.pinTools) return undefined;
    return enforcedLock(context, policy, parseUnlessKnown);
  });
  return async (entry) => {
    const lock = await readLock();
    if (lock || isBare) return { lock };
    return {
      baseline: await readBaseline(context, entry).catch(reportTo(context, 'reading a baseline')),
    };
  };
}
