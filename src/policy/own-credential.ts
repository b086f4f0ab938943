import type { ServerEntry } from '../config/entry.js';
import { EACH_USER } from '../config/entry.js';
import type { Context } from '../context/context.js';
import type { CredentialQuestion } from '../context/questions.js';
import { bindingOf, showBinding } from '../credentials/binding.js';
import { credentialIdOf, lacksOwn, ownsHome, typeWantedBy } from '../credentials/own.js';
import { neededVariables } from '../credentials/variables.js';
import { verifyConnection } from '../mcp/verify/connection.js';
import {
  askPerson,
  openRequest,
  openRequestOnce,
  takeReply,
  waitingFor,
} from '../requests/requests.js';
import { ignore } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import { hostFailure } from '../system/report.js';

/** An entry that was written by hand may not say. Then the server is asked, as a stranger. */
export async function typeToAskFor(context: Context, entry: ServerEntry): Promise<string> {
  const stated = typeWantedBy(entry);
  if (stated) return stated;
  const anonymous = { ...entry, credential: undefined };
  const refusal = await verifyConnection(context, anonymous, { remember: false }).then(
    ignore,
    hostFailure,
  );
  return refusal?.details.credentialType ?? 'httpBearerAuth';
}

async function questionFor(context: Context, entry: ServerEntry): Promise<CredentialQuestion> {
  const binding = bindingOf(entry);
  const credentialType = await typeToAskFor(context, entry);
  const variables = neededVariables(entry);
  return {
    kind: 'credential',
    message: `Your own credential (${credentialType}) for ${showBinding(binding)}`,
    credentialType,
    personal: true,
    ...('url' in binding ? { serverUrl: binding.url } : { binding }),
    ...(variables.length > 0 && { variables }),
    candidates: [],
  };
}

/**
 * The entry with the caller's own credential in place of `@user`. A person who has none is asked.
 * Until they answer, this throws `auth_required` with the request's id.
 */
export async function obtainOwnCredential<Entry extends ServerEntry>(
  context: Context,
  entry: Entry,
): Promise<Entry> {
  if (entry.credential !== EACH_USER) return entry;
  const held = await credentialIdOf(context, entry);
  if (held) return { ...entry, credential: held };
  if (context.user === undefined && !ownsHome(context)) {
    throw lacksOwn(entry, { hint: 'The host must say which user this is.' });
  }
  const question = await questionFor(context, entry);
  const call = ['own credential', bindingOf(entry), question.credentialType];
  const outcome = await askPerson(context, call, question);
  const given = await credentialIdOf(context, entry);
  if (given) return { ...entry, credential: given };
  // After a refusal, or an answer whose credential is gone again, there is still a way to log in.
  const request =
    'pending' in outcome ? outcome.pending : await openRequest(context, call, question);
  const { credentialType } = question;
  throw lacksOwn(entry, { ...waitingFor(request), credentialType });
}

/** When a server refuses a person's own credential, the failure gets a request for a new one. */
export async function withWayToLogIn(
  context: Context,
  entry: ServerEntry,
  failure: unknown,
): Promise<unknown> {
  if (entry.credential !== EACH_USER) return failure;
  if (!(failure instanceof PatchbayError) || failure.code !== 'auth_rejected') return failure;
  const replace = await credentialIdOf(context, entry);
  const call = ['own credential again', replace];
  // An answer from an earlier time has been tried by now.
  await takeReply(context, call);
  const request = await openRequestOnce(context, call, {
    ...(await questionFor(context, entry)),
    replace,
  });
  const details = { ...failure.details, ...waitingFor(request) };
  return new PatchbayError(failure.code, failure.message, details);
}
