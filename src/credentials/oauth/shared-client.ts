import { OAuthError, refreshAuthorization } from '@modelcontextprotocol/client';
import type { Context } from '../../context/context.js';
import type { Sealed } from '../../store/keyring.js';
import { exclusively } from '../../store/lease.js';
import { defineTable } from '../../store/records.js';
import { ignore } from '../../system/async.js';
import type { Http } from '../../system/fetch.js';
import { fingerprint } from '../../system/json.js';
import type { AuthorizationServer } from './discovery.js';
import { NotGranted } from './discovery.js';
import { asClient, type OAuthClient } from './tokens.js';

// A registration serves everyone in the scope, since providers limit how many they take.

const registrations = defineTable<{ client: Sealed<OAuthClient>; checkedAt: number }>(
  'oauth-client',
);
const UNUSED_MS = 180 * 24 * 60 * 60_000;
const TRUSTED_MS = 10 * 60_000;

export const isUnknownClient = (error: unknown): boolean =>
  (error instanceof OAuthError || error instanceof NotGranted) && error.code === 'invalid_client';

/**
 * A provider that has dropped a client shows an error page and never calls back. So the token
 * endpoint is asked first, with a token that it cannot know, to see which of the two it objects to.
 */
function isDropped(
  { fetch }: Http,
  server: AuthorizationServer,
  client: OAuthClient,
): Promise<boolean> {
  return refreshAuthorization(server.url, {
    ...asClient(client, server),
    refreshToken: 'none',
    fetchFn: fetch,
  }).then(() => false, isUnknownClient);
}

/** `terms` is all that a registration depends on, besides the provider. */
export function sharedClient(
  context: Context,
  { http, server, terms }: { http: Http; server: AuthorizationServer; terms: unknown },
  register: () => Promise<OAuthClient>,
): Promise<{ client: OAuthClient; registration: string }> {
  // The endpoint is part of it, so that a client's secret goes only where it has gone before.
  const id = fingerprint([server.url, server.metadata?.token_endpoint ?? null, terms]);
  const label = `OAuth client ${id}`;
  const table = registrations(context);
  return exclusively(context, id, async () => {
    const stored = (await table.get(id))?.data;
    // One that cannot be read costs no more than a new registration.
    const known = stored && (await context.keyring.open(stored.client, label).catch(ignore));
    if (known && Date.now() - stored.checkedAt < TRUSTED_MS)
      return { client: known, registration: id };
    const client = known && !(await isDropped(http, server, known)) ? known : await register();
    const data = { client: await context.keyring.seal(client, label), checkedAt: Date.now() };
    await table.put(id, data, { ttlMs: UNUSED_MS });
    return { client, registration: id };
  });
}

export async function forgetClient(context: Context, registration: string): Promise<void> {
  await registrations(context).put(registration, null);
}
