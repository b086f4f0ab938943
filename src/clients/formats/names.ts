import { own } from '../../system/json.js';

// How names are spelled where a client limits their characters.

/** `CRM_TOKEN` for `crm` and `token`. */
export function variableName(...parts: string[]): string {
  const unaccented = parts.join('_').normalize('NFKD').replace(/\p{M}/gu, '');
  const words = unaccented.toUpperCase().match(/[A-Z0-9]+/g) ?? [];
  // A name cannot be empty or start with a digit, and PATCHBAY_ is kept for our own settings.
  return words.join('_').replace(/^(?=\d|$|PATCHBAY_)/, 'MCP_');
}

/** A server's or a tool's name as Claude Code and OpenCode spell it in their rules. */
export const ruleName = (name: string): string => name.replace(/[^\w-]/g, '_');

/** The key for a client that takes only plain names. One that the file has already is kept. */
export function plainKey(servers: unknown, name: string): string {
  return own(servers, name) === undefined ? name.replace(/[^\w-]+/g, '_') : name;
}
