import {
  fromPointer,
  isObject,
  type JsonObject,
  jsonBytes,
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

const MOST_REPEATED_BYTES = 1024 * 1024;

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

/** The subschemas that a reference can name without a pointer. */
interface Targets {
  /** By `#name`, and then by the document that they are in. The root has those of all documents. */
  anchors: Map<string, Map<unknown, JsonObject>>;
  /** Those with an `$id`, by the last segment of it, and then by all of it. */
  documents: Map<string, Map<string, JsonObject>>;
}

/** `resource` is the document in which the reference stands. By default it is the root. */
type Resolver = (ref: unknown, resource?: unknown) => unknown;

/** A reference that is not spelt as its `$id` is compared with this many that end alike. */
const MOST_COMPARED = 50;

const lastSegment = (url: string): string => url.slice(url.lastIndexOf('/') + 1);

function keepFirst<Key>(
  index: Map<string, Map<Key, JsonObject>>,
  group: string,
  key: Key,
  node: JsonObject,
): void {
  const members = index.get(group) ?? new Map<Key, JsonObject>();
  if (!members.has(key)) index.set(group, members.set(key, node));
}

function targetsIn(root: unknown): Targets {
  const { anchors, documents }: Targets = { anchors: new Map(), documents: new Map() };
  for (const { node, resource } of subschemas(root)) {
    if (!isObject(node)) continue;
    const names = [node.$anchor, node.$dynamicAnchor].filter((name) => typeof name === 'string');
    for (const ref of [...names.map((name) => `#${name}`), node.$id]) {
      if (typeof ref !== 'string') continue;
      for (const document of [resource, root]) keepFirst(anchors, ref, document, node);
    }
    const id = hasOwnId(node) ? String(node.$id).replace(/#$/, '') : '';
    if (id) keepFirst(documents, lastSegment(id), id, node);
  }
  return { anchors, documents };
}

/** Whether an `$id` names `document`. Either of the two may be a relative URL. */
function namesDocument(id: string, document: string): boolean {
  const [short, long] = id.length < document.length ? [id, document] : [document, id];
  return short === long || (long.at(-short.length - 1) === '/' && long.endsWith(short));
}

function findDocument({ documents }: Targets, name: string): JsonObject | undefined {
  const alike = documents.get(lastSegment(name));
  if (!alike || alike.has(name)) return alike?.get(name);
  let compared = 0;
  for (const [id, node] of alike) {
    if (namesDocument(id, name)) return node;
    if (++compared === MOST_COMPARED) break;
  }
  return undefined;
}

/**
 * Gives what finds the target of a reference within a schema, which is walked at most once. Nothing
 * is ever fetched.
 */
export function refResolver(root: unknown): Resolver {
  let targets: Targets | undefined;
  return function resolve(ref, resource = root): unknown {
    const path = localPath(ref);
    if (path) return valueAt(resource, path);
    if (typeof ref !== 'string') return undefined;
    targets ??= targetsIn(root);
    const [name = '', fragment = ''] = ref.split('#');
    if (name === '') return targets.anchors.get(`#${fragment}`)?.get(resource);
    const document = findDocument(targets, name);
    return document && resolve(`#${fragment}`, document);
  };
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

/**
 * Gives a function that says whether a part of a schema may be written out. The first time is free.
 * Repeats share one allowance, since references can multiply a schema at every level.
 */
export function limitRepeats(): (part: unknown) => boolean {
  const seen = new Set<unknown>();
  let bytesLeft = MOST_REPEATED_BYTES;
  return (part) => {
    if (!seen.has(part)) {
      seen.add(part);
      return true;
    }
    if (bytesLeft >= 0) bytesLeft -= jsonBytes(part);
    return bytesLeft >= 0;
  };
}
