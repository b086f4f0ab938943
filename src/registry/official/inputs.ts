// Turns a record's arguments and templates into text, with every secret left to a credential.

import { own } from '../../system/json.js';
import type { Input } from './record-schema.js';

/** What filling in the inputs of one server has left for the person to give. */
export interface Wanted {
  /** The names that stand as `${NAME}`. */
  secrets: Set<string>;
  /** The publisher's examples, by the blank that they are for. */
  examples: Map<string, string>;
}

/** Options that take no value, though records do not always say so. */
const KNOWN_SWITCH = /^(--rm|-i|-y|-*stdio)$/;
/** Options that take one, though their records say nothing else about it. */
const NAMES_A_VALUE =
  /(^-\w|key|token|secret|password|ur[li]|path|dir|directory|folder|root|file|config|host|port|[-_]id|name|user|region|project|workspace|database|endpoint|transport|mode)s?$/i;

export const nothingWanted = (): Wanted => ({ secrets: new Set(), examples: new Map() });

function reference(label: string, { secrets }: Wanted): string {
  const words = label.replace(/^-+/, '').replace(/([a-z])([A-Z])/g, '$1_$2');
  const upper = words.replace(/\W/g, '_').toUpperCase();
  const name = /^(?!PATCHBAY_)[A-Z]/.test(upper) ? upper : `SECRET_${upper}`;
  secrets.add(name);
  return `\${${name}}`;
}

function leaveBlank(blank: string, example: string | undefined, { examples }: Wanted): string {
  if (example) examples.set(blank, example);
  return blank;
}

/**
 * Fills in each declared `{variable}`. `blank` gives the text for one that the person must fill
 * in. In a secret input, each of those is taken for the secret.
 */
export function fill(
  template: string,
  { variables, isSecret }: Pick<Input, 'variables' | 'isSecret'>,
  wanted: Wanted,
  blank = (name: string): string => `<${name}>`,
): string {
  return template.replace(/\{([\w.-]+)\}/g, (whole, name) => {
    const declared = own(variables, name) as Input | undefined;
    if (!declared) return whole;
    if (declared.isSecret) return reference(name, wanted);
    // The default of a required variable is an example, such as `your-company`.
    const given = declared.value ?? (declared.isRequired ? undefined : declared.default);
    if (given !== undefined) return given;
    return isSecret ? reference(name, wanted) : leaveBlank(blank(name), declared.default, wanted);
  });
}

/** A credential fills only a URL's path and query, so a secret in the host stays a blank. */
export function fillUrl(url: string, variables: Input['variables'], wanted: Wanted): string {
  const blank = (name: string): string => `{${name}}`;
  const [origin = ''] = /^(https?:\/\/)?[^/?]*/.exec(url) ?? [];
  const plain = Object.entries(variables).filter(([, { isSecret }]) => !isSecret);
  return (
    fill(origin, { variables: Object.fromEntries(plain) }, wanted, blank) +
    fill(url.slice(origin.length), { variables }, wanted, blank)
  );
}

function isSwitch(option: string, input: Input): boolean {
  const { format, valueHint, placeholder, choices, isSecret } = input;
  if (format === 'boolean' || KNOWN_SWITCH.test(option)) return true;
  const described = format ?? valueHint ?? placeholder ?? input.default ?? choices?.[0];
  return described === undefined && !isSecret && !NAMES_A_VALUE.test(option);
}

/** `undefined` for an option that stands alone. */
function valueFor(input: Input, option: string | undefined, wanted: Wanted): string | undefined {
  const { value, isSecret } = input;
  const label = (input.valueHint ?? input.name ?? 'value').replace(/^-+|[^\w .-]/g, '');
  if (value) {
    const filled = fill(value, input, wanted);
    // What a publisher puts in place of a secret is a placeholder.
    return isSecret && filled === value ? reference(label, wanted) : filled;
  }
  if (option && isSwitch(option, input)) return undefined;
  if (isSecret) return reference(label, wanted);
  if (value === '') return option ? undefined : '';
  return leaveBlank(`<${label}>`, input.default, wanted);
}

/** The words of one command-line argument, with `<blanks>` for the person to fill in. */
export function argumentWords(input: Input, wanted: Wanted): string[] {
  if (input.value === undefined && !input.isRequired) return [];
  const name = input.type === 'named' ? input.name : undefined;
  const option = name && (name.startsWith('-') ? name : `--${name}`);
  return [option || undefined, valueFor(input, option, wanted)].flatMap((word) => word ?? []);
}

export function describeExamples({ examples }: Wanted): string[] {
  if (examples.size === 0) return [];
  const pairs = [...examples].map(([blank, example]) => `${example} for ${blank}`);
  return [`The publisher suggests ${pairs.join(', ')}.`];
}
