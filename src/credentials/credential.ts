import type { Scoped } from '../store/records.js';
import type { NetworkPolicy } from '../system/guard.js';
import type { JsonObject } from '../system/json.js';
import type { Limits } from '../system/limits.js';
import type { Keyring } from './keyring.js';

/** Where a credential may be sent: an origin with a path, a bundle, or the hash of a whole command. */
export type Binding = { url: string } | { bundle: string } | { command: string; label?: string };

export interface CredentialInfo {
  id: string;
  name: string;
  type: string;
  bindings: Binding[];
  /** When a person last set the value. A change here makes earlier verifications stop counting. */
  updatedAt?: string;
}

export interface Credential extends CredentialInfo {
  /** Its shape depends on `type`; see docs/credentials.md. */
  secret: JsonObject;
}

/** One scope's credentials. A host implements this over its own vault. */
export interface CredentialStore {
  list(): Promise<CredentialInfo[]>;
  get(id: string): Promise<Credential | undefined>;
  /** Creates or replaces. Also called when a binding is added or an OAuth token is refreshed. */
  save(credential: Credential): Promise<void>;
  remove(id: string): Promise<void>;
}

/** On whose behalf something is done. A model that works for a tenant has the limits of both. */
export interface Trust {
  model: boolean;
  tenant: boolean;
}

export interface CredentialContext extends Scoped {
  credentials: CredentialStore;
  keyring: Keyring;
  trust: Trust;
  network: NetworkPolicy;
  limits: Limits;
}

export function infoOf({ id, name, type, bindings, updatedAt }: CredentialInfo): CredentialInfo {
  return { id, name, type, bindings, updatedAt };
}
