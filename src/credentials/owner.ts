import type { CredentialStore } from '../context/credential.js';
import { isPersonal } from '../context/credential.js';
import { PatchbayError } from '../system/errors.js';
import { fingerprint } from '../system/json.js';

// A personal credential's id says whose it is. So it stays personal in any vault, also in a host's
// that drops fields it does not know.

export interface Owner {
  scope: string;
  /** Absent for the owner of the home. */
  user?: string;
}

/** What the ids of this user's own credentials start with. */
export function personalPrefix({ scope, user }: Owner): string {
  return `cred_u${fingerprint([scope, user ?? null]).slice(0, 24)}_`;
}

/** The vault without any other user's credentials. */
export function visibleTo(owner: Owner, vault: CredentialStore): CredentialStore {
  return showing(vault, (id) => !isPersonal(id) || id.startsWith(personalPrefix(owner)));
}

/** The vault without the shared ones either. */
export function onlyOwn(owner: Owner, vault: CredentialStore): CredentialStore {
  return showing(vault, (id) => id.startsWith(personalPrefix(owner)));
}

function showing(vault: CredentialStore, isVisible: (id: string) => boolean): CredentialStore {
  function assertVisible(id: string): void {
    if (!isVisible(id))
      throw new PatchbayError('unknown_credential', "That credential is not this user's own.");
  }
  return {
    async list() {
      const visible = (await vault.list()).filter(({ id }) => isVisible(id));
      return visible.map((info) => (isPersonal(info.id) ? { ...info, personal: true } : info));
    },
    get: async (id) => (isVisible(id) ? vault.get(id) : undefined),
    async save(credential) {
      assertVisible(credential.id);
      await vault.save(credential);
    },
    async remove(id) {
      assertVisible(id);
      await vault.remove(id);
    },
  };
}
