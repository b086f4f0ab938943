import { stagedVault } from '../clients/staged-vault.js';
import { ENVIRONMENT, isOAuthType } from '../config/credential-kinds.js';
import type { ServerEntry } from '../config/entry.js';
import { EACH_USER, isRemote } from '../config/entry.js';
import type { Context } from '../context/context.js';
import type { Credential } from '../context/credential.js';
import { bindingOf } from '../credentials/binding.js';
import { addCredential, bindCredential, giveId, replaceCredential } from '../credentials/manage.js';
import { mergeSecrets } from '../credentials/next-secret.js';
import { parseSecret } from '../credentials/secret.js';
import {
  assertKnownVariables,
  declaredVariables,
  lackingVariables,
  parseVariables,
  unsetVariables,
  variablesToAskFor,
} from '../credentials/variables.js';
import { credentialStates } from '../credentials/vault.js';
import { verifyConnection } from '../mcp/verify/connection.js';
import { typeToAskFor } from '../policy/own-credential.js';
import { projectConsent } from '../policy/start-consent.js';
import { answerRequestsMetBy } from '../requests/met.js';
import { randomId } from '../store/records.js';
import { codeOf, invalidInput, PatchbayError } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { own } from '../system/json.js';
import { promptSecret } from './ask.js';
import type { Cli } from './cli.js';
import * as prompts from './prompts.js';
import { explained } from './wording.js';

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

/** Whose credential it is to be. With `credentialId`, that one gets the new value. */
export interface Holder {
  personal?: boolean;
  credentialId?: string;
}

/** Gives the credential's id. */
export async function saveSecret(
  context: Context,
  entry: ServerEntry,
  { type, secret, personal, credentialId }: Holder & { type: string; secret: unknown },
): Promise<string> {
  const { id } = credentialId
    ? await replaceCredential(context, credentialId, { secret })
    : await addCredential(context, { type, name: entry.name, personal, secret }, bindingOf(entry));
  return id;
}

/** Gives the credential's id. */
export async function logInAt(cli: Cli, entry: ServerEntry, holder: Holder): Promise<string> {
  const { logIn } = await import('./login.js');
  const name = holder.credentialId ? undefined : entry.name;
  return (await logIn(cli, { url: String(own(entry, 'url')), name, ...holder })).id;
}

/** `old` gets the new value, so that the person is not left with two. */
interface Slot {
  context: Context;
  entry: ServerEntry;
  old?: Credential;
}

const MOST_TRIES = 3;

const holderOf = ({ entry, old }: Slot): Holder =>
  old ? { credentialId: old.id } : { personal: entry.credential === EACH_USER };

function wholeVariables({ entry, old }: Slot, given: unknown): JsonObject {
  const parsed = parseVariables(given, variablesToAskFor(entry, old?.secret));
  assertKnownVariables(entry, parsed);
  const secret = old ? mergeSecrets(old, parsed) : parsed;
  // One that the entry only refers to may come from the environment when it runs.
  const referred = unsetVariables(entry).filter((name) => !declaredVariables(entry).includes(name));
  const lacking = lackingVariables(entry, secret).find((name) => !referred.includes(name));
  if (!lacking) return secret;
  throw invalidInput(`${lacking} is missing or empty.`, 'Give one NAME=value a line.');
}

/** Binds it, and gives it the id that the file names. */
async function settle({ context, entry, old }: Slot, stored: string): Promise<void> {
  const id = old || entry.credential === EACH_USER ? stored : (entry.credential ?? stored);
  if (id !== stored) await giveId(context, stored, id);
  await bindCredential(context, id, bindingOf(entry));
  await answerRequestsMetBy(context, id);
}

async function store(slot: Slot, type: string, given: unknown): Promise<string | undefined> {
  const { context, entry } = slot;
  const whole = type === ENVIRONMENT ? wholeVariables(slot, given) : undefined;
  const untried = isOAuthType(type)
    ? undefined
    : await trySecret(context, entry, { type, secret: whole ?? parseSecret(type, given) });
  await settle(
    slot,
    await saveSecret(context, entry, { ...holderOf(slot), type, secret: whole ?? given }),
  );
  return untried;
}

async function storeTyped(slot: Slot, type: string): Promise<string | undefined> {
  const variables = variablesToAskFor(slot.entry, slot.old?.secret);
  for (let tries = 1; ; tries++) {
    try {
      return await store(slot, type, await promptSecret({ credentialType: type, variables }));
    } catch (error) {
      const isTypo = ['auth_rejected', 'invalid_input'].includes(codeOf(error) ?? '');
      if (!isTypo || tries === MOST_TRIES) throw error;
      await prompts.log('warn', explained(error));
    }
  }
}

/** Stores what is piped in, typed, or comes of a login. Gives why it is untried, if it is. */
export async function obtainSecret(
  cli: Cli,
  slot: Slot,
  piped: string | undefined,
): Promise<string | undefined> {
  const { context, entry, old } = slot;
  const type = old?.type ?? (await typeToAskFor(context, entry));
  if (piped) return store(slot, type, piped);
  if (isRemote(entry) && isOAuthType(type)) {
    await settle(slot, await logInAt(cli, entry, holderOf(slot)));
    return undefined;
  }
  if (process.stdin.isTTY) return storeTyped(slot, type);
  const wanted = variablesToAskFor(entry, old?.secret).join(', ') || 'its secret';
  throw invalidInput(
    'Nothing came on stdin.',
    `Pipe ${wanted} in. In CI, check that the secret is set and that this job may read it.`,
  );
}
