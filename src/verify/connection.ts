import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import { connectionKey } from '../config/servers.js';
import type { ConnectContext } from '../context.js';
import type { Session, TransportName } from '../mcp/session.js';
import { checkTool, type Provider } from '../schemas/providers.js';
import { wrapSchema } from '../schemas/wrap.js';
import { defineTable } from '../store/records.js';
import type { Warning } from '../system/errors.js';
import { cancelled } from '../system/errors.js';
import { createGuard, networkFor } from '../system/guard.js';
import { fingerprint } from '../system/json.js';
import { emit, hostFailure } from '../system/report.js';

export interface VerifiedTool {
  name: string;
  /** Cut and cleaned. */
  description: string;
  readOnly: boolean;
  destructive: boolean;
  /** Of the whole description and of the schemas, to tell later whether they changed. */
  hashes: [description: string, schemas: string];
}

export interface Verification {
  tools: VerifiedTool[];
  transport: TransportName;
  url?: string;
  /** True when only `transport` and `url` work, and not those of the entry. */
  moved?: boolean;
  protocolVersion: string;
  warnings: Warning[];
}

export interface VerifyOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Warn of each tool that this model provider would reject. */
  provider?: Provider;
}

const recent = defineTable<Omit<Verification, 'url'>>('verification');
/** The tools last seen at a URL, which search shows. They outlast the verification that found them. */
export const seenTools = defineTable<{ name: string; description: string }[]>('seen-tools');
const RECENT_MS = 15 * 60_000;
const SEEN_MS = 30 * 24 * 3600_000;
const MOST_SEEN = 50;

/** What a verification depends on beside the entry: the value of its credential, and the files of its bundle. */
async function stateOf(context: ConnectContext, entry: ServerEntry): Promise<unknown[]> {
  const credential = entry.credential ? await context.credentials.get(entry.credential) : undefined;
  return [
    credential?.updatedAt,
    entry.transport === 'bundle' ? await context.bundles.stamp(entry.bundle) : undefined,
  ];
}

const recordId = (entry: ServerEntry, state: unknown[]): string =>
  fingerprint([connectionKey(entry), ...state]);

function providerWarnings(
  { tools, settings }: Session,
  server: string,
  provider: Provider,
): Warning[] {
  const warnings = tools.flatMap((tool): Warning[] => {
    // The provider sees the name with the server's prefix.
    const issues = checkTool(
      { name: `${server}_${tool.name}`, inputSchema: wrapSchema(tool.inputSchema, 'input').schema },
      provider,
    );
    if (!issues[0]) return [];
    const reasons = issues
      .slice(0, 3)
      .map(({ pointer, message }) =>
        pointer === undefined ? message : `at #${pointer}, ${message}`,
      );
    const verdict = `${provider} ${issues[0].certain ? 'rejects' : 'may reject'} ${tool.name}`;
    const message = settings.clean(
      `${verdict}: ${reasons.join('; ')}. Filter it out, unless the agent runs on connectAgent, which repairs it.`,
    );
    return [{ code: 'provider_rejects', tool: tool.name, message }];
  });
  if (provider.startsWith('openai') && tools.length > 128) {
    warnings.push({
      code: 'provider_tool_count',
      message: `OpenAI takes 128 tools in a request, and this server has ${tools.length}.`,
    });
  }
  return warnings;
}

async function listAndRemember(
  context: ConnectContext,
  entry: ServerEntry,
  options: VerifyOptions,
): Promise<Verification> {
  const { openSession } = await import('../mcp/open-session.js');
  // Read first, so that a value replaced meanwhile does not inherit this success.
  const state = await stateOf(context, entry);
  const givenId = recordId(entry, state);
  const signal = options.signal ?? context.signal;
  const session = await openSession(context, entry, { ...options, signal, verifying: true }).catch(
    async (error) => {
      if (signal?.aborted) throw cancelled();
      if (await recent(context).get(givenId)) await recent(context).put(givenId, null);
      throw error;
    },
  );
  await session.transport.end();
  const { transportName: transport, url, moved, protocolVersion, settings } = session;
  const tools = session.tools.map(
    ({ name, description, readOnly, destructive, inputSchema, outputSchema }): VerifiedTool => ({
      name,
      description: settings.clean(description, context.limits.descriptionChars),
      readOnly,
      destructive,
      hashes: [
        fingerprint(description).slice(0, 12),
        fingerprint([inputSchema, outputSchema]).slice(0, 12),
      ],
    }),
  );
  const worked = (isRemote(entry) ? { ...entry, transport, url } : entry) as ServerEntry;
  const warnings = session.warnings.filter(({ code }) => !code.endsWith('_changed'));
  const workedId = recordId(worked, state);
  const record = { tools, transport, protocolVersion, warnings };
  const writes = [recent(context).write(workedId, record, { ttlMs: RECENT_MS })];
  if (givenId !== workedId)
    writes.push(recent(context).write(givenId, moved ? null : record, { ttlMs: RECENT_MS }));
  const seen = tools
    .slice(0, MOST_SEEN)
    .map(({ name, description }) => ({ name, description: description.slice(0, 100) }));
  if (url) writes.push(seenTools(context).write(fingerprint(url), seen, { ttlMs: SEEN_MS }));
  await context.store.commit(writes);
  const rejected = options.provider ? providerWarnings(session, entry.name, options.provider) : [];
  return {
    tools,
    transport,
    url,
    moved,
    protocolVersion,
    warnings: [...session.warnings, ...rejected],
  };
}

/**
 * Connects to an entry that has passed `permit`, lists its tools, disconnects, and remembers that
 * it worked.
 */
export async function verifyConnection(
  context: ConnectContext,
  entry: ServerEntry,
  options: VerifyOptions = {},
): Promise<Verification> {
  context.admit?.();
  const startedAt = performance.now();
  function tell(code?: string): void {
    const durationMs = Math.round(performance.now() - startedAt);
    emit(context, { type: 'server.verify', server: entry.name, ok: !code, code, durationMs });
  }
  try {
    const verification = await listAndRemember(context, entry, options);
    tell();
    return verification;
  } catch (error) {
    tell(hostFailure(error).code);
    throw error;
  }
}

/** A verification of exactly this connection from the last quarter of an hour. */
export async function recentVerification(
  context: ConnectContext,
  entry: ServerEntry,
): Promise<Verification | undefined> {
  const found = (await recent(context).get(recordId(entry, await stateOf(context, entry))))?.data;
  if (!found || !isRemote(entry)) return found;
  // Whoever verified it may have been allowed to reach more than this caller is.
  await createGuard(new URL(entry.url), networkFor(context)).check(new URL(entry.url));
  return { ...found, url: entry.url };
}
