import type { Scoped } from '../store/records.js';
import { defineTable } from '../store/records.js';

/** How servers last received each credential. Kept outside the vault, which may be the host's. */
export const credentialStates = defineTable<{ rejected: boolean; wantedScope?: string }>(
  'credential-state',
);

export async function isRejected(where: Scoped, id: string): Promise<boolean> {
  return (await credentialStates(where).get(id))?.data.rejected === true;
}
