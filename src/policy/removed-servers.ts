// A restricted server that a model removes is remembered, so that removing it and adding it again
// is no way round its filter. So is one whose query or headers may narrow its credential.

import { unescape as unescapeQuery } from 'node:querystring';
import type { ServerEntry } from '../config/entry.js';
import { nameOf } from '../config/servers.js';
import type { App, Context } from '../context/context.js';
import { defineTable } from '../store/records.js';
import type { RecordWrite } from '../store/store.js';
import { parseHttpUrl } from '../system/fetch.js';
import { fingerprint, isObject, own, pushTo, sameJson } from '../system/json.js';
import type { Touched } from './normalise.js';
import type { Restrictions } from './reach.js';
import { isRestricted, restrictionOf } from './reach.js';
import { marksOf } from './same-server.js';

/** A server with a filter or an approval, as far as the access rule needs to know it. */
export interface RestrictedServer {
  name?: string;
  /** Hashes of its marks, since a URL or a command may hold a secret. */
  marks: string[];
  restriction: Restrictions;
  /** A hash of its plain headers, if it has any. */
  headers?: string;
  /** A hash of its URL's query. An older record has none, and so says nothing of the query. */
  query?: string;
}

const removed = defineTable<RestrictedServer[]>('removed-server');
/** What the first release remembered: a restriction under each of `firstReleaseIds`. */
const removedEarlier = defineTable<Restrictions>('former-restriction');

const CONNECTION_FIELDS = ['url', 'bundle', 'command', 'args', 'env', 'cwd', 'credential'];

const prefixOf = ({ agent }: Context): string => `${fingerprint(agent)}/`;

const connectionFields = (entry: unknown): unknown[] =>
  CONNECTION_FIELDS.map((field) => own(entry, field));

function recordId(context: Context, entry: unknown): string {
  return prefixOf(context) + fingerprint(connectionFields(entry));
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
export function sendsAsBefore({ headers, query }: RestrictedServer, entry: ServerEntry): boolean {
  const sameQuery = query === undefined || query === fingerprint(queryOf(entry));
  return sameQuery && headers === hashedHeaders(entry);
}

function toRestricted(context: Context, entry: unknown): RestrictedServer {
  return {
    name: nameOf(entry),
    marks: hashedMarks(context, entry),
    restriction: restrictionOf(entry),
    headers: hashedHeaders(entry),
    query: fingerprint(queryOf(entry)),
  };
}

const hasRestriction = (entry: unknown): boolean => isRestricted(restrictionOf(entry));

export function restrictedAmong(context: Context, entries: readonly unknown[]): RestrictedServer[] {
  return entries.filter(hasRestriction).map((entry) => toRestricted(context, entry));
}

function worthRemembering(context: Context, entries: readonly unknown[]): RestrictedServer[] {
  const narrowsCredential = (entry: unknown): boolean =>
    Boolean(own(entry, 'credential') && (hashedHeaders(entry) || queryOf(entry)));
  return entries
    .filter((entry) => hasRestriction(entry) || narrowsCredential(entry))
    .map((entry) => toRestricted(context, entry));
}

/** The remembered servers. One that is configured again is left out: its entry now holds. */
export async function removedServers(
  context: Context,
  configured: readonly unknown[],
): Promise<RestrictedServer[]> {
  const present = new Set(configured.map((entry) => recordId(context, entry)));
  const records = await removed(context).list({ prefix: prefixOf(context) });
  return records.filter(({ id }) => !present.has(id)).flatMap(({ data }) => data);
}

/**
 * Remembers the restricted servers that a model's write takes away, and forgets any other that
 * goes. These writes must be stored no later than the config.
 */
export function noteRemovals(
  context: Context,
  before: readonly unknown[],
  after: readonly unknown[],
): RecordWrite[] {
  const isInPlace = (entry: unknown, index: number): boolean =>
    sameJson(connectionFields(entry), connectionFields(after[index]));
  if (before.length <= after.length && before.every(isInPlace)) return [];
  const staying = new Set(after.map((entry) => recordId(context, entry)));
  const going = new Map<string, unknown[]>();
  for (const entry of before) {
    const id = recordId(context, entry);
    if (!staying.has(id)) pushTo(going, id, entry);
  }
  return [...going].map(([id, entries]) => {
    const servers = context.trust.model ? worthRemembering(context, entries) : [];
    return removed(context).write(id, servers.length > 0 ? servers : null);
  });
}

/** The ids are hashes, so they can only be looked up in the way that they were made. */
function firstReleaseIds({ agent }: Context, entry: ServerEntry): string[] {
  const identities = [`named ${entry.name}`];
  if (entry.credential) identities.push(`with ${entry.credential}`);
  if (entry.transport === 'bundle') {
    identities.push(`at ${entry.bundle}`);
  } else if (entry.transport === 'stdio') {
    const { command, args = [], env = {}, cwd } = entry;
    identities.push(`at ${fingerprint([command, args, env, cwd])}`);
  } else {
    const { host, pathname } = new URL(entry.url);
    const path = unescapeQuery(pathname).toLowerCase().replace(/\/+/g, '/');
    identities.push(`at ${host.replace(/\.(?=:|$)/, '')}${path.replace(/(\/(mcp|sse))?\/?$/, '')}`);
  }
  return identities.map((identity) => fingerprint([agent, identity]));
}

/** The restrictions that the first release remembered for this server. */
export async function earlierRestrictions(
  context: Context,
  entry: ServerEntry,
): Promise<Restrictions[]> {
  const ids = firstReleaseIds(context, entry);
  const records = await Promise.all(ids.map((id) => removedEarlier(context).get(id)));
  return records.flatMap((record) => record?.data ?? []);
}

/** Drops those of servers that were added again, since their entries now hold the restrictions. */
export function dropEarlierRestrictions(
  context: Context,
  touched: readonly Touched[],
): RecordWrite[] {
  return touched
    .filter(({ reconnects }) => reconnects)
    .flatMap(({ entry }) => firstReleaseIds(context, entry))
    .map((id) => removedEarlier(context).write(id, null));
}
