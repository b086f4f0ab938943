import type { Context } from '../context/context.js';
import type { Binding } from '../context/credential.js';
import { whose } from '../requests/requests.js';
import { defineTable } from '../store/records.js';
import { fingerprint } from '../system/json.js';

/** A server that the model has just looked at. */
export interface Seen {
  name: string;
  binding: Binding;
  credentialType?: string;
  headerName?: string;
  variables?: string[];
}

const recent = defineTable<Seen[]>('recent');
const RECENT_MS = 3600_000;
const MOST = 30;

/** What the agent's latest searches and verifications were about, the latest first. */
export async function recentServers(context: Context): Promise<Seen[]> {
  return (await recent(context).get(fingerprint(whose(context))))?.data ?? [];
}

/** Lets `ask_credential` propose a URL to a model that gives none. */
export async function noteServers(context: Context, servers: readonly Seen[]): Promise<void> {
  if (servers.length === 0) return;
  const all = [...servers, ...(await recentServers(context))].slice(0, MOST);
  await recent(context).put(fingerprint(whose(context)), all, { ttlMs: RECENT_MS });
}
