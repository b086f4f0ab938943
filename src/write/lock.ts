import pLimit from 'p-limit';
import type { AgentConfig } from '../config/schema.js';
import {
  assertServerArray,
  configHash,
  indexOfServer,
  nameOf,
  requireEntry,
  serverNames,
  serversOf,
  validEntries,
} from '../config/servers.js';
import type { Context } from '../context/context.js';
import type { Definition } from '../mcp/definition.js';
import { sameDefinition } from '../mcp/definition.js';
import { definitionsIn, listsAll } from '../mcp/verify/connection.js';
import type { Failure } from '../mcp/verify/result.js';
import { failureOf } from '../mcp/verify/result.js';
import { leftoverSet } from '../mcp/verify/tool-sets.js';
import type { Basis } from '../policy/access.js';
import { accessOf } from '../policy/access.js';
import { recordPins } from '../policy/code-consent.js';
import { reportingVerifier, verifyEntry } from '../policy/connect.js';
import { unpinnedCode } from '../policy/pins/code-change.js';
import { pinsAsSeen } from '../policy/pins/first-seen.js';
import type { Lock, LockEdit, PinnedServer } from '../policy/pins/lock.js';
import {
  matchesPin,
  noPins,
  pinsOf,
  serverPins,
  withSeen,
  withTools,
} from '../policy/pins/lock.js';
import { readPins, readPinsToLock } from '../policy/pins/lock-store.js';
import type { ToolChange } from '../policy/pins/tool-change.js';
import { droppedPin, toolChange } from '../policy/pins/tool-change.js';
import { convertRemovedPins } from '../policy/removed-before.js';
import type { Verifier } from '../policy/rule.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import { fingerprint } from '../system/json.js';
import { emit } from '../system/report.js';
import { offerNearest, quote } from '../system/text.js';
import { revisionWrites } from './history.js';
import { codeToLock } from './lock-code.js';
import { repinsOf } from './repins.js';

export interface LockSelection {
  /** Only this server. */
  server?: string;
  /** Only these tools. */
  tools?: readonly string[];
  /** An agent that is not locked stays so. */
  acceptOnly?: boolean;
  /** Shows what differs, and stores nothing. */
  dryRun?: boolean;
  /** Resolves packages and images anew. It locks no agent. */
  update?: boolean;
  /** Asked before changed code is started to list its tools. Default: yes, unless it is a dry run. */
  mayStart?(change: ToolChange): Promise<boolean>;
}

export interface LockRequest extends Omit<LockSelection, 'mayStart'> {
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
  /** For each server whose code cannot be pinned. */
  warnings?: (Warning & { server: string })[];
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
  basis: Required<Basis>,
  sides: readonly Lock[],
  isWhole: boolean,
  wanted: ReadonlySet<string> | undefined,
): { pinned: PinnedServer; changes: ToolChange[] } {
  const { entry, pins } = basis;
  const earlier = [pins.pinned, ...sides.map((side) => pinsOf(side, entry))];
  const changes: ToolChange[] = [];
  const next: [string, Definition | undefined][] = [];
  const { tools, parts } = accessOf(basis);
  for (const { name, access, change, pin, listed } of [...tools, ...parts]) {
    if (wanted && !wanted.has(name)) continue;
    if (change && listed) {
      // A tool that the sides of a merge pin differently is compared with a pin that it fails.
      const was = earlier
        .map((each) => each?.tools.get(name))
        .find((each) => each && !sameDefinition(each, listed));
      changes.push(toolChange(entry.name, was, listed));
      next.push([name, listed]);
      continue;
    }
    // A hidden tool keeps a pin that it fails, or allowing it again would accept its text unseen.
    const isUnused =
      ['hidden', 'denied'].includes(access) && (!listed || matchesPin(pins.pinned, listed));
    // Where the list may be partial, a tool that it lacks keeps its pin unless the person names it.
    const isGone = change === 'gone' && (isWhole || wanted);
    if (!pin || !(isUnused || isGone)) continue;
    changes.push(droppedPin(entry.name, name));
    next.push([name, undefined]);
  }
  const start = pins.pinned ?? noPins(entry);
  // A guard of a tool that is gone is still no misspelling.
  const had = [...basis.listed, ...start.tools.values()];
  const pinned = withSeen(withTools(start, next), entry, had, []);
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
  return gone.flatMap(({ name, tools }) => [...tools.keys()].map((tool) => droppedPin(name, tool)));
}

