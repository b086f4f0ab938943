import { maskSecrets } from '../config/mask.js';
import type { AgentConfig } from '../config/schema.js';
import { nameOf, serverNames, serversOf } from '../config/servers.js';
import { PatchbayError } from '../system/errors.js';
import { compact, isObject, own, sameJson, toPointer } from '../system/json.js';
import { quote } from '../system/text.js';

/** One server, or one other top-level member, before and after a write. A missing side means that it was not there. */
export type Delta = ({ server: string; index: number } | { key: string }) & {
  before?: unknown;
  after?: unknown;
};

export interface Change {
  type: 'added' | 'removed' | 'changed';
  /** The server's name. Absent for a change outside the servers, or of their order. */
  name?: string;
  path: string;
  /** For a changed server, the fields that differ. */
  fields?: string[];
}

const keysOf = (...values: unknown[]): string[] => [
  ...new Set(values.filter(isObject).flatMap(Object.keys)),
];

/** `undefined` when names do not tell the entries apart, or their order changed. */
function serverDeltas(before: AgentConfig, after: AgentConfig): Delta[] | undefined {
  const byName = (config: AgentConfig): Map<string | undefined, unknown> =>
    new Map(serversOf(config).map((entry) => [nameOf(entry), entry]));
  const [was, is] = [byName(before), byName(after)];
  if (
    was.has(undefined) ||
    is.has(undefined) ||
    was.size < serversOf(before).length ||
    is.size < serversOf(after).length
  )
    return undefined;
  const [oldNames, newNames] = [serverNames(before), serverNames(after)];
  if (
    !sameJson(
      oldNames.filter((name) => is.has(name)),
      newNames.filter((name) => was.has(name)),
    )
  )
    return undefined;
  const deltas = [...new Set([...oldNames, ...newNames])]
    .filter((server) => !sameJson(was.get(server), is.get(server)))
    .map((server) =>
      compact({
        server,
        index: (was.has(server) ? oldNames : newNames).indexOf(server),
        before: was.get(server),
        after: is.get(server),
      }),
    );
  return deltas.length > 0 ? deltas : undefined;
}

export function deltasOf(before: AgentConfig, after: AgentConfig): Delta[] {
  return keysOf(before, after)
    .filter((key) => !sameJson(own(before, key), own(after, key)))
    .flatMap((key): Delta[] => {
      const whole = compact({ key, before: own(before, key), after: own(after, key) });
      const servers = key === 'mcpServers' ? serverDeltas(before, after) : undefined;
      return servers ?? [whole];
    });
}

export function maskDeltas(deltas: readonly Delta[]): Delta[] {
  return deltas.map((delta) => {
    // Masking goes by the names of keys, so each side is judged under its own.
    const key = 'key' in delta ? delta.key : 'server';
    const mask = (value: unknown): unknown => maskSecrets({ [key]: value })[key];
    return compact({ ...delta, before: mask(delta.before), after: mask(delta.after) });
  });
}

export function changesOf(deltas: readonly Delta[]): Change[] {
  return deltas.map(({ before, after, ...where }) => {
    const type = before === undefined ? 'added' : after === undefined ? 'removed' : 'changed';
    if ('key' in where) return { type, path: toPointer([where.key]) };
    const fields =
      type === 'changed'
        ? keysOf(before, after).filter((key) => !sameJson(own(before, key), own(after, key)))
        : undefined;
    return compact({
      type,
      name: where.server,
      path: toPointer(['mcpServers', `name=${where.server}`]),
      fields,
    });
  });
}

/** The config without these changes. Refuses when one of the places has been changed again since. */
export function revert(config: AgentConfig, deltas: readonly Delta[]): AgentConfig {
  const members = new Map(Object.entries(structuredClone(config)));
  const changedSince = (what: string): Error =>
    new PatchbayError(
      'later_edit',
      `${what} has been changed since, and undoing would overwrite that.`,
      {
        hint: 'Undo the later write first.',
      },
    );
  const servers = [...serversOf(Object.fromEntries(members))];
  const restored: { index: number; before?: unknown }[] = [];
  for (const delta of deltas) {
    if ('key' in delta) {
      if (!sameJson(members.get(delta.key), delta.after)) throw changedSince(quote(delta.key));
      members.set(delta.key, delta.before);
      continue;
    }
    const at = servers.findIndex((entry) => nameOf(entry) === delta.server);
    if (!sameJson(servers[at], delta.after))
      throw changedSince(`The server ${quote(delta.server)}`);
    if (at < 0) restored.push(delta);
    else servers.splice(at, 1, ...(delta.before === undefined ? [] : [delta.before]));
    members.set('mcpServers', servers);
  }
  for (const { index, before } of restored.sort((a, b) => a.index - b.index))
    servers.splice(index, 0, before);
  return compact(Object.fromEntries(members));
}
