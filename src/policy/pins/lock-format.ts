import { findConflict, sidesOfConflict } from '../../config/edit/text.js';
import type { ServerEntry } from '../../config/entry.js';
import type { CodePin } from '../../config/launcher.js';
import type { Definition } from '../../mcp/definition.js';
import { INSTRUCTIONS, isPart, isPrompt, RESOURCES } from '../../mcp/part-names.js';
import { fromInstructions, fromPrompt, OFFERS_RESOURCES, toPrompt } from '../../mcp/parts.js';
import { listOf } from '../../schemas/walk.js';
import { PatchbayError } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import { compact, isObject, own, parseJsonOr, sameJson, sortKeys } from '../../system/json.js';
import { quote, showInvisible } from '../../system/text.js';
import type { Lock, PinnedServer } from './lock.js';
import { applyEdit, matchesPin, pinsOf } from './lock.js';

// The lock as JSON that is made to be read in a review: sorted, and with one fact to a line.

const FORMAT = 1;

const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : 1);

// As a list of lines, a change to one of them is one line of the diff.
const toLines = (text: string): unknown => (text.includes('\n') ? text.split('\n') : text);
const fromLines = (json: unknown): unknown => (Array.isArray(json) ? json.join('\n') : json);

function toolToJson(tool: Definition): JsonObject {
  const { title, description, inputSchema, outputSchema, annotations, _meta } = tool;
  return compact({
    title,
    description: toLines(description),
    annotations: sortKeys(annotations),
    inputSchema: sortKeys(inputSchema),
    outputSchema: sortKeys(outputSchema),
    _meta: sortKeys(_meta),
  });
}

function partsToJson(tools: PinnedServer['tools']): JsonObject {
  const instructions = tools.get(INSTRUCTIONS);
  const prompts = [...tools.values()].filter(({ name }) => isPrompt(name)).sort(byName);
  return {
    instructions: instructions && toLines(instructions.description),
    prompts: prompts.length > 0 ? sortKeys(prompts.map(toPrompt)) : undefined,
    resources: tools.has(RESOURCES) || undefined,
  };
}

function partsFromJson(json: unknown): Definition[] {
  const instructions = fromLines(own(json, 'instructions'));
  const prompts = listOf(own(json, 'prompts')).filter(isObject);
  return [
    ...(typeof instructions === 'string' ? [fromInstructions(instructions)] : []),
    ...prompts.map((each) => compact({ ...fromPrompt(each), _meta: each._meta as JsonObject })),
    ...(own(json, 'resources') === true ? [OFFERS_RESOURCES] : []),
  ];
}

const namesToJson = (names?: ReadonlySet<string>): string[] | undefined =>
  names?.size ? [...names].sort() : undefined;

const namesFromJson = (json: unknown): Set<string> | undefined =>
  Array.isArray(json) ? new Set(json.map(String)) : undefined;

export function serverToJson(pinned: PinnedServer): JsonObject {
  const { name, at, offers, code, tools, unaccepted, seen } = pinned;
  const sorted = [...tools.values()].filter((tool) => !isPart(tool.name)).sort(byName);
  return compact({
    name,
    at,
    offers,
    ...partsToJson(tools),
    seen: seen && [...seen].sort(),
    unaccepted: namesToJson(unaccepted),
    tools: Object.fromEntries(sorted.map((tool) => [tool.name, toolToJson(tool)])),
    code,
  });
}

export function lockToJson({ servers }: Lock): JsonObject {
  const named = [...servers.values()].sort(byName).map((pinned) => {
    const { name, ...rest } = serverToJson(pinned);
    return [name, rest];
  });
  return { format: FORMAT, servers: Object.fromEntries(named) };
}