function selectedServers(config: AgentConfig, lock: Lock, server: string | undefined): unknown[] {
  if (server === undefined) return serversOf(config);
  if (lock.servers.has(server) && !serverNames(config).includes(server)) return [];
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
  const policy = await context.policy();
  const present = selection.acceptOnly || selection.update ? await readPins(context) : undefined;
  const staysUnlocked = present !== undefined && present.level !== 'locked';
  const { lock, locked, sides } = staysUnlocked
    ? { lock: present.lock, locked: false, sides: [] }
    : await readPinsToLock(context, entries);
  const wanted = selection.tools && new Set(selection.tools);
  const edit: LockEdit = { servers: new Map(), locked: locked || staysUnlocked ? undefined : true };
  const failures: LockReport['failures'] = [];
  const offered: string[] = [];
  const warnings: NonNullable<LockReport['warnings']> = [];
  const { update, dryRun, mayStart = async () => !dryRun } = selection;
  const verifier: Verifier = selection.dryRun
    ? reportingVerifier()
    : (context, entry) => verifyEntry(context, entry, { configured: [entry] });

  const joined = sides.length > 1 ? { ...context, merging: entries } : context;

  async function changesAt(raw: unknown, index: number): Promise<ToolChange[]> {
    try {
      const entry = requireEntry(raw);
      const before = pinsOf(lock, entry);
      const { code, change, isMoved } = await codeToLock(joined, entry, lock, {
        update,
        dryRun,
        keepsFiles: !staysUnlocked,
      });
      const warning = await unpinnedCode(context, entry, code, true);
      if (warning) warnings.push({ server: entry.name, ...warning });
      const ofCode = change && !wanted ? [change] : [];
      if (change && isMoved && !wanted && !(await mayStart(change))) {
        edit.servers.set(entry.name, { ...(before ?? noPins(entry)), code });
        return ofCode;
      }
      const verification = await verifier(
        code && ofCode.length > 0 ? { ...joined, code: [code] } : joined,
        entry,
      );
      const listed = definitionsIn(verification);
      const set = leftoverSet(entry, listed);
      if (set) throw set;
      offered.push(...listed.map(({ name }) => name));
      const held = serverPins({ lock, level: staysUnlocked ? 'unlocked' : 'locked' }, entry);
      if (held.level === 'off') return [];
      const { pinned: seen } = await pinsAsSeen(
        { ...context, user: undefined },
        entry,
        held,
        listed,
      );
      const basis = { entry, policy, listed, pins: { pinned: seen, level: 'locked' as const } };
      const { pinned, changes } = compare(basis, sides, listsAll(entry, verification), wanted);
      if (!wanted) Object.assign(pinned, { offers: verification.offers, code });
      const others = staysUnlocked ? listed.map(({ name }) => name) : [];
      if (changes.length > 0 || !wanted)
        edit.servers.set(entry.name, withSeen(pinned, entry, [], others));
      return [...ofCode, ...changes];
    } catch (error) {
      failures.push({ name: nameOf(raw) ?? `#${index}`, ...failureOf(context, error) });
      return [];
    }
  }

  const servers = selectedServers(config, lock, selection.server);
  const changes = (await pLimit(MOST_AT_ONCE).map(servers, changesAt)).flat();
  if (!wanted) changes.push(...dropLeftovers(lock, config, edit, selection.server));
  if (selection.tools && failures.length === 0) {
    assertToolsExist(selection.tools, [...offered, ...changes.map(({ tool }) => tool)]);
  }
  const changesHash = fingerprint(changes);
  const report = {
    ok: failures.length === 0,
    changes,
    changesHash,
    failures,
    recorded: false,
    ...(warnings.length > 0 && { warnings }),
  };

  async function record(): Promise<LockReport> {
    await convertRemovedPins(context, lock);
    await recordPins(context, edit, entries);
    if (changes.length > 0) {
      const hash = configHash(config);
      const facts = {
        note: update ? 'update' : staysUnlocked ? 'accept' : 'lock',
        beforeHash: hash,
        afterHash: hash,
      };
      const revision = await revisionWrites(context, {
        ...facts,
        deltas: [],
        repins: repinsOf(lock, edit),
      });
      await context.store.commit(revision.record());
    }
    const tools = changes.map(({ server, tool, type }) => ({ server, tool, change: type }));
    emit(context, { type: 'pins.record', tools });
    return { ...report, recorded: true };
  }
  return { report, locked, record };
}

/** Records the agent's present tools as the ones that are agreed to. */
export async function lockAgent(context: Context, request: LockRequest = {}): Promise<LockReport> {
  // The person has seen a dry run, which starts no changed code. Its tools are shown by the next.
  const mayStart = request.changesHash === undefined ? undefined : async () => false;
  const { report, record } = await planLock(context, { ...request, mayStart });
  if (request.changesHash !== undefined && request.changesHash !== report.changesHash) {
    throw new PatchbayError('stale_hash', 'The tools have changed again since they were shown.', {
      hint: 'Nothing was recorded. Look at them anew.',
    });
  }
  return request.dryRun ? report : record();
}
