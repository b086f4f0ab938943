// A tool's JSON Schema, as far as a form can show it. A server may write anything into one.
import { parseExact, readNumber, stringifyExact } from '../system/exact-json.js';

type Json = Record<string, unknown>;

export interface Member {
  name: string;
  required: boolean;
  shape: Shape;
}

/** What is inside is read on demand, since a schema may refer to itself. */
type Kind =
  | { kind: 'string' | 'number' | 'integer' | 'json' }
  | { kind: 'choice'; options: { label: string; value: unknown }[] }
  | { kind: 'list'; item(): Shape }
  | { kind: 'object'; members(): Member[] };

export type Shape = Kind & { description?: string; preset?: unknown; nullable?: boolean };

/** What was entered: text, the index of a choice, a list's items or an object's members. */
export type Draft = string | Draft[] | Map<string, Draft> | undefined;

/** Ends a circle of references. */
const MOST_STEPS = 50;
const YES_OR_NO = [
  { label: 'Yes', value: true },
  { label: 'No', value: false },
];

const objectOf = (value: unknown): Json =>
  typeof value === 'object' && value ? (value as Json) : {};
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const textOf = (value: unknown) => (typeof value === 'string' ? value : undefined);

export const showValue = (value: unknown): string => textOf(value) || stringifyExact(value);

function targetOf(ref: string, root: unknown): unknown {
  try {
    const [start, ...keys] = decodeURIComponent(ref).split('/');
    const step = (at: unknown, key: string) =>
      objectOf(at)[key.replaceAll('~1', '/').replaceAll('~0', '~')];
    return start === '#' ? keys.reduce(step, root) : undefined;
  } catch {
    return undefined;
  }
}

const branchesOf = ({ anyOf, oneOf }: Json): unknown[] => listOf(anyOf ?? oneOf);
const isNull = (schema: unknown): boolean => objectOf(schema).type === 'null';

/** One schema for `$ref`, `allOf` and "this or null". What is said nearest wins. */
function flatten(schema: unknown, root: unknown): Json {
  const parts = [objectOf(schema)];
  for (const part of parts) {
    if (parts.length > MOST_STEPS) return {};
    const branches = branchesOf(part).filter((each) => !isNull(each));
    const target = typeof part.$ref === 'string' ? [targetOf(part.$ref, root)] : [];
    const more = target.concat(listOf(part.allOf), branches.length === 1 ? branches : []);
    parts.push(...more.slice(0, MOST_STEPS).map(objectOf));
  }
  const properties = parts.flatMap((part) => Object.entries(objectOf(part.properties)));
  return {
    ...parts.reduce((near, far) => Object.assign({}, far, near)),
    properties: Object.fromEntries(properties),
    required: parts.flatMap((part) => listOf(part.required)),
    nullable: parts.some(
      (part) =>
        part.nullable || listOf(part.type).includes('null') || branchesOf(part).some(isNull),
    ),
  };
}

function optionsOf(schema: Json) {
  const values = 'const' in schema ? [schema.const] : listOf(schema.enum);
  const title = 'const' in schema ? textOf(schema.title) : undefined;
  return values.map((value) => ({ label: title ?? showValue(value), value }));
}

function kindOf(schema: Json, root: unknown, isRoot: boolean): Kind {
  const own = optionsOf({ ...schema, title: undefined });
  if (own.length > 0) return { kind: 'choice', options: own };
  const branches = branchesOf(schema).filter((each) => !isNull(each));
  const choices = branches.map((each) => optionsOf(flatten(each, root)));
  if (choices.length > 0 && choices.every((each) => each.length > 0)) {
    return { kind: 'choice', options: choices.flat() };
  }
  const types = [schema.type ?? []].flat().filter((each) => each !== 'null');
  const properties = Object.entries(objectOf(schema.properties));
  if (types.length > 1) return { kind: 'json' };
  const [type = 'object'] = types;
  if (type === 'boolean') return { kind: 'choice', options: YES_OR_NO };
  if (type === 'string' || type === 'number' || type === 'integer') return { kind: type };
  if (type === 'array' && schema.items && !Array.isArray(schema.items) && !schema.prefixItems) {
    return { kind: 'list', item: () => shapeOf(schema.items, root) };
  }
  const takesNothing = isRoot && branches.length === 0;
  if (type !== 'object' || (properties.length === 0 && !takesNothing)) return { kind: 'json' };
  const members = () =>
    properties.map(([name, each]) => ({
      name,
      required: listOf(schema.required).includes(name),
      shape: shapeOf(each, root),
    }));
  return { kind: 'object', members };
}

export function shapeOf(schema: unknown, root: unknown): Shape {
  const flat = flatten(schema, root);
  return {
    ...kindOf(flat, root, schema === root),
    description: textOf(flat.description),
    preset: flat.default ?? undefined,
    nullable: flat.nullable === true,
  };
}

export const itemsOf = (draft: Draft): Draft[] => (Array.isArray(draft) ? draft : []);
export const membersOf = (draft: Draft): Map<string, Draft> =>
  draft instanceof Map ? draft : new Map();

/** What is optional and blank is left out, so that the server's own default holds. */
export function valueFrom({ name, required, shape }: Member, draft: Draft): unknown {
  const isBlank = draft === undefined || draft === '' || (Array.isArray(draft) && !draft.length);
  if (isBlank) {
    if (!required) return undefined;
    if (shape.preset !== undefined) return shape.preset;
    if (shape.nullable) return null;
    if (shape.kind !== 'list') return undefined;
  }
  switch (shape.kind) {
    case 'object': {
      const entries = shape
        .members()
        .map((member) => [member.name, valueFrom(member, membersOf(draft).get(member.name))]);
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    }
    case 'list': {
      const item = { name, required: true, shape: shape.item() };
      return itemsOf(draft).map((each) => valueFrom(item, each));
    }
    case 'choice':
      return shape.options[Number(draft)]?.value;
    case 'string':
      return draft;
    case 'json':
      try {
        return parseExact(String(draft));
      } catch {
        throw new Error(`${name} is not valid JSON. Text needs "quotes".`);
      }
    default:
      return readNumber(String(draft));
  }
}

/** Whether a blank will not do. */
export const needsInput = ({ required, shape }: Member): boolean =>
  required && shape.preset === undefined && !shape.nullable;

/** Objects that must be given start open, to a depth, since one may require itself. */
export function firstDraft(shape: Shape, depth = 4): Draft {
  if (shape.kind !== 'object' || depth === 0) return undefined;
  const needed = shape.members().filter(needsInput);
  return new Map(needed.map((member) => [member.name, firstDraft(member.shape, depth - 1)]));
}
