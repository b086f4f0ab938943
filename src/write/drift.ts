import pLimit from 'p-limit';
import type { ServerEntry } from '../config/entry.js';
import type { PatchOperation } from '../config/json-patch.js';
import {
  assertServerArray,
  namedTools,
  nameOf,
  requireEntry,
  serversOf,
} from '../config/servers.js';
import type { Context } from '../context/context.js';
import { hashesOf } from '../mcp/definition.js';
import type { Verification, VerifyOptions } from '../mcp/verify/connection.js';
import { failureOf, toVerified, type VerifyResult } from '../mcp/verify/result.js';
import { isToolSet } from '../mcp/verify/tool-sets.js';
import { verifyEntry } from '../policy/permit.js';
import type { Lock } from '../policy/pins/lock.js';
import { matchesPin, pinsOf } from '../policy/pins/lock.js';
import { enforcedLock } from '../policy/pins/lock-store.js';
import { reachOf, shows } from '../policy/reach.js';
import { providerOfAgent, toolCountWarning } from '../schemas/providers.js';
import type { Warning } from '../system/errors.js';
import { compact, toPointer } from '../system/json.js';
import {
  type Baseline,
  baselineOf,
  baselineWrite,
  changedParts,
  readBaseline,
  withAnnotations,
} from './baseline.js';
import { listsAll, visibleTools } from './listed-tools.js';

export interface Drift {
  added: string[];
  removed: string[];
  changed: { name: string; what: ('description' | 'schema' | 'annotations')[] }[];
  /** Names in the filter or the approval that match no tool. */
  unmatched: string[];
  /** Where pins are enforced: the visible tools that differ from theirs, or have none. */
  withheld?: string[];
}

export type ServerReport = {
  name: string;
  drift?: Drift;
} & VerifyResult;

export interface AgentReport {
  servers: ServerReport[];
  /** Mends the unmatched names, and transports and URLs that have moved. */
  patch?: PatchOperation[];
  /** About the agent as a whole, such as more tools than its provider takes. */
  warnings?: Warning[];
}

interface CheckedServer {
  report: ServerReport;
  patch: PatchOperation[];
  /** How many of its tools the model gets. */
  toolCount: number;
}

const MOST_AT_ONCE = 64;

function driftOf(
  entry: ServerEntry,
  verification: Verification,
  baseline: Baseline,
  tools = verification.tools,
): Drift | undefined {
  const now = new Map(tools.map(({ name, hashes }) => [name, hashes]));
  const then = new Map(baseline);
  const offered = new Set(verification.tools.map(({ name }) => name));
  const changed = [...now].flatMap(([name, hashes]) => {
    const what = changedParts(then.get(name) ?? hashes, hashes);
    return what.length > 0 ? [{ name, what }] : [];
  });
  const named = new Set(namedTools(entry).map(({ tool }) => tool));
  const drift = {
    added: [...now.keys()].filter((name) => !then.has(name)),
    removed: [...then.keys()].filter((name) => !now.has(name)),
    changed,
    unmatched: [...named].filter((tool) => !offered.has(tool)),
  };
  return Object.values(drift).some((list) => list.length > 0) ? drift : undefined;
}

/** With pins, the visible tools are compared with those. They are the same on every machine. */
function driftFromPins(
  entry: ServerEntry,
  verification: Verification,
  lock: Lock,
): Drift | undefined {
  const pinned = pinsOf(lock, entry);
  const reach = reachOf(entry);
  const visible = visibleTools(entry, verification);
  const tools = visible.map((tool) => ({ ...tool, hashes: hashesOf(tool.definition) }));
  const pins = [...(pinned?.tools.values() ?? [])].filter(({ name }) => shows(reach, name));
  const baseline: Baseline = pins.map((pin) => [pin.name, hashesOf(pin)]);
  const drift = driftOf(entry, verification, baseline, tools);
  const differing = visible.filter(({ definition }) => !matchesPin(pinned, definition));
  if (differing.length === 0) return drift;
  const none = { added: [], removed: [], changed: [], unmatched: [] };
  return { ...(drift ?? none), withheld: differing.map(({ name }) => name) };
}

