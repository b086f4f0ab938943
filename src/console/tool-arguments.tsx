import type { JSX } from 'preact';
import { parseExact, readNumber } from '../system/exact-json.js';
import { type Schema, SchemaFields, valuesOf } from './schema-fields.js';

const PLAIN_TYPES = ['string', 'number', 'integer', 'boolean'];

/** A server may write anything for a parameter, such as `true`, or an object for its title. */
function parametersOf({ properties }: Schema): [string, Schema][] {
  const text = (value: unknown) => (typeof value === 'string' ? value : undefined);
  return Object.entries(properties ?? {}).map(([name, field]) => [
    name,
    {
      type: text(field?.type),
      description: text(field?.description),
      default: field?.default,
      enum: Array.isArray(field?.enum) ? field.enum : undefined,
    },
  ]);
}

/** A tool's parameters, unlike a form's, can be lists and objects. Those are typed as JSON. */
function split(schema: Schema): { plain: Schema; others: [string, Schema][]; required: string[] } {
  const all = parametersOf(schema);
  const required = Array.isArray(schema.required) ? schema.required : [];
  const isPlain = ([, { type = '' }]: [string, Schema]): boolean => PLAIN_TYPES.includes(type);
  const plain = { properties: Object.fromEntries(all.filter(isPlain)), required };
  return { plain, others: all.filter((each) => !isPlain(each)), required };
}

export function parameterWords(schema: Schema = {}): string[] {
  return parametersOf(schema).flatMap(([name, { description = '' }]) => [name, description]);
}

export function ArgumentFields({ schema }: { schema: Schema }): JSX.Element {
  const { plain, others, required } = split(schema);
  return (
    <>
      <SchemaFields schema={plain} />
      {others.map(([name, { type = 'value', description }]) => (
        <label key={name} class="field">
          <span>
            {name} ({type}, as JSON) <span class="muted">{description}</span>
          </span>
          <textarea name={name} rows={2} required={required.includes(name)} spellcheck={false} />
        </label>
      ))}
    </>
  );
}

function parsed(name: string, text: string): unknown {
  try {
    return parseExact(text);
  } catch {
    throw new Error(`${name} is not valid JSON. Text needs "quotes".`);
  }
}

export function argumentsOf(schema: Schema, form: FormData): Record<string, unknown> {
  const { plain, others, required } = split(schema);
  // An optional box that was left alone is no "false": the server may assume otherwise.
  const values = Object.entries(valuesOf(plain, form)).filter(
    ([name, value]) =>
      value !== false || required.includes(name) || plain.properties?.[name]?.default === true,
  );
  for (const entry of values) {
    if (typeof entry[1] === 'number') entry[1] = readNumber(String(form.get(entry[0])));
  }
  for (const [name] of others) {
    const text = String(form.get(name) ?? '').trim();
    if (text) values.push([name, parsed(name, text)]);
  }
  return Object.fromEntries(values);
}
