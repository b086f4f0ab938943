import {
  type CredentialInfo,
  type CredentialStore,
  infoOf,
  isPersonal,
} from '../context/credential.js';
import type { Keyring, Sealed } from '../store/keyring.js';
import { exclusively } from '../store/lease.js';
import type { Scoped, Table } from '../store/records.js';
import { defineTable } from '../store/records.js';
import type { Store } from '../store/store.js';
import { canonicalJson, type JsonObject } from '../system/json.js';
import type { Owner } from './owner.js';
import { personalPrefix } from './owner.js';

type Stored = CredentialInfo & { secret: Sealed<JsonObject> };

const shared = defineTable<Stored>('credential');
// Apart, so that listing one user's does not read those of thousands.
const personal = defineTable<Stored>('personal-credential');

/** The built-in credential store: names and bindings in the clear, values sealed. */
export function createVault(where: Scoped & Owner, keyring: Keyring): CredentialStore {
  const tableOf = (id: string): Table<Stored> => (isPersonal(id) ? personal : shared)(where);
  // The bindings are part of the label, so that editing them in the database cannot send a secret
  // elsewhere.
  const label = ({ id, bindings }: CredentialInfo): string =>
    `credential ${id}\n${canonicalJson([where.scope, bindings])}`;
  return {
    async list() {
      await keyring.check();
      const own = personal(where).list({ prefix: personalPrefix(where) });
      const records = await Promise.all([shared(where).list(), own]);
      return records.flat().map(({ data }) => infoOf(data));
    },
    async get(id) {
      const data = (await tableOf(id).get(id))?.data;
      return data && { ...infoOf(data), secret: await keyring.open(data.secret, label(data)) };
    },
    async save(credential) {
      const secret = await keyring.seal(credential.secret, label(credential));
      await tableOf(credential.id).put(credential.id, { ...infoOf(credential), secret });
    },
    async remove(id) {
      await tableOf(id).put(id, null);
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
  const scopes = await Promise.all(
    ['credential', 'personal-credential'].map((kind) => store.scopes(kind)),
  );
  for (const scope of new Set(scopes.flat())) {
    const vault = createVault({ store, scope }, keyring);
    const records = await Promise.all(
      [shared, personal].map((table) => table({ store, scope }).list()),
    );
    for (const { id } of records.flat()) {
      await exclusively({ store, scope }, id, async () => {
        const credential = await vault.get(id);
        if (credential) await vault.save(credential);
      });
      total++;
    }
  }
  return total;
}

/** How servers last received each credential. Kept outside the vault, which may be the host's. */
export const credentialStates = defineTable<{ rejected: boolean; wantedScope?: string }>(
  'credential-state',
);

export async function isRejected(where: Scoped, id: string): Promise<boolean> {
  return (await credentialStates(where).get(id))?.data.rejected === true;
}
