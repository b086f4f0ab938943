import { stringifyExact } from '../system/exact-json.js';
import { compact, isObject, type JsonObject, mapValues, own } from '../system/json.js';
import { cut } from '../system/text.js';
import {
  ANTHROPIC_KEY,
  checkTool,
  GEMINI_FORMATS,
  GEMINI_KEYWORDS,
  type Provider,
  requiresUndeclared,
  STRICT_FORMATS,
  STRICT_REJECTS,
} from './providers.js';
import { flattenUnions, simplify } from './simplify.js';
import { listOf, mapSubschemas, propertiesOf, requiredOf, typesOf, UNIONS } from './walk.js';

export interface FittedSchema {
  schema: JsonObject;
  /** Whether the schema obeys OpenAI's strict mode, which cannot express a free-form value. */
  strict: boolean;
  /** Turns arguments that follow the fitted schema into arguments for the original. */
  restore(args: unknown): unknown;
}

/** How much of an enum is listed in a description, where Gemini cannot take it as an enum. */
const MAX_ENUM_TEXT = 400;
/** Leaves room for a suffix such as `_2` within Anthropic's 64 characters. */
const MAX_ALIAS_STEM = 56;

const passes = (schema: JsonObject, provider: Provider): boolean =>
  checkTool({ name: 'tool', inputSchema: schema }, provider).length === 0;

const keep = (schema: JsonObject, wanted: (keyword: string) => boolean): JsonObject =>
  compact(Object.fromEntries(Object.entries(schema).filter(([keyword]) => wanted(keyword))));

const SHAPING_KEYWORDS = 'type properties items enum const anyOf oneOf allOf'.split(' ');

/** Gemini takes an enum only of non-empty strings, so other values go into the description. */
function fitEnumForGemini(schema: JsonObject): void {
  const values = listOf(schema.enum).filter((value) => value !== null);
  schema.enum = undefined;
  if (values.length === 0) return;
  const allText = values.every((value) => typeof value === 'string' && value !== '');
  if (allText && !schema.anyOf) schema.type ??= 'string';
  if (allText && schema.type === 'string') {
    schema.enum = values;
  } else {
    const listed = cut(stringifyExact(values), MAX_ENUM_TEXT);
    schema.description = `${schema.description ?? ''} One of: ${listed}.`.trim();
  }
}

function forGemini(source: JsonObject): JsonObject {
  const schema = plainUnion(source);

  // Gemini has `nullable` in place of the type `null`, and `anyOf` in place of a list of types.
  const types = typesOf(schema).filter((type) => type !== 'null');
  const branches = listOf(schema.anyOf).filter((branch) => own(branch, 'type') !== 'null');
  const hadNull =
    types.length < typesOf(schema).length || branches.length < listOf(schema.anyOf).length;
  if (hadNull) schema.nullable = true;
  if (types.length > 1) {
    const { description, nullable, ...rest } = schema;
    const anyOf = types.map((type) => forGemini({ ...rest, type }));
    return compact({ description, nullable, anyOf });
  }
  schema.type = types[0];
  schema.anyOf = branches.length > 1 ? branches : undefined;
  if (branches.length === 1) {
    return forGemini({ ...(branches[0] as JsonObject), ...compact(schema) });
  }

  fitEnumForGemini(schema);
  if (!GEMINI_FORMATS.has(schema.format as string)) schema.format = undefined;
  if (schema.anyOf) schema.default = undefined;
  if (schema.type !== 'array') schema.items = undefined;
  if (schema.type !== 'object') schema.properties = undefined;
  const required = requiredOf(schema).filter((key) => Object.hasOwn(propertiesOf(schema), key));
  schema.required = required.length > 0 ? required : undefined;
  const supported = keep(schema, (keyword) => GEMINI_KEYWORDS.has(keyword));
  return mapSubschemas(supported, (child) => forGemini(child as JsonObject));
}

