import { inspectSchema } from '../schemas/inspect.js';
import { subschemas } from '../schemas/walk.js';
import { wrapSchema } from '../schemas/wrap.js';
import { PatchbayError } from '../system/errors.js';
import { compact, isObject, type JsonObject, own, parseJsonOr } from '../system/json.js';
import { overLimit } from '../system/limits.js';
import { redact, stripInvisible } from '../system/text.js';
import { rpcErrorOf, toFailure } from './diagnose.js';
import type { SessionTransport } from './session-transport.js';
import type { SessionSettings } from './settings.js';

/** A tool as the server declared it, with its faults mended. Its texts are still the server's own. */
export interface ServerTool {
  name: string;
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  readOnly: boolean;
  destructive: boolean;
}

export interface Listing {
  modern: boolean;
  declaresTools: boolean;
  /** Whether arguments are mirrored into HTTP headers, as 2026-07-28 has it. */
  mirrorsHeaders: boolean;
}

const LONGEST_NAME = 256;
const METHOD_NOT_FOUND = -32601;

/** The protocol has clients leave out a tool whose `x-mcp-header` cannot be honoured. */
function hasBadHeader(schema: JsonObject): boolean {
  const seen = new Set<string>();
  for (const { node, pointer } of subschemas(schema)) {
    const header = own(node, 'x-mcp-header');
    if (header === undefined) continue;
    const fits =
      /^(\/properties\/[^/]*)+$/.test(pointer) &&
      ['string', 'integer', 'boolean'].includes(own(node, 'type') as string);
    if (
      !fits ||
      typeof header !== 'string' ||
      !/^[!#$%&'*+.^_`|~\w-]+$/.test(header) ||
      seen.has(header.toLowerCase())
    )
      return true;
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
  const warn = (code: string, message: string): void =>
    transport.warn({ code, tool: name, message: settings.clean(`${name}: ${message}`) });

  function usable(field: string, schema: unknown): JsonObject | undefined {
    if (!isObject(schema)) return undefined;
    const faults = inspectSchema(schema, settings.limits);
    for (const { code, message } of faults)
      warn(code, `its ${field} cannot be checked. ${message}`);
    return faults[0]?.code === 'schema_too_large' ? undefined : schema;
  }

  const given = raw.inputSchema ?? raw.input_schema ?? raw.parameters;
  const parsed = typeof given === 'string' ? parseJsonOr(given) : given;
  let inputSchema = usable('inputSchema', parsed) ?? { type: 'object' };
  const { schema, wrapped } = wrapSchema(inputSchema, 'input');
  if (wrapped)
    warn(
      'non_object_input',
      'its inputSchema is not an object. Models see it under "input"; stricter clients will fail.',
    );
  else if (own(raw.inputSchema, 'type') !== 'object')
    warn('tool_repaired', 'its inputSchema is missing or malformed, and was repaired.');
  if (!wrapped) inputSchema = schema;
  if (
    raw.outputSchema != null &&
    typeof raw.outputSchema !== 'boolean' &&
    !isObject(raw.outputSchema)
  ) {
    warn('tool_repaired', 'its outputSchema is not a schema, and was dropped.');
  }
  const readOnly = own(raw.annotations, 'readOnlyHint') === true;
  return compact({
    name,
    description: typeof raw.description === 'string' ? raw.description : '',
    inputSchema,
    outputSchema: usable('outputSchema', raw.outputSchema),
    readOnly,
    destructive: !readOnly && own(raw.annotations, 'destructiveHint') === true,
  });
}

/** Every tool on every page. A faulty one costs only itself. */
export async function listTools(
  transport: SessionTransport,
  settings: SessionSettings,
  listing: Listing,
): Promise<ServerTool[]> {
  const { limits } = settings;
  const tools = new Map<string, ServerTool>();
  const cursors = new Set<unknown>();
  const longSecrets = (): string[] =>
    settings.access.secrets.filter((secret) => secret.length >= 8 && !/^[a-z]{1,15}$/.test(secret));
  let listed = 0;

  function add(raw: unknown): void {
    const name = own(raw, 'name');
    const skip = (why: string, tool?: string): void =>
      transport.warn({
        code: 'tool_skipped',
        tool: tool ?? `#${listed}`,
        message: `${tool ?? `Tool ${listed}`} was left out: ${why}.`,
      });
    if (typeof name === 'string' && tools.has(name)) {
      transport.warn({
        code: 'duplicate_tool',
        message: `The server lists ${name} more than once. The first was kept.`,
      });
    } else if (++listed > limits.tools) {
      throw overLimit("The server's number of tools", 'tools', limits);
    } else if (!isObject(raw) || typeof name !== 'string' || !name.trim()) {
      skip('it has no name');
    } else if (
      name.length > LONGEST_NAME ||
      /[\t\r\n]/.test(name) ||
      redact(stripInvisible(name), longSecrets()) !== name
    ) {
      // A name must be shown exactly to be of use, and this one cannot be.
      skip(
        'its name is too long, or holds invisible characters or a secret',
        settings.clean(name, 60),
      );
    } else {
      const tool = toTool(raw, name, transport, settings);
      if (listing.mirrorsHeaders && hasBadHeader(tool.inputSchema))
        skip('its x-mcp-header is not valid', name);
      else tools.set(name, tool);
    }
  }

  async function readPage(cursor: unknown): Promise<JsonObject> {
    try {
      const page = await transport.request(
        'tools/list',
        cursor === undefined ? {} : { cursor },
        listing.modern,
      );
      return cursor === undefined ? page : { tools: [], ...page };
    } catch (error) {
      if (
        cursor === undefined &&
        !listing.declaresTools &&
        rpcErrorOf(error)?.code === METHOD_NOT_FOUND
      )
        return { tools: [] };
      // Clients that read one page get tools out of such a server, so we do too.
      const refused = ['protocol', 'not_mcp', 'not_found', 'server_error'].includes(
        toFailure(error, settings).code,
      );
      if (cursor === undefined || !refused || transport.broken.aborted) throw error;
      transport.warn({
        code: 'incomplete_list',
        message: `Page ${cursors.size + 1} of the tools failed, so some may be missing. ${toFailure(error, settings).message}`,
      });
      return { tools: [] };
    }
  }

  for (let cursor: unknown; ; ) {
    const page = await readPage(cursor);
    const items = page.tools === null ? [] : page.tools;
    if (!Array.isArray(items)) {
      throw new PatchbayError('protocol', 'The reply to tools/list has no list of tools.', {
        hint: 'Tell whoever runs the server.',
      });
    }
    items.forEach(add);
    cursor = page.nextCursor;
    if (typeof cursor !== 'string' && typeof cursor !== 'number') break;
    if (cursors.has(cursor)) {
      transport.warn({
        code: 'cursor_loop',
        message: 'The server repeats a page cursor. Reading stopped there.',
      });
      break;
    }
    if (cursors.add(cursor).size >= limits.pages)
      throw overLimit("The server's number of pages", 'pages', limits);
  }
  if (tools.size === 0)
    transport.warn({ code: 'no_tools', message: 'The server offers no tools.' });
  else if (!listing.declaresTools)
    transport.warn({
      code: 'undeclared_tools',
      message: 'The server has tools but does not declare them. Some clients will see none.',
    });
  return [...tools.values()];
}