const NO_BASELINE: Warning = {
  code: 'no_baseline',
  message:
    'There was nothing to compare its tools with. They are now the known ones, in this store only.',
};

/** Without pins, all tools are compared with what this store knows of them. */
async function driftFromBaseline(
  context: Context,
  entry: ServerEntry,
  verification: Verification,
  accept: boolean,
): Promise<Drift | undefined> {
  const baseline = accept ? undefined : await readBaseline(context, entry);
  const now = baselineOf(verification);
  // A baseline of the first release gains its hashes of annotations, and keeps the others.
  const lacksAnnotations = baseline?.some(([, hashes]) => hashes[2] === undefined);
  if (!baseline || lacksAnnotations) {
    const next = baseline ? withAnnotations(baseline, now) : now;
    await context.store.commit([baselineWrite(context, entry, next)]);
  }
  if (!baseline && !accept) verification.warnings.push(NO_BASELINE);
  return driftOf(entry, verification, baseline ?? now);
}

/** The patch that follows a server that moved, and drops tool names that match nothing. */
function mending(
  entry: ServerEntry,
  verification: Verification,
  { unmatched = [] }: Partial<Drift>,
): PatchOperation[] {
  const at = (...path: string[]): string =>
    toPointer(['mcpServers', `name=${entry.name}`, ...path]);
  const patch: PatchOperation[] = [];
  if (verification.moved) {
    patch.push({ op: 'add', path: at('transport'), value: verification.transport });
    if ('url' in entry && entry.url !== verification.url) {
      patch.push({ op: 'replace', path: at('url'), value: verification.url });
    }
  }
  // What one user's list lacks may be there for another, and would lose its guards.
  if (!listsAll(entry, verification)) return patch;
  const gone = new Set(unmatched.filter((tool) => !isToolSet(tool)));
  for (const field of ['toolFilter', 'approval'] as const) {
    const names = namedTools(entry)
      .filter((each) => each.field === field)
      .map(({ tool }) => tool);
    const kept = names.filter((tool) => !gone.has(tool));
    if (kept.length === names.length) continue;
    patch.push(
      field === 'approval' && kept.length === 0
        ? { op: 'remove', path: at(field) }
        : { op: 'replace', path: at(field, 'tools'), value: kept },
    );
  }
  return patch;
}

/**
 * Verifies every configured server at once, and compares its tools with those it had. `accept`
 * makes these the new ones.
 */
export async function verifyAgent(
  context: Context,
  { accept = false, ...options }: VerifyOptions & { accept?: boolean } = {},
): Promise<AgentReport> {
  const config = (await context.config.read()) ?? {};
  assertServerArray(config);
  const provider = options.provider ?? providerOfAgent(config);

  const lock = await enforcedLock(context, await context.policy());

  async function check(raw: unknown, index: number): Promise<CheckedServer> {
    const name = nameOf(raw) ?? `#${index}`;
    try {
      const entry = requireEntry(raw);
      const reach = reachOf(entry);
      const verification = await verifyEntry(context, entry, {
        ...options,
        provider,
        configured: [entry],
        agentShows: (tool) => shows(reach, tool),
      });
      const drift = lock
        ? driftFromPins(entry, verification, lock)
        : await driftFromBaseline(context, entry, verification, accept);
      const report = compact({ name, ...toVerified(entry, verification), drift });
      const toolCount = visibleTools(entry, verification).length - (drift?.withheld?.length ?? 0);
      return { report, patch: mending(entry, verification, drift ?? {}), toolCount };
    } catch (error) {
      return { report: { name, ...failureOf(context, error) }, patch: [], toolCount: 0 };
    }
  }

  const checked = await pLimit(MOST_AT_ONCE).map(serversOf(config), check);
  const patch = checked.flatMap((server) => server.patch);
  const toolCount = checked.reduce((sum, server) => sum + server.toolCount, 0);
  const tooMany = toolCountWarning(provider, toolCount);
  return {
    servers: checked.map(({ report }) => report),
    ...(patch.length > 0 && { patch }),
    ...(tooMany && { warnings: [tooMany] }),
  };
}
