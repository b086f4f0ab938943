// In 2026-07-28, an argument that is marked with `x-mcp-header` is sent as a header too.
import { isHeaderName } from '../../config/credential-parsing.js';
import { subschemas } from '../../schemas/walk.js';
import { fromPointer, type JsonObject, own, valueAt } from '../../system/json.js';

const PROPERTY_POINTER = /^(\/properties\/[^/]*)+$/;
const HEADER_TYPES = ['string', 'integer', 'boolean'];
const PLAIN = /^(?!=\?base64\?.*\?=$)[!-~]([\t -~]*[!-~])?$/;

type Mark = { header: unknown; type: unknown; pointer: string };
const known = new WeakMap<JsonObject, Mark[]>();

function marksIn(schema: JsonObject): Mark[] {
  const marks =
    known.get(schema) ??
    [...subschemas(schema)]
      .map(({ node, pointer }) => ({
        header: own(node, 'x-mcp-header'),
        type: own(node, 'type'),
        pointer,
      }))
      .filter(({ header }) => header !== undefined);
  known.set(schema, marks);
  return marks;
}

/** The protocol has clients leave out a tool whose marks cannot be honoured. */
export function hasBadHeader(schema: JsonObject): boolean {
  const marks = marksIn(schema);
  const isGood = ({ header, type, pointer }: Mark): boolean =>
    PROPERTY_POINTER.test(pointer) &&
    HEADER_TYPES.includes(type as string) &&
    typeof header === 'string' &&
    isHeaderName(header);
  const names = new Set(marks.map(({ header }) => String(header).toLowerCase()));
  return !marks.every(isGood) || names.size < marks.length;
}

export function mirroredHeaders(schema: JsonObject, args: unknown): Record<string, string> {
  const headers = marksIn(schema).flatMap(({ header, pointer }) => {
    const value = valueAt(
      args,
      fromPointer(pointer).filter((_, index) => index % 2 === 1),
    );
    if (value === undefined || typeof value === 'object') return [];
    const text = String(value);
    const sent = PLAIN.test(text) ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
    return [[`Mcp-Param-${header}`, sent]];
  });
  return Object.fromEntries(headers);
}
