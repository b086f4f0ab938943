import type { AgentConfig } from '../../config/schema.js';
import { invalidInput } from '../../system/errors.js';
import { isObject, sameJson } from '../../system/json.js';

/**
 * A config as a migration sees it. `mcpServers` is always there, and is left out again if it stays
 * empty.
 */
// biome-ignore lint/suspicious/noExplicitAny: a migration knows the shape of its own agents
export type Draft = { mcpServers: Record<string, any>[] } & Record<string, any>;

/** Edits the config, which is a copy, or returns another. */
export type Up = (config: Draft) => unknown;

export interface Migration {
  /** What the ledger records. Once a migration has run anywhere, its id must not change. */
  id: string;
  description?: string;
  up: Up;
}

/** From 1 to 200 characters, none of them a control character. */
const VALID_ID = /^[^\p{Cc}]{1,200}$/u;

/**
 * Checks that a migration has an id and an `up` function, and returns it.
 *
 * @example
 * export default defineMigration({
 *   id: '001-rename-crm',
 *   up: renameServer({ from: 'crm', to: 'sales' }),
 * });
 */
export function defineMigration(migration: Migration): Migration {
  if (
    typeof migration?.id !== 'string' ||
    !VALID_ID.test(migration.id) ||
    typeof migration.up !== 'function'
  ) {
    throw invalidInput(
      'A migration needs an id and an up function.',
      'For example: defineMigration({id: "001", up: moveUrl({from, to})}).',
    );
  }
  return migration;
}

/** Every object and array within a value, itself included. */
function partsOf(value: object): Set<unknown> {
  const parts = new Set<object>([value]);
  for (const part of parts) {
    for (const member of Object.values(part)) {
      if (typeof member === 'object' && member !== null) parts.add(member);
    }
  }
  return parts;
}

/** What `up` makes of a config. */
export async function runUp({ up }: Migration, config: AgentConfig): Promise<AgentConfig> {
  const before = { ...config, mcpServers: config.mcpServers ?? [] } as Draft;
  const draft = structuredClone(before);
  const givenParts = partsOf(draft);
  const returned = await up(draft);

  function isConfig(value: unknown): value is Draft {
    if (!isObject(value)) return false;
    if (Array.isArray(value.mcpServers)) return true;
    // An arrow function returns whatever it assigned or removed, which is only a part.
    if (givenParts.has(value) || partsOf(draft).has(value)) return false;
    // It may be a report, which must not take the place of servers or of an edit.
    if (before.mcpServers.length === 0 && sameJson(draft, before)) return true;
    throw invalidInput(
      'It returned an object with no mcpServers.',
      'To keep the edited config, return nothing. To replace it, include mcpServers.',
    );
  }

  const result = isConfig(returned) ? returned : draft;
  const stayedEmpty = config.mcpServers == null && result.mcpServers?.length === 0;
  const migrated = stayedEmpty ? { ...result, mcpServers: config.mcpServers } : result;
  // The round trip drops what JSON cannot hold, such as members set to `undefined`.
  return JSON.parse(JSON.stringify(migrated));
}
