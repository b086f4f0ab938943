// Nobody is asked before an unlocked agent meets a tool, so the tool is pinned as it is first seen.

import type { ServerEntry } from '../../config/entry.js';
import { EACH_USER } from '../../config/entry.js';
import { connectionKey } from '../../config/identity.js';
import { NO_AGENT } from '../../config/store.js';
import type { Context } from '../../context/context.js';
import type { Definition } from '../../mcp/definition.js';
import { isPart } from '../../mcp/part-names.js';
import { defineTable } from '../../store/records.js';
import { fingerprint } from '../../system/json.js';
import { reachOf, shows } from '../reach.js';
import type { PinnedServer, ServerPins } from './lock.js';
import { applyEdit, guardNames, matchesPin, noPins, pinsOf, withSeen, withTools } from './lock.js';
import type { PinRecord } from './lock-store.js';
import { agentRecord, editRecord, readRecord } from './lock-store.js';

/** What 0.2.0 kept in place of pins: hashes of description, schemas, and title with annotations. */
type Hashes = [name: string, hashes: string[]][];

const hashRecords = defineTable<Hashes>('baseline');
const hashesId = ({ agent }: Context, entry: ServerEntry): string =>
  fingerprint([agent, connectionKey(entry)]);

/** 0.1.0 kept no hash of annotations, so its records say nothing of them. */
function matchesHashes(tool: Definition, hashes: string[] | undefined): boolean {
  const parts = [
    tool.description,
    [tool.inputSchema, tool.outputSchema],
    [tool.title, tool.annotations],
  ];
  return hashes?.every((hash, index) => fingerprint(parts[index]).startsWith(hash)) ?? false;
}

/** A tool that matches its hashes was agreed to. Any other counts as new, but keeps a pin it has. */
function fromHashes(
  pinned: PinnedServer,
  hashes: Hashes,
  visible: readonly Definition[],
): PinnedServer {
  const known = new Map(hashes);
  const agreed = visible.filter((tool) => matchesHashes(tool, known.get(tool.name)));
  const converted = withTools(
    pinned,
    agreed.map((tool) => [tool.name, tool]),
  );
  const changed = visible.filter((tool) => !matchesPin(converted, tool));
  return {
    ...converted,
    unaccepted: new Set(changed.map(({ name }) => name)),
    seen: new Set(known.keys()),
  };
}

/** Adds the pins of `other` for the tools that have none. */
function joined(
  pinned: PinnedServer | undefined,
  other: PinnedServer | undefined,
): PinnedServer | undefined {
  if (!pinned || !other) return pinned ?? other;
  const stillNew = [...(other.unaccepted ?? [])].filter((name) => !pinned.tools.has(name));
  return {
    ...pinned,
    tools: new Map([...other.tools, ...pinned.tools]),
    unaccepted: new Set([...(pinned.unaccepted ?? []), ...stillNew]),
    seen: new Set([...(pinned.seen ?? []), ...(other.seen ?? [])]),
  };
}

/** Where it is not the agent's own record that holds what is seen at this server. */
function recordApart(context: Context, entry: ServerEntry): PinRecord | undefined {
  const { store, memory, scope, agent } = context;
  // What a server lists for one person's login is not for another's model to read.
  const user = entry.credential === EACH_USER ? context.user : undefined;
  if (context.config === NO_AGENT) {
    return { store: memory, scope, id: fingerprint([connectionKey(entry), user]) };
  }
  return user === undefined ? undefined : { store, scope, id: fingerprint([agent, user]), user };
}

/** `undefined` if there is nothing to add. */
async function withUnseen(
  context: Context,
  entry: ServerEntry,
  held: PinnedServer | undefined,
  listed: readonly Definition[],
): Promise<PinnedServer | undefined> {
  // Nobody can accept a tool for a plain object, so one that its filter hides today is pinned too.
  const isPlain = context.config === NO_AGENT;
  const reach = reachOf(isPlain ? {} : entry);
  const guards = new Set(guardNames(entry));
  const isKnown = ({ name }: Definition): boolean =>
    held?.tools.has(name) ||
    (!shows(reach, name) && (!guards.has(name) || held?.seen?.has(name) === true));
  if (held?.seen && listed.every(isKnown)) return undefined;

  const visible = listed.filter(({ name }) => shows(reach, name));
  const hashes =
    held?.seen || isPlain ? undefined : await hashRecords(context).get(hashesId(context, entry));
  const hasOnlyCode = !held?.seen && held?.tools.size === 0;
  let known = hasOnlyCode ? undefined : held;
  if (hashes) known = fromHashes(held ?? noPins(entry), hashes.data, visible);
  if (known && !held?.seen) {
    // 0.2.0 knew only tools, so the rest is now seen for the first time.
    const parts = visible.filter(({ name }) => isPart(name) && !held?.tools.has(name));
    known = withTools(
      known,
      parts.map((part) => [part.name, part]),
    );
  }
  const now = withTools(
    noPins(entry),
    visible.map((tool) => [tool.name, tool]),
  );
  const all = known ? joined(known, { ...now, unaccepted: new Set(now.tools.keys()) }) : now;
  return withSeen(
    { ...(all as PinnedServer), code: held?.code },
    entry,
    listed,
    known?.seen ?? listed.map(({ name }) => name),
  );
}

/** The pins of a server, now that it has listed these tools. With `save`, the new ones are stored. */
export async function pinsAsSeen(
  context: Context,
  entry: ServerEntry,
  pins: ServerPins,
  listed: readonly Definition[],
  save = false,
): Promise<ServerPins> {
  if (pins.level !== 'unlocked') return pins;
  const apart = recordApart(context, entry);
  const held = joined(pins.pinned, apart && pinsOf((await readRecord(apart)).lock, entry));
  const seen = await withUnseen(context, entry, held, listed);
  if (!seen || !save) return { ...pins, pinned: seen ?? held };

  // What another process has stored meanwhile stands.
  const lock = await editRecord(apart ?? agentRecord(context), (lock) => {
    const stored = pinsOf(lock, entry);
    const pinned = stored?.seen ? joined(stored, seen) : { ...seen, code: stored?.code };
    return applyEdit(lock, { servers: new Map([[entry.name, pinned ?? null]]) });
  });
  return {
    ...pins,
    pinned: apart ? joined(pins.pinned, pinsOf(lock, entry)) : pinsOf(lock, entry),
  };
}
