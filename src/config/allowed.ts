import type { EventContext, PolicyContext } from '../context.js';
import type { ErrorDetails } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import { emit } from '../system/report.js';
import { quote } from '../system/text.js';

/** Tells the host of a denial, and gives the error for it. */
export function policyDenied(
  context: EventContext,
  { server, tools }: { server?: string; tools?: string[] },
  message: string,
  details: ErrorDetails = {},
): PatchbayError {
  emit(context, { type: 'policy.deny', server, tools, reason: message });
  const hint = 'Only the operator can change the policy. Tell the person.';
  return new PatchbayError('policy_denied', message, { hint, ...details });
}

/**
 * Throws if the operator's policy denies this server. `isConfigured` says that it stands in the
 * config as it is, so that a model has not chosen its name.
 */
export async function assertAllowed(
  context: PolicyContext,
  server: Parameters<Awaited<ReturnType<PolicyContext['policy']>>['denial']>[0],
  isConfigured = false,
): Promise<void> {
  const { namesAdmit, model } = context.trust;
  const denial = (await context.policy()).denial(server, namesAdmit && (isConfigured || !model));
  if (!denial) return;
  const what = server.name === undefined ? 'This server' : `The server ${quote(server.name)}`;
  throw policyDenied(context, { server: server.name }, `${what} ${denial}.`);
}
