import { compact, isObject, type JsonObject, mapValues, own } from '../system/json.js';
import {
  hasOwnId,
  type JsonSchema,
  listOf,
  localPath,
  mapSubschemas,
  refResolver,
} from './walk.js';

export type Direction = 'input' | 'output';

export interface WrapOptions {
  /** The wrapping property. By default the direction; WordPress uses `result` for outputs. */
  key?: 'input' | 'output' | 'result';
}

export interface WrappedSchema {
  schema: JsonObject;
  /**
   * Whether values need wrapping. A schema's shape cannot tell, since an object that is not wrapped
   * may have a property named `input` too.
   */
  wrapped: boolean;
}

// Keywords that hint at the type of a schema that does not state one.
const ABOUT_OBJECTS = /^(\w*[pP]roperties|required|propertyNames|dependent\w+|dependencies)$/;
const ABOUT_OTHERS = [
  /^(\w*[iI]tems|\w*[cC]ontains)$/,
  /^(m(in|ax)Length|pattern|format)$/,
  /^(\w*[mM](in|ax)imum|multipleOf)$/,
  /^(not|if)$/,
];
const DEFINITIONS = ['$defs', 'definitions'];

/**
 * True for a schema that plainly describes only objects, false when it plainly admits other values,
 * and `undefined` when it gives no sign.
 */
function describesObjects(
  schema: unknown,
  resolve: (ref: unknown) => unknown,
  seen = new Set<unknown>(),
): boolean | undefined {
  if (!isObject(schema)) return typeof schema === 'boolean' ? false : undefined;
  if (schema.type !== undefined) return schema.type === 'object';
  if (seen.has(schema)) return undefined;
  seen.add(schema);
  if (Object.hasOwn(schema, 'const')) return isObject(schema.const);
  if (Array.isArray(schema.enum)) return schema.enum.every(isObject);
  const judge = (parts: unknown[]): (boolean | undefined)[] =>
    parts.map((part) => describesObjects(part, resolve, seen));
  const all = judge([...listOf(schema.allOf), resolve(schema.$ref)]);
  if (all.includes(true)) return true;
  const any = judge([...listOf(schema.anyOf), ...listOf(schema.oneOf)]);
  if (all.includes(false) || any.includes(false)) return false;
  const keywords = Object.keys(schema);
  if (any.includes(true) || keywords.some((keyword) => ABOUT_OBJECTS.test(keyword))) return true;
  const isAboutOthers = (keyword: string): boolean =>
    ABOUT_OTHERS.some((kind) => kind.test(keyword));
  return keywords.some(isAboutOthers) ? false : undefined;
}

/** Points local references at where their targets stand once the schema has moved under `key`. */
function rebase(schema: unknown, key: string): unknown {
  if (!isObject(schema) || hasOwnId(schema)) return schema;
  const rebased = mapSubschemas(schema, (child) => rebase(child, key));
  return mapValues(rebased, (value, keyword) => {
    if (keyword !== '$ref' && keyword !== '$dynamicRef') return value;
    const path = localPath(value);
    // Definitions stay at the root, so references to them still hold.
    if (!path || DEFINITIONS.includes(path[0] ?? '')) return value;
    return `#/properties/${key}${String(value).slice(1)}`;
  });
}

/**
 * Makes any schema describe an object, as MCP needs for inputs and, before 2026-07-28, for outputs.
 * An object's schema comes back unchanged, or with the `type` that it lacked. Any other schema
 * moves whole under one required property.
 *
 * @example
 * const { schema, wrapped } = wrapSchema({ type: 'string' }, 'input');
 * // schema: { type: 'object', properties: { input: { type: 'string' } }, required: ['input'] }
 * // wrapped: true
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
    if (describesObjects(source, refResolver(source)) ?? byDefault) {
      return { schema: { type: 'object', ...source }, wrapped: false };
    }
  }
  const key = options?.key ?? direction;
  const around = (inner: unknown): JsonObject => ({
    type: 'object',
    properties: { [key]: inner },
    required: [key],
  });
  if (!isObject(source)) return { schema: around(source), wrapped: true };
  // A schema with an `$id` is a document of its own, and its references move with it.
  if (hasOwnId(source)) {
    return { schema: compact({ $schema: source.$schema, ...around(source) }), wrapped: true };
  }
  const { $schema, $defs, definitions, ...inner } = rebase(source, key) as JsonObject;
  return { schema: compact({ $schema, ...around(inner), $defs, definitions }), wrapped: true };
}

/**
 * Turns a value of the original schema into one of the schema that `wrapSchema` gave.
 *
 * @example
 * const wrapping = wrapSchema({ type: 'number' }, 'output');
 * wrapValue(42, wrapping); // { output: 42 }
 */
export function wrapValue(value: unknown, { schema, wrapped }: WrappedSchema): unknown {
  return wrapped ? { [String(listOf(schema.required)[0])]: value } : value;
}

/**
 * Turns a value of the schema that `wrapSchema` gave back into one of the original schema.
 *
 * @example
 * const wrapping = wrapSchema({ type: 'string' }, 'input');
 * unwrapValue({ input: 'hi' }, wrapping); // 'hi'
 */
export function unwrapValue(value: unknown, { schema, wrapped }: WrappedSchema): unknown {
  return wrapped ? own(value, String(listOf(schema.required)[0])) : value;
}

/**
 * The same schema with `{}` for `true`, since SDK 1.x clients lose the whole tool list over a
 * boolean property.
 */
export function withoutBooleanProperties(schema: JsonObject): JsonObject {
  if (!isObject(schema.properties)) return schema;
  const properties = mapValues(schema.properties, (child) => {
    if (child === true) return {};
    if (child === false) return { not: {} };
    return child;
  });
  return { ...schema, properties };
}
