import { rpcErrorOf } from '../mcp/diagnose.js';
import type { Session } from '../mcp/session.js';
import { ignore, within } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';

// What the official SDK answers, with HTTP 404, for a session that it does not know.
const SESSION_NOT_FOUND = -32001;

/**
 * Whether the server refused a call only because it no longer knows the session. Nothing has run
 * then, so the call is safe to repeat.
 */
export async function isSessionLost(failure: PatchbayError, session: Session): Promise<boolean> {
  const { transport, settings } = session;
  const { status } = failure.details;
  if (!transport.hasSession || (status !== 400 && status !== 404)) return false;
  const rpcCode = rpcErrorOf(failure)?.code;
  if (status === 404 && (rpcCode === undefined || rpcCode === SESSION_NOT_FOUND)) return true;

  // Many servers say it in their own way, which can also be how they report a tool that ran and
  // failed. The session is the cause only if a request that worked before is now refused alike.
  const listing = transport.request('tools/list', {}, false);
  const refusal = await within(listing, settings.timeoutMs).then(ignore, (error) => error);
  if (!(refusal instanceof PatchbayError)) return false;
  return refusal.details.status === status && rpcErrorOf(refusal)?.code === rpcCode;
}
