import { CREDENTIAL_TYPES, isOAuthType } from '../config/schema.js';
import { type Environment, isOwnVariable, pickEnvironment } from '../system/environment.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import { compact, isObject, type JsonObject, mapValues, own, parseJsonOr } from '../system/json.js';
import { quote } from '../system/text.js';
import type { Credential } from './credential.js';

/** A value, or the environment variable to read it from when connecting, and any text to put before that. */
export type Value = string | { env: string; prefix?: string };
type Header = { name: string; value: Value };

export const ENVIRONMENT = 'environment';
const TYPES: readonly string[] = [...Object.values(CREDENTIAL_TYPES), ENVIRONMENT];
const HEADER_NAME = /^[!#$%&'*+.^_`|~\w-]+$/;
const VARIABLE_NAME = /^[A-Za-z_]\w*$/;
const SET_BY_TRANSPORT =
  /^(host|content-(length|type)|transfer-encoding|connection|upgrade|expect|te|keep-alive|mcp-(session-id|protocol-version|method|name))$/i;

/** The credential type for a type or for the `authentication` that goes with it. */
export function credentialTypeOf(name: string): string {
  const type = (own(CREDENTIAL_TYPES, name) as string | undefined) ?? name;
  if (TYPES.includes(type) || isOAuthType(type)) return type;
  throw invalidInput(`${quote(name)} is not a credential type.`, `Use one of ${TYPES.join(', ')}.`);
}

export function authenticationOf(type: string): string {
  return Object.entries(CREDENTIAL_TYPES).find(([, each]) => each === type)?.[0] ?? type;
}

/** All OAuth types hold the same thing, so any of them fits any other. */
export function sameType(a: string, b: string): boolean {
  return a === b || (isOAuthType(a) && isOAuthType(b));
}

// No message below repeats a value. A wrong name may be a secret pasted into the wrong place, so neither that.
function headerValue(text: string, what: string): string {
  const value = text.replace(/^[\s\u200b]+|[\s\u200b]+$/g, '');
  if (!value) throw invalidInput(`${what} is empty.`, 'Paste it again.');
  if (/[\r\n]/.test(value))
    throw invalidInput(`${what} has a line break inside.`, 'Paste it again as one line.');
  if (/[^\t\x20-\x7e\xa1-\xff]/.test(value)) {
    throw invalidInput(
      `${what} has a character that a header cannot carry.`,
      'Copy it again as plain text.',
    );
  }
  return value.replace(/^(Bearer\s+){2,}/i, 'Bearer ');
}

function bearerToken(text: string): string {
  return headerValue(
    headerValue(text, 'The token').replace(/^(Authorization:\s*)?(Bearer(\s+|$))+/i, ''),
    'The token',
  );
}

function toValue(input: unknown, what: string, clean: (text: string) => string): Value {
  if (typeof input === 'string') return clean(input);
  const env = own(input, 'env');
  if (typeof env !== 'string') throw invalidInput(`${what} is missing.`, 'Give it as text.');
  if (!VARIABLE_NAME.test(env) || isOwnVariable(env)) {
    throw invalidInput(
      `${what} cannot come from that variable.`,
      'Name one that does not start with PATCHBAY_.',
    );
  }
  const prefix = own(input, 'prefix');
  return typeof prefix === 'string' && prefix ? { env, prefix } : { env };
}

function toHeader(input: unknown): Header {
  const name = String(own(input, 'name') ?? '').replace(/^[ \t]+|[ \t:]+$/g, '');
  if (!HEADER_NAME.test(name)) {
    throw invalidInput(
      'The header name is missing or not valid.',
      'Give it with its value, as in "X-Api-Key: value".',
    );
  }
  if (SET_BY_TRANSPORT.test(name))
    throw invalidInput(`The ${name} header is set by the transport.`, 'Leave it out.');
  const what = `The value of ${name}`;
  return { name, value: toValue(own(input, 'value'), what, (text) => headerValue(text, what)) };
}

function splitLines(text: string, separator: string): { name: string; value: string }[] {
  return text
    .split(/\r\n|\r|\n/)
    .filter((line) => line.trim() && !line.startsWith('#'))
    .map((line) => {
      const at = line.indexOf(separator);
      return { name: line.slice(0, Math.max(at, 0)), value: line.slice(at + 1) };
    });
}

export function toHeaders(input: unknown): Header[] {
  const given =
    typeof input === 'string' ? splitLines(input, ':') : (own(input, 'headers') ?? input);
  const list = Array.isArray(own(given, 'values')) ? own(given, 'values') : given;
  const pairs = isObject(list)
    ? Object.entries(list).map(([name, value]) => ({ name, value }))
    : list;
  const headers = Array.isArray(pairs) ? pairs.map(toHeader) : [];
  if (headers.length === 0)
    throw invalidInput('No header was given.', 'Give one "Name: value" a line.');
  if (new Set(headers.map(({ name }) => name.toLowerCase())).size < headers.length) {
    throw invalidInput('A header is given twice.', 'Give each once.');
  }
  return headers;
}

export function toVariables(input: unknown): Record<string, Value> {
  const fromLine = ({ name, value }: { name: string; value: string }): string[] => [
    name.replace(/^\s*(export\s+)?|\s+$/g, ''),
    value.trim().replace(/^(["'])(.*)\1$/, '$2'),
  ];
  const given =
    typeof input === 'string'
      ? Object.fromEntries(splitLines(input, '=').map(fromLine))
      : (own(input, 'variables') ?? input);
  if (
    !isObject(given) ||
    Object.keys(given).length === 0 ||
    !Object.keys(given).every((name) => VARIABLE_NAME.test(name))
  ) {
    throw invalidInput(
      'The variables are missing or wrongly named.',
      'Give one NAME=value a line.',
    );
  }
  return mapValues(given, (value, name) =>
    toValue(value, `The value of ${name}`, (text) => {
      if (text.includes('\0'))
        throw invalidInput(`The value of ${name} has a NUL character.`, 'Paste it again.');
      return text.replace(/\r?\n$/, '');
    }),
  );
}

function toMachineClient(input: unknown): JsonObject {
  const { clientId, clientSecret, privateKey, algorithm, scope } = isObject(input)
    ? input
    : ({} as JsonObject);
  if (typeof clientId !== 'string' || (clientSecret ?? privateKey) === undefined) {
    throw invalidInput(
      'An OAuth credential comes from logging in.',
      'Run `patchbay credentials login URL`. For a machine, give {"clientId", "clientSecret"}.',
    );
  }
  const secret = (value: unknown, what: string): Value | undefined =>
    value === undefined ? undefined : toValue(value, what, (text) => text.trim());
  const client = {
    clientId,
    clientSecret: secret(clientSecret, 'The client secret'),
    privateKey: secret(privateKey, 'The private key'),
    algorithm,
  };
  return compact({ grant: 'client_credentials', client: compact(client), scope });
}

/** Checks and cleans what a person gave, as text or in n8n's shape, and returns it in n8n's shape. */
export function parseSecret(type: string, given: unknown): JsonObject {
  const asJson =
    typeof given === 'string' && /^\s*[{[]/.test(given) ? parseJsonOr(given.trim()) : undefined;
  const input = asJson ?? given;
  if (isOAuthType(type)) return toMachineClient(input);
  if (type === ENVIRONMENT) return { variables: toVariables(input) };
  if (type === 'httpMultipleHeadersAuth') return { headers: { values: toHeaders(input) } };
  if (type === 'httpBearerAuth')
    return { token: toValue(own(input, 'token') ?? input, 'The token', bearerToken) };
  if (typeof input !== 'string') return toHeader(input);
  const at = input.indexOf(':');
  return toHeader({ name: input.slice(0, Math.max(at, 0)).trim(), value: input.slice(at + 1) });
}

export function usesEnvironment(secret: unknown): boolean {
  if (typeof secret !== 'object' || secret === null) return false;
  return Object.entries(secret).some(([key, member]) =>
    key === 'variables'
      ? Object.values(member).some(isObject)
      : key === 'env' || usesEnvironment(member),
  );
}

export function readValue(value: unknown, { name }: Credential): string {
  if (!isObject(value)) return String(value);
  const variable = String(value.env);
  const text = pickEnvironment([variable])[variable];
  if (text) return String(value.prefix ?? '') + text;
  throw new PatchbayError(
    'auth_required',
    `The credential ${quote(name)} is read from $${variable}, which is not set.`,
    {
      hint: `Set ${variable}, or replace the credential's value.`,
    },
  );
}

/** The headers of a credential that is not OAuth. Checked again here, since a host's vault may hold anything. */
export function headersOf(credential: Credential): Record<string, string> {
  const { type, secret } = credential;
  if (type === 'httpBearerAuth')
    return { authorization: `Bearer ${bearerToken(readValue(secret.token, credential))}` };
  const headers = type === 'httpHeaderAuth' ? [toHeader(secret)] : toHeaders(secret);
  return Object.fromEntries(
    headers.map(({ name, value }) => [
      name,
      headerValue(readValue(value, credential), `The value of ${name}`),
    ]),
  );
}

export function variablesOf(credential: Credential): Environment {
  return mapValues(toVariables(credential.secret), (value) => readValue(value, credential));
}
