// Two tools that stand for all of an agent's: one finds a tool, and the other calls it.

import type { ServerEntry } from '../config/entry.js';
import type { Ranker } from '../registry/rank-tools.js';
import { bestOf, queriesIn, toolRanker } from '../registry/rank-tools.js';
import { MAX_QUERY_LENGTH } from '../registry/words.js';
import { mapSubschemas, propertiesOf } from '../schemas/walk.js';
import type { ResultCode } from '../system/codes.js';
import { stringifyExact, wrapNumbers } from '../system/exact-json.js';
import type { JsonObject } from '../system/json.js';
import { compact, isObject, mapValues, own, parseJsonOr } from '../system/json.js';
import { cleanText, cut, offerNearest, quote } from '../system/text.js';
import type { AgentTool, AgentToolResult, ToolOptions } from './agent-tool.js';
import { MAX_RESULT_CHARS } from './agent-tool.js';
import type { ModelTool } from './model-tools.js';

export type ToolSearch = boolean | { keep?: readonly string[] };
export const SEARCH_TOOLS = 'search_tools';
export const CALL_TOOL = 'call_tool';

/** What is searched. `offers` has each tool's definition, which outlives the agent. */
interface Searched {
  tools: Record<string, AgentTool>;
  offers: ReadonlyMap<string, { offered: { tool: object } }>;
}
type Listed = Pick<AgentTool, 'name' | 'server' | 'description' | 'inputSchema'>;

const MOST_CHARS = 11_500;
const MOST_SERVER_CHARS = 2400;
const MOST_QUERIES = 20;
/** For each query: the tools that come with their schemas, and those that are only named. */
const WHOLE = { most: 3, least: 0.6 };
const NAMED = { most: 12, least: 0 };
const DESCRIPTION_CHARS = 2000;

/** A host connects for each request, and gets the same definitions from the pool each time. */
const rankers = new WeakMap<object, { keys: unknown[]; rank: Ranker<Listed> }>();

function rankerFor({ tools, offers }: Searched): Ranker<Listed> {
  const names = Object.keys(tools);
  const definitions = names.map((name) => offers.get(name)?.offered.tool as object);
  const keys = [...definitions, ...names];
  const [first = tools] = definitions;
  const known = rankers.get(first);
  if (known?.keys.length === keys.length && known.keys.every((key, at) => key === keys[at]))
    return known.rank;
  const listed = Object.values(tools).map(({ name, server, title, description, inputSchema }) => ({
    name,
    server,
    title,
    description,
    inputSchema,
  }));
  const rank = toolRanker<Listed>(listed);
  rankers.set(first, { keys, rank });
  return rank;
}

const sizeOf = (value: unknown): number => stringifyExact(value).length;
const said = (text: string): AgentToolResult['content'] => [{ type: 'text', text }];
const refusal = (code: ResultCode, text: string): AgentToolResult => ({
  ok: false,
  isError: true,
  code,
  content: said(text),
});

/** A schema that is too large for one result loses its prose, and then all but its top level. */
function schemaWithin(schema: JsonObject, room: number): unknown {
  const bare = (node: unknown): unknown => {
    if (!isObject(node)) return node;
    const { description: _, examples: _examples, title: _title, ...rest } = node;
    return mapSubschemas(rest, bare);
  };
  const { $schema: _, ...whole } = schema;
  const top = (): JsonObject => ({
    type: 'object',
    properties: mapValues(propertiesOf(schema), (each) => compact({ type: own(each, 'type') })),
    required: schema.required,
  });
  for (const form of [() => whole, () => bare(whole), top])
    if (sizeOf(form()) <= room) return form();
  return { type: 'object' };
}

function describe({ name, description, inputSchema, needsApproval }: AgentTool): JsonObject {
  return compact({
    name,
    description: cut(description, DESCRIPTION_CHARS),
    inputSchema: schemaWithin(inputSchema, MOST_CHARS / 2),
    needsApproval: needsApproval || undefined,
  });
}

/** Adds items from `offset` on while the page has room, and at least one. */
function fill(
  page: JsonObject,
  field: string,
  items: readonly unknown[],
  offset: number,
  show = (item: never): unknown => item,
): JsonObject {
  const shown: unknown[] = [];
  let room = MOST_CHARS - sizeOf(page);
  for (const item of items.slice(offset)) {
    const next = show(item as never);
    room -= sizeOf(next) + 1;
    if (room < 0 && shown.length > 0) break;
    shown.push(next);
  }
  const end = offset + shown.length;
  return compact({
    ...page,
    [field]: shown,
    nextCursor: end < items.length ? String(end) : undefined,
  });
}

