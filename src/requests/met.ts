import { sameType } from '../config/credential-kinds.js';
import type { Context } from '../context/context.js';
import type { Credential } from '../context/credential.js';
import { isPersonal } from '../context/credential.js';
import type { CredentialQuestion } from '../context/questions.js';
import { isBound } from '../credentials/binding.js';
import { requireCredential } from '../credentials/manage.js';
import { isOwn } from '../credentials/own.js';
import { agentsWith } from '../credentials/usage.js';
import { variablesIn } from '../credentials/variables.js';
import { codeOf } from '../system/errors.js';
import { own } from '../system/json.js';
import { answerRequest, pendingRequests, targetOf } from './requests.js';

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
  const met = (await pendingRequests(context)).filter(
    (each) => each.kind === 'credential' && meets(context, credential, each),
  );
  const agents = new Set([...(await agentsWith(context, id)), ...met.map(({ agent }) => agent)]);
  for (const request of met) {
    // With several agents, nothing says whose account it is meant to be.
    const isMeant =
      agents.size === 1 ||
      isPersonal(id) ||
      request.agent === context.agent ||
      own(request, 'replace') === id;
    if (!isMeant) continue;
    await answerRequest(context, request.id, { credentialId: id }).catch((error) => {
      if (!['unknown_request', 'already_answered'].includes(codeOf(error) ?? '')) throw error;
    });
  }
}
