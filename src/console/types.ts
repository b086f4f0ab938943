// The contract's types, under the console's names.
import type * as api from '../http/client/contract.js';

export type {
  AgentReport as Report,
  PatchOperation as Operation,
  Revision,
} from '../http/client/contract.js';

type Keys<T> = T extends unknown ? keyof T : never;
type ValueAt<T, Key> = T extends unknown ? T[Key & keyof T] : never;
/** A union as one type, in which what only some members have is optional. */
type Merged<T> = Pick<T, keyof T> & { [Key in Exclude<Keys<T>, keyof T>]?: ValueAt<T, Key> };

export type Entry = Omit<Merged<api.ServerEntry>, 'transport'> & { transport?: string };
/** A search result, or what the console makes of a pasted URL. */
export type Found = Partial<Omit<api.SearchResult, 'transport'>> &
  Pick<Entry, 'transport'> &
  Pick<api.SearchResult, 'name' | 'title' | 'description' | 'source'>;
export type Restrictions = Pick<Entry, 'toolFilter' | 'approval'>;
export type Verified = Extract<api.VerifyResult, { ok: true }>;
export type Failure = Extract<api.VerifyResult, { ok: false }>;
export type Tool = Verified['tools'][number];
export type Health = api.AgentReport['servers'][number];
export type Credential = api.CredentialPage['credentials'][number];
export type PersonRequest = Merged<api.PersonRequest>;

/** What a credential form needs to know. */
export type Need = { credentialType: string } & Pick<
  PersonRequest,
  'serverUrl' | 'proposed' | 'headerName' | 'variables' | 'candidates'
>;

export type Effect = NonNullable<api.Written['effects']>[number];
