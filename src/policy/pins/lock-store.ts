import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type { ServerEntry } from '../../config/entry.js';
import { fileBehind, isConfigFile } from '../../config/file.js';
import type { ConfigStore } from '../../config/store.js';
import type { Context } from '../../context/context.js';
import type { ActivePolicy } from '../../context/policy.js';
import { defineTable } from '../../store/records.js';
import { decodeText } from '../../system/encoding.js';
import { readIfPresent, updateFile } from '../../system/files.js';
import type { JsonObject } from '../../system/json.js';
import { fingerprint } from '../../system/json.js';
import type { Lock, LockEdit } from './lock.js';
import { applyEdit, emptyLock } from './lock.js';
import {
  lockFromJson,
  lockFromText,
  lockToJson,
  lockToText,
  sidesFromText,
} from './lock-format.js';
import { mergeLocks } from './lock-merge.js';

export interface AgentPins {
  lock: Lock;
  /** Whether a person has locked this agent: it has a lock file, or its record says so. */
  locked: boolean;
}

/** The pins of agents that have no lock file. */
const stored = defineTable<{ locked: boolean; lock: JsonObject }>('pins');
const IN_STORE = "The store's record of pins";

function lockFileOf(config: ConfigStore): string | undefined {
  const file = fileBehind(config);
  if (file === undefined) return undefined;
  // A host's wrapper around a file keeps the lock that the file has, but is given none.
  return isConfigFile(config) || existsSync(`${file}.lock`) ? `${file}.lock` : undefined;
}

export function lockFromBytes(bytes: Buffer, file: string): Lock {
  return lockFromText(decodeText(bytes, file).text, basename(file));
}

function sidesFromBytes(bytes: Buffer, file: string): Lock[] {
  return sidesFromText(decodeText(bytes, file).text, basename(file));
}

/** `undefined` for an agent that has none. It needs nothing but the file. */
export async function readLockFile(
  config: ConfigStore,
  parse = lockFromBytes,
): Promise<Lock | undefined> {
  const file = lockFileOf(config);
  const bytes = file && (await readIfPresent(file));
  return bytes ? parse(bytes, file) : undefined;
}

export async function readPins(context: Context, parse = lockFromBytes): Promise<AgentPins> {
  const inFile = await readLockFile(context.config, parse);
  if (inFile) return { lock: inFile, locked: true };
  const data = (await stored(context).get(fingerprint(context.agent)))?.data;
  if (!data) return { lock: emptyLock(), locked: false };
  return { lock: lockFromJson(data.lock, IN_STORE), locked: data.locked };
}

/** The pins as `lock` starts from them: with the sides of an unfinished merge joined. */
export async function readPinsToLock(
  context: Context,
  entries: readonly ServerEntry[],
): Promise<AgentPins & { sides: Lock[] }> {
  let sides: Lock[] = [];
  const { lock, locked } = await readPins(context, (bytes, file) => {
    sides = sidesFromBytes(bytes, file);
    return mergeLocks(sides, entries);
  });
  // A new lock file starts empty, so that everything that goes into it is shown. In the store, a
  // first lock of one tool must not withhold the others that writes have pinned.
  const startsEmpty = !locked && lockFileOf(context.config) !== undefined;
  return { lock: startsEmpty ? emptyLock() : lock, locked, sides };
}

/** The pins that decide what may run, or `undefined` where none are enforced. */
export async function enforcedLock(
  context: Context,
  policy: ActivePolicy,
  parse = lockFromBytes,
): Promise<Lock | undefined> {
  // Only a lock file can lock a file, so the store need not even be opened.
  if (!policy.pinTools && isConfigFile(context.config)) return readLockFile(context.config, parse);
  const { lock, locked } = await readPins(context, parse);
  return locked || policy.pinTools ? lock : undefined;
}

async function editFile(
  file: string,
  edit: LockEdit,
  locking: boolean,
  entries: readonly ServerEntry[],
): Promise<boolean> {
  const parse = (bytes: Buffer): Lock =>
    locking ? mergeLocks(sidesFromBytes(bytes, file), entries) : lockFromBytes(bytes, file);
  return updateFile(file, (bytes) => {
    if (!bytes && !locking) return undefined;
    const text = lockToText(applyEdit(bytes ? parse(bytes) : emptyLock(), edit));
    // Git may have checked it out with other line ends, and a review should show only the change.
    return Buffer.from(bytes?.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text);
  });
}

async function editRecord(context: Context, edit: LockEdit, locking: boolean): Promise<void> {
  const id = fingerprint(context.agent);
  const held = await stored(context).get(id);
  const lock = applyEdit(held ? lockFromJson(held.data.lock, IN_STORE) : emptyLock(), edit);
  const data = { locked: locking || held?.data.locked === true, lock: lockToJson(lock) };
  const saved = await stored(context).put(id, data, { ifVersion: held?.version ?? null });
  if (!saved) await editRecord(context, edit, locking);
}

/**
 * Changes the pins where they are. Only `locking` makes a lock file, or joins the sides of a merge
 * in one, for which it needs the agent's `entries`.
 */
export async function editPins(
  context: Context,
  edit: LockEdit,
  locking = false,
  entries: readonly ServerEntry[] = [],
): Promise<void> {
  const file = lockFileOf(context.config);
  const inFile = file !== undefined && (locking || existsSync(file));
  if (inFile && (await editFile(file, edit, locking, entries))) return;
  await editRecord(context, edit, locking);
}
