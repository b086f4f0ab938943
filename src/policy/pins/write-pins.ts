// What one write does to an agent's pins.

import { codeKey, withoutFiles } from '../../code/code.js';
import { hashFiles } from '../../code/files.js';
import type { ServerEntry } from '../../config/entry.js';
import type { CodePin } from '../../config/launcher.js';
import { nameOf, serverNames, serversOf } from '../../config/servers.js';
import type { Context } from '../../context/context.js';
import type { Definition } from '../../mcp/definition.js';
import { definitionsIn } from '../../mcp/verify/connection.js';
import { pushTo, sameJson } from '../../system/json.js';
import { reachOf, shows } from '../reach.js';
import { convertRemovedPins } from '../removed-before.js';
import { pinsAmong, removedServers } from '../removed-servers.js';
import type { Review, Subject } from '../rule.js';
import { pinsAsSeen } from './first-seen.js';
import type { AgentPins, LockEdit, PinnedServer } from './lock.js';
import {
  matchesPin,
  noPins,
  pinnedPlaces,
  pinsOf,
  serverPins,
  withPinsOf,
  withSeen,
  withTools,
} from './lock.js';
import type { ToolChange } from './tool-change.js';
import { toolChange } from './tool-change.js';

export interface PinPlan {
  edit: LockEdit;
  /** Pins that are dropped or replaced. The revision keeps them, so that undo can put them back. */
  lost: PinnedServer[];
  /** New pins at servers that had some. A model needs consent for these. */
  toAgree: [Subject, ToolChange[]][];
  /** Visible tools that stay without a matching pin. */
  withheld: [Subject, string[]][];
}

interface Planning {
  context: Context;
  review: Review;
  pins: AgentPins;
  /** The pins of the servers that a model has removed. */
  removed: PinnedServer[];
  /** Every pinned server, also the removed ones, by its name and by each of its places. */
  byMark: Map<string, PinnedServer[]>;
  plan: PinPlan;
}

/** Whether the write can matter to pins at all. Most do not, and then the lock is not read. */
export function concernsPins({ before, after, subjects }: Review): boolean {
  if (serversOf(after).length < serversOf(before).length) return true;
  return subjects.some(
    ({ entry, previous, reconnects, verification }) =>
      reconnects ||
      verification ||
      previous?.name !== entry.name ||
      !sameJson([previous.toolFilter, previous.hide], [entry.toolFilter, entry.hide]),
  );
}

/** The entry whose pins this one carries on with. */
function carriedFrom(
  { entry, previous }: Subject,
  { context, byMark }: Planning,
): ServerEntry | undefined {
  if (!previous || !context.trust.model) return previous;
  const at = pinnedPlaces(entry);
  if (sameJson(at, pinnedPlaces(previous))) return previous;
  // A model must not bring the pins of one server to another that has its own.
  return at.some((place) => byMark.has(place)) ? undefined : previous;
}

/** The pins that an entry starts with: those that it carries, and those that an undo puts back. */
async function startingPins(
  { entry, verification }: Subject,
  from: ServerEntry | undefined,
  { context, review, pins, removed }: Planning,
): Promise<PinnedServer> {
  let held = from && serverPins(pins, from);
  if (from && held && verification && !review.restoring) {
    // The pins of the whole agent, so not those that one user has of their own.
    held = await pinsAsSeen(
      { ...context, user: undefined },
      from,
      held,
      definitionsIn(verification),
    );
  }
  const { name, at } = noPins(entry);
  const start = { ...(held?.pinned ?? noPins(entry)), name, at };
  if (!review.restoring) return start;
  const wasRemoved = held?.pinned ? [] : removed.filter((each) => sameJson(each.at, at));
  const restored = [...wasRemoved, ...(review.restoredPins ?? [])].filter(
    (each) => each.name === name,
  );
  return restored.reduce((all, other) => withPinsOf(all, other, [...other.tools.keys()]), start);
}

/** The pinned servers that this one may be. Those at its place come before any of its name. */
function relativesOf(
  pinned: PinnedServer,
  from: ServerEntry | undefined,
  { byMark }: Planning,
): PinnedServer[] {
  const find = (marks: string[]): PinnedServer[] => marks.flatMap((mark) => byMark.get(mark) ?? []);
  const atPlace = find(pinned.at);
  return atPlace.length > 0 ? atPlace : find([pinned.name, from?.name ?? pinned.name]);
}

