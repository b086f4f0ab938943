// A stored credential is someone's account, so a model does not pick one for its agent.

import type { ServerEntry } from '../config/entry.js';
import type { Context } from '../context/context.js';
import type { Binding, CredentialInfo } from '../context/credential.js';
import { isPersonal } from '../context/credential.js';
import { bindingOf, showBinding } from '../credentials/binding.js';
import { showAgent } from '../credentials/holders.js';
import { agentsWith, asCandidate } from '../credentials/usage.js';
import { labelOfCandidate } from '../requests/candidate-label.js';
import type { Consent } from '../requests/consent.js';
import { hasUnmetRequest } from '../requests/requests.js';
import { quote } from '../system/text.js';

/** Whether the agent may have this credential for that server with nobody asked. */
export async function isFreeToUse(context: Context, id: string, target: Binding): Promise<boolean> {
  const agents = isPersonal(id) ? [] : await agentsWith(context, id);
  if (agents.includes(context.agent)) return true;
  return agents.length === 0 && !(await hasUnmetRequest(context, target));
}

/** What a model needs before it gives this entry a credential whose id it has written. */
export async function useConsent(
  context: Context,
  entry: ServerEntry,
  credential: CredentialInfo,
): Promise<Consent | undefined> {
  const binding = bindingOf(entry);
  // `@user` is whoever runs the agent, as themselves.
  if (
    !context.trust.model ||
    isPersonal(credential.id) ||
    (await isFreeToUse(context, credential.id, binding))
  )
    return undefined;
  const label = labelOfCandidate(await asCandidate(context, credential));
  return {
    action: 'bind',
    subject: ['use', credential.id, binding],
    summary: `let this agent use the stored credential ${quote(credential.name)}`,
    message: `Let ${showAgent(context.agent)} use the credential ${label} for ${showBinding(binding)}?`,
  };
}
