import type { Core } from './core.js';
import type { Owner } from './credentials/owner.js';
import { personalPrefix } from './credentials/owner.js';
import { allRecords } from './store/records.js';
import type { Removal, Removed } from './store/remove.js';
import { removeRecords } from './store/remove.js';
import { type DumpedRecord, type RecordKey, type Store, SYSTEM_SCOPE } from './store/store.js';
import { own, parseJsonOr } from './system/json.js';

const fieldOf = ({ value }: DumpedRecord, field: string): unknown =>
  own(own(parseJsonOr(value), 'data'), field);

/** Logins and bundle tokens are kept outside the scopes, and name theirs. */
const scopeOf = (record: DumpedRecord): unknown =>
  record.scope === SYSTEM_SCOPE ? fieldOf(record, 'scope') : record.scope;

/**
 * All that belongs to a scope, or to one user in it. No kind is named, so that a new one is not
 * missed: a user's record has a field `user`, or the id of one of their credentials.
 */
async function recordsOf(store: Store, owner: Owner): Promise<RecordKey[]> {
  const prefix = personalPrefix(owner);
  const keys: RecordKey[] = [];
  for await (const record of allRecords(store)) {
    const { scope, kind, id } = record;
    if (scopeOf(record) !== owner.scope) continue;
    const isTheirs =
      owner.user === undefined ||
      // An agent's id is anyone's choice.
      (kind !== 'agent' && id.startsWith(prefix)) ||
      fieldOf(record, 'user') === owner.user;
    if (isTheirs) keys.push({ scope, kind, id });
  }
  return keys;
}

/** Deletes what belongs to a user, or to a whole scope where the owner has no user. */
export async function eraseOwner(core: Core, owner: Owner, options: Removal): Promise<Removed> {
  // Reading the trail stores the entries that wait, which would otherwise outlast the erasure.
  await core.audit(owner.scope, { limit: 1 });
  return removeRecords(core.store, await recordsOf(core.store, owner), options);
}
