// Checks and cleans the parts of a secret. No message here repeats a value or an invalid name,
// since that may be a secret pasted into the wrong place.
//
// The console bundles this file, so it cannot import system/json.ts or system/environment.ts,
// which need Node.

import { invalidInput } from '../system/errors.js';

/** A value, or the environment variable to read it from when connecting. */
export type SecretValue = string | { env: string; prefix?: string };

export interface SecretHeader {
  name: string;
  value: SecretValue;
}

type Members = Record<string, unknown>;

const HEADER_NAME = /^[!#$%&'*+.^_`|~\w-]+$/;
const PARAMETER_NAME = /^[\w.~$[\]-]{1,100}$/;
const VARIABLE_NAME = /^[A-Za-z_]\w*$/;
const OWN_VARIABLE = /^PATCHBAY_/i;
const SET_BY_TRANSPORT = new Set([
  'host',
  'content-length',
  'content-type',
  'transfer-encoding',
  'connection',
  'upgrade',
  'expect',
  'te',
  'keep-alive',
  'mcp-session-id',
  'mcp-protocol-version',
  'mcp-method',
  'mcp-name',
]);

function isRecord(value: unknown): value is Members {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `input[key]`, unless `input` is no object or only inherits the key. */
export function memberOf(input: unknown, key: string): unknown {
  return isRecord(input) && Object.hasOwn(input, key) ? input[key] : undefined;
}

export function headerValue(text: string, what: string): string {
  // The lookbehind tries a run of blanks once, and not again from each of its characters.
  const value = text.replace(/^[\s\u200b]+|(?<![\s\u200b])[\s\u200b]+$/g, '');
  if (!value) throw invalidInput(`${what} is empty.`, 'Paste it again.');
  if (/[\r\n]/.test(value)) {
    throw invalidInput(`${what} has a line break inside.`, 'Paste it again as one line.');
  }
  if (/[^\t\x20-\x7e\xa1-\xff]/.test(value)) {
    throw invalidInput(
      `${what} has a character that a header cannot carry.`,
      'Copy it again as plain text.',
    );
  }
  return value.replace(/^(Bearer\s+){2,}/i, 'Bearer ');
}

export function bearerToken(text: string): string {
  const pasted = headerValue(text, 'The token');
  const withoutScheme = pasted.replace(/^(Authorization:\s*)?(Bearer(\s+|$))+/i, '');
  return headerValue(withoutScheme, 'The token');
}

/** Takes text, which `clean` checks, or a reference to an environment variable. */
export function toValue(
  input: unknown,
  what: string,
  clean: (text: string) => string,
): SecretValue {
  if (typeof input === 'string') return clean(input);
  const env = memberOf(input, 'env');
  if (typeof env !== 'string') throw invalidInput(`${what} is missing.`, 'Give it as text.');
  if (!VARIABLE_NAME.test(env) || OWN_VARIABLE.test(env)) {
    throw invalidInput(
      `${what} cannot come from that variable.`,
      'Name one that does not start with PATCHBAY_.',
    );
  }
  const prefix = memberOf(input, 'prefix');
  return typeof prefix === 'string' && prefix ? { env, prefix } : { env };
}

export function isHeaderName(name: string): boolean {
  return HEADER_NAME.test(name);
}

export function isSetByTransport(name: string): boolean {
  return SET_BY_TRANSPORT.has(name.toLowerCase());
}

export function toHeader(input: unknown): SecretHeader {
  const name = String(memberOf(input, 'name') ?? '').replace(/^[ \t]+|(?<![ \t:])[ \t:]+$/g, '');
  if (!isHeaderName(name)) {
    throw invalidInput(
      'The header name is missing or not valid.',
      'Give it with its value, as in "X-Api-Key: value".',
    );
  }
  if (isSetByTransport(name)) {
    throw invalidInput(`The ${name} header is set by the transport.`, 'Leave it out.');
  }
  const what = `The value of ${name}`;
  return {
    name,
    value: toValue(memberOf(input, 'value'), what, (text) => headerValue(text, what)),
  };
}

/** Splits at the first separator. Without one, the name is empty. */
export function splitPair(text: string, separator: string): { name: string; value: string } {
  const at = text.indexOf(separator);
  return { name: text.slice(0, Math.max(at, 0)), value: text.slice(at + 1) };
}

function splitLines(text: string, separator: string): { name: string; value: string }[] {
  const lines = text.split(/\r\n|\r|\n/).filter((line) => line.trim() && !line.startsWith('#'));
  return lines.map((line) => splitPair(line, separator));
}

/**
 * Takes lines of text, a list, a record of names and values, or n8n's `{ headers: { values } }`.
 */
function listHeaders(input: unknown): unknown[] {
  if (typeof input === 'string') return splitLines(input, ':');
  const given = memberOf(input, 'headers') ?? input;
  if (Array.isArray(given)) return given;
  const values = memberOf(given, 'values');
  if (Array.isArray(values)) return values;
  return isRecord(given) ? Object.entries(given).map(([name, value]) => ({ name, value })) : [];
}

export function toHeaders(input: unknown): SecretHeader[] {
  const headers = listHeaders(input).map(toHeader);
  if (headers.length === 0) {
    throw invalidInput('No header was given.', 'Give one "Name: value" a line.');
  }
  const names = new Set(headers.map(({ name }) => name.toLowerCase()));
  if (names.size < headers.length) {
    throw invalidInput('A header is given twice.', 'Give each once.');
  }
  return headers;
}

/** Takes the lines of a .env file, a record of names and values, or `{ variables }`. */
function listVariables(input: unknown): [string, unknown][] {
  if (typeof input !== 'string') {
    const given = memberOf(input, 'variables') ?? input;
    return isRecord(given) ? Object.entries(given) : [];
  }
  return splitLines(input, '=').map(({ name, value }) => {
    const withoutExport = name
      .trimStart()
      .replace(/^export\s+/, '')
      .trimEnd();
    // The padding of a bare base64 value would make a name of the secret.
    if (/^=*$/.test(value.trim()) && (value.trim() || !/^[A-Z_\d]{1,24}$|_/.test(withoutExport)))
      return ['', value];
    const unquoted = value.trim().replace(/^(["'])(.*)\1$/, '$2');
    return [withoutExport, unquoted];
  });
}

function variableValue(name: string, input: unknown): SecretValue {
  const what = `The value of ${name}`;
  return toValue(input, what, (text) => {
    if (text.includes('\0')) throw invalidInput(`${what} has a NUL character.`, 'Paste it again.');
    return text.replace(/\r?\n$/, '');
  });
}

export function toVariables(input: unknown): Record<string, SecretValue> {
  const given = listVariables(input);
  if (given.length === 0 || !given.every(([name]) => VARIABLE_NAME.test(name))) {
    throw invalidInput(
      'The variables are missing or wrongly named.',
      'Give one NAME=value a line.',
    );
  }
  return Object.fromEntries(given.map(([name, value]) => [name, variableValue(name, value)]));
}

/** The variables that are marked as no secret, and so are not masked. */
export function toNotSecret(input: unknown, variables: Record<string, SecretValue>): string[] {
  const names = memberOf(input, 'notSecret');
  if (!Array.isArray(names)) return [];
  if (names.every((name) => Object.hasOwn(variables, name))) return names;
  throw invalidInput(
    'A name that is marked as no secret is not among the variables.',
    'Check its spelling.',
  );
}

function oneLine(text: string, what: string): string {
  const line = text.replace(/\r?\n$/, '');
  if (!/[\p{Cc}\p{Cs}]/u.test(line)) return line;
  throw invalidInput(`${what} has a line break or a control character.`, 'Paste it again.');
}

/**
 * Takes `user:password` or `{ user, password }`. Either may be empty, since many services take a
 * key as the one and nothing as the other.
 */
export function toUserAndPassword(input: unknown): { user: string; password: SecretValue } {
  const pair = typeof input === 'string' && input.includes(':') ? splitPair(input, ':') : undefined;
  const user = pair?.name ?? memberOf(input, 'user');
  if (typeof user !== 'string' || user.includes(':')) {
    throw invalidInput('The user is missing or holds a colon.', 'Give "user:password".');
  }
  const given = pair?.value ?? memberOf(input, 'password');
  const password = toValue(given, 'The password', (text) => oneLine(text, 'The password'));
  if (!user && !password) {
    throw invalidInput('The user and the password are empty.', 'Give "user:password".');
  }
  return { user: oneLine(user, 'The user'), password };
}

/** Takes `name=value` or `{ name, value }`. The value is the key itself, not percent-encoded. */
export function toParameter(input: unknown): SecretHeader {
  const pair =
    typeof input === 'string' ? splitPair(input.trim().replace(/^[?&]/, ''), '=') : input;
  const name = String(memberOf(pair, 'name') ?? '').trim();
  if (!PARAMETER_NAME.test(name)) {
    throw invalidInput(
      "The parameter's name is missing or not valid.",
      'Give it with its value, as "name=value".',
    );
  }
  const what = "The parameter's value";
  const value = toValue(memberOf(pair, 'value'), what, (text) => {
    if (!text.trim()) throw invalidInput(`${what} is empty.`, 'Paste it again.');
    return oneLine(text.trim(), what);
  });
  return { name, value };
}

const trim = (text: string): string => text.trim();

function toIdentityProvider(input: unknown): Members {
  const { issuer, clientId, clientSecret, idToken } = isRecord(input) ? input : ({} as Members);
  if (typeof issuer !== 'string' || !/^https?:\/\//.test(issuer) || typeof clientId !== 'string') {
    throw invalidInput(
      'The identity provider lacks its URL or its client.',
      'Give {"issuer", "clientId", "idToken"}.',
    );
  }
  const provider = { issuer, clientId, idToken: toValue(idToken, 'The ID token', trim) };
  if (clientSecret === undefined) return provider;
  return {
    ...provider,
    clientSecret: toValue(clientSecret, "The identity provider's secret", trim),
  };
}

/** An OAuth client for a grant without a browser, the only OAuth secret that is typed in. */
export function toMachineClient(input: unknown): Members {
  const given: Members = isRecord(input) ? input : {};
  const { clientId, clientSecret, privateKey, algorithm, scope, assertion, identityProvider } =
    given;
  if (
    typeof clientId !== 'string' ||
    (clientSecret ?? privateKey ?? assertion ?? identityProvider) === undefined
  ) {
    throw invalidInput('An OAuth credential comes from logging in.', {
      do: 'addCredential',
      why: 'For a machine, give {"clientId", "clientSecret"}.',
      type: 'mcpOAuth2Api',
    });
  }
  const client: Members = { clientId };
  if (clientSecret !== undefined) {
    client.clientSecret = toValue(clientSecret, 'The client secret', trim);
  }
  if (privateKey !== undefined) client.privateKey = toValue(privateKey, 'The private key', trim);
  if (algorithm !== undefined) client.algorithm = algorithm;
  const secret: Members = { grant: 'jwt_bearer', client };
  if (identityProvider !== undefined)
    secret.identityProvider = toIdentityProvider(identityProvider);
  else if (assertion !== undefined) secret.assertion = toValue(assertion, 'The assertion', trim);
  else secret.grant = 'client_credentials';
  return scope === undefined ? secret : { ...secret, scope };
}
