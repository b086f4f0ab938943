import { deeperThan, isObject } from '../system/json.js';
import { type Limits, overLimit } from '../system/limits.js';
import { quoteMasked } from '../system/text.js';
import { refResolver, subschemas } from './walk.js';

export interface SchemaFault {
  code: 'schema_too_large' | 'unknown_dialect' | 'remote_ref' | 'dangling_ref';
  message: string;
}

/** A level of schema takes two levels of JSON. The third leaves room for data such as `default`. */
const JSON_LEVELS_PER_SCHEMA = 3;
const KNOWN_DIALECT = /^https?:\/\/json-schema\.org\/(draft\/2020-12|draft-07)\/schema#?$/;

/** 2020-12 unless `$schema` says otherwise; `undefined` for a dialect that we do not validate. */
export function dialectOf(schema: unknown): '2020-12' | 'draft-07' | undefined {
  const declared = isObject(schema) ? schema.$schema : undefined;
  if (declared === undefined) return '2020-12';
  const name = KNOWN_DIALECT.exec(String(declared))?.[1];
  if (!name) return undefined;
  return name === 'draft-07' ? 'draft-07' : '2020-12';
}

/** What keeps a tool's schema from being used for validation, at most one fault of each kind. */
export function inspectSchema(
  schema: unknown,
  limits: Limits,
  secrets: readonly string[] = [],
): SchemaFault[] {
  const tooLarge = (what: string, limit: keyof Limits): SchemaFault[] => [
    { code: 'schema_too_large', message: overLimit(what, limit, limits).message },
  ];
  // This also bounds data under `default`, which the walk below skips.
  if (deeperThan(schema, limits.schemaDepth * JSON_LEVELS_PER_SCHEMA)) {
    return tooLarge('Its nesting', 'schemaDepth');
  }

  const refs = new Map<string, unknown>();
  let seen = 0;
  for (const { node, depth, resource } of subschemas(schema)) {
    if (depth > limits.schemaDepth) return tooLarge('Its nesting', 'schemaDepth');
    if (++seen > limits.subschemas) return tooLarge('Its number of subschemas', 'subschemas');
    if (isObject(node) && typeof node.$ref === 'string') refs.set(node.$ref, resource);
  }
  const faults = new Map<SchemaFault['code'], string>();
  if (!dialectOf(schema)) {
    const dialect = quoteMasked(isObject(schema) && schema.$schema, secrets);
    faults.set(
      'unknown_dialect',
      `It declares the dialect ${dialect}; only 2020-12 and draft-07 are validated.`,
    );
  }
  const broken = new Map<SchemaFault['code'], string>();
  const resolve = refResolver(schema);
  for (const [ref, resource] of refs) {
    if (resolve(ref, resource) !== undefined) continue;
    broken.set(ref.startsWith('#') ? 'dangling_ref' : 'remote_ref', ref);
  }
  for (const [code, ref] of broken) {
    const shown = quoteMasked(ref, secrets);
    const message =
      code === 'dangling_ref'
        ? `Its reference ${shown} points at nothing.`
        : `It refers to another document, ${shown}, which is never fetched.`;
    faults.set(code, message);
  }
  return [...faults].map(([code, message]) => ({ code, message }));
}
