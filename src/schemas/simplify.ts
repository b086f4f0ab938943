import { canonicalJson, compact, isObject, type JsonObject } from '../system/json.js';
import { JSON_TYPES } from './providers.js';
import {
  limitRepeats,
  listOf,
  mapSubschemas,
  propertiesOf,
  refResolver,
  requiredOf,
  typesOf,
  UNIONS,
} from './walk.js';

// References can multiply a schema at every level, so inlining stops after this many subschemas.
const INLINING_BUDGET = 2000;
/** Bounds the recursion for a long chain of references that never repeats. */
const MAX_REF_DEPTH = 32;
const DROPPED = new Set([
  '$schema',
  '$id',
  '$anchor',
  '$defs',
  'definitions',
  '$comment',
  '$dynamicRef',
]);
const TYPE_SPELLINGS: Record<string, string> = {
  str: 'string',
  int: 'integer',
  float: 'number',
  bool: 'boolean',
  list: 'array',
  dict: 'object',
};

function standardType(type: unknown): string {
  const name = String(type).toLowerCase();
  return Object.hasOwn(TYPE_SPELLINGS, name) ? (TYPE_SPELLINGS[name] as string) : name;
}

/** Rewrites what older drafts and careless generators say into 2020-12. */
function modernise(source: JsonObject, mayRepeat: boolean): JsonObject {
  const schema = { ...source };
  const types = typesOf(schema)
    .map(standardType)
    .filter((type) => JSON_TYPES.has(type));
  schema.type = types.length > 1 ? [...new Set(types)] : types[0];
  schema.required = Array.isArray(schema.required) ? requiredOf(schema) : undefined;
  if (!isObject(schema.properties)) schema.properties = undefined;

  // In draft-04, `exclusiveMinimum` is a flag on `minimum`. Since then it is the bound itself.
  for (const bound of ['Minimum', 'Maximum']) {
    const exclusive = `exclusive${bound}`;
    if (schema[exclusive] === true) schema[exclusive] = schema[bound.toLowerCase()];
    else if (schema[exclusive] === false) schema[exclusive] = undefined;
  }

  // Before 2020-12, a list under `items` described a tuple.
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items;
    schema.items = undefined;
  }
  // Some providers read only `items`, so it must admit the members of a tuple too.
  const members = listOf(schema.prefixItems);
  if (members.length > 0) {
    const rest = isObject(schema.items) ? [schema.items] : [];
    // Repeating a tuple's members doubles the schema at each level of nested tuples.
    schema.items = mayRepeat ? { anyOf: [...members, ...rest] } : {};
  }
  if (types.includes('array')) schema.items ??= {};
  return compact(schema);
}

/**
 * The schema with references inlined, `true` and `false` written as objects, and invalid keywords
 * mended. A reference that would form a cycle keeps only its target's type.
 */
export function simplify(root: JsonObject): JsonObject {
  const resolve = refResolver(root);
  const mayWriteOut = limitRepeats();
  let budget = INLINING_BUDGET;
  function visit(node: unknown, inside: readonly unknown[]): JsonObject {
    if (!isObject(node)) return node === false ? { not: {} } : {};
    budget--;
    const { $ref, ...rest } = node;
    const kept = Object.fromEntries(
      Object.entries(rest).filter(([keyword]) => !DROPPED.has(keyword)),
    );
    const tuple = [kept.items, kept.prefixItems].find(Array.isArray);
    const mayRepeat = budget > 0 && (!tuple || mayWriteOut(tuple));
    const schema = mapSubschemas(modernise(kept, mayRepeat), (child, [keyword]) => {
      const staysBoolean = keyword === 'additionalProperties' && typeof child === 'boolean';
      return staysBoolean ? child : visit(child, inside);
    });
    const target = resolve($ref);
    if (!isObject(target)) return schema;
    const stop = budget <= 0 || inside.length > MAX_REF_DEPTH || inside.includes(target);
    const isInlined = !stop && mayWriteOut(target);
    const inlined = visit(isInlined ? target : { type: target.type }, [...inside, target]);
    return { ...inlined, ...schema };
  }
  return visit(root, [root]);
}

const admitsObjects = (schema: JsonObject): boolean =>
  schema.type === undefined || typesOf(schema).includes('object');

/** A branch such as `{type: 'null'}` has no say in what an object needs. */
function requiredByAll(branches: JsonObject[]): string[] {
  const [first = [], ...others] = branches.filter(admitsObjects).map(requiredOf);
  const sets = others.map((names) => new Set(names));
  return [...new Set(first)].filter((name) => sets.every((set) => set.has(name)));
}

/** One schema for a property that several branches describe. */
function eitherOf(forms: unknown[]): unknown {
  if (forms.length === 1) return forms[0];
  const distinct = new Map<string, unknown>();
  for (const form of forms) {
    const text = canonicalJson(form);
    if (!distinct.has(text)) distinct.set(text, form);
  }
  return distinct.size === 1 ? forms[0] : { anyOf: [...distinct.values()] };
}

/**
 * One object schema with the properties of all branches. It admits more than the original does, so
 * a call's arguments must still be validated against the original.
 */
export function flattenUnions(schema: JsonObject): JsonObject {
  const { anyOf: _any, oneOf: _one, allOf: _all, ...flat } = schema;
  const properties = new Map(
    Object.entries(propertiesOf(schema)).map(([key, value]) => [key, [value]]),
  );
  const required = new Set(requiredOf(schema));
  for (const union of UNIONS) {
    const branches = listOf(schema[union]).filter(isObject).map(flattenUnions);
    for (const branch of branches) {
      for (const [key, value] of Object.entries(propertiesOf(branch))) {
        const forms = properties.get(key) ?? [];
        forms.push(value);
        properties.set(key, forms);
      }
    }
    const names = union === 'allOf' ? branches.flatMap(requiredOf) : requiredByAll(branches);
    for (const name of names) required.add(name);
  }
  const merged = [...properties].map(([key, forms]) => [key, eitherOf(forms)]);
  return {
    ...flat,
    properties: Object.fromEntries(merged),
    ...(required.size > 0 && { required: [...required] }),
  };
}
