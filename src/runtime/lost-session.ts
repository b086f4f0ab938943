import { rpcErrorOf, toFailure } from '../mcp/diagnose.js';
import type { Session } from '../mcp/session.js';
import { ignore, within } from '../system/async.js';
import type { PatchbayError } from '../system/errors.js';

// What the official SDK answers, with HTTP 404, for a session that it does not know.
const SESSION_NOT_FOUND = -32001;

/** Whether the server refused a request because it no longer knows the session. */
export async function isSessionLost(failure: PatchbayError, session: Session): Promise<boolean> {
  const { peer, settings } = session;
  const { status } = failure.details;
  const rpcCode = rpcErrorOf(failure)?.code;
  if (!peer.hasSession || status === 429 || (status ?? rpcCode) === undefined) return false;
  if (status === 404 && (rpcCode === undefined || rpcCode === SESSION_NOT_FOUND)) return true;

  // Servers say it with any status or code, which can also be how they report a tool that ran and
  // failed. The session is the cause only if a request that worked before is now refused alike.
  const refusal = await within(peer.request('tools/list', {}), settings.timeoutMs).then(
    ignore,
    (error) => toFailure(error, settings),
  );
  return refusal?.details.status === status && rpcErrorOf(refusal)?.code === rpcCode;
}

/** A gateway's 502 may come after the request has run. Any other refusal of a session comes first. */
export function isSafeToRepeat({ details: { status = 200 }, message }: PatchbayError): boolean {
  return status < 500 || /session/i.test(message);
}
