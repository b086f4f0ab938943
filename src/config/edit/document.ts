import { PatchbayError } from '../../system/errors.js';
import { rounded } from '../../system/exact-json.js';
import { isMap, type JsonObject, jsonBytes, sameJson } from '../../system/json.js';
import { DEFAULT_LIMITS, type Limits } from '../../system/limits.js';
import { jsonFormat, parseStrictJson } from './json.js';
import { type FormatName, type Job, offThread } from './off-thread.js';
import type { Format } from './text.js';

/**
 * A parsed file that can take a new value while keeping everything that did not change, byte for
 * byte.
 */
export interface Document<Edited = Promise<string>> {
  text: string;
  value: JsonObject;
  withValue(next: JsonObject): Edited;
}

/** From about these lengths on, an edit takes longer than handing it to another thread. */
const LARGE_CHARS = { yaml: 24_000, toml: 64_000, json: 200_000 };

/** The file's ending decides. Without a known one, text that starts as JSON does is JSON. */
function formatOf(text: string, name: string): FormatName {
  if (/\.ya?ml$/i.test(name)) return 'yaml';
  if (/\.json[c5]?$/i.test(name)) return 'json';
  return /^\s*([{["/]|$)/.test(text) ? 'json' : 'yaml';
}

/** Loads on demand, so that reading JSON does not wait for the other libraries. */
export async function loadFormat(name: FormatName): Promise<Format> {
  if (name === 'yaml') return (await import('./yaml.js')).yamlFormat;
  if (name === 'toml') return (await import('./toml.js')).tomlFormat;
  return jsonFormat;
}

async function parse(job: Job): Promise<unknown> {
  const { text, name, limits } = job;
  const format = await loadFormat(job.format);
  const parseHere = (): unknown => format.parse(text, name, limits);
  if (text.length < LARGE_CHARS[job.format]) return parseHere();
  // Parsing strict JSON is faster than receiving its value from another thread.
  const strict = job.format === 'json' ? parseStrictJson(text, limits) : undefined;
  return strict ?? offThread(job, parseHere);
}

/**
 * Any JSON, JSONC or YAML value; `undefined` for a text that holds none. Errors give the line and
 * column.
 */
export async function parseValue(
  text: string,
  name: string,
  limits: Limits = DEFAULT_LIMITS,
): Promise<unknown> {
  return parse({ format: formatOf(text, name), text, name, limits });
}

/** A document that does all its work on the calling thread. */
export function documentOf(
  format: Format,
  text: string,
  name: string,
  limits: Limits,
  value: unknown = format.parse(text, name, limits) ?? {},
): Document<string> {
  if (!isMap(value)) {
    const found = Array.isArray(value) ? 'a list' : `a ${typeof rounded(value)}`;
    const message = `${name} holds ${found}, where an object is needed.`;
    const hint = 'An agent looks like {"mcpServers": []}.';
    throw new PatchbayError('unreadable_file', message, { hint });
  }

  function readsAs(edited: string, expected: JsonObject): boolean {
    try {
      return sameJson(format.parse(edited, name, limits) ?? {}, expected);
    } catch {
      return false;
    }
  }

  return {
    text,
    value,
    withValue(next) {
      if (sameJson(value, next)) return text;
      const edited = format.edit(text, value, next);
      // The editors work on text, so their result is read back before anyone relies on it.
      if (readsAs(edited, next)) return edited;
      const message = `${name} cannot take this change in place without changing more.`;
      const hint =
        'A YAML anchor, a merge key or a repeated key may tie the value to another. ' +
        'Untie it, or edit by hand.';
      throw new PatchbayError('cannot_edit', message, { hint });
    },
  };
}

/** A document that leaves the event loop free while a large text is parsed or edited. */
export async function parseDocument(
  text: string,
  name: string,
  limits: Limits = DEFAULT_LIMITS,
  format: FormatName = formatOf(text, name),
): Promise<Document> {
  const job = { format, text, name, limits };
  const value = (await parse(job)) ?? {};
  const document = documentOf(await loadFormat(format), text, name, limits, value);
  return {
    ...document,
    async withValue(next) {
      const editHere = (): string => document.withValue(next);
      const isSmall = text.length < LARGE_CHARS[format] && jsonBytes(next) < LARGE_CHARS[format];
      return isSmall ? editHere() : offThread({ ...job, next }, editHere);
    },
  };
}
