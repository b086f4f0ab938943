import { isOAuthType } from '../config/credential-kinds.js';
import type { Context } from '../context/context.js';
import type { Warning } from '../system/errors.js';
import { removeCredential } from './manage.js';
import { agentsIn, type OtherAgents, usesOf } from './usage.js';

export interface RemovedCredential {
  /** The agents that used it, and now lack it. */
  agents: string[];
  /** Whether its provider has revoked the OAuth grant. */
  revoked: boolean;
  warnings: Warning[];
}

/** Removes a credential even if it is in use, and ends its grant at the provider. */
export async function removeAndRevoke(
  context: Context,
  id: string,
  others?: OtherAgents,
): Promise<RemovedCredential> {
  const agents = agentsIn(await usesOf(context, id, others));
  const removed = await removeCredential(context, id);
  if (!removed || !isOAuthType(removed.type)) return { agents, revoked: false, warnings: [] };
  const { revokeGrant } = await import('./oauth/revoke.js');
  return { agents, ...(await revokeGrant(context, removed)) };
}
