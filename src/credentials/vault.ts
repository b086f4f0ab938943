import { exclusively } from '../store/lease.js';
import { defineTable, type Scoped } from '../store/records.js';
import type { Store } from '../store/store.js';
import { canonicalJson, type JsonObject } from '../system/json.js';
import { type CredentialInfo, type CredentialStore, infoOf } from './credential.js';
import type { Keyring, Sealed } from './keyring.js';

const stored = defineTable<CredentialInfo & { secret: Sealed<JsonObject> }>('credential');

/** The built-in credential store: names and bindings in the clear, values sealed. */
export function createVault(where: Scoped, keyring: Keyring): CredentialStore {
  const table = stored(where);
  // The bindings are part of the label, so that editing them in the database cannot send a secret
  // elsewhere.
  const label = ({ id, bindings }: CredentialInfo): string =>
    `credential ${id}\n${canonicalJson([where.scope, bindings])}`;
  return {
    async list() {
      await keyring.check();
      return (await table.list()).map(({ data }) => infoOf(data));
    },
    async get(id) {
      const data = (await table.get(id))?.data;
      return data && { ...infoOf(data), secret: await keyring.open(data.secret, label(data)) };
    },
    async save(credential) {
      const secret = await keyring.seal(credential.secret, label(credential));
      await table.put(credential.id, { ...infoOf(credential), secret });
    },
    async remove(id) {
      await table.put(id, null);
    },
  };
}

/**
 * Changes the key, then seals every scope's credentials anew. Safe to interrupt. Returns how many
 * there are.
 */
export async function rotateVaultKey(
  store: Store,
  keyring: Keyring,
  newKey?: string,
): Promise<number> {
  await keyring.rotate(newKey);
  let total = 0;
  for (const scope of await store.scopes('credential')) {
    const vault = createVault({ store, scope }, keyring);
    for (const { id } of await vault.list()) {
      await exclusively({ store, scope }, id, async () => {
        const credential = await vault.get(id);
        if (credential) await vault.save(credential);
      });
      total++;
    }
  }
  return total;
}
