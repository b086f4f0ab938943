import * as z from 'zod';
import type { AgentConfig } from '../config/schema.js';
import { configHash, NOT_AN_ARRAY, nameOf, serversOf } from '../config/servers.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import { compact, fromPointer, own, toPointer, valueAt } from '../system/json.js';
import { maskSecrets } from '../system/mask.js';
import { listNames, quote } from '../system/text.js';
import { resolveName } from '../write/operations.js';
import { refused } from '../write/result.js';
import { defineBuilderTool, publishedAs } from './define.js';
import { charsOf, MOST_RESULT_CHARS, mostThatFit } from './size.js';

// A config that is too long for one result is read as an outline, and then a part at a time.

export interface ConfigPart {
  /** With secrets masked. An outline where `note` says so, and empty with `path`. */
  config: AgentConfig;
  /** With `path`: what is there. */
  value?: unknown;
  /** With `path`, in place of a value that is too long: a piece of its JSON. */
  text?: string;
  nextCursor?: string;
  note?: string;
}

/** What the other members of the result may take. */
const ROOM = MOST_RESULT_CHARS - 1200;
const SHORT_MEMBER_CHARS = 600;
const MOST_NAMED = 10;

function addressOnly(entry: unknown): unknown {
  const fields = ['name', 'url', 'bundle', 'command'].map((field) => [field, own(entry, field)]);
  return compact(Object.fromEntries(fields));
}

const nameOnly = (entry: unknown): unknown => ({ name: nameOf(entry) });

/** The short members of the config that fit in a quarter of the room, and the names of the rest. */
function shortMembers({ mcpServers: _, ...others }: AgentConfig): [AgentConfig, string[]] {
  const kept: [string, unknown][] = [];
  const left: string[] = [];
  let used = 0;
  for (const member of Object.entries(others)) {
    const chars = charsOf(member);
    const fits = chars <= SHORT_MEMBER_CHARS && used + chars <= ROOM / 4;
    if (fits) kept.push(member);
    else left.push(toPointer([member[0]]));
    used += fits ? chars : 0;
  }
  return [Object.fromEntries(kept), left];
}

function outline(config: AgentConfig, offset: number): ConfigPart {
  const [members, left] = shortMembers(config);
  const notes = left.length > 0 ? [`Left out: ${listNames(left.slice(0, MOST_NAMED))}.`] : [];
  if (left.length > MOST_NAMED) notes.push('So are more members; the path "/" gives them all.');
  const room = ROOM - charsOf(members) - charsOf(notes);
  const all = serversOf(config).slice(offset);
  const whole = charsOf(all) <= room;
  const addresses = whole ? all : all.map(addressOnly);
  const servers = charsOf(addresses) <= room ? addresses : all.map(nameOnly);
  const shown = mostThatFit(servers.length, (count) => charsOf(servers.slice(0, count)) <= room);
  if (!whole) notes.push('The servers are shown without their settings.');
  notes.push('Give `path`, as in /mcpServers/name=NAME, to read a part in full.');
  const nextCursor = shown < servers.length ? String(offset + Math.max(shown, 1)) : undefined;
  if (nextCursor) notes.push('Give nextCursor as `cursor` for the other servers.');
  const mcpServers = servers.slice(0, shown);
  return compact({ config: { ...members, mcpServers }, nextCursor, note: notes.join(' ') });
}

function partAt(config: AgentConfig, path: string, offset: number, bounded: boolean): ConfigPart {
  const value = path === '/' ? config : valueAt(config, fromPointer(resolveName(path, config)));
  if (value === undefined || !path.startsWith('/')) {
    const hint = 'Give a JSON Pointer, such as /mcpServers/name=NAME.';
    throw new PatchbayError('path_not_found', `Nothing is at ${quote(path)}.`, { hint });
  }
  if (!bounded || charsOf(value) <= ROOM) return { config: {}, value };
  const json = JSON.stringify(value);
  const rest = json.slice(offset, offset + ROOM);
  const text = rest.slice(
    0,
    mostThatFit(rest.length, (count) => charsOf(rest.slice(0, count)) <= ROOM),
  );
  const end = offset + text.length;
  if (end >= json.length) return { config: {}, text, note: 'This is the last piece of its JSON.' };
  const note = 'This is a piece of its JSON. Give nextCursor as `cursor` for the next.';
  return { config: {}, text, nextCursor: String(end), note };
}

/** `config` has its secrets masked already. `bounded` is for compact results. */
function partOf(
  config: AgentConfig,
  { path, cursor = '0' }: { path?: string; cursor?: string },
  bounded: boolean,
): ConfigPart {
  if (path !== undefined) return partAt(config, path, Number(cursor), bounded);
  return !bounded || charsOf(config) <= ROOM ? { config } : outline(config, Number(cursor));
}

export const readConfig = defineBuilderTool({
  name: 'read_config',
  description:
    "Read the agent's config, with secrets masked, and the hash that patch_config needs.",
  annotations: { readOnlyHint: true },
  input: {
    path: z.string().max(1000).optional().describe('A JSON Pointer, to read one part'),
    cursor: publishedAs(z.string().regex(/^\d{1,9}$/), z.string()).optional(),
  },
  async run(input, context) {
    const config = (await context.config.read()) ?? {};
    const malformed = config.mcpServers != null && !Array.isArray(config.mcpServers);
    const warnings: Warning[] | undefined = malformed
      ? [{ code: 'not_an_array', path: '/mcpServers', message: NOT_AN_ARRAY }]
      : undefined;
    return {
      ok: true as const,
      ...partOf(maskSecrets(config), input, context.results === 'compact'),
      configHash: configHash(config),
      ...(warnings && { warnings }),
    };
  },
  fail: refused,
});
