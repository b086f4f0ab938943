import { compact, isObject, type JsonObject } from '../system/json.js';
import { flattenUnions } from './simplify.js';
import { listOf, propertiesOf, typesOf } from './walk.js';

const SHAPING_KEYWORDS = 'type properties items enum const anyOf oneOf allOf'.split(' ');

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
export function plainUnion(source: JsonObject): JsonObject {
  const { oneOf, const: only, ...merged } = mergeAllOf(source);
  if (only !== undefined) merged.enum = [only];
  if (isObject(merged.properties)) merged.type ??= 'object';
  const schema = shapeOrBranches(compact({ ...merged, anyOf: merged.anyOf ?? oneOf }));
  // A branch may have been given the type `array` by its parent.
  if (typesOf(schema).includes('array')) schema.items ??= {};
  return schema;
}
