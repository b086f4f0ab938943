import { hashFiles } from '../../code/files.js';
import type { ServerEntry } from '../../config/entry.js';
import { EACH_USER, isRemote } from '../../config/entry.js';
import { connectionKey } from '../../config/identity.js';
import type { CodePin } from '../../config/launcher.js';
import { connectTimeoutMs } from '../../config/servers.js';
import type { Caller, Context } from '../../context/context.js';
import { isPersonal } from '../../context/credential.js';
import { noteHeaders } from '../../credentials/oauth/probe-headers.js';
import { withOwnCredential } from '../../credentials/own.js';
import type { Provider } from '../../schemas/providers.js';
import { defineTable } from '../../store/records.js';
import { ignore } from '../../system/async.js';
import type { Warning } from '../../system/errors.js';
import { cancelled } from '../../system/errors.js';
import { createGuard, networkFor } from '../../system/guard.js';
import { fingerprint } from '../../system/json.js';
import { emit, hostFailure } from '../../system/report.js';
import type { SessionSettings } from '../channel.js';
import type { Definition } from '../definition.js';
import { definitionOf } from '../definition.js';
import type { Session, TransportName } from '../session.js';
import type { ServerTool } from '../tool-list.js';
import { groupWarnings, reportedWarnings } from './warnings.js';

export interface VerifiedTool {
  name: string;
  /** Cut and cleaned. */
  description: string;
  readOnly: boolean;
  destructive: boolean;
  /** With nothing cut. */
  definition: Definition;
  /** What the operator's policy says of it. */
  denied?: boolean;
  deniedBy?: string;
  guarded?: boolean;
}

export interface Verification {
  tools: VerifiedTool[];
  /** Its instructions, prompts and resources. */
  parts?: Definition[];
  /** The names of its capabilities. */
  offers?: string[];
  /** What was started, for a command or a bundle. */
  code?: CodePin;
  transport: TransportName;
  url?: string;
  /** True when only `transport` and `url` work, and not those of the entry. */
  moved?: boolean;
  protocolVersion: string;
  warnings: Warning[];
  /** How long connecting was allowed to take, and how long it did. */
  timeoutMs?: number;
  tookMs?: number;
  /** What the person agreed to for this verification. */
  consented?: string[];
}

export interface VerifyOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Warn of each tool that this model provider would reject. */
  provider?: Provider;
}

export interface ConnectionOptions extends VerifyOptions {
  /** `false` leaves the store alone. */
  remember?: boolean;
  /** For a report on the whole agent, which counts tools itself and ignores hidden ones. */
  agentShows?: (tool: string) => boolean;
  /** `false` tries no nearby URL, as a running agent tries none. */
  guess?: boolean;
}

const recent = defineTable<Omit<Verification, 'url'>>('verification');
/**
 * The tools last seen at a URL, which search shows. They outlast the verification that found them.
 */
export const seenTools = defineTable<{
  tools: { name: string; description: string }[];
  toolCount: number;
}>('tools-at-url');
const CAPABILITIES = ['tools', 'prompts', 'resources', 'completions', 'logging', 'tasks'];
const RECENT_MS = 15 * 60_000;
const SEEN_MS = 30 * 24 * 3600_000;
/** More than a search result shows, since search picks those that fit the query. */
const MOST_SEEN = 1000;
const SEEN_DESCRIPTION_CHARS = 100;

/** Tells apart the bundles of one name, the same command in two projects or versions, and two sandboxes. */
export async function localState(
  context: Context,
  entry: ServerEntry,
): Promise<string | undefined> {
  if (isRemote(entry)) return undefined;
  const { bundles, projectRoot, policy, codePins } = context;
  const place = entry.transport === 'bundle' ? await bundles.stamp(entry.bundle) : projectRoot;
  const files = await hashFiles(context, entry).catch(ignore);
  const { pin } = await codePins.find(context, entry);
  return fingerprint([place, (await policy()).grantsFor(entry), files, pin]);
}

/**
 * What a verification depends on beside the entry: the value of its credential, and the files of
 * its bundle.
 */
async function stateOf(context: Context, entry: ServerEntry): Promise<unknown[]> {
  const credential = entry.credential ? await context.credentials.get(entry.credential) : undefined;
  return [credential?.updatedAt, await localState(context, entry)];
}

const recordId = (entry: ServerEntry, state: unknown[]): string =>
  fingerprint([connectionKey(entry), ...state]);

function toVerifiedTool(
  tool: ServerTool,
  { clean, limits, access }: SessionSettings,
): VerifiedTool {
  return {
    name: tool.name,
    description: clean(tool.description, limits.descriptionChars),
    readOnly: tool.readOnly,
    destructive: tool.destructive,
    definition: definitionOf(tool, access.secrets),
  };
}

