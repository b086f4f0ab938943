// Turns a server read from a client's file into a config entry and its secret.

import { unescape as unescapeQuery } from 'node:querystring';
import { ENVIRONMENT, type SecretValue as Value } from '../config/credential-kinds.js';
import type { ServerEntry } from '../config/entry.js';
import { plainHeaderFault } from '../config/plain-headers.js';
import { requireEntry } from '../config/servers.js';
import { isTemplate, refersOnlyInPathOrQuery, variablesInUrl } from '../config/url-template.js';
import { toServerName } from '../registry/listing.js';
import { hasReference, pickEnvironment, replaceReferences } from '../system/environment.js';
import { invalidInput, type PatchbayError } from '../system/errors.js';
import { compact, mapValues, own } from '../system/json.js';
import { holdsSecret, secretsIn } from '../system/mask.js';
import { looksSecret } from '../system/secret-shapes.js';
import { quote } from '../system/text.js';
import type { Portable } from './formats/client.js';
import { filled, variablesIn } from './formats/common.js';
import { variableName } from './formats/names.js';

export interface Converted {
  entry: ServerEntry;
  /** To be stored in the vault. */
  secret?: { type: string; value: unknown };
  /** The variables whose values would go to its URL. */
  sends: string[];
  notes: string[];
}

const SETTING_HEADER =
  /(^|-)(tenant|org|organi[sz]ation|workspace|project|region|version|toolsets|readonly)(-id)?$/i;
const DESCRIPTION_CHARS = 512;
export const LONGEST_TIMEOUT_MS = 120_000;

/** A client's own variable, such as `${config:key}`, must not be stored as if it were the secret. */
function assertNoForeignVariable(name: string, text: string): void {
  if (!/\$\{[\w.:-]{1,256}\}/.test(replaceReferences(text, () => ''))) return;
  throw invalidInput(
    `Its ${name} holds a variable that only its client can fill in.`,
    'Refer to an environment variable there.',
  );
}

