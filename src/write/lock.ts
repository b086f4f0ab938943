import pLimit from 'p-limit';
import type { ServerEntry } from '../config/entry.js';
import type { AgentConfig } from '../config/schema.js';
import {
  assertServerArray,
  indexOfServer,
  nameOf,
  requireEntry,
  serverNames,
  serversOf,
  validEntries,
} from '../config/servers.js';
import type { Context } from '../context/context.js';
import type { Verification } from '../mcp/verify/connection.js';
import type { Failure } from '../mcp/verify/result.js';
import { failureOf } from '../mcp/verify/result.js';
import { assertNoLeftoverSet } from '../policy/leftover-sets.js';
import { verifyEntry } from '../policy/permit.js';
import type { Lock, LockEdit, PinnedServer } from '../policy/pins/lock.js';
import { emptyEdit, matchesPin, pinnedPlaces, pinsOf } from '../policy/pins/lock.js';
import { editPins, readPinsToLock } from '../policy/pins/lock-store.js';
import type { ToolChange } from '../policy/pins/tool-change.js';
import { droppedPin, toolChange } from '../policy/pins/tool-change.js';
import { reachOf, shows } from '../policy/reach.js';
import { PatchbayError } from '../system/errors.js';
import { fingerprint, sameJson } from '../system/json.js';
import { emit } from '../system/report.js';
import { offerNearest, quote } from '../system/text.js';
import { acceptTools } from './baseline.js';
import { listsAll, visibleTools } from './listed-tools.js';

export interface LockSelection {
  /** Only this server. */
  server?: string;
  /** Only these tools. */
  tools?: readonly string[];
}

export interface LockRequest extends LockSelection {
  /** Shows what differs, and records nothing. */
  dryRun?: boolean;
  /** From a dry run. If the changes are no longer those, nothing is recorded. */
  changesHash?: string;
}

export interface LockReport {
  /** False when a server failed. Its pins stay as they are, and the others' are recorded. */
  ok: boolean;
  changes: ToolChange[];
  changesHash: string;
  failures: ({ name: string } & Failure)[];
  recorded: boolean;
}

/** What differs from the pins, and the way to record exactly that. */
export interface LockPlan {
  report: LockReport;
  /** Whether the agent was locked before. */
  locked: boolean;
  record(): Promise<LockReport>;
}

const MOST_AT_ONCE = 64;

/** The pins of a server as they would be with its present tools, and how those differ. */
function compare(
  entry: ServerEntry,
  { lock, sides }: { lock: Lock; sides: Lock[] },
  verification: Verification,
  wanted: ReadonlySet<string> | undefined,
): { pinned: PinnedServer; changes: ToolChange[] } {
  const held = pinsOf(lock, entry);
  const pinned = { name: entry.name, at: pinnedPlaces(entry), tools: new Map(held?.tools) };
  const isSelected = (tool: string): boolean => wanted?.has(tool) ?? true;
  const visible = visibleTools(entry, verification);
  const earlier = [held, ...sides.map((side) => pinsOf(side, entry))];
  const changes: ToolChange[] = [];
  for (const { name, definition } of visible) {
    if (!isSelected(name) || matchesPin(held, definition)) continue;
    // A tool that the sides of a merge pin differently is compared with a pin that it fails.
    const was = earlier
      .map((each) => each?.tools.get(name))
      .find((pin) => pin && !sameJson(pin, definition));
    changes.push(toolChange(entry.name, was, definition));
    pinned.tools.set(name, definition);
  }
  const seen = new Set(visible.map(({ name }) => name));
  const reach = reachOf(entry);
  // Where the list may be partial, a tool that it lacks keeps its pin unless the person names it.
  const keepsUnlisted = !wanted && !listsAll(entry, verification);
  for (const name of held?.tools.keys() ?? []) {
    if (seen.has(name) || !isSelected(name) || (keepsUnlisted && shows(reach, name))) continue;
    changes.push(droppedPin(entry.name, name));
    pinned.tools.delete(name);
  }
  return { pinned, changes: changes.sort((a, b) => (a.tool < b.tool ? -1 : 1)) };
}

