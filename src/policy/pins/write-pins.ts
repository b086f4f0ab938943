import type { ServerEntry } from '../../config/entry.js';
import { nameOf, serverNames, serversOf } from '../../config/servers.js';
import { pushTo, sameJson } from '../../system/json.js';
import type { Touched } from '../normalise.js';
import { reachOf, shows } from '../reach.js';
import type { Write } from '../rule.js';
import type { Lock, LockEdit, PinnedServer } from './lock.js';
import { emptyEdit, matchesPin, pinnedPlaces, pinsOf } from './lock.js';
import type { ToolChange } from './tool-change.js';
import { toolChange } from './tool-change.js';

// What one write does to an agent's pins.

export interface PinPlan {
  edit: LockEdit;
  /** Pins that are dropped or replaced. The revision keeps them, so that undo can put them back. */
  lost: PinnedServer[];
  /** New pins at servers that had some. A model needs consent for these. */
  toAgree: [Touched, ToolChange[]][];
  /** Visible tools that stay without a matching pin. */
  withheld: [Touched, string[]][];
}

interface Planning {
  lock: Lock;
  write: Write;
  isModel: boolean;
  enforced: boolean;
  /** Every pinned server, also the removed ones, by its name and by each of its places. */
  byMark: Map<string, PinnedServer[]>;
  plan: PinPlan;
}

/** Whether the write can matter to pins at all. Most do not, and then the lock is not read. */
export function concernsPins({ before, after, touched }: Write): boolean {
  if (serversOf(after).length < serversOf(before).length) return true;
  return touched.some(
    ({ entry, previous, reconnects }) =>
      reconnects ||
      previous?.name !== entry.name ||
      !sameJson(previous.toolFilter, entry.toolFilter),
  );
}

function indexByMark({ servers, removed }: Lock): Map<string, PinnedServer[]> {
  const byMark = new Map<string, PinnedServer[]>();
  for (const pinned of [...servers.values(), ...removed]) {
    for (const mark of [pinned.name, ...pinned.at]) pushTo(byMark, mark, pinned);
  }
  return byMark;
}

/** The entry whose pins this one carries on with. */
function carriedFrom({ entry, previous }: Touched, planning: Planning): ServerEntry | undefined {
  if (!previous || !planning.isModel) return previous;
  const at = pinnedPlaces(entry);
  if (sameJson(at, pinnedPlaces(previous))) return previous;
  // A model must not bring the pins of one server to another that has its own.
  return at.some((place) => planning.byMark.has(place)) ? undefined : previous;
}

/** The pins that an entry starts with: those that it carries, and those that an undo puts back. */
function startingPins(entry: ServerEntry, held: PinnedServer | undefined, planning: Planning) {
  const restored = (planning.write.restoredPins ?? []).filter(({ name }) => name === entry.name);
  const tools = new Map([held, ...restored].flatMap((pinned) => [...(pinned?.tools ?? [])]));
  return { name: entry.name, at: pinnedPlaces(entry), tools };
}

/** The pinned servers that this one may be. Those at its place come before any of its name. */
function relativesOf(
  pinned: PinnedServer,
  from: ServerEntry | undefined,
  byMark: Planning['byMark'],
): PinnedServer[] {
  const find = (marks: string[]): PinnedServer[] => marks.flatMap((mark) => byMark.get(mark) ?? []);
  const atPlace = find(pinned.at);
  return atPlace.length > 0 ? atPlace : find([pinned.name, from?.name ?? pinned.name]);
}