/** A variable in the host decides where the credential goes, so it is filled in once and for all. */
function withHost(url: string, notes: string[]): { located: string; inHost: string[] } {
  const [start = ''] = /^(?:[a-z]+:\/\/)?(?:\$\{[^{}]*\}|[^/?#])*/i.exec(url) ?? [];
  const names: string[] = [];
  const host = replaceReferences(start, (whole, name) => {
    const value = pickEnvironment([name])[name];
    // The file may be anyone's, and must not get a secret sent to a host of its choice.
    if (!value || looksSecret(name) || secretsIn({ args: [value] }).length > 0) return whole;
    names.push(name);
    return value;
  });
  if (names.length > 0) {
    notes.push(
      `Its URL has the present value of ${names.join(', ')}, and will not follow a change.`,
    );
  }
  return { located: host + url.slice(start.length), inHost: names };
}

function headerValue(name: string, text: string): Value {
  assertNoForeignVariable(name, text);
  if (!hasReference(text)) return text;
  const [, prefix, env] = /^([^$]*)\$\{(\w+)(?::-[^}]*)?\}$/.exec(text.trim()) ?? [];
  if (env) return compact({ env, prefix: prefix || undefined });
  throw invalidInput(
    `Its header ${name} is built from variables in a way that a credential cannot hold.`,
    'Put the whole value in one variable.',
  );
}

/**
 * Refuses a secret-looking value that mixes text with a variable, and drops its variables'
 * defaults. The vault expands no variables, and the config must hold no secret.
 */
function withoutInlineSecret(name: string, value: string, notes: string[]): string {
  if (!looksSecret(name) || !hasReference(value) || value.includes('://')) return value;
  // A scheme such as "Bearer " before the variable is no secret.
  const literalText = replaceReferences(value, () => '').replace(/^\w+ $/, '');
  if (literalText) {
    throw invalidInput(
      `Its ${name} mixes text with a variable.`,
      'Make it one or the other. In some clients, a $ starts a variable.',
    );
  }
  const bare = replaceReferences(value, (whole, variable, fallback) =>
    fallback ? `\${${variable}}` : whole,
  );
  if (bare !== value) notes.push(`The default of ${name} may be a secret, and was left out.`);
  return bare;
}

function headerSecret(headers: Record<string, string>): Converted['secret'] {
  const list = Object.entries(headers).map(([name, value]) => ({
    name,
    value: headerValue(name, value),
  }));
  const [first] = list;
  if (!first) return undefined;
  if (list.length > 1) return { type: 'httpMultipleHeadersAuth', value: list };
  const token = /^authorization$/i.test(first.name)
    ? /^Bearer +(?! )(.+)$/i.exec(headers[first.name] ?? '')?.[1]
    : undefined;
  return token
    ? { type: 'httpBearerAuth', value: { token: headerValue(first.name, token) } }
    : { type: 'httpHeaderAuth', value: first };
}

/**
 * The headers, if all are plainly settings. Then the entry's one credential stays free for a login.
 * Any other header may be a secret under a harmless name, and they go into the vault together.
 */
function plainAmong(headers: Record<string, string>): Record<string, string> {
  const isSetting = ([name, value]: [string, string]): boolean =>
    SETTING_HEADER.test(name) && !plainHeaderFault(name, value);
  return Object.entries(headers).every(isSetting) ? headers : {};
}

/** The client fills a URL from its environment, so the credential refers to the same variables. */
function urlSecret(url: string, values: Record<string, string>): Converted['secret'] {
  const variables = filled({
    ...Object.fromEntries(variablesInUrl(url).map((env) => [env, { env }])),
    ...values,
  });
  return variables && { type: ENVIRONMENT, value: { variables } };
}

const refersToEnvironment = (argument: string): boolean =>
  !hasReference(argument) ||
  (!/\s/.test(replaceReferences(argument, () => '')) && !/\$\{\w*[a-z]/.test(argument));

type Connection = Omit<Converted, 'entry' | 'notes'> & { fields: object };

function remoteConnection(
  { name, url = '', transport, headers = {} }: Portable,
  notes: string[],
): Connection {
  const { located, inHost } = withHost(url, notes);
  const address = replaceReferences(located, (whole, _name, fallback) => fallback ?? whole);
  const plain = filled(plainAmong(headers));
  const inHeaders = plain ? undefined : headerSecret(headers);
  const canBeFilled = !inHeaders && /^https?:/i.test(address) && refersOnlyInPathOrQuery(address);
  if (isTemplate(address) && !canBeFilled) {
    const names = variablesIn([address]).join(', ');
    throw invalidInput(
      `Its URL holds a variable${names && `: ${names}`}.`,
      'Set it if it names the host, or add the server with the whole URL.',
    );
  }
  if (address !== located) notes.push('Its URL holds a variable, for which the default was taken.');
  const byPath = /\/sse\/?(\?|$)/.test(address) ? 'sse' : undefined;
  const sent = [...inHost, ...variablesInUrl(address), ...variablesIn(Object.values(headers))];
  const {
    texts: [template = address],
    values,
  } = lifted(name, [address], secretsIn({ url: address }));
  if (filled(values) && (inHeaders || !refersOnlyInPathOrQuery(template))) throw cannotLift('URL');
  return {
    fields: { transport: transport ?? byPath, url: template, headers: plain },
    secret:
      inHeaders ??
      urlSecret(
        address,
        mapValues(values, (value) => unescapeQuery(value)),
      ),
    sends: [...new Set(sent)],
  };
}

const isSecret = ([key, value]: [string, string]): boolean =>
  value !== '' && !hasReference(value) && holdsSecret(key, value);

/** Puts a variable in the place of each secret in these texts, since a config gets committed. */
function lifted(
  server: string,
  texts: string[],
  found: string[],
): { texts: string[]; values: Record<string, string> } {
  const secrets = found.filter(
    (secret) => !hasReference(secret) && texts.some((text) => text.includes(secret)),
  );
  const values: Record<string, string> = {};
  let rest = texts;
  for (const secret of secrets.sort((a, b) => b.length - a.length)) {
    if (!rest.some((text) => text.includes(secret))) continue;
    const count = Object.keys(values).length;
    const name = variableName(server, count > 0 ? `secret ${count + 1}` : 'secret');
    values[name] = secret;
    rest = rest.map((text) => text.split(secret).join(`\${${name}}`));
  }
  return { texts: rest, values };
}

function cannotLift(where: string): PatchbayError {
  return invalidInput(
    `It has a secret in its ${where} that a credential cannot hold there.`,
    'Give it in a header or a variable.',
  );
}

function stdioConnection(
  { name, command, args: given, cwd, env = {} }: Portable,
  notes: string[],
): Connection {
  const { texts, values } = lifted(name, given ?? [], secretsIn({ args: given }));
  const args = given && texts;
  // A shell's own `${NAME}` and a client's `${workspaceFolder}` are not ours to fill.
  const expand = (args?.some(hasReference) && args.every(refersToEnvironment)) || undefined;
  if (filled(values) && !expand) throw cannotLift('arguments');
  if ([command, cwd, ...((!expand && args) || [])].some((word) => word && hasReference(word))) {
    notes.push(
      'Variables are filled in only in env, so those in its command stay as they are written.',
    );
  }
  const variables = Object.entries(env).map(([key, value]): [string, string] => [
    key,
    withoutInlineSecret(key, value, notes),
  ]);
  const secrets = filled({ ...Object.fromEntries(variables.filter(isSecret)), ...values });
  for (const [key, value] of Object.entries(secrets ?? {})) assertNoForeignVariable(key, value);
  const plain = filled(Object.fromEntries(variables.filter((variable) => !isSecret(variable))));
  return {
    fields: { transport: 'stdio', command, args, expand, env: plain, cwd },
    secret: secrets && { type: ENVIRONMENT, value: { variables: secrets } },
    sends: [],
  };
}

/** Throws, with the reason, for a server that an entry cannot express. */
export function convert(server: Portable, name: string): Converted {
  const { url, args, headers, env, connectionTimeoutMs: timeoutMs } = server;
  const notes = [...(server.notes ?? [])];
  if (name !== server.name) {
    notes.push(`It is named ${quote(name)} here, since its name prefixes its tools.`);
  }
  if (JSON.stringify([headers, env, args, url]).includes('${file:')) {
    throw invalidInput(
      'It reads a value from a file.',
      'Put that value in a variable, or in a credential.',
    );
  }
  const { fields, secret, sends } = (url ? remoteConnection : stdioConnection)(server, notes);
  const entry = compact({
    name,
    description: server.description?.slice(0, DESCRIPTION_CHARS),
    ...fields,
    connectionTimeoutMs: timeoutMs ? Math.min(Math.ceil(timeoutMs), LONGEST_TIMEOUT_MS) : undefined,
  });
  return { entry: requireEntry(entry), secret, sends, notes };
}

/** The names by which a teammate knows what went into the vault. A URL shows its own. */
export function variablesOfSecret({ entry, secret }: Converted, { headers }: Portable) {
  const inHeaders = variablesIn(Object.values(headers ?? {}));
  const inEnv = Object.keys(own(secret?.value, 'variables') ?? {});
  return secret && filled([...new Set(entry.transport === 'stdio' ? inEnv : inHeaders)]);
}

/** How much of a name is kept in front of a suffix such as `_2`. */
const NAME_STEM_CHARS = 60;

/**
 * Picks a name that is not in `used`, and adds it. Names that differ in the file may be the same
 * once they are cleaned.
 */
export function claimName(given: string, used: Set<string>): string {
  const cleaned = toServerName(given);
  let name = cleaned;
  for (let n = 2; used.has(name); n++) name = `${cleaned.slice(0, NAME_STEM_CHARS)}_${n}`;
  used.add(name);
  return name;
}
