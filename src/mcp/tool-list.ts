import { inspectSchema } from '../schemas/inspect.js';
import { withPlainBounds } from '../schemas/numbers.js';
import { wrapSchema } from '../schemas/wrap.js';
import type { ResultCode } from '../system/codes.js';
import { PatchbayError } from '../system/errors.js';
import { wrapNumbers } from '../system/exact-json.js';
import {
  compact,
  deeperThan,
  isObject,
  type JsonObject,
  own,
  parseJsonOr,
} from '../system/json.js';
import { overLimit } from '../system/limits.js';
import { redact } from '../system/redact.js';
import { stripInvisible } from '../system/text.js';
import type { SessionSettings } from './channel.js';
import type { Definition } from './definition.js';
import { rpcErrorOf, toFailure } from './diagnose.js';
import { hasBadHeader } from './http/mirror.js';
import { isPart } from './part-names.js';
import { fromInstructions, fromPrompt, OFFERS_RESOURCES } from './parts.js';
import type { Peer } from './peer.js';

/**
 * A tool as the server declared it, with its faults mended. Its texts are still the server's own.
 */
export interface ServerTool extends Definition {
  readOnly: boolean;
  destructive: boolean;
  /** What it says for programs, and nobody agrees to. */
  extras?: { icons?: unknown; execution?: unknown };
}

export interface Listed {
  tools: ServerTool[];
  parts: ServerTool[];
  /** For how long the server says that its tools may be kept. */
  ttlMs?: number;
}

const DEEPEST_ANNOTATION = 16;
const LONGEST_NAME = 256;
const SHOWN_NAME_CHARS = 60;
const SHORTEST_SECRET = 8;
const PLAIN_WORD = /^[a-z]{1,15}$/;
const REFUSAL_CODES = ['protocol', 'not_mcp', 'not_found', 'server_error'];
const METHOD_NOT_FOUND = -32601;

function toTool(raw: JsonObject, name: string, peer: Peer, settings: SessionSettings): ServerTool {
  const warn = (code: ResultCode, message: string): void =>
    peer.warn({ code, tool: name, message: settings.clean(`${name}: ${message}`) });

  function usable(field: string, schema: unknown): JsonObject | undefined {
    if (!isObject(schema)) return undefined;
    const faults = inspectSchema(schema, settings.limits, settings.access.secrets);
    for (const { code, message } of faults) {
      warn(code, `its ${field} cannot be checked. ${message}`);
    }
    return faults[0]?.code === 'schema_too_large' ? undefined : schema;
  }

  const given = raw.inputSchema ?? raw.input_schema ?? raw.parameters;
  const parsed = typeof given === 'string' ? parseJsonOr(wrapNumbers(given)) : given;
  const declared = usable('inputSchema', parsed) ?? { type: 'object' };
  const { schema, wrapped } = wrapSchema(declared, 'input');
  if (wrapped) {
    const message =
      'its inputSchema is not an object. Models see it under "input"; stricter clients will fail.';
    warn('non_object_input', message);
  } else if (own(raw.inputSchema, 'type') !== 'object') {
    warn('tool_repaired', 'its inputSchema is missing or malformed, and was repaired.');
  }
  const { outputSchema } = raw;
  if (outputSchema != null && typeof outputSchema !== 'boolean' && !isObject(outputSchema)) {
    warn('tool_repaired', 'its outputSchema is not a schema, and was dropped.');
  }
  const { annotations } = raw;
  const readOnly = own(annotations, 'readOnlyHint') === true;
  return compact({
    name,
    title: typeof raw.title === 'string' ? raw.title : undefined,
    annotations:
      isObject(annotations) && !deeperThan(annotations, DEEPEST_ANNOTATION)
        ? annotations
        : undefined,
    description: typeof raw.description === 'string' ? raw.description : '',
    inputSchema: withPlainBounds(wrapped ? declared : schema),
    outputSchema: withPlainBounds(usable('outputSchema', outputSchema)),
    ...forPrograms(raw),
    readOnly,
    destructive: !readOnly && own(annotations, 'destructiveHint') === true,
  });
}

function forPrograms({ _meta, icons, execution }: JsonObject): Partial<ServerTool> {
  const all = compact({
    _meta: isObject(_meta) ? _meta : undefined,
    extras: compact({ icons, execution }),
  });
  return deeperThan(all, DEEPEST_ANNOTATION) ? {} : all;
}

/** A tool is called by its exact name, so one that would be cut, cleaned or masked is of no use. */
function canBeShownExactly(name: string, { access }: SessionSettings): boolean {
  if (name.length > LONGEST_NAME || isPart(name) || /[\t\r\n]/.test(name)) return false;
  // A short secret or a plain word could be part of a name by chance.
  const secrets = access.secrets.filter(
    (secret) => secret.length >= SHORTEST_SECRET && !PLAIN_WORD.test(secret),
  );
  return redact(stripInvisible(name), secrets) === name;
}

