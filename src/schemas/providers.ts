import type { Warning } from '../system/errors.js';
import { stringifyExact } from '../system/exact-json.js';
import { isObject, type JsonObject, own, valueAt } from '../system/json.js';
import {
  listOf,
  localPath,
  type Place,
  propertiesOf,
  requiredOf,
  subschemas,
  typesOf,
  UNIONS,
} from './walk.js';

export const PROVIDERS = ['openai', 'openai-strict', 'anthropic', 'gemini'] as const;
export type Provider = (typeof PROVIDERS)[number];

export interface ProviderIssue {
  /** Into the input schema; absent for the tool's name. */
  pointer?: string;
  message: string;
  /** True for a rule that is documented or widely reported; false for one reported only once. */
  certain: boolean;
}

const words = (text: string): Set<string> => new Set(text.split(/\s+/));
export const JSON_TYPES = words('string number integer boolean object array null');
export const ANTHROPIC_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;
export const STRICT_FORMATS = words('date-time time date duration email hostname ipv4 ipv6 uuid');
export const STRICT_REJECTS = words(
  `allOf oneOf not if then else dependentRequired dependentSchemas dependencies
   $anchor $dynamicAnchor $dynamicRef $recursiveAnchor $recursiveRef
   contentEncoding contentMediaType contentSchema
   contains minContains maxContains prefixItems additionalItems unevaluatedItems uniqueItems
   minProperties maxProperties patternProperties propertyNames unevaluatedProperties`,
);
export const GEMINI_FORMATS = words('enum date-time');
export const GEMINI_KEYWORDS = words(
  `type format title description nullable enum items properties required anyOf default example
   minimum maximum minItems maxItems minLength maxLength minProperties maxProperties pattern
   propertyOrdering`,
);
const OBJECT_KEYWORDS = ['properties', 'required', 'additionalProperties'];
// The limits of OpenAI's strict mode.
const STRICT_MAX_ENUM_VALUES = 1000;
const STRICT_MAX_PROPERTIES = 5000;
const STRICT_MAX_CHARS = 120_000;
const STRICT_LONG_ENUM = { values: 250, maxChars: 15_000 };
const STRICT_MAX_NESTING = 10;

/** The tool names that each provider takes, as a pattern and in words. */
const NAMES: Record<Provider, [RegExp, string]> = {
  openai: [/^[\w-]{1,64}$/, 'up to 64 letters, digits, _ and -'],
  'openai-strict': [/^[\w-]{1,64}$/, 'up to 64 letters, digits, _ and -'],
  anthropic: [/^[\w-]{1,128}$/, 'up to 128 letters, digits, _ and -'],
  gemini: [
    /^[A-Za-z_][\w.:-]{0,63}$/,
    'a letter or _, then up to 63 letters, digits, _, ., : and -',
  ],
};

/** The provider behind a name such as `anthropic`, `openai/gpt-5` or `google/gemini-2.5-pro`. */
export function providerOf(model: unknown): Provider | undefined {
  if (typeof model !== 'string') return undefined;
  const name = model.toLowerCase();
  if (name === 'openai-strict') return name;
  if (/anthropic|claude/.test(name)) return 'anthropic';
  if (/^(google|vertex)|gemini/.test(name)) return 'gemini';
  return /openai|(^|\/)(gpt-|o\d)/.test(name) ? 'openai' : undefined;
}

/** The provider of the agent's `model`, which may be a name or an object. */
export function providerOfAgent({ model }: JsonObject): Provider | undefined {
  return providerOf(model) ?? providerOf(own(model, 'provider')) ?? providerOf(own(model, 'id'));
}

type Report = (message: string, certain?: boolean) => void;
type Rules = (schema: JsonObject, place: Place, report: Report) => void;

const lacksItems = (schema: JsonObject): boolean =>
  typesOf(schema).includes('array') && schema.items === undefined;

const isString = (value: unknown): value is string => typeof value === 'string';

export function requiresUndeclared(schema: JsonObject): boolean {
  return requiredOf(schema).some((key) => !Object.hasOwn(propertiesOf(schema), key));
}

function checkRoot(schema: JsonObject, forbidden: readonly string[], report: Report): void {
  if (schema.type !== 'object') report('the root must have type "object"');
  for (const keyword of forbidden) {
    if (keyword in schema) report(`${keyword} is not allowed at the root`);
  }
}

