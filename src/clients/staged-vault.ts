import type { Credential, CredentialStore } from '../context/credential.js';

/** The vault, with each new credential held back in `held`, where `list` does not show it. */
export function stagedVault(
  vault: CredentialStore,
  held: Map<string, Credential>,
): CredentialStore {
  return {
    list: () => vault.list(),
    remove: (id) => vault.remove(id),
    get: async (id) => held.get(id) ?? vault.get(id),
    async save(credential) {
      // A login of the person's own may be refreshed.
      if (await vault.get(credential.id)) return vault.save(credential);
      held.set(credential.id, credential);
    },
  };
}
