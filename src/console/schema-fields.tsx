import type { JSX } from 'preact';

type Titled = { const: string; title?: string };

export interface Schema {
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  oneOf?: Titled[];
  anyOf?: Titled[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

const isNumber = ({ type }: Schema): boolean => type === 'number' || type === 'integer';

function optionsOf(schema: Schema): Titled[] | undefined {
  const { enum: values, oneOf, anyOf } = schema.items ?? schema;
  return values?.map((value) => ({ const: String(value) })) ?? oneOf ?? anyOf;
}

function control(name: string, schema: Schema, required: boolean): JSX.Element {
  const options = optionsOf(schema);
  const preset = [schema.default ?? []].flat().map(String);
  if (!options) {
    const step = schema.type === 'integer' ? 1 : 'any';
    const shared = { name, required, defaultValue: preset[0] };
    return isNumber(schema) ? (
      <input type="number" step={step} {...shared} />
    ) : (
      <input type="text" {...shared} />
    );
  }
  const multiple = schema.type === 'array';
  return (
    <select name={name} required={required} multiple={multiple}>
      {!multiple && <option value="" />}
      {options.map(({ const: value, title }) => (
        <option key={value} value={value} selected={preset.includes(value)}>
          {title ?? value}
        </option>
      ))}
    </select>
  );
}

/** The fields of a server's form, which MCP limits to plain values and choices. */
export function SchemaFields({ schema }: { schema: Schema }): JSX.Element {
  const { properties = {}, required = [] } = schema;
  return (
    <>
      {Object.entries(properties).map(([name, field]) => {
        const label = (
          <span>
            {field.title ?? name} <span class="muted">{field.description}</span>
          </span>
        );
        return field.type === 'boolean' ? (
          <label key={name} class="choice">
            <input type="checkbox" name={name} defaultChecked={field.default === true} />
            {label}
          </label>
        ) : (
          // biome-ignore lint/a11y/noLabelWithoutControl: `control` makes it
          <label key={name} class="field">
            {label}
            {control(name, field, required.includes(name))}
          </label>
        );
      })}
    </>
  );
}

/** What was entered, in the schema's types. An empty field is left out. */
export function valuesOf({ properties = {} }: Schema, form: FormData): Record<string, unknown> {
  const entries = Object.entries(properties).flatMap(([name, field]): [string, unknown][] => {
    if (field.type === 'boolean') return [[name, form.has(name)]];
    const text = form.get(name);
    if (!text) return [];
    if (field.type === 'array') return [[name, form.getAll(name)]];
    return [[name, isNumber(field) ? Number(text) : text]];
  });
  return Object.fromEntries(entries);
}
