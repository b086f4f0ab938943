// What a client's file was before its entries were replaced. It may hold the only copy of a key.

import { isOAuthType } from '../config/credential-kinds.js';
import type { ServerEntry } from '../config/entry.js';
import { connectionKey } from '../config/identity.js';
import type { Context } from '../context/context.js';
import { credentialIdOf } from '../credentials/own.js';
import type { Sealed } from '../store/keyring.js';
import { defineTable } from '../store/records.js';
import { fingerprint } from '../system/json.js';
import { realPath } from '../system/paths.js';

export interface Original {
  /** The whole file, in base64. */
  bytes: string;
  /** By the agent's name for each: its key in the file, and a hash of what the agent then had. */
  taken: Record<string, { key: string; state: string }>;
}

const records = defineTable<Sealed<Original[]>>('client-original');
const idOf = (file: string): string => fingerprint(realPath(file));
const labelOf = (file: string): string => `The original of a client's file\n${idOf(file)}`;

/** Changes when the entry or its secret does. */
export async function stateOfEntry(context: Context, entry: ServerEntry): Promise<string> {
  const id = await credentialIdOf(context, entry);
  const credential = id ? await context.credentials.get(id) : undefined;
  const secret = credential && !isOAuthType(credential.type) ? credential.secret : undefined;
  return fingerprint([
    connectionKey({ ...entry, credential: undefined }),
    entry.toolFilter,
    entry.approval,
    entry.hide,
    secret,
  ]);
}

/** Oldest first. */
export async function originalsOf(context: Context, file: string): Promise<Original[]> {
  const record = await records(context).get(idOf(file));
  return record ? context.keyring.open(record.data, labelOf(file)) : [];
}

export async function keepOriginal(
  context: Context,
  file: string,
  bytes: Buffer,
  replaced: [ServerEntry, key: string][],
): Promise<void> {
  const taken: Original['taken'] = {};
  for (const [entry, key] of replaced)
    taken[entry.name] = { key, state: await stateOfEntry(context, entry) };
  const all = [...(await originalsOf(context, file)), { bytes: bytes.toString('base64'), taken }];
  await records(context).put(idOf(file), await context.keyring.seal(all, labelOf(file)));
}
