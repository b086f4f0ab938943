import type { ServerEntry } from '../config/entry.js';
import type { Context } from '../context/context.js';
import { permit } from '../policy/permit.js';
import { notAgreed } from '../policy/start-consent.js';
import type { Consent } from '../requests/consent.js';

/**
 * Throws if the entry is not allowed at all. Otherwise it gives a check that throws while the entry
 * lacks a consent, for which a running agent does not ask.
 */
export async function consentCheck(
  context: Context,
  entry: ServerEntry,
): Promise<() => Promise<void>> {
  const lacking = async (): Promise<Consent | undefined> =>
    (await permit(context, entry, [entry]))[0];
  // A project's consent is to a bundle's files, which a pull can change at any time.
  const canLapse = entry.transport === 'bundle' && context.projectRoot !== undefined;
  let consent = await lacking();
  return async () => {
    if (consent || canLapse) consent = await lacking();
    if (consent) throw notAgreed(consent, entry.name);
  };
}
