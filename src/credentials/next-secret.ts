// How a new value relates to the one that a credential holds.

import { ENVIRONMENT, isOAuthType, kindOf } from '../config/credential-kinds.js';
import { toHeaders } from '../config/credential-parsing.js';
import type { Credential } from '../context/credential.js';
import { invalidInput } from '../system/errors.js';
import { isObject, type JsonObject, own, parseJsonOr } from '../system/json.js';
import { notSecretOf } from './secret.js';

const HEADERS = 'httpMultipleHeadersAuth';

type Held = Pick<Credential, 'type' | 'secret'>;

type Parts = Map<string, { name: string; value: unknown }>;

/** A header's name is the same in any case. */
const keyOf = (type: string, name: string): string =>
  type === ENVIRONMENT ? name : name.toLowerCase();

/** The variables or the headers of a secret. */
function partsOf({ type, secret }: Held): Parts {
  if (type === ENVIRONMENT) {
    const variables = Object.entries(isObject(secret.variables) ? secret.variables : {});
    return new Map(variables.map(([name, value]) => [name, { name, value }]));
  }
  try {
    return new Map(toHeaders(secret).map((header) => [keyOf(type, header.name), header]));
  } catch {
    return new Map(); // A host's vault may hold anything, and replacing it is the way to mend it.
  }
}

/** Repeats no name that was given, since that may be a secret in the wrong place. */
function partsLeft(held: Held, drop: readonly string[]): Parts {
  const parts = partsOf(held);
  const keys = drop.map((name) => keyOf(held.type, name));
  if (!keys.every((key) => parts.has(key))) {
    const names = [...parts.values()].map(({ name }) => name).join(', ');
    throw invalidInput(`The credential holds only ${names}.`, 'Drop one of those.');
  }
  for (const key of keys) parts.delete(key);
  return parts;
}

/** `secret`, with the variables or headers of `held` that neither it nor `drop` names. */
export function mergeSecrets(
  held: Held,
  secret: JsonObject,
  drop: readonly string[] = [],
): JsonObject {
  const { type } = kindOf(held.type);
  if (type !== HEADERS && type !== ENVIRONMENT) {
    if (drop.length === 0) return secret;
    throw invalidInput(
      `Only variables and headers can be dropped, and this is of type ${held.type}.`,
      'Replace its whole value.',
    );
  }
  const left = partsLeft(held, drop);
  const given = partsOf({ type, secret });
  const values = [...new Map([...left, ...given]).values()];
  if (values.length === 0) {
    throw invalidInput('The credential would be empty.', 'Give a new value, or remove it.');
  }
  if (type === HEADERS) return { headers: { values } };
  const variables = Object.fromEntries(values.map(({ name, value }) => [name, value]));
  // A value that is given anew is a secret, unless it is marked anew.
  const kept = notSecretOf(held).filter((name) => left.has(name) && !given.has(name));
  const notSecret = [...kept, ...notSecretOf({ secret })];
  return notSecret.length > 0 ? { variables, notSecret } : { variables };
}

export function isMachineClient({ type, secret }: Held): boolean {
  return isOAuthType(type) && secret.grant === 'client_credentials';
}

/** For a machine's client that is given only a new secret or key: the whole client with it. */
export function rotatedClient(held: Held, input: unknown): JsonObject | undefined {
  if (!isMachineClient(held)) return undefined;
  const parsed = typeof input === 'string' ? parseJsonOr(input.trim()) : input;
  const isFields = isObject(parsed) && !('env' in parsed);
  const given = isFields ? parsed : { clientSecret: isObject(parsed) ? parsed : input };
  if (own(given, 'clientId') !== undefined) return undefined;
  if (typeof given.clientSecret === 'string' && !given.clientSecret.trim()) {
    throw invalidInput('The client secret is empty.', 'Paste it again.');
  }
  const { client } = held.secret;
  return { clientId: own(client, 'clientId'), algorithm: own(client, 'algorithm'), ...given };
}