/** Pins the tools that this write makes visible, and notes those that stay as they were pinned. */
function withNewlyVisible(
  subject: Subject,
  from: ServerEntry | undefined,
  start: PinnedServer,
  planning: Planning,
): PinnedServer {
  const { entry, verification } = subject;
  if (!verification) return start;
  const { context, review, plan } = planning;
  const { level } = serverPins(planning.pins, entry);
  const [reach, earlier] = [reachOf(entry), from && reachOf(from)];
  const relatives = context.trust.model ? relativesOf(start, from, planning) : [];
  const accepted: Definition[] = [];
  const inherited = new Map<PinnedServer, string[]>();
  const changes: ToolChange[] = [];
  const withheld: string[] = [];

  for (const tool of definitionsIn(verification)) {
    const { name } = tool;
    if (!shows(reach, name) || matchesPin(start, tool)) continue;
    const holder =
      relatives.find((other) => matchesPin(other, tool)) ??
      [start, ...relatives].find(({ tools }) => tools.has(name));
    // An undo goes back to what was agreed, and agrees to nothing that the server says today.
    const isNewlyVisible = !review.restoring && !(earlier && shows(earlier, name));
    const isAgreed = matchesPin(holder, tool) && !holder?.unaccepted?.has(name);
    if (!isNewlyVisible) withheld.push(name);
    else if (level === 'locked' && relatives.length > 0 && !isAgreed) {
      changes.push(toolChange(entry.name, holder?.tools.get(name), tool));
      accepted.push(tool);
    } else if (holder && level !== 'off') {
      // Nobody is shown the text here, so hiding a changed tool and allowing it again accepts nothing.
      pushTo(inherited, holder, name);
      if (!matchesPin(holder, tool)) withheld.push(name);
    } else accepted.push(tool);
  }
  if (changes.length > 0) plan.toAgree.push([subject, changes]);
  if (withheld.length > 0 && level !== 'off') plan.withheld.push([subject, withheld]);

  let pinned = withTools(
    start,
    accepted.map((tool) => [tool.name, tool]),
  );
  if (!from) pinned.offers = verification.offers;
  for (const [holder, names] of inherited) pinned = withPinsOf(pinned, holder, names);
  const others =
    level === 'locked' ? [] : (start.seen ?? definitionsIn(verification).map(({ name }) => name));
  return withSeen(pinned, entry, verification.tools, others);
}

/** The pins of `held` that `next` does not have. */
function lostFrom(held: PinnedServer, next: PinnedServer): PinnedServer {
  const tools = [...held.tools].filter(([, definition]) => !matchesPin(next, definition));
  return {
    ...held,
    tools: new Map(tools),
    code: sameJson(held.code, next.code) ? undefined : held.code,
  };
}

/** A write pins the code that it has verified, and moves none that the entry still names. */
async function codeAfter(
  { entry, verification, reconnects }: Subject,
  held: CodePin | undefined,
  { context, pins }: Planning,
): Promise<CodePin | undefined> {
  if (held && held.for === (await codeKey(context, entry))) return held;
  if (pins.level !== 'locked') return withoutFiles(verification?.code);
  // With nothing verified, the old pin stays, and keeps the entry from starting until it is locked.
  if (!verification || !reconnects) return held;
  await hashFiles(context, entry, true);
  return verification.code;
}

/** Plans the pins of one entry, and gives the record that it has taken over, if any. */
async function planEntry(subject: Subject, planning: Planning): Promise<PinnedServer | undefined> {
  const { pins, plan } = planning;
  const from = carriedFrom(subject, planning);
  const held = from && pinsOf(pins.lock, from);
  const start = await startingPins(subject, from, planning);
  const pinned = withNewlyVisible(subject, from, start, planning);
  pinned.code = await codeAfter(subject, pinned.code, planning);
  if (!held && pinned.tools.size === 0 && !pinned.code) return undefined;
  plan.edit.servers.set(pinned.name, pinned);
  if (held) plan.lost.push(lostFrom(held, pinned));
  return held;
}

/** A write pins the tools that it makes visible, and leaves every other pin alone. */
export async function planPins(context: Context, review: Review): Promise<PinPlan> {
  const pins = await review.pins();
  await convertRemovedPins(context, pins.lock);
  const needsRemoved = context.trust.model || review.restoring;
  const removed = needsRemoved
    ? pinsAmong(await removedServers(context, serversOf(review.before)))
    : [];
  const byMark = new Map<string, PinnedServer[]>();
  for (const pinned of [...pins.lock.servers.values(), ...removed]) {
    for (const mark of [pinned.name, ...pinned.at]) pushTo(byMark, mark, pinned);
  }
  const plan: PinPlan = { edit: { servers: new Map() }, lost: [], toAgree: [], withheld: [] };
  const planning = { context, review, pins, removed, byMark, plan };

  const carried = new Set<PinnedServer | undefined>();
  for (const subject of review.subjects) carried.add(await planEntry(subject, planning));

  const staying = serversOf(review.after).filter((_, index) => review.servers[index]?.untouched);
  const untouched = new Set(staying.map(nameOf));
  for (const name of serverNames(review.before)) {
    const held = pins.lock.servers.get(name);
    if (!held || untouched.has(name)) continue;
    if (!plan.edit.servers.has(name)) plan.edit.servers.set(name, null);
    if (!carried.has(held)) plan.lost.push(held);
  }
  return { ...plan, lost: plan.lost.filter(({ tools, code }) => tools.size > 0 || code) };
}
