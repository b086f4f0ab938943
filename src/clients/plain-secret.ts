import { placesOfSecrets } from '../config/plain-secret.js';
import type { Portable } from './formats/client.js';

/** Whether a header or a variable holds a secret as text. An import moves those into the vault. */
export function hasSecretValue({ env, headers }: Portable): boolean {
  return placesOfSecrets({ env, headers }).length > 0;
}

/** Whether a client's entry holds a secret as text, anywhere. */
export function hasPlainSecret(server: Portable): boolean {
  return placesOfSecrets(server).length > 0;
}
