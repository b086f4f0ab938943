// Converts what earlier releases stored of removed servers into the records of `removed-servers.ts`.

import { unescape as unescapeQuery } from 'node:querystring';
import type { ServerEntry } from '../config/entry.js';
import type { Context } from '../context/context.js';
import { defineTable } from '../store/records.js';
import { fingerprint } from '../system/json.js';
import type { Lock } from './pins/lock.js';
import { serverToJson } from './pins/lock-format.js';
import type { Restrictions } from './reach.js';
import { hashedMarks, removedId, removedRecords } from './removed-servers.js';

/** Of 0.1.0. Its ids are hashes, so a record is found only when its server is tried again. */
const restrictions = defineTable<Restrictions>('former-restriction');

function addressOf(entry: ServerEntry): string {
  if (entry.transport === 'bundle') return entry.bundle;
  if (entry.transport === 'stdio') {
    const { command, args = [], env = {}, cwd } = entry;
    return fingerprint([command, args, env, cwd]);
  }
  const { host, pathname } = new URL(entry.url);
  const path = unescapeQuery(pathname).toLowerCase().replace(/\/+/g, '/');
  return host.replace(/\.(?=:|$)/, '') + path.replace(/(\/(mcp|sse))?\/?$/, '');
}

/** Comes before the rules of a write that connects to this entry. */
export async function convertRestrictions(context: Context, entry: ServerEntry): Promise<void> {
  const { name, credential } = entry;
  // What each kind of id said of the server, as the part of an entry that gives the same mark.
  const parts = {
    [`named ${name}`]: { name },
    [`with ${credential}`]: { credential },
    [`at ${addressOf(entry)}`]: { ...entry, name: undefined, credential: undefined },
  };
  for (const [identity, part] of Object.entries(parts)) {
    const old = await restrictions(context).get(fingerprint([context.agent, identity]));
    if (!old) continue;
    const id = removedId(context, entry);
    const others = (await removedRecords(context).get(id))?.data ?? [];
    const server = { marks: hashedMarks(context, part), restriction: old.data };
    await context.store.commit([
      removedRecords(context).write(id, [...others, server]),
      restrictions(context).write(old.id, null),
    ]);
  }
}

/** 0.2.0 kept their pins in the lock, which loses them when it is next written. */
export async function convertRemovedPins(context: Context, { removed = [] }: Lock): Promise<void> {
  for (const pinned of removed) {
    const server = { marks: [], restriction: {}, pins: serverToJson(pinned) };
    const id = removedId(context, { args: [pinned.name, pinned.at] });
    await removedRecords(context).put(id, [server], { ifVersion: null });
  }
}
