// A server that is told its tenant in a plain header may name its provider only when it gets that
// header. A login knows just the URL, so the entry's headers are looked up by it.

import { isRemote, type ServerEntry } from '../../config/entry.js';
import { validEntries } from '../../config/servers.js';
import type { Caller, Context } from '../../context/context.js';
import { defineTable } from '../../store/records.js';
import { ignore } from '../../system/async.js';
import { fingerprint } from '../../system/json.js';
import { identityOf } from '../binding.js';

export type PlainHeaders = Record<string, string>;

// An entry is verified before it is written, and its login comes in between.
const lastTried = defineTable<{ user?: string; headers: PlainHeaders }>('tried-headers');
const TRIED_MS = 3600_000;

const idOf = ({ user }: Caller, url: string): string =>
  fingerprint([user ?? null, identityOf({ url })]);

export async function noteHeaders(caller: Caller, entry: ServerEntry): Promise<void> {
  if (!isRemote(entry)) return;
  const { url, headers } = entry;
  const [table, id] = [lastTried(caller), idOf(caller, url)];
  if (headers) await table.put(id, { user: caller.user, headers }, { ttlMs: TRIED_MS });
  else if (await table.get(id)) await table.put(id, null);
}

/** Those with which this caller has just verified the server, or else those in the config. */
export async function headersAt(
  caller: Caller & Partial<Context>,
  url: string,
): Promise<PlainHeaders | undefined> {
  const tried = await lastTried(caller).get(idOf(caller, url));
  if (tried) return tried.data.headers;
  // A login works without a config, and so with a damaged one.
  const config = await caller.config?.read().catch(ignore);
  const remote = validEntries(config ?? {}).filter(isRemote);
  return remote.find((entry) => identityOf({ url: entry.url }) === identityOf({ url }))?.headers;
}

// A login cannot make a call to see what that needs, so the challenge to the last one is kept.
const challenges = defineTable<string>('call-challenge');
const CHALLENGE_MS = 24 * 3600_000;

export async function noteChallenge(
  caller: Caller,
  entry: ServerEntry,
  refusal: unknown,
): Promise<void> {
  const challenge = refusal instanceof Response && refusal.headers.get('www-authenticate');
  if (!challenge || !isRemote(entry)) return;
  await challenges(caller).put(idOf(caller, entry.url), challenge, { ttlMs: CHALLENGE_MS });
}

export async function challengeAt(caller: Caller, url: string): Promise<string | undefined> {
  return (await challenges(caller).get(idOf(caller, url)))?.data;
}
