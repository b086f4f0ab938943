// How a new value relates to the one that a credential holds.

import { ENVIRONMENT, isOAuthType } from '../config/credential-kinds.js';
import { toHeaders } from '../config/credential-parsing.js';
import type { Credential } from '../context/credential.js';
import { invalidInput } from '../system/errors.js';
import { isObject, type JsonObject, own, parseJsonOr } from '../system/json.js';
import { notSecretOf } from './secret.js';

const HEADERS = 'httpMultipleHeadersAuth';

type Held = Pick<Credential, 'type' | 'secret'>;

/** The variables or the headers of a secret. A header's name is the same in any case. */
function partsOf({ type, secret }: Held): Map<string, { name: string; value: unknown }> {
  if (type === HEADERS) {
    try {
      return new Map(toHeaders(secret).map((header) => [header.name.toLowerCase(), header]));
    } catch {
      return new Map(); // A host's vault may hold anything, and replacing it is the way to mend it.
    }
  }
  const variables = type === ENVIRONMENT && isObject(secret.variables) ? secret.variables : {};
  return new Map(Object.entries(variables).map(([name, value]) => [name, { name, value }]));
}

/** The names of the variables or headers that `after` no longer has. */
export function erasedParts(before: Held, after: Held): string[] {
  const kept = partsOf(after);
  return [...partsOf(before)].filter(([key]) => !kept.has(key)).map(([, { name }]) => name);
}

export function mergeSecrets(held: Held, secret: JsonObject): JsonObject {
  const given = partsOf({ ...held, secret });
  const values = [...new Map([...partsOf(held), ...given]).values()];
  if (held.type === HEADERS) return { headers: { values } };
  if (held.type === ENVIRONMENT) {
    const variables = Object.fromEntries(values.map(({ name, value }) => [name, value]));
    // A value that is given anew is a secret, unless it is marked anew.
    const kept = notSecretOf(held).filter((name) => !given.has(name));
    const notSecret = [...kept, ...notSecretOf({ secret })];
    return notSecret.length > 0 ? { variables, notSecret } : { variables };
  }
  throw invalidInput(
    `Only variables and headers can be merged, and this is of type ${held.type}.`,
    'Replace its whole value.',
  );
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
