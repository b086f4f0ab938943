// Accepting changed tools is a change like a write: it has a revision, and can be undone.

import type { Context } from '../context/context.js';
import type { Definition } from '../mcp/definition.js';
import { codeChange } from '../policy/pins/code-change.js';
import type { Lock, LockEdit, PinnedServer } from '../policy/pins/lock.js';
import { matchesPin, withPinsOf, withTools } from '../policy/pins/lock.js';
import { serverFromJson, serverToJson } from '../policy/pins/lock-format.js';
import { readPins, readPinsToLock } from '../policy/pins/lock-store.js';
import { describeChange, droppedPin, toolChange } from '../policy/pins/tool-change.js';
import type { JsonObject } from '../system/json.js';
import { sameJson, toPointer } from '../system/json.js';
import type { Change } from './delta.js';

/** What a revision keeps of it. */
export interface Repins {
  /** For each server, the pins that went and those that came. */
  servers: { from: JsonObject; to: JsonObject }[];
  /** Set if it locked the agent, or took that back. */
  locked?: boolean;
}

const parse = (json: JsonObject): PinnedServer => serverFromJson(json.name, json, 'The revision');

/** Only those of the pins that `other` does not have. */
function apartFrom(pinned: PinnedServer, other: PinnedServer): PinnedServer {
  const isSame = ([name, tool]: [string, Definition]): boolean =>
    matchesPin(other, tool) && !pinned.unaccepted?.has(name) === !other.unaccepted?.has(name);
  return withTools(
    { ...pinned, code: sameJson(pinned.code, other.code) ? undefined : pinned.code },
    [...pinned.tools].filter(isSame).map(([name]) => [name, undefined]),
  );
}

export function repinsOf(lock: Lock, { servers, locked }: LockEdit): Repins {
  const changed = [...servers].flatMap(([name, next]) => {
    const held = lock.servers.get(name);
    const none = {
      ...((held ?? next) as PinnedServer),
      tools: new Map(),
      unaccepted: undefined,
      code: undefined,
    };
    const [was, is] = [held ?? none, next ?? none];
    const isMoved = !sameJson(was.at, is.at);
    const [from, to] = isMoved ? [was, is] : [apartFrom(was, is), apartFrom(is, was)];
    return from.tools.size + to.tools.size > 0 || from.code || to.code
      ? { from: serverToJson(from), to: serverToJson(to) }
      : [];
  });
  return { servers: changed, locked };
}

export function reversed({ servers, locked }: Repins): Repins {
  return {
    servers: servers.map(({ from, to }) => ({ from: to, to: from })),
    locked: locked === undefined ? undefined : !locked,
  };
}

/** The edit that makes this change to the pins as they are now. */
export async function editFor(context: Context, { servers, locked }: Repins): Promise<LockEdit> {
  const { lock } = locked ? await readPinsToLock(context, []) : await readPins(context);
  const edit: LockEdit = { servers: new Map(), locked };
  for (const change of servers) {
    const [from, to] = [parse(change.from), parse(change.to)];
    const held = lock.servers.get(to.name) ?? to;
    const rest = withTools(
      { ...held, at: to.at, code: from.code ? to.code : (to.code ?? held.code) },
      [...from.tools.keys()].map((name) => [name, undefined]),
    );
    const next = withPinsOf(rest, to, [...to.tools.keys()]);
    edit.servers.set(to.name, next.tools.size > 0 || next.code ? next : null);
  }
  return edit;
}

export function changesOfPins(repins: Repins | undefined): Change[] {
  return (repins?.servers ?? []).map(({ to }) => ({
    type: 'changed',
    name: String(to.name),
    path: toPointer(['mcpServers', `name=${to.name}`]),
    fields: ['pins'],
  }));
}

/** The changed tools in words, as a revision's diff. */
export function describeRepins({ servers }: Repins): string[] {
  return servers.flatMap((change) => {
    const [from, to] = [parse(change.from), parse(change.to)];
    const dropped = [...from.tools.keys()].filter((name) => !to.tools.has(name));
    return [
      ...[codeChange(to.name, from.code, to.code) ?? []].flat(),
      ...[...to.tools.values()].map((tool) =>
        toolChange(to.name, matchesPin(from, tool) ? undefined : from.tools.get(tool.name), tool),
      ),
      ...dropped.map((name) => droppedPin(to.name, name)),
    ].map(describeChange);
  });
}
