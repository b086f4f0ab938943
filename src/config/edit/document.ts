import { PatchbayError } from '../../system/errors.js';
import { isObject, type JsonObject, sameJson } from '../../system/json.js';
import { DEFAULT_LIMITS, type Limits } from '../../system/limits.js';
import { jsonFormat } from './json.js';
import type { Format } from './text.js';

/**
 * A parsed file that can take a new value while keeping everything that did not change, byte for
 * byte.
 */
export interface Document {
  text: string;
  value: JsonObject;
  withValue(next: JsonObject): string;
}

/** The file's ending decides. Without a known one, text that starts as JSON does is JSON. */
function isJson(text: string, name: string): boolean {
  if (/\.ya?ml$/i.test(name)) return false;
  if (/\.json[c5]?$/i.test(name)) return true;
  return /^\s*([{["/]|$)/.test(text);
}

async function formatOf(text: string, name: string): Promise<Format> {
  if (isJson(text, name)) return jsonFormat;
  // Loaded on demand, so that reading JSON does not wait for the YAML library.
  const { yamlFormat } = await import('./yaml.js');
  return yamlFormat;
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
  return (await formatOf(text, name)).parse(text, name, limits);
}

export function documentOf(format: Format, text: string, name: string, limits: Limits): Document {
  const value = format.parse(text, name, limits) ?? {};
  if (!isObject(value)) {
    const found = Array.isArray(value) ? 'a list' : `a ${typeof value}`;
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

export async function parseDocument(
  text: string,
  name: string,
  limits: Limits = DEFAULT_LIMITS,
): Promise<Document> {
  return documentOf(await formatOf(text, name), text, name, limits);
}
