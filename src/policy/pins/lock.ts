import type { RemoteEntry, ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { placesOf } from '../../config/identity.js';
import type { CodePin } from '../../config/launcher.js';
import type { Definition } from '../../mcp/definition.js';
import { sameDefinition } from '../../mcp/definition.js';
import { fingerprint, sameJson } from '../../system/json.js';

/** The tools that were agreed to at one server. */
export interface PinnedServer {
  name: string;
  /** Where it connected to. The pins do not hold for an entry that has been pointed elsewhere. */
  at: string[];
  /** With its instructions, prompts and resources; see `mcp/parts.ts`. */
  tools: ReadonlyMap<string, Definition>;
  /** The names of its capabilities. Absent from pins that 0.2.0 made, which cover only tools. */
  offers?: readonly string[];
  code?: CodePin;
  /** Pinned as they appeared at the server of an unlocked agent, with nobody asked. */
  unaccepted?: ReadonlySet<string>;
  /**
   * Tools without a pin that the server has had. A lock file has only those that a guard names.
   * It is absent from a record that 0.2.0 stored.
   */
  seen?: ReadonlySet<string>;
}

/** All the pins of one agent. They are shared between requests, so nobody changes them in place. */
export interface Lock {
  servers: ReadonlyMap<string, PinnedServer>;
  /** Read from what 0.2.0 stored, and never written. See `removed-before.ts`. */
  removed?: readonly PinnedServer[];
}

export const EMPTY_LOCK: Lock = { servers: new Map() };

/** A tool that differs from its pin is withheld, is offered as it was agreed to, or is let be. */
export type PinLevel = 'locked' | 'unlocked' | 'off';

export interface AgentPins {
  lock: Lock;
  level: PinLevel;
}

export interface ServerPins {
  pinned?: PinnedServer;
  level: PinLevel;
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

export function serverPins({ lock, level }: AgentPins, entry: ServerEntry): ServerPins {
  // The operator's own bundles change whenever their author edits them.
  const isOwnWork = level === 'unlocked' && entry.transport === 'bundle';
  return { pinned: pinsOf(lock, entry), level: isOwnWork ? 'off' : level };
}

// A pooled session gives each request the same tools, so each is compared once.
const matched = new WeakMap<Definition, Definition>();

export function matchesPin(pinned: PinnedServer | undefined, definition: Definition): boolean {
  const pin = pinned?.tools.get(definition.name);
  if (!pin || (matched.get(definition) !== pin && !sameDefinition(pin, definition))) return false;
  matched.set(definition, pin);
  return true;
}

/** The pins with these tools agreed to as they are given, or dropped for `undefined`. */
export function withTools(
  pinned: PinnedServer,
  changes: Iterable<readonly [string, Definition | undefined]>,
): PinnedServer {
  const tools = new Map(pinned.tools);
  const unaccepted = new Set(pinned.unaccepted);
  for (const [name, definition] of changes) {
    if (definition) tools.set(name, definition);
    else tools.delete(name);
    unaccepted.delete(name);
  }
  return { ...pinned, tools, unaccepted };
}

/** The names that would let a tool run more freely if they were misspelt. */
export function guardNames({ toolFilter, approval }: ServerEntry): string[] {
  const excluded = toolFilter?.mode === 'exclude' ? toolFilter.tools : [];
  return [...excluded, ...(approval?.mode === 'selected' ? approval.tools : [])];
}

/** The pins, with a note of these `names`, and of the tools among `listed` that a guard names. */
export function withSeen(
  pinned: PinnedServer,
  entry: ServerEntry,
  listed: readonly { name: string }[],
  names: Iterable<string>,
): PinnedServer {
  const had = new Set([...(pinned.seen ?? []), ...listed.map(({ name }) => name)]);
  const seen = [...names, ...guardNames(entry).filter((name) => had.has(name))];
  return { ...pinned, seen: new Set(seen.filter((name) => !pinned.tools.has(name))) };
}

export function noPins(entry: ServerEntry): PinnedServer {
  return { name: entry.name, at: pinnedPlaces(entry), tools: new Map() };
}

/** What a write or `lock` does to the pins. It is applied to the lock as that is by then. */
export interface LockEdit {
  /** `null` drops a server. */
  servers: Map<string, PinnedServer | null>;
  /** Locks the agent, or takes that back. */
  locked?: boolean;
}

export function applyEdit(lock: Lock, edit: LockEdit): Lock {
  const servers = new Map(lock.servers);
  for (const [name, pinned] of edit.servers) {
    if (pinned) servers.set(name, pinned);
    else servers.delete(name);
  }
  return { servers };
}

/** Takes these pins over as they are, so that one which nobody accepted stays so. */
export function withPinsOf(
  pinned: PinnedServer,
  other: PinnedServer,
  names: string[],
): PinnedServer {
  const next = withTools(
    pinned,
    names.map((name) => [name, other.tools.get(name)]),
  );
  const stillNew = names.filter((name) => other.unaccepted?.has(name));
  return { ...next, unaccepted: new Set([...(next.unaccepted ?? []), ...stillNew]) };
}