const openai: Rules = (schema, { depth }, report) => {
  if (depth === 1) checkRoot(schema, [...UNIONS, 'enum', 'not'], report);
  if (depth === 1 && !isObject(schema.properties)) report('the root needs properties');
  if (lacksItems(schema)) report('an array needs items');
};

/** The SDKs walk these keywords, and throw on a value of the wrong form. */
function checkForms(schema: JsonObject, report: Report): void {
  if (Array.isArray(schema.items)) report('items must be one schema');
  if ('anyOf' in schema && listOf(schema.anyOf).length === 0) {
    report('anyOf must be a list of schemas');
  }
  if ('properties' in schema && !isObject(schema.properties)) {
    report('properties must be an object');
  }
  const names = schema.required;
  if ('required' in schema && !(Array.isArray(names) && names.every(isString))) {
    report('required must be a list of names');
  }
}

function checkStrictObject(schema: JsonObject, report: Report): void {
  if (schema.additionalProperties !== false) report('an object needs additionalProperties: false');
  const required = new Set(requiredOf(schema));
  if (Object.keys(propertiesOf(schema)).some((key) => !required.has(key))) {
    report('every property must be required');
  }
  if (requiresUndeclared(schema)) report('a required property must be declared');
  if ('anyOf' in schema) report('anyOf cannot stand beside the keywords of an object');
}

function namesDefinition(ref: unknown, root: unknown): boolean {
  const path = localPath(ref);
  if (!path) return false;
  const isDefinition = path.length === 2 && (path[0] === '$defs' || path[0] === 'definitions');
  return (path.length === 0 || isDefinition) && isObject(valueAt(root, path));
}

const charsOf = (values: unknown[]): number =>
  values.reduce<number>(
    (sum, value) => sum + (isString(value) ? value : stringifyExact(value)).length,
    0,
  );

/** These limits are for a whole schema. */
function checkStrictTotals(root: JsonObject, report: Report): void {
  const schemas = [...subschemas(root)].map(({ node }) => node).filter(isObject);
  const namesIn = (keyword: string): string[] =>
    schemas.flatMap((schema) => Object.keys(schema[keyword] ?? {}));
  const properties = namesIn('properties');
  const values = schemas.flatMap((schema) => listOf(schema.enum));
  const constants = schemas.map((schema) => schema.const).filter((value) => value !== undefined);
  if (values.length > STRICT_MAX_ENUM_VALUES) {
    report('a schema may have at most 1,000 enum values in all');
  }
  if (properties.length > STRICT_MAX_PROPERTIES) {
    report('a schema may have at most 5,000 properties in all');
  }
  const names = [...properties, ...namesIn('$defs'), ...namesIn('definitions')];
  if (charsOf([...names, ...values, ...constants]) > STRICT_MAX_CHARS) {
    report('names and values may have at most 120,000 characters in all');
  }
}

const openaiStrict: Rules = (schema, place, report) => {
  openai(schema, place, report);
  checkForms(schema, report);
  const hasObjectKeyword = OBJECT_KEYWORDS.some((keyword) => keyword in schema);
  if (hasObjectKeyword || typesOf(schema).includes('object')) checkStrictObject(schema, report);
  if ('$id' in schema && place.depth > 1) report('$id is only allowed at the root');
  if ('$ref' in schema && !namesDefinition(schema.$ref, place.resource)) {
    report('$ref must name the root or one of its definitions', false);
  }
  if (!['type', 'anyOf', '$ref', 'enum', 'const'].some((keyword) => keyword in schema)) {
    report('a type is needed');
  }
  for (const keyword of Object.keys(schema)) {
    if (STRICT_REJECTS.has(keyword)) report(`${keyword} is not supported`);
  }
  if (typeof schema.format === 'string' && !STRICT_FORMATS.has(schema.format)) {
    report('this format is not supported');
  }
  if ('$ref' in schema && Object.keys(schema).length > 1) {
    report('$ref allows no keyword beside it', false);
  }
  if (place.depth === 1) checkStrictTotals(schema, report);
  const values = listOf(schema.enum);
  if (values.length > STRICT_LONG_ENUM.values && charsOf(values) > STRICT_LONG_ENUM.maxChars) {
    report('an enum of over 250 values may have at most 15,000 characters');
  }
  const nesting = place.pointer.split('/properties/').length - 1;
  if (nesting > STRICT_MAX_NESTING) report('objects may nest at most 10 levels');
};

