import type { ErrorDetails } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import { emit } from '../system/report.js';
import { quote } from '../system/text.js';
import type { Caller } from './context.js';
import type { ServerAddress } from './policy.js';

/** Tells the host of a denial, and gives the error for it. */
export function policyDenied(
  context: Caller,
  { server, tools }: { server?: string; tools?: string[] },
  message: string,
  details: ErrorDetails = {},
): PatchbayError {
  emit(context, { type: 'policy.deny', server, tools, reason: message });
  const next = details.hint ? undefined : ({ do: 'askOperator' } as const);
  return new PatchbayError('policy_denied', message, { next, ...details });
}

/**
 * Throws if the operator's policy denies this server. `isConfigured` says that it stands in the
 * config as it is, so that a model has not chosen its name.
 */
export async function assertAllowed(
  context: Caller,
  server: ServerAddress,
  isConfigured = false,
): Promise<void> {
  const { namesAdmit, model } = context.trust;
  const denial = (await context.policy()).denial(server, namesAdmit && (isConfigured || !model));
  if (!denial) return;
  const what = server.name === undefined ? 'This server' : `The server ${quote(server.name)}`;
  throw policyDenied(context, { server: server.name }, `${what} ${denial}.`);
}