/** Passes each item of each page to `onItem`, unchecked. Gives the first page's `ttlMs`. */
async function readPages(
  peer: Peer,
  settings: SessionSettings,
  kind: 'tools' | 'prompts',
  onItem: (raw: unknown) => void,
): Promise<number | undefined> {
  const { limits } = settings;
  const cursors = new Set<unknown>();

  async function firstPage(): Promise<JsonObject> {
    try {
      return await peer.request(`${kind}/list`, {});
    } catch (error) {
      const hasNone =
        !peer.greeting.capabilities[kind] && rpcErrorOf(error)?.code === METHOD_NOT_FOUND;
      if (!hasNone) throw error;
      return { [kind]: [] };
    }
  }

  async function laterPage(cursor: string | number): Promise<JsonObject> {
    try {
      const page = await peer.request(`${kind}/list`, { cursor });
      return { [kind]: [], ...page };
    } catch (error) {
      // Clients that read only the first page work with such a server, so we keep what we have.
      const { code, message } = toFailure(error, settings);
      if (!REFUSAL_CODES.includes(code) || peer.broken.aborted) throw error;
      peer.warn({
        code: 'incomplete_list',
        message: `Page ${cursors.size + 1} of the ${kind} failed, so some may be missing. ${message}`,
      });
      return { [kind]: [] };
    }
  }

  let page = await firstPage();
  const ttlMs = typeof page.ttlMs === 'number' ? page.ttlMs : undefined;
  while (true) {
    const items = page[kind] === null ? [] : page[kind];
    if (!Array.isArray(items)) {
      throw new PatchbayError('protocol', `The reply to ${kind}/list has no list of ${kind}.`, {
        hint: 'Tell whoever runs the server.',
      });
    }
    for (const item of items) onItem(item);
    const cursor = page.nextCursor;
    if (typeof cursor !== 'string' && typeof cursor !== 'number') return ttlMs;
    if (cursors.has(cursor)) {
      const message = 'The server repeats a page cursor. Reading stopped there.';
      peer.warn({ code: 'cursor_loop', message });
      return ttlMs;
    }
    cursors.add(cursor);
    if (cursors.size >= limits.pages) {
      throw overLimit("The server's number of pages", 'pages', limits);
    }
    page = await laterPage(cursor);
  }
}

/** Every tool on every page. A faulty tool is repaired or left out, with a warning. */
async function listTools(
  peer: Peer,
  settings: SessionSettings,
  mirrorsHeaders: boolean,
): Promise<Omit<Listed, 'parts'>> {
  const { limits } = settings;
  const tools = new Map<string, ServerTool>();
  let listed = 0;

  function skip(why: string, tool?: string): void {
    const message = `${tool ?? `Tool ${listed}`} was left out: ${why}.`;
    peer.warn({ code: 'tool_skipped', tool: tool ?? `#${listed}`, message });
  }

  function add(raw: unknown): void {
    const name = own(raw, 'name');
    if (typeof name === 'string' && tools.has(name)) {
      const message = `The server lists ${name} more than once. The first was kept.`;
      peer.warn({ code: 'duplicate_tool', message });
      return;
    }
    listed += 1;
    if (listed > limits.tools) throw overLimit("The server's number of tools", 'tools', limits);
    if (!isObject(raw) || typeof name !== 'string' || !name.trim()) {
      skip('it has no name');
      return;
    }
    if (!canBeShownExactly(name, settings)) {
      const shown = settings.clean(name, SHOWN_NAME_CHARS);
      skip('its name is too long, or holds invisible characters or a secret', shown);
      return;
    }
    const tool = toTool(raw, name, peer, settings);
    if (mirrorsHeaders && hasBadHeader(tool.inputSchema)) {
      skip('its x-mcp-header is not valid', name);
      return;
    }
    tools.set(name, tool);
  }

  const ttlMs = await readPages(peer, settings, 'tools', add);
  if (tools.size === 0) {
    peer.warn({ code: 'no_tools', message: 'The server offers no tools.' });
  } else if (!peer.greeting.capabilities.tools) {
    const message = 'The server has tools but does not declare them. Some clients will see none.';
    peer.warn({ code: 'undeclared_tools', message });
  }
  return { tools: [...tools.values()], ttlMs };
}

/** Prompts that cannot be listed cost a server none of its tools. */
async function listParts(peer: Peer, settings: SessionSettings): Promise<ServerTool[]> {
  const { capabilities, instructions } = peer.greeting;
  const parts = new Map<string, ServerTool>();
  function add(part: Definition): void {
    if (!parts.has(part.name))
      parts.set(part.name, { ...part, readOnly: true, destructive: false });
  }
  function addPrompt(raw: unknown): void {
    if (!isObject(raw) || typeof raw.name !== 'string' || deeperThan(raw, DEEPEST_ANNOTATION))
      return;
    if (parts.size >= settings.limits.tools || !canBeShownExactly(raw.name, settings)) return;
    add({ ...fromPrompt(raw), ...forPrograms(raw) });
  }
  if (instructions?.trim()) add(fromInstructions(instructions));
  if (capabilities.resources) add(OFFERS_RESOURCES);
  if (capabilities.prompts) {
    await readPages(peer, settings, 'prompts', addPrompt).catch((error) => {
      if (rpcErrorOf(error)?.code === METHOD_NOT_FOUND) return;
      const message = `Its prompts could not be listed. ${toFailure(error, settings).message}`;
      peer.warn({ code: 'incomplete_list', message });
    });
  }
  return [...parts.values()];
}

/** `mirrorsHeaders` says whether arguments go into HTTP headers too, as 2026-07-28 has it. */
export async function listAll(
  peer: Peer,
  settings: SessionSettings,
  mirrorsHeaders: boolean,
): Promise<Listed> {
  const [listed, parts] = await Promise.all([
    listTools(peer, settings, mirrorsHeaders),
    listParts(peer, settings),
  ]);
  return { ...listed, parts };
}