/** Pins the tools that this write makes visible, and notes those that stay withheld. */
function pinNewlyVisible(
  touched: Touched,
  from: ServerEntry | undefined,
  pinned: PinnedServer,
  planning: Planning,
): void {
  const { write, plan, enforced, isModel, byMark } = planning;
  const [reach, earlier] = [reachOf(touched.entry), from && reachOf(from)];
  const relatives = relativesOf(pinned, from, byMark);
  const changes: ToolChange[] = [];
  const withheld: string[] = [];

  for (const { name, definition } of write.verified.get(touched)?.tools ?? []) {
    if (!shows(reach, name) || matchesPin(pinned, definition)) continue;
    // An undo goes back to what was agreed. It agrees to nothing that the server says today.
    if (write.restoring || (earlier && shows(earlier, name))) {
      withheld.push(name);
      continue;
    }
    const needsConsent =
      isModel && relatives.length > 0 && !relatives.some((other) => matchesPin(other, definition));
    const old = [pinned, ...relatives].map(({ tools }) => tools.get(name)).find(Boolean);
    // Where pins are not enforced nobody is asked, so there a model replaces none.
    pinned.tools.set(name, needsConsent && !enforced && old ? old : definition);
    if (needsConsent && enforced) changes.push(toolChange(pinned.name, old, definition));
  }
  if (changes.length > 0) plan.toAgree.push([touched, changes]);
  if (withheld.length > 0 && enforced) plan.withheld.push([touched, withheld]);
}

/** The pins of `held` that `next` does not have. */
function lostFrom(held: PinnedServer, next: PinnedServer | undefined): PinnedServer {
  const tools = [...held.tools].filter(([, definition]) => !matchesPin(next, definition));
  return { ...held, tools: new Map(tools) };
}

/** Plans the pins of one entry, and gives the record that it has taken over, if any. */
function planEntry(touched: Touched, planning: Planning): PinnedServer | undefined {
  const { lock, plan, isModel, write } = planning;
  const from = carriedFrom(touched, planning);
  const held = from && pinsOf(lock, from);
  const pinned = startingPins(touched.entry, held, planning);
  if (write.restoring && !held) adoptRemoved(pinned, lock);
  pinNewlyVisible(touched, from, pinned, planning);
  if (!isModel) {
    const reach = reachOf(touched.entry);
    for (const name of pinned.tools.keys()) if (!shows(reach, name)) pinned.tools.delete(name);
  }
  if (!held && pinned.tools.size === 0) return undefined;

  plan.edit.servers.set(pinned.name, pinned);
  const isBack = (other: PinnedServer): boolean =>
    sameJson(other.at, pinned.at) &&
    [...other.tools.keys()].every((name) => pinned.tools.has(name));
  plan.edit.forget.push(...lock.removed.filter(isBack));
  if (!held) return undefined;
  plan.lost.push(lostFrom(held, pinned));
  if (isModel && !sameJson(held.at, pinned.at)) plan.edit.remember.push(held);
  return held;
}

/** Undoing a model's removal finds the server's pins among the removed ones. */
function adoptRemoved(pinned: PinnedServer, { removed }: Lock): void {
  const own = removed.find(({ name, at }) => name === pinned.name && sameJson(at, pinned.at));
  for (const [name, definition] of own?.tools ?? []) {
    if (!pinned.tools.has(name)) pinned.tools.set(name, definition);
  }
}

/** Deals with the pins of servers that the write removed, renamed or replaced. */
function planLeavers(carried: ReadonlySet<PinnedServer | undefined>, planning: Planning): void {
  const { lock, write, plan, isModel } = planning;
  const staying = serversOf(write.after).filter((_, index) => write.servers[index]?.untouched);
  const untouched = new Set(staying.map(nameOf));
  for (const name of serverNames(write.before)) {
    const held = lock.servers.get(name);
    if (!held || untouched.has(name)) continue;
    if (!plan.edit.servers.has(name)) plan.edit.servers.set(name, null);
    if (carried.has(held)) continue;
    if (isModel) plan.edit.remember.push(held);
    else plan.lost.push(held);
  }
}

/** A write pins the tools that it makes visible, and leaves every other pin alone. */
export function planPins(
  lock: Lock,
  write: Write,
  how: Pick<Planning, 'isModel' | 'enforced'>,
): PinPlan {
  const plan: PinPlan = { edit: emptyEdit(), lost: [], toAgree: [], withheld: [] };
  const planning = { ...how, lock, write, plan, byMark: indexByMark(lock) };
  const carried = new Set(write.touched.map((touched) => planEntry(touched, planning)));
  planLeavers(carried, planning);
  return { ...plan, lost: plan.lost.filter(({ tools }) => tools.size > 0) };
}