function orNull(schema: JsonObject): JsonObject {
  if (schema.type === undefined) return { anyOf: [schema, { type: 'null' }] };
  const types = typesOf(schema);
  const type = types.includes('null') ? schema.type : [...types, 'null'];
  const values = Array.isArray(schema.enum) ? [...new Set([...schema.enum, null])] : undefined;
  return compact({ ...schema, type, enum: values });
}

/** Whether an object is meant to hold keys that its `properties` do not list. */
function isFreeForm(schema: JsonObject): boolean {
  const hasOtherKeys = isObject(schema.additionalProperties) || 'patternProperties' in schema;
  return hasOtherKeys || requiresUndeclared(schema);
}

/** Strict mode needs every property to be required, so an optional one takes `null` instead. */
function forStrictMode(source: JsonObject): JsonObject {
  const plain = plainUnion(source);
  if (!STRICT_FORMATS.has(plain.format as string)) plain.format = undefined;
  const supported = keep(plain, (keyword) => !STRICT_REJECTS.has(keyword) && keyword !== 'default');
  const schema = mapSubschemas(supported, (child) =>
    isObject(child) ? forStrictMode(child) : child,
  );
  // Forbidding the extra keys of a free-form map would leave nothing to send. So it stays open,
  // and `fitSchema` then gives up on strict mode.
  if (isFreeForm(plain)) return { ...schema, additionalProperties: true };
  if (!isObject(schema.properties)) return schema;
  const required = new Set(requiredOf(schema));
  const properties = mapValues(schema.properties, (child, key) =>
    required.has(key) ? child : orNull(child as JsonObject),
  );
  return { ...schema, properties, required: Object.keys(properties), additionalProperties: false };
}

/** What a schema says of a value's members, across the branches of its unions. */
interface Shape {
  items: unknown;
  properties: unknown;
  required: Set<string>;
}

function itemSchemasOf(schema: JsonObject): JsonObject[] {
  const branches = UNIONS.flatMap((union) => listOf(schema[union])).filter(isObject);
  const described = [schema.items, ...branches.flatMap(itemSchemasOf)].filter(isObject);
  return described.filter((items) => Object.keys(items).length > 0);
}

function shapeOf(schema: JsonObject): Shape {
  const itemSchemas = itemSchemasOf(schema);
  const items = itemSchemas.length > 1 ? { anyOf: itemSchemas } : itemSchemas[0];
  const flat = flattenUnions(schema);
  return { items, properties: flat.properties, required: new Set(requiredOf(flat)) };
}

/** Drops each `null` that stands for an optional property. */
export function withoutNulls(args: unknown, root: unknown): unknown {
  // All items of a list share a schema, which is flattened once.
  const shapes = new Map<JsonObject, Shape>();
  function visit(value: unknown, schema: unknown): unknown {
    if (!isObject(schema) || typeof value !== 'object' || value === null) return value;
    const shape = shapes.get(schema) ?? shapeOf(schema);
    shapes.set(schema, shape);
    if (Array.isArray(value)) return value.map((item) => visit(item, shape.items));
    const members = mapValues(value as JsonObject, (member, key) => {
      const isAbsent = member === null && !shape.required.has(key);
      return isAbsent ? undefined : visit(member, own(shape.properties, key));
    });
    return compact(members);
  }
  return visit(args, root);
}

function renameKeys(record: JsonObject, names: Map<string, string>): JsonObject {
  return Object.fromEntries(
    Object.entries(record).map(([key, value]) => [names.get(key) ?? key, value]),
  );
}

