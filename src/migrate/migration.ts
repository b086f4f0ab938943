import type { AgentConfig } from '../config/schema.js';
import { invalidInput } from '../system/errors.js';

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

/** What `up` makes of a config. */
export async function runUp({ up }: Migration, config: AgentConfig): Promise<AgentConfig> {
  const draft = {
    ...structuredClone(config),
    mcpServers: structuredClone(config.mcpServers ?? []),
  } as Draft;
  const returned = await up(draft);
  // An arrow function returns whatever its one assignment gave, so only what looks like a config is
  // taken for one.
  const returnedConfig = Array.isArray((returned as Draft | undefined)?.mcpServers);
  const result = returnedConfig ? (returned as Draft) : draft;
  const stayedEmpty = config.mcpServers == null && result.mcpServers?.length === 0;
  const migrated = stayedEmpty ? { ...result, mcpServers: config.mcpServers } : result;
  // The round trip drops what JSON cannot hold, such as members set to `undefined`.
  return JSON.parse(JSON.stringify(migrated));
}
