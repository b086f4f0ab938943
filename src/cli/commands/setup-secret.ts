// Takes a new secret for an entry, tries it, and stores it.

import { ENVIRONMENT, isOAuthType } from '../../config/credential-kinds.js';
import type { ServerEntry } from '../../config/entry.js';
import { EACH_USER, isRemote } from '../../config/entry.js';
import type { Context } from '../../context/context.js';
import type { Credential } from '../../context/credential.js';
import { bindingOf } from '../../credentials/binding.js';
import {
  addCredential,
  bindCredential,
  giveId,
  replaceCredential,
} from '../../credentials/manage.js';
import { mergeSecrets } from '../../credentials/next-secret.js';
import { parseSecret } from '../../credentials/secret.js';
import {
  assertKnownVariables,
  declaredVariables,
  lackingVariables,
  parseVariables,
  unsetVariables,
  variablesToAskFor,
} from '../../credentials/variables.js';
import { typeToAskFor } from '../../policy/own-credential.js';
import { answerRequestsMetBy } from '../../requests/met.js';
import { codeOf, invalidInput } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import type { Cli } from '../cli.js';
import { safe } from '../output.js';
import { explained } from '../wording.js';
import { trySecret } from './credentials-try.js';

/** `old` gets the new value, so that the person is not left with two. */
interface Slot {
  context: Context;
  entry: ServerEntry;
  old?: Credential;
}

const MOST_TRIES = 3;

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
  const { context, entry, old } = slot;
  const whole = type === ENVIRONMENT ? wholeVariables(slot, given) : undefined;
  const untried = isOAuthType(type)
    ? undefined
    : await trySecret(context, entry, { type, secret: whole ?? parseSecret(type, given) });
  const secret = whole ?? given;
  const fresh = { type, secret, name: entry.name, personal: entry.credential === EACH_USER };
  const { id } = old
    ? await replaceCredential(context, old.id, { secret })
    : await addCredential(context, fresh, bindingOf(entry));
  await settle(slot, id);
  return untried;
}

async function storeTyped(slot: Slot, type: string): Promise<string | undefined> {
  const { promptSecret } = await import('../ask.js');
  const { log } = await import('../prompts.js');
  const variables = variablesToAskFor(slot.entry, slot.old?.secret);
  for (let tries = 1; ; tries++) {
    try {
      return await store(slot, type, await promptSecret({ credentialType: type, variables }));
    } catch (error) {
      const isTypo = ['auth_rejected', 'invalid_input'].includes(codeOf(error) ?? '');
      if (!isTypo || tries === MOST_TRIES) throw error;
      log.warn(safe(explained(error)));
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
    const { logIn } = await import('../login.js');
    const whose = old
      ? { credentialId: old.id }
      : { name: entry.name, personal: entry.credential === EACH_USER };
    await settle(slot, (await logIn(cli, { url: entry.url, ...whose })).id);
    return undefined;
  }
  if (process.stdin.isTTY) return storeTyped(slot, type);
  const wanted = variablesToAskFor(entry, old?.secret).join(', ') || 'its secret';
  throw invalidInput(
    'Nothing came on stdin.',
    `Pipe ${wanted} in. In CI, check that the secret is set and that this job may read it.`,
  );
}
