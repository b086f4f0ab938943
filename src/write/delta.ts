import { targetKey } from '../config/identity.js';
import type { AgentConfig } from '../config/schema.js';
import { nameOf, serverNames, serversOf } from '../config/servers.js';
import { PatchbayError } from '../system/errors.js';
import { compact, isObject, own, sameJson, toPointer } from '../system/json.js';
import { maskSecrets } from '../system/mask.js';
import { quote } from '../system/text.js';

/**
 * One server, or one other top-level member, before and after a write. A missing side means that it
 * was not there.
 */
export type Delta = ({ server: string; index: number } | { key: string }) & {
  before?: unknown;
  after?: unknown;
};

export interface Change {
  type: 'added' | 'removed' | 'changed' | 'renamed';
  /** A renamed server's old name. */
  from?: string;
  /** The server's name. Absent for a change outside the servers, or of their order. */
  name?: string;
  path: string;
  /** For a changed server, the fields that differ. */
  fields?: string[];
}

const keysOf = (...values: unknown[]): string[] => [
  ...new Set(values.filter(isObject).flatMap(Object.keys)),
];

function changedKeys(before: unknown, after: unknown): string[] {
  return keysOf(before, after).filter((key) => !sameJson(own(before, key), own(after, key)));
}

/** The servers by name, or `undefined` when a name is missing or used twice. */
function serversByName(config: AgentConfig): Map<string | undefined, unknown> | undefined {
  const servers = serversOf(config);
  const byName = new Map(servers.map((entry) => [nameOf(entry), entry]));
  return byName.has(undefined) || byName.size < servers.length ? undefined : byName;
}

/**
 * One delta for each changed server. `undefined` when names do not tell the entries apart, or their
 * order changed.
 */
function serverDeltas(before: AgentConfig, after: AgentConfig): Delta[] | undefined {
  const was = serversByName(before);
  const is = serversByName(after);
  if (!was || !is) return undefined;

  const oldNames = serverNames(before);
  const newNames = serverNames(after);
  const oldOrder = oldNames.filter((name) => is.has(name));
  const newOrder = newNames.filter((name) => was.has(name));
  if (!sameJson(oldOrder, newOrder)) return undefined;

  // A server that was there before keeps its old index.
  const positions = [...newNames.entries(), ...oldNames.entries()];
  const indexes = new Map(positions.map(([index, name]) => [name, index]));
  const deltas = [...new Set([...oldNames, ...newNames])]
    .filter((server) => !sameJson(was.get(server), is.get(server)))
    .map((server) =>
      compact({
        server,
        index: indexes.get(server) as number,
        before: was.get(server),
        after: is.get(server),
      }),
    );
  return deltas.length > 0 ? deltas : undefined;
}

export function deltasOf(before: AgentConfig, after: AgentConfig): Delta[] {
  return changedKeys(before, after).flatMap((key): Delta[] => {
    const whole = compact({ key, before: own(before, key), after: own(after, key) });
    const servers = key === 'mcpServers' ? serverDeltas(before, after) : undefined;
    return servers ?? [whole];
  });
}

export function maskDeltas(deltas: readonly Delta[]): Delta[] {
  return deltas.map((delta) => {
    // Masking recognises secrets by their keys, so each value is wrapped in its key first.
    const key = 'key' in delta ? delta.key : 'server';
    const mask = (value: unknown): unknown => maskSecrets({ [key]: value })[key];
    return compact({ ...delta, before: mask(delta.before), after: mask(delta.after) });
  });
}

function changeType(before: unknown, after: unknown): Change['type'] {
  if (before === undefined) return 'added';
  return after === undefined ? 'removed' : 'changed';
}

/** Pairs each added server with a removed one of the same address, which is a rename. */
function renamesIn(deltas: readonly Delta[]): Map<Delta, Delta> {
  const removed = deltas.filter((delta) => 'server' in delta && delta.after === undefined);
  const byAddress = new Map(removed.map((delta) => [targetKey(delta.before), delta]));
  const renames = new Map<Delta, Delta>();
  for (const delta of deltas) {
    const was =
      'server' in delta && delta.before === undefined && byAddress.get(targetKey(delta.after));
    if (!was) continue;
    renames.set(delta, was);
    byAddress.delete(targetKey(delta.after));
  }
  return renames;
}

function toChange(delta: Delta, renamed: Delta | undefined): Change {
  const { before = renamed?.before, after } = delta;
  const type = renamed ? 'renamed' : changeType(before, after);
  if ('key' in delta) return { type, path: toPointer([delta.key]) };
  const path = toPointer(['mcpServers', `name=${delta.server}`]);
  const fields = type === 'changed' || renamed ? changedKeys(before, after) : undefined;
  return compact({ type, name: delta.server, from: nameOf(renamed?.before), path, fields });
}

export function changesOf(deltas: readonly Delta[]): Change[] {
  const renames = renamesIn(deltas);
  const oldNames = new Set(renames.values());
  return deltas
    .filter((delta) => !oldNames.has(delta))
    .map((delta) => toChange(delta, renames.get(delta)));
}

function changedSince(what: string): Error {
  const message = `${what} has been changed since, and undoing would overwrite that.`;
  return new PatchbayError('later_edit', message);
}

/** Puts removed servers back, lowest index first, so that each lands where it was. */
function putBack(kept: unknown[], removed: { index: number; before?: unknown }[]): unknown[] {
  const servers: unknown[] = [];
  let next = 0;
  for (const { index, before } of removed.toSorted((a, b) => a.index - b.index)) {
    while (servers.length < index && next < kept.length) servers.push(kept[next++]);
    servers.push(before);
  }
  return servers.concat(kept.slice(next));
}

/** Whether both change one server, or one other member. */
export function overlap(a: Delta, b: Delta): boolean {
  if ('server' in a && 'server' in b) return a.server === b.server;
  const memberOf = (delta: Delta): string => ('key' in delta ? delta.key : 'mcpServers');
  return memberOf(a) === memberOf(b);
}

/**
 * The config without these changes. Refuses when one of the places has been changed again since.
 */
export function revert(config: AgentConfig, deltas: readonly Delta[]): AgentConfig {
  const members = new Map(Object.entries(structuredClone(config)));
  const servers = [...serversOf(Object.fromEntries(members))];
  // Of a name that is used twice, the first entry counts.
  const positions = new Map(servers.map((entry, at) => [nameOf(entry), at] as const).reverse());
  const restored: { index: number; before?: unknown }[] = [];
  for (const delta of deltas) {
    if ('key' in delta) {
      if (!sameJson(members.get(delta.key), delta.after)) throw changedSince(quote(delta.key));
      members.set(delta.key, delta.before);
      continue;
    }
    const at = positions.get(delta.server) ?? -1;
    if (!sameJson(servers[at], delta.after)) {
      throw changedSince(`The server ${quote(delta.server)}`);
    }
    if (at < 0) restored.push(delta);
    else servers[at] = delta.before;
  }
  if (deltas.some((delta) => 'server' in delta)) {
    const kept = servers.filter((entry) => entry !== undefined);
    members.set('mcpServers', putBack(kept, restored));
  }
  return compact(Object.fromEntries(members));
}
