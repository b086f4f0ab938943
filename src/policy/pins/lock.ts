import type { RemoteEntry, ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import type { Definition } from '../../mcp/definition.js';
import { fingerprint, sameJson } from '../../system/json.js';
import { placesOf } from '../same-server.js';

/** The tools that were agreed to at one server. */
export interface PinnedServer {
  name: string;
  /** Where it connected to. The pins do not hold for an entry that has been pointed elsewhere. */
  at: string[];
  tools: Map<string, Definition>;
}

/** All the pins of one agent. */
export interface Lock {
  servers: Map<string, PinnedServer>;
  /** Servers that a model removed or moved. Their pins hold against it until `lock` drops them. */
  removed: PinnedServer[];
}

export function emptyLock(): Lock {
  return { servers: new Map(), removed: [] };
}

/** A fleet's agents share a few URLs, and parsing them again was a tenth of an offline check. */
const placesByUrl = new Map<string, readonly string[]>();
const MOST_URLS = 1000;

function placesOfRemote(entry: RemoteEntry): string[] {
  if (placesByUrl.size >= MOST_URLS) placesByUrl.clear();
  const places = placesByUrl.get(entry.url) ?? placesOf(entry);
  placesByUrl.set(entry.url, places);
  return [...places];
}

/** A program is named by a hash, since its command may hold a local path or a secret. */
export function pinnedPlaces(entry: ServerEntry): string[] {
  if (isRemote(entry)) return placesOfRemote(entry);
  const shown = (place: string): string =>
    place.startsWith('program ') ? `program ${fingerprint(place).slice(0, 12)}` : place;
  return placesOf(entry).map(shown);
}

/** The pins that hold for this entry. */
export function pinsOf(lock: Lock, entry: ServerEntry): PinnedServer | undefined {
  const pinned = lock.servers.get(entry.name);
  return pinned && sameJson(pinned.at, pinnedPlaces(entry)) ? pinned : undefined;
}

export function matchesPin(pinned: PinnedServer | undefined, definition: Definition): boolean {
  return sameJson(pinned?.tools.get(definition.name), definition);
}

/** What a write or `lock` does to the pins. It is applied to the lock as that is by then. */
export interface LockEdit {
  /** `null` drops a server. */
  servers: Map<string, PinnedServer | null>;
  remember: PinnedServer[];
  forget: PinnedServer[];
}

export function emptyEdit(): LockEdit {
  return { servers: new Map(), remember: [], forget: [] };
}

export function isEmptyEdit({ servers, remember, forget }: LockEdit): boolean {
  return servers.size + remember.length + forget.length === 0;
}

export function applyEdit(lock: Lock, edit: LockEdit): Lock {
  const servers = new Map(lock.servers);
  for (const [name, pinned] of edit.servers) {
    if (pinned) servers.set(name, pinned);
    else servers.delete(name);
  }
  const keyOf = ({ name, at }: PinnedServer): string => JSON.stringify([name, at]);
  const removed = new Map(lock.removed.map((pinned) => [keyOf(pinned), pinned]));
  for (const pinned of edit.forget) removed.delete(keyOf(pinned));
  for (const pinned of edit.remember) removed.set(keyOf(pinned), pinned);
  return { servers, removed: [...removed.values()] };
}
