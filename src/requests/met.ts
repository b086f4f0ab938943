import { sameType } from '../config/credential-kinds.js';
import type { Context } from '../context/context.js';
import type { Binding, Credential } from '../context/credential.js';
import type { CredentialQuestion } from '../context/questions.js';
import { isBound } from '../credentials/binding.js';
import { requireCredential } from '../credentials/manage.js';
import { isOwn } from '../credentials/own.js';
import { variablesIn } from '../credentials/variables.js';
import { codeOf } from '../system/errors.js';
import { answerRequest, pendingRequests } from './requests.js';

/** Where the credential that is asked for will go, if that is known. */
export function targetOf({ binding, serverUrl }: CredentialQuestion): Binding | undefined {
  return binding ?? (serverUrl ? { url: serverUrl } : undefined);
}

function meets(context: Context, credential: Credential, question: CredentialQuestion): boolean {
  const { credentialType, personal, proposed, replace, variables = [] } = question;
  const target = targetOf(question);
  if (!target || proposed || !isBound(credential, target)) return false;
  if (replace && replace !== credential.id) return false;
  if (personal && !isOwn(context, credential)) return false;
  const held = variablesIn(credential.secret);
  return (
    sameType(credential.type, credentialType) && variables.every((name) => held.includes(name))
  );
}

/** A person who has just given a credential in another way has answered what asked for it. */
export async function answerRequestsMetBy(context: Context, id: string): Promise<void> {
  const credential = await requireCredential(context, id);
  for (const request of await pendingRequests(context)) {
    if (request.kind !== 'credential' || !meets(context, credential, request)) continue;
    await answerRequest(context, request.id, { credentialId: id }).catch((error) => {
      if (!['unknown_request', 'already_answered'].includes(codeOf(error) ?? '')) throw error;
    });
  }
}
