import { PatchbayError } from '../system/errors.js';
import { canonicalJson, type JsonObject, own, sha256 } from '../system/json.js';
import type { Limits } from '../system/limits.js';
import { offerNearest, quote } from '../system/text.js';
import type { ServerEntry } from './entry.js';
import { isRemote } from './entry.js';
import type { Fault } from './schema.js';
import { type AgentConfig, parseEntry } from './schema.js';

export const NOT_AN_ARRAY =
  'mcpServers must be an array of servers. A map by name is the format of desktop clients.';

/**
 * n8n's hash: SHA-256 of the compact JSON with sorted keys.
 *
 * @example
 * if (configHash(row.config) !== baseHash) return false; // in your own compareAndSwap
 */
export function configHash(config: object): string {
  return sha256(canonicalJson(config));
}

/** Also the hash of an agent that does not exist. */
export const EMPTY_HASH = configHash({});

/** The raw entries, valid or not. */
export function serversOf(config: AgentConfig): unknown[] {
  return Array.isArray(config.mcpServers) ? config.mcpServers : [];
}

export function validEntries(config: AgentConfig): ServerEntry[] {
  return serversOf(config).flatMap((value) => parseEntry(value).entry ?? []);
}

export function nameOf(entry: unknown): string | undefined {
  const name = own(entry, 'name');
  return typeof name === 'string' ? name : undefined;
}

export function serverNames(config: AgentConfig): string[] {
  return serversOf(config).flatMap((entry) => nameOf(entry) ?? []);
}

export function assertServerArray(config: AgentConfig): void {
  // YAML's `mcpServers:` with nothing after it is null, and means none.
  if (config.mcpServers == null || Array.isArray(config.mcpServers)) return;
  throw new PatchbayError('not_an_array', NOT_AN_ARRAY, {
    path: '/mcpServers',
    next: { do: 'importFile' },
  });
}

export function indexOfServer(config: AgentConfig, name: string): number {
  assertServerArray(config);
  // Not `nameOf`, which is slower, and a patch may ask this for each of a thousand servers.
  const index = serversOf(config).findIndex((entry) => (entry as JsonObject)?.name === name);
  if (index >= 0) return index;
  const message = `There is no server named ${quote(name)}.${offerNearest(name, serverNames(config))}`;
  throw new PatchbayError('unknown_server', message);
}

export function invalidEntry(faults: readonly Fault[]): PatchbayError {
  return new PatchbayError('invalid_input', faults.map((fault) => fault.message).join(' '), {
    path: faults[0]?.path,
    hint: 'Correct the entry and try again.',
  });
}

export function requireEntry(value: unknown): ServerEntry {
  const { entry, faults } = parseEntry(value);
  if (!entry) throw invalidEntry(faults);
  return entry;
}

/** Every tool name in an entry's filter and approval, with where it stands. */
export function namedTools(
  entry: Pick<ServerEntry, 'toolFilter' | 'approval'>,
): { field: 'toolFilter' | 'approval'; index: number; tool: string }[] {
  const approved = entry.approval?.mode === 'selected' ? entry.approval.tools : [];
  return [
    ...(entry.toolFilter?.tools ?? []).map((tool, index) => ({
      field: 'toolFilter' as const,
      index,
      tool,
    })),
    ...approved.map((tool, index) => ({ field: 'approval' as const, index, tool })),
  ];
}

export function connectTimeoutMs(entry: ServerEntry, limits: Limits): number {
  return entry.connectionTimeoutMs ?? (isRemote(entry) ? limits.verifyMs : limits.verifyStdioMs);
}
