// Where the pins of code are found and kept.

import { codeKey, withoutFiles } from '../../code/code.js';
import type { ServerEntry } from '../../config/entry.js';
import { targetKey } from '../../config/identity.js';
import type { CodePin } from '../../config/launcher.js';
import { NO_AGENT } from '../../config/store.js';
import type { App, Context } from '../../context/context.js';
import { fingerprint } from '../../system/json.js';
import { pinsAmong, removedServers } from '../removed-servers.js';
import type { PinnedServer } from './lock.js';
import { applyEdit, EMPTY_LOCK, noPins, pinsOf } from './lock.js';
import type { PinRecord } from './lock-store.js';
import { agentRecord, editRecord, readPins, readRecord } from './lock-store.js';

/** A plain config object's pins last as long as the patchbay. */
function recordFor(context: Context, entry: ServerEntry): PinRecord {
  const { memory: store, scope, config } = context;
  return config === NO_AGENT
    ? { store, scope, id: fingerprint(['code', targetKey(entry)]) }
    : agentRecord(context);
}

/** Under whichever name, so that neither a rename nor a second entry moves a version. */
export function codeAmong(
  servers: Iterable<PinnedServer>,
  entry: ServerEntry,
  key: string | undefined,
): CodePin | undefined {
  const holders = [...servers].filter(({ code }) => code && code.for === key);
  return (holders.find(({ name }) => name === entry.name) ?? holders[0])?.code;
}

export const codePins: App['codePins'] = {
  async find(context, entry) {
    const key = await codeKey(context, entry);
    const given = key && context.code?.find((each) => each.for === key);
    if (given) return { pin: given, locked: true };
    // Under a damaged lock, an entry with no code of its own can still be verified.
    const { lock, level } = await readPins(context).catch((error) => {
      if (key) throw error;
      return { lock: EMPTY_LOCK, level: 'off' };
    });
    const locked = level === 'locked';
    let pin = codeAmong(lock.servers.values(), entry, key);
    const isStale = locked && !pin && lock.servers.get(entry.name)?.code !== undefined;
    if (key && !pin) {
      // An agent keeps its versions when it is locked, and when a model removes and adds a server.
      const removed = context.trust.model ? pinsAmong(await removedServers(context, [entry])) : [];
      const stored = (await readRecord(recordFor(context, entry))).lock.servers.values();
      pin = codeAmong([...removed, ...stored], entry, key);
    }
    return { pin: locked ? pin : withoutFiles(pin), locked, isStale };
  },

  async keep(context, entry, present) {
    const code = withoutFiles(present);
    await editRecord(recordFor(context, entry), (lock) => {
      const pinned = pinsOf(lock, entry) ?? noPins(entry);
      // What another process has stored meanwhile stands.
      if (!code || pinned.code?.for === code.for) return lock;
      return applyEdit(lock, { servers: new Map([[entry.name, { ...pinned, code }]]) });
    });
  },
};
