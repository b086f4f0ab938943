import { placesOfSecrets } from '../config/plain-secret.js';
import type { Portable } from './formats/client.js';

/** Whether a client's entry holds a secret as text, anywhere. */
export function hasPlainSecret(server: Portable): boolean {
  return placesOfSecrets(server).length > 0;
}
