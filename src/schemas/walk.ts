import {
  fromPointer,
  isObject,
  type JsonObject,
  mapValues,
  toPointer,
  valueAt,
} from '../system/json.js';

export type JsonSchema = JsonObject | boolean;

// Only these keywords hold schemas. What stands under `const`, `enum`, `default` or `examples` is
// data.
const HOLDS_SCHEMAS = new Set(
  `items prefixItems additionalItems unevaluatedItems contains additionalProperties
   unevaluatedProperties propertyNames contentSchema not if then else
   allOf anyOf oneOf`.split(/\s+/),
);
const HOLDS_NAMED_SCHEMAS = new Set(
  'properties patternProperties dependentSchemas dependencies $defs definitions'.split(' '),
);

export const UNIONS = ['anyOf', 'oneOf', 'allOf'] as const;

/** A copy of `schema` in which each direct subschema is what `change` makes of it. */
export function mapSubschemas(
  schema: JsonObject,
  change: (child: unknown, path: string[]) => unknown,
): JsonObject {
  return mapValues(schema, (value, keyword) => {
    if (HOLDS_NAMED_SCHEMAS.has(keyword) && isObject(value)) {
      // Under draft-07's `dependencies`, a list holds property names.
      const isNames = (child: unknown): boolean =>
        keyword === 'dependencies' && Array.isArray(child);
      return mapValues(value, (child, name) =>
        isNames(child) ? child : change(child, [keyword, name]),
      );
    }
    if (!HOLDS_SCHEMAS.has(keyword)) return value;
    return Array.isArray(value)
      ? value.map((child, i) => change(child, [keyword, `${i}`]))
      : change(value, [keyword]);
  });
}

export interface Place {
  node: unknown;
  pointer: string;
  depth: number;
  /** The keyword of the parent under which the node stands. */
  keyword?: string;
  /** The schema that the node's `#` refers to: the nearest one with an `$id`, or else the root. */
  resource: unknown;
}

/**
 * Whether a schema is a document of its own. In draft-07, an `$id` of `#name` is only an anchor.
 */
export function hasOwnId(schema: unknown): boolean {
  return isObject(schema) && typeof schema.$id === 'string' && !schema.$id.startsWith('#');
}

/** Every subschema, level by level and without recursion, so that a caller can stop at a limit. */
export function* subschemas(root: unknown): Generator<Place> {
  const queue: Place[] = [{ node: root, pointer: '', depth: 1, resource: root }];
  for (const place of queue) {
    yield place;
    if (!isObject(place.node)) continue;
    mapSubschemas(place.node, (node, path) => {
      const resource = hasOwnId(node) ? node : place.resource;
      queue.push({
        node,
        pointer: place.pointer + toPointer(path),
        depth: place.depth + 1,
        keyword: path[0],
        resource,
      });
    });
  }
}

/** The path of a reference such as `#/$defs/a`; `undefined` for an anchor or another document. */
export function localPath(ref: unknown): string[] | undefined {
  if (typeof ref !== 'string' || !/^#($|\/)/.test(ref)) return undefined;
  try {
    return fromPointer(decodeURIComponent(ref.slice(1)));
  } catch {
    return fromPointer(ref.slice(1));
  }
}

function hasAnchor(schema: JsonObject, anchor: string, ref: string): boolean {
  return schema.$anchor === anchor || schema.$dynamicAnchor === anchor || schema.$id === ref;
}

/** Whether a schema's `$id` names `document`. Either of the two may be a relative URL. */
function isDocument(schema: JsonObject, document: string): boolean {
  const id = hasOwnId(schema) ? String(schema.$id).replace(/#$/, '') : '';
  if (!id) return false;
  return id === document || id.endsWith(`/${document}`) || document.endsWith(`/${id}`);
}

/** What a reference within the same document points at. Nothing is ever fetched. */
export function resolveRef(root: unknown, ref: unknown): unknown {
  const path = localPath(ref);
  if (path) return valueAt(root, path);
  if (typeof ref !== 'string') return undefined;
  const [document = '', fragment = ''] = ref.split('#');
  for (const { node } of subschemas(root)) {
    if (!isObject(node)) continue;
    if (document === '' && hasAnchor(node, fragment, ref)) return node;
    if (document !== '' && isDocument(node, document)) return resolveRef(node, `#${fragment}`);
  }
  return undefined;
}

export function typesOf(schema: JsonObject): unknown[] {
  return schema.type === undefined ? [] : [schema.type].flat();
}

export function propertiesOf(schema: unknown): JsonObject {
  return isObject(schema) && isObject(schema.properties) ? schema.properties : {};
}

export function requiredOf(schema: unknown): string[] {
  const names = isObject(schema) && Array.isArray(schema.required) ? schema.required : [];
  return names.filter((name) => typeof name === 'string');
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
