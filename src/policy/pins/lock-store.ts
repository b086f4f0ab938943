import { existsSync, statSync } from 'node:fs';
import { access, constants, rm } from 'node:fs/promises';
import { basename } from 'node:path';
import type { ServerEntry } from '../../config/entry.js';
import { fileBehind, isConfigFile } from '../../config/file.js';
import type { ConfigStore } from '../../config/store.js';
import { NO_AGENT } from '../../config/store.js';
import type { Context } from '../../context/context.js';
import type { Scoped } from '../../store/records.js';
import { decode, defineTable } from '../../store/records.js';
import { decodeText } from '../../system/encoding.js';
import { fileFailure, readIfPresent, updateFile } from '../../system/files.js';
import type { JsonObject } from '../../system/json.js';
import { fingerprint } from '../../system/json.js';
import type { AgentPins, Lock, LockEdit } from './lock.js';
import { applyEdit, EMPTY_LOCK } from './lock.js';
import {
  lockFromJson,
  lockFromText,
  lockToJson,
  lockToText,
  mergeLocks,
  sidesFromText,
} from './lock-format.js';

interface Stored {
  locked: boolean;
  lock: JsonObject;
  /** Whose they are, if they are not the whole agent's. */
  user?: string;
}

/** A record of pins. Those of the agent itself have no `user`. */
export type PinRecord = Scoped & { id: string; user?: string };

/** Pins as they are kept. `locked` is what a person did: there is a lock file, or a record says so. */
interface Kept {
  lock: Lock;
  locked: boolean;
}

const KIND = 'pins';
const stored = defineTable<Stored>(KIND);
const IN_STORE = "The store's record of pins";
const MOST_KEPT_BYTES = 8 * 1024 * 1024;

const parsed = new Map<string, { source: Buffer | string; kept: Kept }>();
let keptBytes = 0;

/**
 * Every request reads the pins, but only changed ones are parsed. The bytes are compared, since a
 * file's time and size can stay the same through an edit.
 */
function parseUnlessKnown(key: string, source: Buffer | string, parse: () => Kept): Kept {
  const known = parsed.get(key);
  const isKnown =
    typeof source === 'string'
      ? source === known?.source
      : known && source.equals(known.source as Buffer);
  if (known && isKnown) return known.kept;
  if (keptBytes > MOST_KEPT_BYTES) {
    parsed.clear();
    keptBytes = 0;
  }
  const kept = parse();
  parsed.set(key, { source, kept });
  keptBytes += source.length;
  return kept;
}

export function agentRecord({ store, scope, agent }: Context): PinRecord {
  return { store, scope, id: fingerprint(agent) };
}

function lockFileOf(config: ConfigStore): string | undefined {
  const file = fileBehind(config);
  if (file === undefined) return undefined;
  // A host's wrapper around a file keeps the lock that the file has, but is given none.
  return isConfigFile(config) || existsSync(`${file}.lock`) ? `${file}.lock` : undefined;
}

const textOf = (bytes: Buffer, file: string): string => decodeText(bytes, file).text;

/** `undefined` for an agent that has none. */
async function readLockFile(config: ConfigStore): Promise<Lock | undefined> {
  const file = lockFileOf(config);
  const bytes = file && (await readIfPresent(file));
  if (!bytes) return undefined;
  const parse = (): Kept => ({
    lock: lockFromText(textOf(bytes, file), basename(file)),
    locked: true,
  });
  return parseUnlessKnown(file, bytes, parse).lock;
}

export async function readRecord({ store, scope, id }: PinRecord): Promise<Kept> {
  const record = await store.get({ scope, kind: KIND, id });
  if (!record) return { lock: EMPTY_LOCK, locked: false };
  return parseUnlessKnown(`${id} ${scope}`, record.value, () => {
    const { lock, locked } = decode<Stored>(KIND, record).data;
    return { lock: lockFromJson(lock, IN_STORE), locked };
  });
}

