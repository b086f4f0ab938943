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
import type { Context } from '../context.js';
import { verifyEntry } from '../policy/permit.js';
import { providerOfAgent } from '../schemas/providers.js';
import { compact, toPointer } from '../system/json.js';
import type { Verification, VerifyOptions } from '../verify/connection.js';
import { failureOf, toVerified, type VerifyResult } from '../verify/result.js';
import { type Baseline, baselineWrite, readBaseline } from './baseline.js';

export interface Drift {
  added: string[];
  removed: string[];
  changed: { name: string; what: ('description' | 'schema')[] }[];
  /** Names in the filter or the approval that match no tool. */
  unmatched: string[];
}

export type ServerReport<Code extends string = string> = {
  name: string;
  drift?: Drift;
} & VerifyResult<Code>;

export interface AgentReport<Code extends string = string> {
  servers: ServerReport<Code>[];
  /** Mends the unmatched names, and transports and URLs that have moved. */
  patch?: PatchOperation[];
}

const MOST_AT_ONCE = 64;

function driftOf(
  entry: ServerEntry,
  { tools }: Verification,
  baseline: Baseline | undefined,
): Drift | undefined {
  const now = new Map(tools.map(({ name, hashes }) => [name, hashes]));
  const then = new Map(baseline ?? now);
  const changed = [...now].flatMap(([name, hashes]) => {
    const what = (['description', 'schema'] as const).filter(
      (_, i) => then.has(name) && then.get(name)?.[i] !== hashes[i],
    );
    return what.length > 0 ? [{ name, what }] : [];
  });
  const named = new Set(namedTools(entry).map(({ tool }) => tool));
  const drift = {
    added: [...now.keys()].filter((name) => !then.has(name)),
    removed: [...then.keys()].filter((name) => !now.has(name)),
    changed,
    unmatched: [...named].filter((tool) => !now.has(tool)),
  };
  return Object.values(drift).some((list) => list.length > 0) ? drift : undefined;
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
  const gone = new Set(unmatched);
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

  async function check(raw: unknown, index: number): Promise<[ServerReport, PatchOperation[]]> {
    const name = nameOf(raw) ?? `#${index}`;
    try {
      const entry = requireEntry(raw);
      const verification = await verifyEntry(context, entry, {
        ...options,
        provider,
        configured: [entry],
      });
      const baseline = await readBaseline(context, entry);
      // A server that was written by hand gets its baseline on first sight.
      if (accept || !baseline) {
        await context.store.commit([baselineWrite(context, entry, verification)]);
      }
      const drift = driftOf(entry, verification, accept ? undefined : baseline);
      const report = compact({ name, ...toVerified(entry, verification), drift });
      return [report, mending(entry, verification, drift ?? {})];
    } catch (error) {
      return [{ name, ...failureOf(context, error) }, []];
    }
  }

  const checked = await pLimit(MOST_AT_ONCE).map(serversOf(config), check);
  const patch = checked.flatMap(([, operations]) => operations);
  return { servers: checked.map(([report]) => report), ...(patch.length > 0 && { patch }) };
}
