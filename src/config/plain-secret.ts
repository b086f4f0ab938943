// Finds a secret that stands in an entry as text. Masking may err towards hiding, but this fails a
// check, so it first takes out what only looks like one.

import { secretsIn } from '../system/mask.js';
import { isSwitch, looksSecret } from '../system/secret-shapes.js';
import { quote } from '../system/text.js';

interface Connection {
  name?: string;
  url?: string;
  command?: string;
  args?: readonly string[];
  env?: Record<string, string>;
  headers?: Record<string, string>;
}

const DEFAULT = /\$\{\w{1,256}:-([^{}]{0,4096})\}/g;
/** A variable as we, a client, a shell or a template spell it. */
const VARIABLE =
  /\$?\{\{[^{}]*\}\}|\$\{[^{}]*\}|\{(env:|file:)?[\w./~-]+\}|(?<![\w$])\$[A-Z_]\w*$|^%\w+%$/g;
const SHELL_VARIABLE = /(?<![\w$])\$[A-Z_][A-Z\d_]*\b/g;
/** A login with no password. A long one may be a token. */
const USER_ALONE = /(?<=:\/\/)([\w.-]{0,19}:?|[\w.%-]{1,64}:)@/g;
const SETTING_NAME =
  /^--no-|[_-](dir|directory|folder|mode|method|provider|header|scopes?|host|port|domain|ttl|timeout|user(name)?|id|sha|commit)$/i;
const SETTING_VALUE =
  /^(\d|on|off|yes|no|oauth2?|basic|bearer|token|api[_-]?key|(\.{1,2}|~|[A-Z]:)[\\/].*|(\/[a-z.][\w .-]*){2,})$/;
const SCHEME = /^(Bearer|Basic|Token|ApiKey)\s*$/i;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const ASSIGNMENT = /^([\w.-]{1,256})=(.*)$/s;

function literal(text: string): string {
  const bare = text.replace(DEFAULT, '$1').replace(VARIABLE, '').replace(SHELL_VARIABLE, '');
  return bare.replace(USER_ALONE, '');
}

const secretsAmong = (args: string[]): string[] =>
  secretsIn({ args }).filter((secret) => /\w/.test(secret) && !SCHEME.test(secret));

/** `name` is that of a variable, a header or an option, or empty. */
function isSecret(name: string, value: string): boolean {
  if (SETTING_VALUE.test(value)) return false;
  const isSetting = SETTING_NAME.test(name);
  if (isSetting && /^[\w.-]*$/.test(value)) return false;
  // Most UUIDs are ids, so one counts only under a secret's name.
  if (!UUID.test(value) && secretsAmong([value]).length > 0) return true;
  const isSecretName = !isSetting && looksSecret(name);
  return isSecretName && /\w/.test(value) && !SCHEME.test(value) && !isSwitch(value);
}

function inArguments(words: string[]): boolean {
  return words.some((word, at) => {
    // A shell's line, as after `sh -c`.
    if (/\s--?\w/.test(word)) return inArguments(word.split(/\s/));
    const [, name, value = ''] = ASSIGNMENT.exec(word) ?? [];
    if (name) return isSecret(name, value);
    const previous = words[at - 1] ?? '';
    const isValue = /^--?[\w-]+$/.test(previous) && !word.startsWith('-');
    return isSecret(isValue ? previous : '', word);
  });
}

/** Where the entry holds a secret as text, each as words such as "its arguments". */
export function placesOfSecrets({ url, command, args = [], env, headers }: Connection): string[] {
  const named = (kind: string, values: Record<string, string> = {}): string[] =>
    Object.entries(values)
      .filter(([name, value]) => isSecret(name, literal(value)))
      .map(([name]) => `its ${kind} ${quote(name)}`);
  const words = [...(command?.includes(' ') ? [command] : []), ...args];
  return [
    ...(url && secretsAmong([literal(url)]).length > 0 ? ['its URL'] : []),
    ...(inArguments(words.map(literal)) ? ['its arguments'] : []),
    ...named('variable', env),
    ...named('header', headers),
  ];
}