/** Stores a success for the connection that worked, and for the given one unless it has moved. */
async function remember(
  context: Context,
  entry: ServerEntry,
  state: unknown[],
  verification: Verification,
): Promise<void> {
  const { url, moved, ...facts } = verification;
  const { tools, transport } = facts;
  const worked = (isRemote(entry) ? { ...entry, transport, url } : entry) as ServerEntry;
  const givenId = recordId(entry, state);
  const workedId = recordId(worked, state);
  // "Write that one" does not apply to the connection that worked.
  const warnings = verification.warnings.filter(({ code }) => !code.endsWith('_changed'));
  const record = { ...facts, warnings };
  const writes = [recent(context).write(workedId, record, { ttlMs: RECENT_MS })];
  if (givenId !== workedId) {
    writes.push(recent(context).write(givenId, moved ? null : record, { ttlMs: RECENT_MS }));
  }
  // What a server lists for one person is not for the others to see in a search.
  if (url && !isPersonal(entry.credential ?? '')) {
    const seen = tools.slice(0, MOST_SEEN).map(({ name, description }) => ({
      name,
      description: description.slice(0, SEEN_DESCRIPTION_CHARS),
    }));
    const known = { tools: seen, toolCount: tools.length };
    writes.push(seenTools(context).write(fingerprint(url), known, { ttlMs: SEEN_MS }));
  }
  await context.store.commit(writes);
}

async function forget(context: Context, id: string): Promise<void> {
  if (await recent(context).get(id)) await recent(context).put(id, null);
}

/** The policy is the caller's, so what it says is never part of a stored verification. */
export async function underPolicy(context: Caller, tools: VerifiedTool[]): Promise<VerifiedTool[]> {
  const policy = await context.policy();
  return tools.map((tool) => ({
    ...tool,
    denied: policy.deniesTool(tool.name),
    deniedBy: context.trust.model ? undefined : policy.toolDenial(tool.name),
    guarded: policy.guardsTool(tool.definition),
  }));
}

async function listAndRemember(
  context: Context,
  entry: ServerEntry,
  options: ConnectionOptions,
): Promise<Verification> {
  const { openSession } = await import('../open-session.js');
  // Read before connecting, so that a credential replaced meanwhile does not count as verified.
  const state = await stateOf(context, entry);
  const signal = options.signal ?? context.signal;
  let session: Session;
  try {
    session = await openSession(context, entry, { ...options, signal, verifying: true });
  } catch (error) {
    if (signal?.aborted) throw cancelled();
    if (options.remember !== false) await forget(context, recordId(entry, state));
    throw error;
  }
  const { timeoutMs, deadline } = session.settings;
  const tookMs = Math.round(timeoutMs - deadline.remainingMs());
  await session.peer.end();

  const { transportName: transport, url, moved, protocolVersion } = session;
  const warnings = groupWarnings(session.warnings);
  const tools = session.tools.map((tool) => toVerifiedTool(tool, session.settings));
  const verification = {
    tools,
    parts: session.parts.map((part) => definitionOf(part, session.settings.access.secrets)),
    offers: CAPABILITIES.filter((name) => session.peer.greeting.capabilities[name]),
    code: session.code,
    transport,
    url,
    moved,
    protocolVersion,
    warnings,
    timeoutMs,
    tookMs,
  };
  if (options.remember !== false) {
    await remember(context, entry, state, verification);
  }
  const judged = await underPolicy(context, tools);
  const reported = reportedWarnings(session, entry.name, judged, options);
  return { ...verification, tools: judged, warnings: reported };
}

/**
 * Connects to an entry that has passed the rules, lists its tools, disconnects, and remembers that
 * it worked.
 */
export async function verifyConnection(
  context: Context,
  entry: ServerEntry,
  options: ConnectionOptions = {},
): Promise<Verification> {
  context.admit?.();
  const startedAt = performance.now();
  function emitOutcome(code?: string): void {
    const durationMs = Math.round(performance.now() - startedAt);
    emit(context, { type: 'server.verify', server: entry.name, ok: !code, code, durationMs });
  }
  try {
    if (options.remember !== false) await noteHeaders(context, entry);
    const verification = await listAndRemember(
      context,
      await withOwnCredential(context, entry),
      options,
    );
    emitOutcome();
    return verification;
  } catch (error) {
    emitOutcome(hostFailure(error).code);
    throw error;
  }
}

/** A verification of exactly this connection from the last quarter of an hour. */
async function recentVerification(
  context: Context,
  entry: ServerEntry,
): Promise<Verification | undefined> {
  const state = await stateOf(context, entry);
  const record = await recent(context).get(recordId(entry, state));
  const found = record?.data;
  // That it worked with more time than this entry gives says nothing.
  const hadMs = found?.timeoutMs ?? Number.POSITIVE_INFINITY;
  if (!found || hadMs > connectTimeoutMs(entry, context.limits)) return undefined;
  if (!isRemote(entry)) return found;
  // Whoever verified it may have been allowed to reach more than this caller is.
  await createGuard(new URL(entry.url), networkFor(context)).check(new URL(entry.url));
  return { ...found, url: entry.url };
}

export async function verifyUnlessRecent(
  context: Context,
  entry: ServerEntry,
  options?: VerifyOptions,
): Promise<Verification> {
  const found = await recentVerification(context, await withOwnCredential(context, entry));
  if (!found) return verifyConnection(context, entry, options);
  return { ...found, tools: await underPolicy(context, found.tools) };
}

/** Whether a tool that is not listed is gone. Another user's credential may list more. */
export function listsAll(
  entry: ServerEntry,
  { warnings }: { warnings: readonly Warning[] },
): boolean {
  const isCutShort = warnings.some(
    ({ code }) => code === 'incomplete_list' || code === 'cursor_loop',
  );
  return entry.credential !== EACH_USER && !isCutShort;
}

/** All that can be pinned. */
export function definitionsIn({ tools, parts = [] }: Verification): Definition[] {
  return [...tools.map(({ definition }) => definition), ...parts];
}
