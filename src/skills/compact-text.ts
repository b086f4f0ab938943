import { createRequire } from 'node:module';
import * as z from 'zod';
import {
  limitRepeats,
  listOf,
  propertiesOf,
  refResolver,
  requiredOf,
  typesOf,
} from '../schemas/walk.js';
import { isObject, type JsonObject, own } from '../system/json.js';

interface Scope {
  resolve(ref: unknown): unknown;
  /** The schemas that we are inside of, to stop at a cycle. */
  inside: readonly unknown[];
}

function toJsonSchema(schema: unknown): unknown {
  if (isObject(schema) && '_zod' in schema) {
    return z.toJSONSchema(schema as unknown as z.ZodType, { io: 'input', unrepresentable: 'any' });
  }
  if (!own(own(schema, '_def'), 'typeName')) return schema;
  // Loaded only for a zod 3 schema. Given one of zod 4, it would quietly describe "anything".
  const { zodToJsonSchema } = createRequire(import.meta.url)('zod-to-json-schema');
  return zodToJsonSchema(schema);
}

/** A schema with its references followed, and the scope for what is inside it. */
interface Entered {
  schema: JsonObject;
  scope: Scope;
}

interface Description {
  /** What follows the field's name on its line. */
  type: string;
  /** The lines under it: an object's fields, or a union's branches. */
  below: string[];
}

const INDENT = '  ';
const RECURSIVE = '(recursive)';

/** Once references have repeated too much, a target that was shown before keeps only its type. */
function limitedResolver(root: unknown): Scope['resolve'] {
  const resolve = refResolver(root);
  const mayWriteOut = limitRepeats();
  return (ref) => {
    const target = resolve(ref);
    return mayWriteOut(target) ? target : { type: own(target, 'type') };
  };
}

/** Follows references, and gives `undefined` at a cycle. */
function enter(node: unknown, outer: Scope): Entered | undefined {
  if (!isObject(node)) return { schema: {}, scope: outer };
  if (outer.inside.includes(node)) return undefined;
  const scope = { ...outer, inside: [...outer.inside, node] };
  const { $ref, ...rest } = node;
  if ($ref === undefined) return { schema: rest, scope };
  const target = enter(scope.resolve($ref), scope);
  return target && { schema: { ...target.schema, ...rest }, scope: target.scope };
}

/** zod gives every integer the bounds of a safe one, which say nothing and so do not count. */
function isBound(value: unknown): boolean {
  return typeof value === 'number' && Math.abs(value) < Number.MAX_SAFE_INTEGER;
}

function rangeOf(min: unknown, max: unknown, unit: string): string | undefined {
  if (isBound(min) && isBound(max)) return `${min}..${max}${unit}`;
  if (isBound(min)) return `min ${min}${unit}`;
  if (isBound(max)) return `max ${max}${unit}`;
  return undefined;
}

/** Such as ` [1..64 chars, email]`; empty for a schema without limits. */
function limitsOf(schema: JsonObject): string {
  const parts = [
    rangeOf(schema.minLength, schema.maxLength, ' chars'),
    rangeOf(schema.minimum, schema.maximum, ''),
    rangeOf(schema.minItems, schema.maxItems, ' items'),
  ].filter(Boolean);
  if (typeof schema.exclusiveMinimum === 'number') parts.push(`over ${schema.exclusiveMinimum}`);
  if (typeof schema.exclusiveMaximum === 'number') parts.push(`under ${schema.exclusiveMaximum}`);
  if (schema.format) parts.push(String(schema.format));
  return parts.length > 0 ? ` [${parts.join(', ')}]` : '';
}

function branchesOf(schema: JsonObject): unknown[] {
  return [...listOf(schema.anyOf), ...listOf(schema.oneOf)];
}

/** The one value that a schema allows, if it allows only one. */
function constantOf(schema: unknown): unknown {
  const values = listOf(own(schema, 'enum'));
  return own(schema, 'const') ?? (values.length === 1 ? values[0] : undefined);
}

function inlineArray(schema: JsonObject, scope: Scope): string {
  const items = [schema.prefixItems ?? schema.items].flat();
  return `array of <${inlineAll(items, scope, ', ')}>`;
}

