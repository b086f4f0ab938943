import { stringifyExact } from '../system/exact-json.js';
import type { JsonObject } from '../system/json.js';
import { compact, isObject, own } from '../system/json.js';
import { cut } from '../system/text.js';
import { listOf, propertiesOf, requiredOf } from './walk.js';

const DEEPEST = 2;
const MOST_CHOICES = 6;
/** JSON takes about this many characters for a token, in the tokenizers of the large providers. */
const CHARS_PER_TOKEN = 4;

function typeOf(schema: unknown, depth: number): string {
  if (!isObject(schema)) return 'any';
  const choices = 'const' in schema ? [schema.const] : listOf(schema.enum);
  if (choices.length > 0) {
    const shown = choices.slice(0, MOST_CHOICES).map((each) => cut(stringifyExact(each), 40));
    return [...shown, ...(choices.length > MOST_CHOICES ? ['…'] : [])].join(' | ');
  }
  if (typeof schema.$ref === 'string') return schema.$ref.split('/').at(-1) ?? 'any';
  const members = listOf(schema.anyOf ?? schema.oneOf).slice(0, MOST_CHOICES);
  if (members.length > 0 && depth < DEEPEST + 1) {
    return [...new Set(members.map((each) => typeOf(each, depth + 1)))].join(' | ');
  }
  if (schema.type === 'array' && depth < DEEPEST + 1) {
    const item = typeOf(schema.items, depth + 1);
    return item.includes(' | ') ? `(${item})[]` : `${item}[]`;
  }
  const fields = depth < DEEPEST ? parametersOf(schema, depth + 1) : [];
  if (fields.length > 0) return `{ ${fields.map(({ text }) => text).join(', ')} }`;
  return [schema.type ?? 'any'].flat().join(' | ');
}

/** Each parameter as `name?: type`, with what the schema says of it. */
export function parametersOf(
  schema: JsonObject,
  depth = 0,
): { text: string; description?: string }[] {
  const required = new Set(requiredOf(schema));
  return Object.entries(propertiesOf(schema)).map(([name, property]) => {
    const [description, preset] = [own(property, 'description'), own(property, 'default')];
    const fallback = preset === undefined ? '' : ` = ${cut(stringifyExact(preset), 40)}`;
    return compact({
      text: `${name}${required.has(name) ? '' : '?'}: ${typeOf(property, depth)}${fallback}`,
      description: typeof description === 'string' ? description : undefined,
    });
  });
}

/** An estimate of what a tool's definition costs in each request to a model. */
export function tokensOf(tool: {
  name: string;
  description: string;
  inputSchema: JsonObject;
}): number {
  const { name, description, inputSchema } = tool;
  return Math.ceil(JSON.stringify({ name, description, inputSchema }).length / CHARS_PER_TOKEN);
}
