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
import { typeToAskFor } from '../policy/own-credential.js';
import { trySecret } from '../policy/try-secret.js';
import { answerRequestsMetBy } from '../requests/met.js';
import { codeOf, invalidInput } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { own } from '../system/json.js';
import { promptSecret } from './ask.js';
import type { Cli } from './cli.js';
import * as prompts from './prompts.js';
import { explained } from './wording.js';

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
    : await trySecret(
        context,
        entry,
        { type, secret: whole ?? parseSecret(type, given) },
        process.stdin.isTTY,
      );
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