/** The lock file's pins. Only `lock` gets past merge markers, to start the servers that it compares. */
export async function committedLock(context: Context): Promise<Lock | undefined> {
  const { config, merging } = context;
  return merging ? (await readPinsToLock(context, merging)).lock : readLockFile(config);
}

/** The pins that a checkout has, and so every other. A project's agent is locked without a file too. */
export async function readCommittedPins(context: Context): Promise<AgentPins | undefined> {
  const lock = await committedLock(context);
  if (!lock && !(await context.isProjectAgent())) return undefined;
  return { lock: lock ?? EMPTY_LOCK, level: 'locked' };
}

export async function readPins(context: Context): Promise<AgentPins> {
  const committed = await readCommittedPins(context);
  if (committed) return committed;
  const { pinTools } = await context.policy();
  const level = pinTools === false ? 'off' : 'unlocked';
  // A plain config object has no record in the store.
  if (context.config === NO_AGENT && !pinTools) return { lock: EMPTY_LOCK, level };
  const { lock, locked } = await readRecord(agentRecord(context));
  return { lock, level: locked || pinTools ? 'locked' : level };
}

/** The pins as `lock` starts from them: with the sides of an unfinished merge joined. */
export async function readPinsToLock(
  context: Context,
  entries: readonly ServerEntry[],
): Promise<Kept & { sides: Lock[] }> {
  const file = lockFileOf(context.config);
  if (!file) return { ...(await readRecord(agentRecord(context))), sides: [] };
  const bytes = await readIfPresent(file);
  // A new lock file starts empty, so that everything that goes into it is shown.
  if (!bytes) return { lock: EMPTY_LOCK, locked: false, sides: [] };
  const sides = sidesFromText(textOf(bytes, file), basename(file));
  return { lock: mergeLocks(sides, entries), locked: true, sides };
}

/** Changes a record as it is by then, and gives what was stored. */
export async function editRecord(
  record: PinRecord,
  change: (lock: Lock) => Lock,
  locked?: boolean,
): Promise<Lock> {
  const { id, user } = record;
  const held = await stored(record).get(id);
  const lock = change(held ? lockFromJson(held.data.lock, IN_STORE) : EMPTY_LOCK);
  const data = { locked: locked ?? held?.data.locked === true, lock: lockToJson(lock), user };
  const isSaved = await stored(record).put(id, data, { ifVersion: held?.version ?? null });
  return isSaved ? lock : editRecord(record, change, locked);
}

/** Throws if the agent has a lock file that `editPins` could not change. */
export async function assertPinsWritable({ config }: Context): Promise<void> {
  const file = lockFileOf(config);
  if (!file || !existsSync(file)) return;
  // Root could write all the same, but the owner meant it to stay as it is.
  if (!(statSync(file).mode & 0o222)) throw fileFailure('write', file, { code: 'EACCES' });
  await access(file, constants.W_OK).catch((error) =>
    Promise.reject(fileFailure('write', file, error)),
  );
}

/** Changes the pins where they are. To join the sides of a merge, it needs the agent's `entries`. */
export async function editPins(
  context: Context,
  edit: LockEdit,
  entries?: readonly ServerEntry[],
): Promise<void> {
  const file = lockFileOf(context.config);
  if (file && edit.locked === false) return rm(file, { force: true });
  if (!file || !(edit.locked || existsSync(file) || (await context.isProjectAgent()))) {
    await editRecord(agentRecord(context), (lock) => applyEdit(lock, edit), edit.locked);
    return;
  }
  const parse = (text: string): Lock =>
    entries
      ? mergeLocks(sidesFromText(text, basename(file)), entries)
      : lockFromText(text, basename(file));
  await updateFile(file, (bytes) => {
    const text = lockToText(applyEdit(bytes ? parse(textOf(bytes, file)) : EMPTY_LOCK, edit));
    // Git may have checked it out with other line ends, and a review should show only the change.
    return Buffer.from(bytes?.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text);
  });
}
