import { CREDENTIAL_KINDS, findKind, kindOf, typeFor } from '../config/credential-kinds.js';
import type { Credential } from '../context/credential.js';
import { type Environment, pickEnvironment } from '../system/environment.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import { isObject, type JsonObject, mapValues, parseJsonOr } from '../system/json.js';
import { quote } from '../system/text.js';

/** The credential type for a type or for the `authentication` that goes with it. */
export function credentialTypeOf(name: string): string {
  const type = typeFor(name);
  if (findKind(type)) return type;
  const types = CREDENTIAL_KINDS.map((kind) => kind.type).join(', ');
  throw invalidInput(`${quote(name)} is not a credential type.`, `Use one of ${types}.`);
}

/** Checks and cleans what a person gave, as text, JSON or an object, and returns n8n's shape. */
export function parseSecret(type: string, given: unknown): JsonObject {
  const looksLikeJson = typeof given === 'string' && /^\s*[{[]/.test(given);
  const parsed = looksLikeJson ? parseJsonOr(given.trim()) : undefined;
  return kindOf(type).parse(parsed ?? given);
}

/** Whether any value in the secret is a reference to an environment variable. */
export function usesEnvironment(secret: unknown): boolean {
  if (typeof secret !== 'object' || secret === null) return false;
  return Object.entries(secret).some(([key, member]) => {
    // A variable may itself be named "env", so only the shape of its value tells.
    if (key === 'variables') return Object.values(member).some(isObject);
    return key === 'env' || usesEnvironment(member);
  });
}

export function readValue(value: unknown, { name }: Pick<Credential, 'name'>): string {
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

/** The headers that a credential sends. Those of OAuth come from its tokens instead. */
export function headersOf(credential: Credential): Record<string, string> {
  const read = (value: unknown): string => readValue(value, credential);
  const headers = kindOf(credential.type).headers?.(credential.secret) ?? [];
  const pairs = headers.map((header) => {
    const text = header.text(read);
    return 'scheme' in header ? ['authorization', `${header.scheme} ${text}`] : [header.name, text];
  });
  return Object.fromEntries(pairs);
}

export function variablesOf(credential: Credential): Environment {
  const variables = kindOf(credential.type).variables?.(credential.secret) ?? {};
  return mapValues(variables, (value) => readValue(value, credential));
}

export function notSecretOf(credential: Pick<Credential, 'secret'> | undefined): string[] {
  const names = credential?.secret.notSecret;
  return Array.isArray(names) ? names : [];
}

/** The parameters that a credential adds to the query of each request. */
export function queryOf(credential: Credential): Record<string, string> {
  const parameter = kindOf(credential.type).parameter?.(credential.secret);
  return parameter ? { [parameter.name]: readValue(parameter.value, credential) } : {};
}

export function alsoMaskedOf(credential: Credential): string[] {
  const read = (value: unknown): string => readValue(value, credential);
  return kindOf(credential.type).alsoMasked?.(credential.secret, read) ?? [];
}
