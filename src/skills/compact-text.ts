import { createRequire } from 'node:module';
import * as z from 'zod';
import { listOf, propertiesOf, requiredOf, resolveRef, typesOf } from '../schemas/walk.js';
import { isObject, type JsonObject, own } from '../system/json.js';

interface Scope {
  root: unknown;
  /** The schemas that we are inside of, to stop at a cycle. */
  inside: readonly unknown[];
}

function toJsonSchema(schema: unknown): unknown {
  if (isObject(schema) && '_zod' in schema)
    return z.toJSONSchema(schema as unknown as z.ZodType, { io: 'input', unrepresentable: 'any' });
  if (!own(own(schema, '_def'), 'typeName')) return schema;
  // Loaded only for a zod 3 schema. Given one of zod 4, it would quietly describe "anything".
  const { zodToJsonSchema } = createRequire(import.meta.url)('zod-to-json-schema');
  return zodToJsonSchema(schema);
}

/** Follows references, and gives `undefined` at a cycle. */
function enter(node: unknown, scope: Scope): [JsonObject, Scope] | undefined {
  if (!isObject(node)) return [{}, scope];
  if (scope.inside.includes(node)) return undefined;
  const inner = { ...scope, inside: [...scope.inside, node] };
  const { $ref, ...rest } = node;
  const target =
    $ref === undefined
      ? ([{}, inner] as [JsonObject, Scope])
      : enter(resolveRef(scope.root, $ref), inner);
  return target && [{ ...target[0], ...rest }, target[1]];
}

function limitsOf(schema: JsonObject): string {
  const range = (low: unknown, high: unknown, unit: string): string[] => {
    // zod gives every integer the bounds of a safe one, which say nothing.
    const [min, max] = [low, high].map((bound) =>
      typeof bound === 'number' && Math.abs(bound) < Number.MAX_SAFE_INTEGER ? bound : undefined,
    );
    if (min === undefined && max === undefined) return [];
    return [
      `${min === undefined ? `max ${max}` : max === undefined ? `min ${min}` : `${min}..${max}`}${unit}`,
    ];
  };
  const parts = [
    ...range(schema.minLength, schema.maxLength, ' chars'),
    ...range(schema.minimum, schema.maximum, ''),
    ...range(schema.minItems, schema.maxItems, ' items'),
    ...(typeof schema.exclusiveMinimum === 'number' ? [`over ${schema.exclusiveMinimum}`] : []),
    ...(typeof schema.exclusiveMaximum === 'number' ? [`under ${schema.exclusiveMaximum}`] : []),
    ...(schema.format ? [String(schema.format)] : []),
  ];
  return parts.length > 0 ? ` [${parts.join(', ')}]` : '';
}

const branchesOf = (schema: JsonObject): unknown[] => [
  ...listOf(schema.anyOf),
  ...listOf(schema.oneOf),
];
const constantOf = (schema: unknown): unknown =>
  own(schema, 'const') ??
  (listOf(own(schema, 'enum')).length === 1 ? listOf(own(schema, 'enum'))[0] : undefined);

function inlineType(node: unknown, outer: Scope): string {
  const [schema, scope] = enter(node, outer) ?? [];
  if (!schema || !scope) return '(recursive)';
  const values = 'const' in schema ? [schema.const] : listOf(schema.enum);
  if (values.length > 0) return values.map((value) => JSON.stringify(value)).join(' | ');
  if (branchesOf(schema).length > 0)
    return branchesOf(schema)
      .map((branch) => inlineType(branch, scope))
      .join(' | ');
  if (schema.allOf)
    return listOf(schema.allOf)
      .map((part) => inlineType(part, scope))
      .join(' & ');
  const named = typesOf(schema).map((type) => {
    if (type === 'array')
      return `array of <${[schema.prefixItems ?? schema.items]
        .flat()
        .map((item) => inlineType(item, scope))
        .join(', ')}>`;
    if (type !== 'object') return String(type);
    const fields = Object.entries(propertiesOf(schema)).map(
      ([key, field]) =>
        `${key}${requiredOf(schema).includes(key) ? '' : '?'}: ${inlineType(field, scope)}`,
    );
    if (fields.length > 0) return `{ ${fields.join(', ')} }`;
    return isObject(schema.additionalProperties)
      ? `map of <${inlineType(schema.additionalProperties, scope)}>`
      : 'object';
  });
  return (named.join(' | ') || 'any') + limitsOf(schema);
}

/** What follows a field's name, and the lines below it. */
function describe(
  schema: JsonObject,
  scope: Scope,
  indent: string,
): [type: string, below: string[]] {
  if (Object.keys(propertiesOf(schema)).length > 0)
    return ['object', fieldLines(schema, scope, indent)];
  const items = schema.type === 'array' ? enter(schema.items, scope) : undefined;
  const [itemType, itemLines] = items ? describe(...items, indent) : ['', []];
  if (itemLines.length > 0) return [`array of <${itemType}>${limitsOf(schema)}`, itemLines];
  const branches = branchesOf(schema).map((branch) => enter(branch, scope)?.[0]);
  if (branches.length < 2 || !branches.every((branch) => branch?.type === 'object'))
    return [inlineType({ ...schema }, scope), []];
  const tag = Object.keys(propertiesOf(branches[0])).find((key) =>
    branches.every((branch) => constantOf(propertiesOf(branch)[key]) !== undefined),
  );
  const label = (branch: unknown): string =>
    tag ? `${tag} = ${JSON.stringify(constantOf(propertiesOf(branch)[tag]))}: ` : '';
  const lines = branchesOf(schema).map(
    (branch, i) => `${indent}| ${label(branches[i])}${inlineType(branch, scope)}`,
  );
  return [tag ? `one of <discriminated by "${tag}">` : 'one of', lines];
}

function fieldLines(parent: JsonObject, outer: Scope, indent: string): string[] {
  return Object.entries(propertiesOf(parent)).flatMap(([key, node]) => {
    const entered = enter(node, outer);
    const [type, below] = entered ? describe(...entered, `${indent}  `) : ['(recursive)', []];
    const { description, default: fallback } = entered?.[0] ?? {};
    const required = requiredOf(parent).includes(key);
    const marks = `${required ? ' (required)' : ''}${fallback === undefined ? '' : ` (default: ${JSON.stringify(fallback)})`}`;
    return [
      `${indent}${key}${required ? '' : '?'}: ${type}${marks}${description ? ` — ${description}` : ''}`,
      ...below,
    ];
  });
}

/** A JSON Schema, or a zod 3 or zod 4 schema, as one line for each field, in the form that n8n's prompts use. */
export function jsonSchemaToCompactText(schema: unknown): string {
  const root = toJsonSchema(schema);
  const [entered, scope] = enter(root, { root, inside: [] }) ?? [{}, { root, inside: [] }];
  const [type, lines] = describe(entered, scope, '  ');
  return (type === 'object' && lines.length > 0 ? lines : [`  ${type}`, ...lines]).join('\n');
}
