import { hasReference } from '../system/environment.js';
import { holdsSecret, secretsIn } from '../system/mask.js';
import type { Portable } from './formats/client.js';

/** Whether a header or a variable holds a secret as text. An import moves those into the vault. */
export function hasSecretValue({ env, headers }: Portable): boolean {
  return Object.entries({ ...env, ...headers }).some(
    ([name, value]) => value !== '' && !hasReference(value) && holdsSecret(name, value),
  );
}

/** Whether a client's entry holds a secret as text, anywhere. */
export function hasPlainSecret(server: Portable): boolean {
  const { url, args } = server;
  return hasSecretValue(server) || secretsIn({ url, args }).length > 0;
}