/** A reviewer could not see these characters, which is what makes them useful to an attacker. */
function escapeInvisible(json: string): string {
  const escaped = (unit: string): string =>
    `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return json.replace(/[^\n -~]/gu, (character) => {
    const isHidden = showInvisible(character) !== character;
    return isHidden ? character.split('').map(escaped).join('') : character;
  });
}

export function lockToText({ servers }: Lock): string {
  const tidy = (pinned: PinnedServer) =>
    pinned.seen?.size ? pinned : { ...pinned, seen: undefined };
  const lock = { servers: new Map([...servers].map(([name, pinned]) => [name, tidy(pinned)])) };
  return `${escapeInvisible(JSON.stringify(lockToJson(lock), null, 2))}\n`;
}

function damaged(what: string, why: string): PatchbayError {
  return new PatchbayError('lock_damaged', `${what} ${why}, so nothing runs.`, {
    next: {
      do: 'lockAgain',
      why: 'Take either side of the merge or the last good version, or else delete it.',
    },
  });
}

function toolFromJson(name: string, json: unknown): Definition | undefined {
  if (!isObject(json) || !isObject(json.inputSchema)) return undefined;
  const text = fromLines(json.description);
  if (typeof text !== 'string') return undefined;
  // Field by field, since spreading each tool took a third as long as parsing the whole lock.
  const tool: Definition = { name, description: text, inputSchema: json.inputSchema };
  if (typeof json.title === 'string') tool.title = json.title;
  if (json.outputSchema !== undefined) tool.outputSchema = json.outputSchema as JsonObject;
  if (isObject(json.annotations)) tool.annotations = json.annotations;
  if (isObject(json._meta)) tool._meta = json._meta;
  return tool;
}

function isCodePin(json: unknown): boolean {
  if (!isObject(json) || typeof json.for !== 'string') return false;
  const { versions = {}, npm = {}, python, files = {}, digest } = json;
  const areTexts = (all: unknown): boolean =>
    isObject(all) && Object.values(all).every((each) => typeof each === 'string');
  return (
    areTexts(versions) &&
    areTexts(files) &&
    isObject(npm) &&
    Object.values(npm).every(isObject) &&
    (python === undefined || Array.isArray(own(python, 'requirements'))) &&
    (digest === undefined || /^sha256:[0-9a-f]{64}$/.test(String(digest)))
  );
}

export function serverFromJson(name: unknown, json: unknown, what: string): PinnedServer {
  const [at, given] = [own(json, 'at'), own(json, 'tools')];
  if (typeof name !== 'string' || !Array.isArray(at) || !isObject(given)) {
    throw damaged(what, `has a faulty entry for ${quote(name)}`);
  }
  const tools = new Map<string, Definition>();
  for (const tool in given) {
    const definition = toolFromJson(tool, given[tool]);
    if (!definition) throw damaged(what, `has a faulty pin for ${quote(tool)} of ${quote(name)}`);
    tools.set(tool, definition);
  }
  const [unaccepted, seen] = [own(json, 'unaccepted'), own(json, 'seen')].map(namesFromJson);
  for (const part of partsFromJson(json)) tools.set(part.name, part);
  const offers = own(json, 'offers');
  const code = own(json, 'code') as CodePin | undefined;
  if (code !== undefined && !isCodePin(code))
    throw damaged(what, `has a faulty pin for the code of ${quote(name)}`);
  return {
    name,
    at,
    offers: Array.isArray(offers) ? offers : undefined,
    code,
    tools,
    unaccepted,
    seen,
  };
}

export function lockFromJson(json: unknown, what: string): Lock {
  const { format, servers, removed = [] } = isObject(json) ? json : ({} as JsonObject);
  if (typeof format === 'number' && format > FORMAT) {
    throw new PatchbayError('lock_damaged', `${what} is from a later release, so nothing runs.`, {
      hint: 'Upgrade mcp-patchbay.',
    });
  }
  if (format !== FORMAT || !isObject(servers) || !Array.isArray(removed)) {
    throw damaged(what, 'is not a lock of patchbay');
  }
  const pinned = Object.keys(servers).map((name) => serverFromJson(name, servers[name], what));
  return {
    servers: new Map(pinned.map((each) => [each.name, each])),
    removed: removed.map((each) => serverFromJson(own(each, 'name'), each, what)),
  };
}

export function lockFromText(text: string, what: string): Lock {
  const json = parseJsonOr(text);
  if (json !== undefined) return lockFromJson(json, what);
  if (findConflict(text) < 0) throw damaged(what, 'is not valid JSON');
  throw new PatchbayError('lock_damaged', `${what} has merge markers, so nothing runs.`, {
    next: { do: 'lockAgain', why: 'Leave them in, since locking merges the two sides.' },
  });
}

/** The lock, or both of those that a text with merge markers holds. */
export function sidesFromText(text: string, what: string): Lock[] {
  if (findConflict(text) < 0) return [lockFromText(text, what)];
  const side = `${what} has merge markers, and one side`;
  return sidesOfConflict(text).map((each) => lockFromText(each, side));
}

/** The pins of both. A tool that they pin differently gets none, so a person must agree anew. */
function mergeTools(ours: PinnedServer, theirs: PinnedServer): PinnedServer {
  const tools = new Map([...ours.tools, ...theirs.tools]);
  for (const [name, pin] of ours.tools) {
    if (theirs.tools.has(name) && !matchesPin(theirs, pin)) tools.delete(name);
  }
  return {
    ...ours,
    code: ours.code ?? theirs.code,
    tools,
    seen: new Set([...(ours.seen ?? []), ...(theirs.seen ?? [])]),
  };
}

/** Joins the sides of a merge. Where they put a server at two places, its entry decides. */
export function mergeLocks(sides: readonly Lock[], entries: readonly ServerEntry[]): Lock {
  return sides.reduce((ours, theirs) => {
    const configured = new Set(entries.map((entry) => pinsOf(theirs, entry)));
    const edit = { servers: new Map<string, PinnedServer>() };
    for (const [name, other] of theirs.servers) {
      const own = ours.servers.get(name);
      if (own && sameJson(own.at, other.at)) edit.servers.set(name, mergeTools(own, other));
      else if (!own || configured.has(other)) edit.servers.set(name, other);
    }
    return applyEdit(ours, edit);
  });
}