function search(searched: Searched, servers: readonly string[], input: unknown): AgentToolResult {
  const { tools } = searched;
  const { queries: given, server, cursor } = isObject(input) ? input : ({} as JsonObject);
  const queries = queriesIn(
    [given ?? []].flat().map((each) => cut(String(each), MAX_QUERY_LENGTH)),
  );
  if (server && !servers.includes(String(server))) {
    return refusal(
      'invalid_input',
      `There is no server ${quote(server)}.${offerNearest(String(server), servers)}`,
    );
  }
  if (queries.length > MOST_QUERIES)
    return refusal('invalid_input', `Give at most ${MOST_QUERIES} queries.`);
  if (cursor && !/^\d+$/.test(String(cursor)))
    return refusal('invalid_input', 'The cursor must be a nextCursor.');
  const offset = Number(cursor ?? 0);
  const counts = (tool: Listed): boolean => !server || tool.server === server;
  const found = (page: JsonObject): AgentToolResult => ({
    ok: true,
    content: said(stringifyExact(page)),
  });
  if (queries.length === 0) {
    const names = Object.values(tools)
      .filter(counts)
      .map(({ name }) => name);
    return found(fill({ total: names.length }, 'names', names, offset));
  }

  const ranked = rankerFor(searched)(queries, counts);
  const isName = (query: string): boolean => ranked.some(({ tool }) => tool.name === query);
  const best = (query: string, { most, least }: typeof WHOLE): string[] =>
    isName(query) ? [query] : bestOf(ranked, query, { most, least }).map(({ name }) => name);
  const whole = new Set(queries.flatMap((query) => best(query, WHOLE)));
  // The lists of names leave half of the room to the schemas.
  const most = Math.max(
    WHOLE.most,
    Math.min(NAMED.most, Math.floor(MOST_CHARS / 2 / 70 / queries.length) - 2),
  );
  const matches = queries.map((query) => ({
    query: cut(query, 60),
    tools: best(query, { ...NAMED, most }),
  }));
  const unmatched = queries
    .filter((_, at) => matches[at]?.tools.length === 0)
    .map((query) => cut(query, 60));
  const head = compact({
    matches: matches.filter((each) => each.tools.length > 0),
    unmatched: unmatched.length > 0 ? unmatched : undefined,
  });
  const ordered = ranked.map(({ tool }) => tool.name).filter((name) => whole.has(name));
  return found(
    fill(offset > 0 ? {} : head, 'tools', ordered, offset, (name: string) =>
      describe(tools[name] as AgentTool),
    ),
  );
}

/** The real call behind one of `call_tool`, or else the refusal that tells how to mend it. */
export function callBehind(
  { tools }: Pick<Searched, 'tools'>,
  input: unknown,
): { tool: AgentTool; args: unknown } | AgentToolResult {
  const [name, given] = [String(own(input, 'name') ?? ''), own(input, 'arguments') ?? {}];
  const tool = own(tools, name) as AgentTool | undefined;
  if (!tool || tool.forApp) {
    const namesakes = Object.values(tools)
      .filter((each) => each.tool === name)
      .map((each) => each.name);
    const nearest = offerNearest(name, namesakes.length > 0 ? namesakes : Object.keys(tools));
    return refusal('unknown_tool', `There is no tool ${quote(name)}.${nearest}`);
  }
  const args = typeof given === 'string' ? parseJsonOr(wrapNumbers(given.trim() || '{}')) : given;
  if (args !== undefined) return { tool, args };
  return withSchema(tool, refusal('invalid_input', 'The arguments are not valid JSON.'));
}

export function withSchema(tool: AgentTool, result: AgentToolResult): AgentToolResult {
  if (result.code !== 'invalid_input') return result;
  const schema = stringifyExact(schemaWithin(tool.inputSchema, MOST_CHARS / 2));
  return { ...result, content: [...result.content, ...said(`Its input schema: ${schema}`)] };
}

function listServers(entries: readonly { name: string; description?: string }[]): string {
  const described = entries.map(({ name, description }) =>
    description ? `${name} (${cleanText(description, 80)})` : name,
  );
  const whole = described.join(', ');
  return whole.length <= MOST_SERVER_CHARS
    ? whole
    : cut(entries.map(({ name }) => name).join(', '), MOST_SERVER_CHARS);
}

/** Their definitions follow from the config alone, so that a provider's prompt cache holds. */
export function searchTools(
  searched: Searched,
  entries: readonly ServerEntry[],
  { approve, maxResultChars = MAX_RESULT_CHARS }: ToolOptions,
): ModelTool[] {
  const string = (description: string): JsonObject => ({ type: 'string', description });
  const servers = entries.map(({ name }) => name);
  const find: ModelTool = {
    name: SEARCH_TOOLS,
    description:
      `Find tools for ${CALL_TOOL}. Gives the best matches of each query with their input schemas, and further ones by name; ` +
      'query a full name to get its schema. It matches words, not meaning: if a query misses, try other words or the ' +
      "tools' own language, or leave out queries to list the names. " +
      `The servers: ${listServers(entries)}.`,
    inputSchema: {
      type: 'object',
      properties: {
        queries: {
          type: 'array',
          items: { type: 'string' },
          description: 'A few words for each step of the task',
        },
        server: string('Only this server'),
        cursor: string('A nextCursor, with the same other arguments'),
      },
    },
    annotations: { readOnlyHint: true },
    run: async (input) => search(searched, servers, input),
  };
  const call: ModelTool = {
    name: CALL_TOOL,
    description: `Call a tool that ${SEARCH_TOOLS} has found.`,
    inputSchema: {
      type: 'object',
      // Neither OpenAI's strict mode nor Gemini takes an object with free keys.
      properties: {
        name: string("The tool's name"),
        arguments: string('A JSON object that fits its input schema'),
      },
      required: ['name', 'arguments'],
    },
    get needsApproval() {
      return Object.values(searched.tools).some(({ needsApproval }) => needsApproval);
    },
    leavesApproval: !approve || undefined,
    maxResultChars,
    async run(input, options) {
      const real = callBehind(searched, input);
      return 'ok' in real ? real : withSchema(real.tool, await real.tool.run(real.args, options));
    },
    async pause(input, callId) {
      const real = callBehind(searched, input);
      return 'tool' in real && real.tool.needsApproval && real.tool.pause(real.args, callId);
    },
    decline: async (callId) => Object.values(searched.tools)[0]?.decline(callId),
  };
  return [find, call];
}
