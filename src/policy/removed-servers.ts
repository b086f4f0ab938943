// A server that a model removes is remembered, so that removing it and adding it again is no way
// round its filter, its pins, or a query or headers that narrow its credential.

import type { ServerEntry } from '../config/entry.js';
import { ENTRY_SCHEMAS } from '../config/entry.js';
import { marksOf } from '../config/identity.js';
import { parseEntry } from '../config/schema.js';
import { nameOf } from '../config/servers.js';
import type { App, Context } from '../context/context.js';
import { defineTable } from '../store/records.js';
import type { RecordWrite } from '../store/store.js';
import { parseHttpUrl } from '../system/fetch.js';
import type { JsonObject } from '../system/json.js';
import { compact, fingerprint, isObject, own, pushTo, sameJson } from '../system/json.js';
import type { Lock, PinnedServer } from './pins/lock.js';
import { pinsOf } from './pins/lock.js';
import { serverFromJson, serverToJson } from './pins/lock-format.js';
import { readPins } from './pins/lock-store.js';
import type { Restrictions } from './reach.js';
import { isRestricted } from './reach.js';

/** A server, as far as the rules need to know it. */
export interface KnownServer {
  name?: string;
  /** Hashes of its marks, since a URL or a command may hold a secret. */
  marks: string[];
  restriction: Restrictions;
  /** A hash of its plain headers, if it has any. */
  headers?: string;
  /** A hash of its URL's query. Absent where that is not known. */
  query?: string;
  pins?: JsonObject;
}

export const removedRecords = defineTable<KnownServer[]>('removed-server');
const CONNECTION_FIELDS = ['url', 'bundle', 'command', 'args', 'env', 'cwd', 'credential'];

const prefixOf = ({ agent }: Context): string => `${fingerprint(agent)}/`;

const connectionFields = (entry: unknown): unknown[] =>
  CONNECTION_FIELDS.map((field) => own(entry, field));

export function removedId(context: Context, entry: unknown): string {
  return prefixOf(context) + fingerprint(connectionFields(entry));
}

/** An entry's filter and approval. One that cannot be read counts as the strictest. */
export function restrictionOf(entry: unknown): Restrictions {
  const { shape } = ENTRY_SCHEMAS.remote;
  const filter = shape.toolFilter.safeParse(own(entry, 'toolFilter') ?? undefined);
  const approval = shape.approval.safeParse(own(entry, 'approval') ?? undefined);
  const hide = shape.hide.safeParse(own(entry, 'hide') ?? undefined);
  return compact({
    hide: hide.success ? hide.data : shape.hide.unwrap().element.options,
    toolFilter: filter.success ? filter.data : { mode: 'allow', tools: [] },
    approval: approval.success ? approval.data : { mode: 'global' },
  });
}

export function hashedMarks({ network }: App, entry: unknown): string[] {
  return marksOf(entry, network.ownPrefix).map(fingerprint);
}

function hashedHeaders(entry: unknown): string | undefined {
  const headers = own(entry, 'headers');
  return isObject(headers) && Object.keys(headers).length > 0 ? fingerprint(headers) : undefined;
}

const queryOf = (entry: unknown): string => parseHttpUrl(String(own(entry, 'url')))?.search ?? '';

/** Whether the entry has the query and the headers that the removed server had. */
export function sendsAsBefore({ headers, query }: KnownServer, entry: ServerEntry): boolean {
  const sameQuery = query === undefined || query === fingerprint(queryOf(entry));
  return sameQuery && headers === hashedHeaders(entry);
}

function toRestricted(context: Context, entry: unknown): KnownServer {
  return {
    name: nameOf(entry),
    marks: hashedMarks(context, entry),
    restriction: restrictionOf(entry),
    headers: hashedHeaders(entry),
    query: fingerprint(queryOf(entry)),
  };
}

const hasRestriction = (entry: unknown): boolean => isRestricted(restrictionOf(entry));

export function restrictedAmong(context: Context, entries: readonly unknown[]): KnownServer[] {
  return entries.filter(hasRestriction).map((entry) => toRestricted(context, entry));
}

function toRemembered(context: Context, entry: unknown, lock: Lock): KnownServer[] {
  const valid = parseEntry(entry).entry;
  const pinned = valid && pinsOf(lock, valid);
  const narrowsCredential = own(entry, 'credential') && (hashedHeaders(entry) || queryOf(entry));
  const pins = pinned && serverToJson(pinned);
  if (hasRestriction(entry) || narrowsCredential)
    return [{ ...toRestricted(context, entry), pins }];
  return pins ? [{ marks: [], restriction: {}, pins }] : [];
}

export function pinsAmong(servers: readonly KnownServer[]): PinnedServer[] {
  return servers.flatMap(({ pins }) =>
    pins ? serverFromJson(pins.name, pins, 'A removed server') : [],
  );
}

/** The remembered servers. One that is configured again is left out: its entry now holds. */
export async function removedServers(
  context: Context,
  configured: readonly unknown[],
): Promise<KnownServer[]> {
  const present = new Set(configured.map((entry) => removedId(context, entry)));
  const records = await removedRecords(context).list({ prefix: prefixOf(context) });
  return records.filter(({ id }) => !present.has(id)).flatMap(({ data }) => data);
}

/**
 * Remembers the servers that a model's write takes away, and forgets any other that
 * goes. These writes must be stored no later than the config.
 */
export async function noteRemovals(
  context: Context,
  before: readonly unknown[],
  after: readonly unknown[],
): Promise<RecordWrite[]> {
  const isInPlace = (entry: unknown, index: number): boolean =>
    sameJson(connectionFields(entry), connectionFields(after[index]));
  if (before.length <= after.length && before.every(isInPlace)) return [];
  const staying = new Set(after.map((entry) => removedId(context, entry)));
  const going = new Map<string, unknown[]>();
  for (const entry of before) {
    const id = removedId(context, entry);
    if (!staying.has(id)) pushTo(going, id, entry);
  }
  const lock = context.trust.model && (await readPins(context)).lock;
  return [...going].map(([id, entries]) => {
    const servers = lock ? entries.flatMap((entry) => toRemembered(context, entry, lock)) : [];
    return removedRecords(context).write(id, servers.length > 0 ? servers : null);
  });
}
