import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import { connectionKey } from '../config/servers.js';
import { assertAllowed } from '../context/allowed.js';
import type { Caller, Context } from '../context/context.js';
import type { ConnectionOptions, Verification } from '../mcp/verify/connection.js';
import { verifyConnection, verifyUnlessRecent } from '../mcp/verify/connection.js';
import type { Consent } from '../requests/consent.js';
import { bindAsAgreed, describeAgreed, requireConsent } from '../requests/consent.js';
import { consentToBind } from './binding-consent.js';
import { changesCredentialHeaders, headerConsent } from './header-consent.js';
import { obtainOwnCredential } from './own-credential.js';
import { startConsents } from './start-consent.js';

/** Throws if connecting is not allowed, and otherwise gives the consents that it needs. */
export async function permit(
  context: Caller,
  entry: ServerEntry,
  configured: readonly ServerEntry[],
): Promise<Consent[]> {
  const isSame = (other: ServerEntry): boolean =>
    other.name === entry.name && connectionKey(other) === connectionKey(entry);
  await assertAllowed(context, entry, configured.some(isSame));
  const consents = await startConsents(context, entry, configured);
  if (context.trust.model && isRemote(entry) && changesCredentialHeaders(entry, configured)) {
    consents.push(headerConsent(entry, configured));
  }
  const previous = configured.find(({ name }) => name === entry.name);
  const binding = await consentToBind(context, entry, previous);
  return binding ? [...consents, binding] : consents;
}

/**
 * Checks what the caller may do, gets any consent, and verifies. `configured` are the agent's
 * present entries. With `reuse`, a recent verification will do.
 */
export async function verifyEntry(
  context: Context,
  entry: ServerEntry,
  {
    configured = [],
    reuse,
    ...options
  }: ConnectionOptions & { configured?: readonly ServerEntry[]; reuse?: boolean } = {},
): Promise<Verification> {
  const consents = await permit(context, entry, configured);
  await requireConsent(context, consents);
  await bindAsAgreed(context, consents);
  await obtainOwnCredential(context, entry);
  const verification = await (reuse ? verifyUnlessRecent : verifyConnection)(
    context,
    entry,
    options,
  );
  return { ...verification, consented: describeAgreed(consents) };
}
