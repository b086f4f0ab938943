// How a new value relates to the one that a credential holds.

import type { MachineSecret } from '../config/credential-kinds.js';
import { ENVIRONMENT, isOAuthType, kindOf, MACHINE_SECRETS } from '../config/credential-kinds.js';
import { toHeaders } from '../config/credential-parsing.js';
import type { Credential } from '../context/credential.js';
import { invalidInput } from '../system/errors.js';
import { compact, isObject, type JsonObject, own, parseJsonOr } from '../system/json.js';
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
  return isOAuthType(type) && ['client_credentials', 'jwt_bearer'].includes(String(secret.grant));
}

/** What a machine's client gets anew when it is given a value alone. */
export function machineSecretOf(held: Held): MachineSecret | undefined {
  if (!isMachineClient(held)) return undefined;
  const { identityProvider, assertion, client } = held.secret;
  if (identityProvider) return 'idToken';
  if (assertion) return 'assertion';
  return own(client, 'privateKey') ? 'privateKey' : 'clientSecret';
}

/** What a form needs to ask for a new value. It leaves out Basic's user, which may be the key. */
export function outlineOf(held: Held): { names: string[]; machineSecret?: MachineSecret } {
  const { type } = kindOf(held.type);
  if (type === HEADERS || type === ENVIRONMENT) {
    return { names: [...partsOf(held).values()].map(({ name }) => name) };
  }
  const { name } = held.secret;
  return { names: typeof name === 'string' ? [name] : [], machineSecret: machineSecretOf(held) };
}

/** For a machine's client that is given only a part anew: the whole client with it. */
export function rotatedClient(held: Held, input: unknown): JsonObject | undefined {
  const usual = machineSecretOf(held);
  if (!usual) return undefined;
  const parsed = typeof input === 'string' ? parseJsonOr(input.trim()) : input;
  const isFields = isObject(parsed) && !('env' in parsed);
  const given: JsonObject = isFields ? parsed : { [usual]: isObject(parsed) ? parsed : input };
  if (own(given, 'clientId') !== undefined) return undefined;
  for (const [part, noun] of Object.entries(MACHINE_SECRETS)) {
    const value = given[part];
    if (typeof value === 'string' && !value.trim()) {
      throw invalidInput(`The ${noun} is empty.`, 'Paste it again.');
    }
  }
  const { client, assertion, identityProvider } = held.secret;
  const has = (...keys: string[]): boolean => keys.some((key) => given[key] !== undefined);
  const kept: JsonObject = {
    clientId: own(client, 'clientId'),
    algorithm: own(client, 'algorithm'),
  };
  if (!has(usual, 'clientSecret', 'privateKey', 'assertion', 'identityProvider')) {
    throw invalidInput(`No new ${MACHINE_SECRETS[usual]} was given.`, 'Paste it alone.');
  }
  if (!has('clientSecret', 'privateKey')) {
    kept.clientSecret = own(client, 'clientSecret');
    kept.privateKey = own(client, 'privateKey');
  }
  // A provider that is given takes nothing over, or the old one's secrets could be sent to it.
  if (!has('assertion', 'identityProvider')) {
    kept.assertion = assertion;
    if (isObject(identityProvider)) {
      kept.identityProvider = { ...identityProvider, ...compact({ idToken: given.idToken }) };
    }
  }
  return { ...kept, ...given };
}
