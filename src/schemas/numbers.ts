// A schema's long numbers, for the readers that take only JavaScript's own.
import { holdsExactNumber, rounded, stringifyExact } from '../system/exact-json.js';
import { isObject, type JsonObject, mapValues } from '../system/json.js';
import { mapSubschemas } from './walk.js';

/** The keywords whose values a model copies into a call. */
const VALUES = ['enum', 'const', 'default', 'examples', 'example'];

const written = new WeakMap<object, unknown>();

/** A copy in which `change` has been applied to the schema and to each of its subschemas. */
function mapDeep(schema: unknown, change: (schema: JsonObject) => JsonObject): unknown {
  if (!isObject(schema)) return rounded(schema);
  return change(mapSubschemas(schema, (child) => mapDeep(child, change)));
}

/**
 * The schema with bounds such as `maximum: 9223372036854775807` rounded, as Ajv and providers need
 * them. The values that it names stay exact.
 */
export function withPlainBounds<Schema>(schema: Schema): Schema {
  if (!holdsExactNumber(schema)) return schema;
  const plain = mapDeep(schema, (each) => {
    const own = mapSubschemas(each, () => true);
    return mapValues(each, (value, keyword) =>
      VALUES.includes(keyword) || !holdsExactNumber(own[keyword]) ? value : rounded(value),
    );
  });
  written.set(plain as object, schema);
  return plain as Schema;
}

/** What `withPlainBounds` made this schema from. */
export function asWritten(schema: JsonObject): JsonObject {
  return (written.get(schema) as JsonObject | undefined) ?? schema;
}

/** The schema with its long values in descriptions, where no `JSON.stringify` can change them. */
export function withLongValuesAsText(schema: JsonObject): JsonObject {
  if (!holdsExactNumber(schema)) return schema;
  return mapDeep(schema, (each) => {
    for (const keyword of VALUES.filter((name) => holdsExactNumber(each[name]))) {
      const said = `${keyword}: ${stringifyExact(each[keyword])}`;
      each.description = `${each.description ?? ''} (${said})`.trim();
      delete each[keyword];
    }
    return each;
  }) as JsonObject;
}
