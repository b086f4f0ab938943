import { isHeaderName } from '../config/credential-parsing.js';
import { inspectSchema } from '../schemas/inspect.js';
import { withPlainBounds } from '../schemas/numbers.js';
import { subschemas } from '../schemas/walk.js';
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
  valueAt,
} from '../system/json.js';
import { overLimit } from '../system/limits.js';
import { redact } from '../system/redact.js';
import { stripInvisible } from '../system/text.js';
import type { SessionSettings } from './channel.js';
import type { Definition } from './definition.js';
import { rpcErrorOf, toFailure } from './diagnose.js';
import type { SessionTransport } from './session-transport.js';

/**
 * A tool as the server declared it, with its faults mended. Its texts are still the server's own.
 */
export interface ServerTool extends Definition {
  readOnly: boolean;
  destructive: boolean;
  /** The server runs it only as a task, which this client does not do. */
  taskOnly?: true;
}

export interface ListOptions {
  modern: boolean;
  declaresTools: boolean;
  /** Whether arguments are mirrored into HTTP headers, as 2026-07-28 has it. */
  mirrorsHeaders: boolean;
}

const DEEPEST_ANNOTATION = 16;
const LONGEST_NAME = 256;
const SHOWN_NAME_CHARS = 60;
const SHORTEST_SECRET = 8;
const PLAIN_WORD = /^[a-z]{1,15}$/;
const PROPERTY_POINTER = /^(\/properties\/[^/]*)+$/;
const HEADER_TYPES = ['string', 'integer', 'boolean'];
const REFUSAL_CODES = ['protocol', 'not_mcp', 'not_found', 'server_error'];
const METHOD_NOT_FOUND = -32601;

/** The protocol has clients leave out a tool whose `x-mcp-header` cannot be honoured. */
function hasBadHeader(schema: JsonObject): boolean {
  const seen = new Set<string>();
  for (const { node, pointer } of subschemas(schema)) {
    const header = own(node, 'x-mcp-header');
    if (header === undefined) continue;
    const type = own(node, 'type') as string;
    if (!PROPERTY_POINTER.test(pointer) || !HEADER_TYPES.includes(type)) return true;
    if (typeof header !== 'string' || !isHeaderName(header)) return true;
    if (seen.has(header.toLowerCase())) return true;
    seen.add(header.toLowerCase());
  }
  return false;
}

function toTool(
  raw: JsonObject,
  name: string,
  transport: SessionTransport,
  settings: SessionSettings,
): ServerTool {
  const warn = (code: ResultCode, message: string): void =>
    transport.warn({ code, tool: name, message: settings.clean(`${name}: ${message}`) });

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
  const taskOnly = own(raw.execution, 'taskSupport') === 'required' || undefined;
  if (taskOnly)
    warn(
      'task_only',
      'it runs only as a task, which patchbay cannot call, so it is not suggested.',
    );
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
    taskOnly,
    readOnly,
    destructive: !readOnly && own(annotations, 'destructiveHint') === true,
  });
}

/** MCP Apps has tools that only a server's own user interface may call. */
function isForModels(raw: unknown): boolean {
  const visibility = valueAt(raw, ['_meta', 'ui', 'visibility']);
  return !Array.isArray(visibility) || visibility.includes('model');
}

/** A tool is called by its exact name, so one that would be cut, cleaned or masked is of no use. */
function canBeShownExactly(name: string, { access }: SessionSettings): boolean {
  if (name.length > LONGEST_NAME || /[\t\r\n]/.test(name)) return false;
  // A short secret or a plain word could be part of a name by chance.
  const secrets = access.secrets.filter(
    (secret) => secret.length >= SHORTEST_SECRET && !PLAIN_WORD.test(secret),
  );
  return redact(stripInvisible(name), secrets) === name;
}

/** Passes each item of each page to `onItem`, unchecked. */
async function readPages(
  transport: SessionTransport,
  settings: SessionSettings,
  listing: ListOptions,
  onItem: (raw: unknown) => void,
): Promise<void> {
  const { limits } = settings;
  const cursors = new Set<unknown>();

  async function firstPage(): Promise<JsonObject> {
    try {
      return await transport.request('tools/list', {}, listing.modern);
    } catch (error) {
      const hasNoTools = !listing.declaresTools && rpcErrorOf(error)?.code === METHOD_NOT_FOUND;
      if (!hasNoTools) throw error;
      return { tools: [] };
    }
  }

  async function laterPage(cursor: string | number): Promise<JsonObject> {
    try {
      const page = await transport.request('tools/list', { cursor }, listing.modern);
      return { tools: [], ...page };
    } catch (error) {
      // Clients that read only the first page work with such a server, so we keep what we have.
      const { code, message } = toFailure(error, settings);
      if (!REFUSAL_CODES.includes(code) || transport.broken.aborted) throw error;
      transport.warn({
        code: 'incomplete_list',
        message: `Page ${cursors.size + 1} of the tools failed, so some may be missing. ${message}`,
      });
      return { tools: [] };
    }
  }

  let page = await firstPage();
  while (true) {
    const items = page.tools === null ? [] : page.tools;
    if (!Array.isArray(items)) {
      throw new PatchbayError('protocol', 'The reply to tools/list has no list of tools.', {
        hint: 'Tell whoever runs the server.',
      });
    }
    for (const item of items) onItem(item);
    const cursor = page.nextCursor;
    if (typeof cursor !== 'string' && typeof cursor !== 'number') return;
    if (cursors.has(cursor)) {
      const message = 'The server repeats a page cursor. Reading stopped there.';
      transport.warn({ code: 'cursor_loop', message });
      return;
    }
    cursors.add(cursor);
    if (cursors.size >= limits.pages) {
      throw overLimit("The server's number of pages", 'pages', limits);
    }
    page = await laterPage(cursor);
  }
}

/** Every tool on every page. A faulty tool is repaired or left out, with a warning. */
export async function listTools(
  transport: SessionTransport,
  settings: SessionSettings,
  listing: ListOptions,
): Promise<ServerTool[]> {
  const { limits } = settings;
  const tools = new Map<string, ServerTool>();
  let listed = 0;

  function skip(why: string, tool?: string): void {
    const message = `${tool ?? `Tool ${listed}`} was left out: ${why}.`;
    transport.warn({ code: 'tool_skipped', tool: tool ?? `#${listed}`, message });
  }

  function add(raw: unknown): void {
    if (!isForModels(raw)) return;
    const name = own(raw, 'name');
    if (typeof name === 'string' && tools.has(name)) {
      const message = `The server lists ${name} more than once. The first was kept.`;
      transport.warn({ code: 'duplicate_tool', message });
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
    const tool = toTool(raw, name, transport, settings);
    if (listing.mirrorsHeaders && hasBadHeader(tool.inputSchema)) {
      skip('its x-mcp-header is not valid', name);
      return;
    }
    tools.set(name, tool);
  }

  await readPages(transport, settings, listing, add);
  if (tools.size === 0) {
    transport.warn({ code: 'no_tools', message: 'The server offers no tools.' });
  } else if (!listing.declaresTools) {
    const message = 'The server has tools but does not declare them. Some clients will see none.';
    transport.warn({ code: 'undeclared_tools', message });
  }
  return [...tools.values()];
}