const anthropic: Rules = (schema, { depth }, report) => {
  if (depth === 1) {
    checkRoot(schema, UNIONS, report);
    const key = Object.keys(propertiesOf(schema)).find((name) => !ANTHROPIC_KEY.test(name));
    if (key !== undefined) {
      report(
        `a property such as ${JSON.stringify(key)} must be named with letters, digits, _, . and -`,
      );
    }
  }
  if (typesOf(schema).some((type) => !JSON_TYPES.has(type as string))) {
    report('the type is not one of JSON Schema');
  }
  if ('required' in schema && !Array.isArray(schema.required)) {
    report('required must be a list of names');
  }
  if (Array.isArray(schema.items)) report('items must be one schema', false);
  if (
    typeof schema.exclusiveMinimum === 'boolean' ||
    typeof schema.exclusiveMaximum === 'boolean'
  ) {
    report('an exclusive bound must be a number', false);
  }
};

const gemini: Rules = (schema, { depth, keyword }, report) => {
  if (depth === 1) checkRoot(schema, [], report);
  for (const used of Object.keys(schema)) {
    if (GEMINI_KEYWORDS.has(used)) continue;
    const certain = used === 'additionalProperties' || used === '$schema';
    report(`${used} is not supported`, certain);
  }
  checkForms(schema, report);
  if (Array.isArray(schema.type)) report('type cannot be a list');
  // Gemini's own spelling of a type is in capitals.
  const isKnown = (type: unknown): boolean => isString(type) && JSON_TYPES.has(type.toLowerCase());
  if (!typesOf(schema).every(isKnown)) report('the type is not one of JSON Schema');
  // Google's SDK turns such a branch into `nullable`, but a request made without it keeps it.
  if (schema.type === 'null') report('the type null is not supported', keyword !== 'anyOf');
  if ('type' in schema && 'anyOf' in schema) report('type cannot stand beside anyOf');
  if ('enum' in schema) {
    const values = listOf(schema.enum);
    const onOtherType = typesOf(schema).some((type) => type !== 'string');
    if (onOtherType || values.some((value) => typeof value !== 'string')) {
      report('enum is only for strings');
    }
    if (values.includes('')) report('enum cannot hold an empty string', false);
  }
  if (lacksItems(schema)) report('an array needs items', false);
  if (schema.type !== 'object' && ('properties' in schema || 'required' in schema)) {
    report('properties and required are only for objects', false);
  }
  const hasUnknownFormat = 'format' in schema && !GEMINI_FORMATS.has(schema.format as string);
  if (schema.type === 'string' && hasUnknownFormat) {
    report('this format is not supported', false);
  }
  if ('default' in schema && 'anyOf' in schema) report('default cannot stand beside anyOf', false);
};

const RULES: Record<Provider, Rules> = { openai, 'openai-strict': openaiStrict, anthropic, gemini };

/**
 * Why a provider would refuse a tool, the certain reasons first. For Gemini these are the rules of
 * `parameters`.
 */
export function checkTool(
  tool: { name: string; inputSchema: unknown },
  provider: Provider,
): ProviderIssue[] {
  const [pattern, form] = NAMES[provider];
  const issues: ProviderIssue[] = [];
  if (!pattern.test(tool.name)) issues.push({ message: `the name must be ${form}`, certain: true });

  const refusesBooleans = provider === 'gemini' || provider === 'openai-strict';
  for (const place of subschemas(tool.inputSchema)) {
    const report: Report = (message, certain = true) =>
      issues.push({ pointer: place.pointer, message, certain });
    if (isObject(place.node)) {
      RULES[provider](place.node, place, report);
    } else if (typeof place.node !== 'boolean') {
      report('this is not a schema', provider === 'anthropic');
    } else if (refusesBooleans && place.keyword !== 'additionalProperties') {
      report('true and false are not supported as schemas', false);
    }
  }
  return issues.sort((a, b) => Number(b.certain) - Number(a.certain));
}

/** How many tools a provider takes in one request, where it documents a limit. */
const MOST_TOOLS: Partial<Record<Provider, [name: string, most: number]>> = {
  openai: ['OpenAI', 128],
  'openai-strict': ['OpenAI', 128],
  gemini: ['Gemini', 512],
};

export function toolCountWarning(
  provider: Provider | undefined,
  tools: number,
  holder = 'agent',
): Warning | undefined {
  const [name, most = Number.POSITIVE_INFINITY] = (provider && MOST_TOOLS[provider]) ?? [];
  if (tools <= most) return undefined;
  const message = `${name} takes ${most} tools in a request, and this ${holder} has ${tools}. That works only with tool search.`;
  return { code: 'provider_tool_count', message };
}