function inlineObject(schema: JsonObject, scope: Scope): string {
  const required = new Set(requiredOf(schema));
  const fields = Object.entries(propertiesOf(schema)).map(([key, field]) => {
    const name = required.has(key) ? key : `${key}?`;
    return `${name}: ${inlineType(field, scope)}`;
  });
  if (fields.length > 0) return `{ ${fields.join(', ')} }`;
  if (!isObject(schema.additionalProperties)) return 'object';
  return `map of <${inlineType(schema.additionalProperties, scope)}>`;
}

function inlineAll(nodes: unknown[], scope: Scope, separator: string): string {
  return nodes.map((node) => inlineType(node, scope)).join(separator);
}

/** A schema on one line, much as TypeScript would write it. */
function inlineType(node: unknown, outer: Scope): string {
  const entered = enter(node, outer);
  if (!entered) return RECURSIVE;
  const { schema, scope } = entered;

  const values = 'const' in schema ? [schema.const] : listOf(schema.enum);
  if (values.length > 0) return values.map((value) => JSON.stringify(value)).join(' | ');
  const branches = branchesOf(schema);
  if (branches.length > 0) return inlineAll(branches, scope, ' | ');
  if (schema.allOf) return inlineAll(listOf(schema.allOf), scope, ' & ');

  const types = typesOf(schema).map((type) => {
    if (type === 'array') return inlineArray(schema, scope);
    if (type === 'object') return inlineObject(schema, scope);
    return String(type);
  });
  return (types.join(' | ') || 'any') + limitsOf(schema);
}

/** A union of objects, one branch a line; `undefined` for any other schema. */
function describeUnion({ schema, scope }: Entered, indent: string): Description | undefined {
  const branches = branchesOf(schema);
  const objects = branches.map((branch) => enter(branch, scope)?.schema);
  if (objects.length < 2 || !objects.every((object) => object?.type === 'object')) return undefined;

  // The tag is the property that has a constant value in every branch, and so tells them apart.
  const valueIn = (object: unknown, key: string): unknown => constantOf(propertiesOf(object)[key]);
  const isTag = (key: string): boolean =>
    objects.every((object) => valueIn(object, key) !== undefined);
  const tag = Object.keys(propertiesOf(objects[0])).find(isTag);
  const below = branches.map((branch, i) => {
    const label = tag ? `${tag} = ${JSON.stringify(valueIn(objects[i], tag))}: ` : '';
    return `${indent}| ${label}${inlineType(branch, scope)}`;
  });
  return { type: tag ? `one of <discriminated by "${tag}">` : 'one of', below };
}

function describe(entered: Entered | undefined, indent: string): Description {
  if (!entered) return { type: RECURSIVE, below: [] };
  const { schema, scope } = entered;
  if (Object.keys(propertiesOf(schema)).length > 0) {
    return { type: 'object', below: fieldLines(entered, indent) };
  }
  if (schema.type === 'array') {
    const { type, below } = describe(enter(schema.items, scope), indent);
    if (below.length > 0) return { type: `array of <${type}>${limitsOf(schema)}`, below };
  }
  return describeUnion(entered, indent) ?? { type: inlineType(schema, scope), below: [] };
}

function fieldLines({ schema, scope }: Entered, indent: string): string[] {
  const required = new Set(requiredOf(schema));
  return Object.entries(propertiesOf(schema)).flatMap(([key, node]) => {
    const field = enter(node, scope);
    const { type, below } = describe(field, indent + INDENT);
    const { description, default: fallback } = field?.schema ?? {};
    let line = required.has(key) ? `${key}: ${type} (required)` : `${key}?: ${type}`;
    if (fallback !== undefined) line += ` (default: ${JSON.stringify(fallback)})`;
    if (description) line += ` — ${description}`;
    return [indent + line, ...below];
  });
}

/**
 * A JSON Schema, or a zod 3 or zod 4 schema, as one indented line for each field, in the form that
 * n8n's prompts use.
 *
 * @example
 * jsonSchemaToCompactText({
 *   type: 'object',
 *   properties: { query: { type: 'string' }, limit: { type: 'integer', maximum: 50 } },
 *   required: ['query'],
 * });
 * // '  query: string (required)\n  limit?: integer [max 50]'
 */
export function jsonSchemaToCompactText(schema: unknown): string {
  const root = toJsonSchema(schema);
  const scope = { resolve: limitedResolver(root), inside: [] };
  const { type, below } = describe(enter(root, scope) ?? { schema: {}, scope }, INDENT);
  const isObjectWithFields = type === 'object' && below.length > 0;
  const lines = isObjectWithFields ? below : [INDENT + type, ...below];
  return lines.join('\n');
}
