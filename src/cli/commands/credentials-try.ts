import { stagedVault } from '../../clients/staged-vault.js';
import { isOAuthType } from '../../config/credential-kinds.js';
import type { ServerEntry } from '../../config/entry.js';
import type { Context } from '../../context/context.js';
import type { Credential } from '../../context/credential.js';
import { bindingOf } from '../../credentials/binding.js';
import { credentialStates } from '../../credentials/vault.js';
import { verifyConnection } from '../../mcp/verify/connection.js';
import { projectConsent } from '../../policy/start-consent.js';
import { randomId } from '../../store/records.js';
import { PatchbayError } from '../../system/errors.js';

/**
 * A command has no way to refuse a key but to exit. It may exit for other reasons too, so that
 * counts only where a person can try again.
 */
function refusalIn({ code, message }: PatchbayError): string | undefined {
  if (code === 'auth_rejected') return 'The server refused that secret, so it was not kept.';
  if (!process.stdin.isTTY || code !== 'spawn_failed' || !message.includes('exited with code'))
    return undefined;
  return `The server did not start with that secret, so it was not kept. ${message}`;
}

/**
 * Tries a secret before it is stored, since a mistyped one would count as set up. Throws
 * `auth_rejected` if the server refuses it. Where that could not be told, it gives the reason.
 */
export async function trySecret(
  context: Context,
  entry: ServerEntry,
  { type, secret }: Pick<Credential, 'type' | 'secret'>,
): Promise<string | undefined> {
  // A bundle lists its tools without its secrets, and a token would be fetched for nothing.
  if (entry.transport === 'bundle' || isOAuthType(type)) return undefined;
  if (await projectConsent(context, entry)) {
    return 'It was not tried, since its command is not agreed to.';
  }
  const id = randomId('cred_');
  const trial = { id, name: entry.name, type, secret, bindings: [bindingOf(entry)] };
  const credentials = stagedVault(context.credentials, new Map([[id, trial]]));
  try {
    const tried = { ...entry, credential: id };
    await verifyConnection({ ...context, credentials }, tried, { remember: false });
    return undefined;
  } catch (error) {
    if (!(error instanceof PatchbayError) || error.code === 'cancelled') throw error;
    const refusal = refusalIn(error);
    if (refusal) throw new PatchbayError('auth_rejected', refusal);
    return `It could not be tried. ${error.message}`;
  } finally {
    await credentialStates(context).put(id, null);
  }
}
