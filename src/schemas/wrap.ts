import { compact, isObject, type JsonObject, mapValues, own } from '../system/json.js';
import { hasOwnId, type JsonSchema, listOf, localPath, mapSubschemas, resolveRef } from './walk.js';

export type Direction = 'input' | 'output';

export interface WrapOptions {
  /** The wrapping property. By default the direction; WordPress uses `result` for outputs. */
  key?: 'input' | 'output' | 'result';
}

export interface WrappedSchema {
  schema: JsonObject;
  /** Whether values need wrapping. Decide by this, never by shape: an object may have its own `input`. */
  wrapped: boolean;
}

const ABOUT_OBJECTS = /^(\w*[pP]roperties|required|propertyNames|dependent\w+|dependencies)$/;
const ABOUT_OTHERS =
  /^(\w*[iI]tems|\w*[cC]ontains|m(in|ax)Length|pattern|format|\w*[mM](in|ax)imum|multipleOf|not|if)$/;
const DEFINITIONS = ['$defs', 'definitions'];

/** True for a schema that plainly describes only objects, false when it plainly admits others. */
function describesObjects(
  schema: unknown,
  root: unknown,
  seen = new Set<unknown>(),
): boolean | undefined {
  if (!isObject(schema)) return typeof schema === 'boolean' ? false : undefined;
  if (schema.type !== undefined) return schema.type === 'object';
  if (seen.has(schema)) return undefined;
  seen.add(schema);
  if (Object.hasOwn(schema, 'const')) return isObject(schema.const);
  if (Array.isArray(schema.enum)) return schema.enum.every(isObject);
  const judge = (parts: unknown[]): (boolean | undefined)[] =>
    parts.map((part) => describesObjects(part, root, seen));
  const all = judge([...listOf(schema.allOf), resolveRef(root, schema.$ref)]);
  if (all.includes(true)) return true;
  const any = judge([...listOf(schema.anyOf), ...listOf(schema.oneOf)]);
  if (all.includes(false) || any.includes(false)) return false;
  const keywords = Object.keys(schema);
  if (any.includes(true) || keywords.some((keyword) => ABOUT_OBJECTS.test(keyword))) return true;
  return keywords.some((keyword) => ABOUT_OTHERS.test(keyword)) ? false : undefined;
}

/** Points local references at where their targets stand once the schema has moved under `key`. */
function rebase(schema: unknown, key: string): unknown {
  if (!isObject(schema) || hasOwnId(schema)) return schema;
  return mapValues(
    mapSubschemas(schema, (child) => rebase(child, key)),
    (value, keyword) => {
      const path = keyword === '$ref' || keyword === '$dynamicRef' ? localPath(value) : undefined;
      return !path || DEFINITIONS.includes(path[0] ?? '')
        ? value
        : `#/properties/${key}${String(value).slice(1)}`;
    },
  );
}

/**
 * Makes any schema an object's, as MCP needs for inputs and, before 2026-07-28, for outputs. Any other schema moves
 * whole under one required property. An object's schema comes back unchanged, or with the `type` that it lacked.
 */
export function wrapSchema(
  schema: JsonSchema | undefined,
  direction: Direction,
  options?: WrapOptions,
): WrappedSchema {
  const source = schema ?? {};
  if (isObject(source)) {
    if (source.type === 'object') return { schema: source, wrapped: false };
    // With no evidence either way: arguments are an object, while a result can be anything.
    const byDefault = direction === 'input' || Object.keys(source).length === 0;
    if (describesObjects(source, source) ?? byDefault)
      return { schema: { type: 'object', ...source }, wrapped: false };
  }
  const key = options?.key ?? direction;
  const around = (inner: unknown): JsonObject => ({
    type: 'object',
    properties: { [key]: inner },
    required: [key],
  });
  if (!isObject(source)) return { schema: around(source), wrapped: true };
  // A schema with an `$id` is a document of its own, and its references move with it.
  if (hasOwnId(source))
    return { schema: compact({ $schema: source.$schema, ...around(source) }), wrapped: true };
  const { $schema, $defs, definitions, ...inner } = rebase(source, key) as JsonObject;
  return { schema: compact({ $schema, ...around(inner), $defs, definitions }), wrapped: true };
}

/** The value as it travels under the schema that `wrapSchema` gave. */
export function wrapValue(value: unknown, { schema, wrapped }: WrappedSchema): unknown {
  return wrapped ? { [String(listOf(schema.required)[0])]: value } : value;
}

/** The value as the original schema describes it. */
export function unwrapValue(value: unknown, { schema, wrapped }: WrappedSchema): unknown {
  return wrapped ? own(value, String(listOf(schema.required)[0])) : value;
}

/** The same schema with `{}` for `true`, since SDK 1.x clients lose the whole tool list over a boolean property. */
export function withoutBooleanProperties(schema: JsonObject): JsonObject {
  const spelled = (child: unknown): unknown =>
    typeof child !== 'boolean' ? child : child ? {} : { not: {} };
  return isObject(schema.properties)
    ? { ...schema, properties: mapValues(schema.properties, spelled) }
    : schema;
}