/** Drops the pins of servers that the agent no longer has. */
function dropLeftovers(
  lock: Lock,
  config: AgentConfig,
  edit: LockEdit,
  only?: string,
): ToolChange[] {
  const configured = new Set(serverNames(config));
  const isMeant = ({ name }: PinnedServer): boolean => only === undefined || name === only;
  const gone = [...lock.servers.values()].filter(
    (each) => !configured.has(each.name) && isMeant(each),
  );
  for (const { name } of gone) edit.servers.set(name, null);
  edit.forget = lock.removed.filter(isMeant);
  return [...gone, ...edit.forget].flatMap(({ name, tools }) =>
    [...tools.keys()].map((tool) => droppedPin(name, tool)),
  );
}

function selectedServers(config: AgentConfig, lock: Lock, server: string | undefined): unknown[] {
  if (server === undefined) return serversOf(config);
  const isLeftover = [...lock.servers.values(), ...lock.removed].some(
    ({ name }) => name === server,
  );
  if (isLeftover && !serverNames(config).includes(server)) return [];
  return [serversOf(config)[indexOfServer(config, server)]];
}

function assertToolsExist(wanted: readonly string[], known: string[]): void {
  const missing = wanted.find((tool) => !known.includes(tool));
  if (missing === undefined) return;
  const message = `The agent sees no tool ${quote(missing)}.${offerNearest(missing, known)}`;
  throw new PatchbayError('unknown_tool', message);
}

/** Connects to the selected servers, and compares their tools with the pins. */
export async function planLock(context: Context, selection: LockSelection): Promise<LockPlan> {
  const config = (await context.config.read()) ?? {};
  assertServerArray(config);
  const entries = validEntries(config);
  const pins = await readPinsToLock(context, entries);
  const { lock } = pins;

  const wanted = selection.tools && new Set(selection.tools);
  const isSelected = (tool: string): boolean => wanted?.has(tool) ?? true;
  const edit = emptyEdit();
  const failures: LockReport['failures'] = [];
  const verified: [ServerEntry, Verification][] = [];

  async function changesAt(raw: unknown, index: number): Promise<ToolChange[]> {
    try {
      const entry = requireEntry(raw);
      const verification = await verifyEntry(context, entry, { configured: [entry] });
      assertNoLeftoverSet(entry, verification.tools);
      const { pinned, changes } = compare(entry, pins, verification, wanted);
      if (changes.length > 0 || !wanted) edit.servers.set(entry.name, pinned);
      verified.push([entry, verification]);
      return changes;
    } catch (error) {
      failures.push({ name: nameOf(raw) ?? `#${index}`, ...failureOf(context, error) });
      return [];
    }
  }

  const servers = selectedServers(config, lock, selection.server);
  const changes = (await pLimit(MOST_AT_ONCE).map(servers, changesAt)).flat();
  if (!wanted) changes.push(...dropLeftovers(lock, config, edit, selection.server));
  if (selection.tools && failures.length === 0) {
    const offered = verified.flatMap(([, { tools }]) => tools.map(({ name }) => name));
    assertToolsExist(selection.tools, [...offered, ...changes.map(({ tool }) => tool)]);
  }
  const changesHash = fingerprint(changes);
  const report = { ok: failures.length === 0, changes, changesHash, failures, recorded: false };

  async function record(): Promise<LockReport> {
    await editPins(context, edit, true, entries);
    const accepted = verified.map(([entry, found]) =>
      acceptTools(context, entry, found, isSelected),
    );
    await context.store.commit(await Promise.all(accepted));
    const tools = changes.map(({ server, tool, type }) => ({ server, tool, change: type }));
    emit(context, { type: 'pins.record', tools });
    return { ...report, recorded: true };
  }
  return { report, locked: pins.locked, record };
}

/** Records the agent's present tools as the ones that are agreed to. */
export async function lockAgent(context: Context, request: LockRequest = {}): Promise<LockReport> {
  const { report, record } = await planLock(context, request);
  if (request.changesHash !== undefined && request.changesHash !== report.changesHash) {
    throw new PatchbayError('stale_hash', 'The tools have changed again since they were shown.', {
      hint: 'Nothing was recorded. Look at them anew.',
    });
  }
  return request.dryRun ? report : record();
}