/** Gives an alias to each top-level property whose name Anthropic would refuse. */
function forAnthropic(schema: JsonObject): FittedSchema {
  const taken = new Set(Object.keys(propertiesOf(schema)));
  const aliases = new Map<string, string>();
  const nextSuffix = new Map<string, number>();
  for (const key of [...taken].filter((name) => !ANTHROPIC_KEY.test(name))) {
    const stem = key.replace(/[^\w.-]+/g, '_').slice(0, MAX_ALIAS_STEM) || '_';
    let alias = stem;
    let suffix = nextSuffix.get(stem) ?? 2;
    while (taken.has(alias)) alias = `${stem}_${suffix++}`;
    nextSuffix.set(stem, suffix);
    taken.add(alias);
    aliases.set(key, alias);
  }
  const originals = new Map([...aliases].map(([key, alias]) => [alias, key]));
  const required = requiredOf(schema).map((key) => aliases.get(key) ?? key);
  return {
    schema: { ...schema, properties: renameKeys(propertiesOf(schema), aliases), required },
    strict: false,
    restore: (args) => (isObject(args) ? renameKeys(args, originals) : args),
  };
}

/**
 * An object's schema in a form that the provider accepts; unchanged when it already is. Repairs
 * only ever drop constraints, so arguments must still be validated against the original.
 */
export function fitSchema(original: JsonObject, provider: Provider): FittedSchema {
  const asIs = (schema: JsonObject, strict = false): FittedSchema => ({
    schema,
    strict,
    restore: (args) => args,
  });
  if (passes(original, provider)) return asIs(original, provider === 'openai-strict');
  const { enum: _enum, const: _const, not: _not, ...flat } = flattenUnions(simplify(original));
  const schema = { ...flat, type: 'object' };
  if (provider === 'anthropic') return forAnthropic(schema);
  if (provider === 'gemini') return asIs(forGemini(schema));
  if (provider !== 'openai-strict') return asIs(schema);

  const strict = forStrictMode(schema);
  if (!passes(strict, provider)) return asIs(schema);
  return { schema: strict, strict: true, restore: (args) => withoutNulls(args, schema) };
}

const isFilled = (value: unknown): boolean => isObject(value) && Object.keys(value).length > 0;

/** False for a branch that only adds a constraint, such as a list of `required` names. */
const hasShape = (branch: JsonObject): boolean =>
  SHAPING_KEYWORDS.some((keyword) => keyword in branch);

function mergeAllOf(source: JsonObject): JsonObject {
  const parts = listOf(source.allOf).filter(isObject);
  const { allOf: _all, ...schema }: JsonObject = Object.assign({}, ...parts, source);
  if (!parts.some((part) => 'properties' in part)) return schema;
  // Flattening takes in the properties of the other unions too.
  const { properties, required } = flattenUnions(source);
  return { ...schema, properties, required, anyOf: undefined, oneOf: undefined };
}

/**
 * Keeps either the schema's own shape or its branches. Copying the shape into each branch would
 * multiply the schema at every level.
 */
function shapeOrBranches(schema: JsonObject): JsonObject {
  const { anyOf, ...shape } = schema;
  const branches = listOf(anyOf).filter(isObject);
  if (branches.length === 0) return shape;
  if (isFilled(propertiesOf(schema))) return flattenUnions(schema);
  const describesValues = 'enum' in schema || isFilled(schema.items);
  if (schema.type !== undefined && (describesValues || !branches.some(hasShape))) return shape;

  const {
    type,
    properties: _p,
    required: _r,
    additionalProperties: _a,
    items: _i,
    ...rest
  } = shape;
  return { ...rest, anyOf: branches.map((branch) => compact({ type, ...branch })) };
}

/**
 * One level of a simplified schema as Gemini and OpenAI's strict mode take it: `anyOf` is the only
 * union and has no `type` beside it, and `const` is an `enum`.
 */
function plainUnion(source: JsonObject): JsonObject {
  const { oneOf, const: only, ...merged } = mergeAllOf(source);
  if (only !== undefined) merged.enum = [only];
  if (isObject(merged.properties)) merged.type ??= 'object';
  const schema = shapeOrBranches(compact({ ...merged, anyOf: merged.anyOf ?? oneOf }));
  // A branch may have been given the type `array` by its parent.
  if (typesOf(schema).includes('array')) schema.items ??= {};
  return schema;
}
