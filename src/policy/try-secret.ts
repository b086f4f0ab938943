import { isOAuthType } from '../config/credential-kinds.js';
import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import { parseEntry } from '../config/schema.js';
import { validEntries } from '../config/servers.js';
import type { App, Context } from '../context/context.js';
import type { Credential } from '../context/credential.js';
import { modelFor } from '../context/trust.js';
import { bindingOf, identityOf } from '../credentials/binding.js';
import { credentialStates } from '../credentials/vault.js';
import { verifyConnection } from '../mcp/verify/connection.js';
import { randomId } from '../store/records.js';
import { ignore } from '../system/async.js';
import { codeOf, invalidInput, PatchbayError } from '../system/errors.js';
import { projectConsent } from './start-consent.js';

/**
 * A command has no way to refuse a key but to exit. It may exit for other reasons too, so that
 * counts only where a person can try again.
 */
function refusalIn({ code, message }: PatchbayError, mayRetry: boolean): string | undefined {
  if (code === 'auth_rejected') return 'The server refused that secret, so it was not kept.';
  if (!mayRetry || code !== 'spawn_failed' || !message.includes('exited with code'))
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
  mayRetry = false,
): Promise<string | undefined> {
  // A bundle lists its tools without its secrets, and a token would be fetched for nothing.
  if (entry.transport === 'bundle' || isOAuthType(type)) return undefined;
  if (await projectConsent(context, entry)) {
    return 'It was not tried, since its command is not agreed to.';
  }
  const id = randomId('cred_');
  const trial = { id, name: entry.name, type, secret, bindings: [bindingOf(entry)] };
  const credentials = { ...context.credentials, get: async () => trial };
  try {
    const tried = { ...entry, credential: id };
    await verifyConnection({ ...context, credentials }, tried, { remember: false });
    return undefined;
  } catch (error) {
    if (!(error instanceof PatchbayError) || error.code === 'cancelled') throw error;
    const refusal = refusalIn(error, mayRetry);
    if (refusal) throw new PatchbayError('auth_rejected', refusal);
    return `It could not be tried. ${error.message}`;
  } finally {
    await credentialStates(context).put(id, null);
  }
}

/** For a secret that answers a request. A refusal leaves that open, to be answered again. */
export const tryAnswer: App['trySecret'] = async (context, target, credential) => {
  const entries = validEntries((await context.config.read().catch(ignore)) ?? {});
  const configured = entries.find((each) => identityOf(bindingOf(each)) === identityOf(target));
  const entry =
    configured ??
    ('url' in target ? parseEntry({ name: 'server', url: target.url }).entry : undefined);
  if (!entry) return;
  // An address that is not in the config is a model's choice, so it is reached as a model would.
  const trust = configured ? context.trust : modelFor(context.trust);
  if (!isRemote(entry) && !trust.usesHost) return;
  await trySecret({ ...context, trust, onEvent: undefined }, entry, credential).catch((error) => {
    throw codeOf(error) === 'auth_rejected'
      ? invalidInput(error.message, 'Check it, and give it again.')
      : error;
  });
};
