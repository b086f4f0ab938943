import type { JsonObject } from '../system/json.js';

/**
 * Where a credential may be sent: an origin with a path, a bundle, or the hash of a whole command.
 */
export type Binding = { url: string } | { bundle: string } | { command: string; label?: string };

export interface CredentialInfo {
  id: string;
  name: string;
  type: string;
  bindings: Binding[];
  /** When a person last set the value. A change here makes earlier verifications stop counting. */
  updatedAt?: string;
  /** It belongs to the caller's user, and no other can see it. */
  personal?: boolean;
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

export function infoOf({ id, name, type, bindings, updatedAt }: CredentialInfo): CredentialInfo {
  return { id, name, type, bindings, updatedAt, ...(isPersonal(id) && { personal: true }) };
}

/** See `owner.ts`. */
export function isPersonal(id: string): boolean {
  return /^cred_u[0-9a-f]{24}_/.test(id);
}

/** What a provider needs beyond the standard. Kept with the credential, and never a model's. */
export interface LoginSettings {
  /** Added to the login URL, such as Auth0's `audience`. */
  authParams?: Record<string, string>;
  /** `false` sends no `resource`, and `true` always sends it. */
  resource?: boolean;
  /** The provider to log in at, in place of the one that the server advertises. */
  issuer?: string;
  /** Takes the place of a loopback redirect's host. */
  redirectHost?: 'localhost' | '127.0.0.1';
}

/** A client that the host has registered with a server's provider. */
export interface RegisteredClient extends LoginSettings {
  clientId: string;
  clientSecret?: string;
}

export interface OAuthOptions {
  /** What a provider's consent page calls a client that we register. Default: `mcp-patchbay`. */
  clientName?: string;
  /** By the server's URL. They serve every login there that brings no client of its own. */
  clients?: Record<string, RegisteredClient>;
}
