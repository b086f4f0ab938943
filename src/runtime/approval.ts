import type { Context } from '../context/context.js';
import {
  openRequestOnce,
  takeReply,
  waitingFor,
  whose,
  withdrawRequests,
} from '../requests/requests.js';
import { defineTable } from '../store/records.js';
import { unlessCancelled } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import { stringifyExact } from '../system/exact-json.js';
import { fingerprint } from '../system/json.js';
import { onPause } from '../system/pause.js';
import { emit } from '../system/report.js';
import { quote, showInvisible } from '../system/text.js';

export interface ApprovalRequest {
  server: string;
  /** The server's own name for the tool. */
  tool: string;
  /** The name that the model used. */
  name: string;
  arguments: unknown;
}

/** `'later'` stores a request, and the same call goes through once that is approved. */
export type Approve = (request: ApprovalRequest) => boolean | 'later' | Promise<boolean | 'later'>;

const usedApprovals = defineTable<object>('used-approval');
const USED_FOR_MS = 30 * 24 * 3600_000;

function declined(why: string): PatchbayError {
  return new PatchbayError('declined', `${why} It was not run.`);
}

/** Uses up the answer that waits for this call, if there is one. */
async function isApproved(
  context: Context,
  call: unknown,
  { server, tool }: ApprovalRequest,
): Promise<boolean> {
  const reply = await takeReply(context, call);
  if (!reply) return false;
  const approved = !('skipped' in reply);
  emit(context, { type: 'tool.approval', server, tool, approved, via: 'request' });
  if (!approved) throw declined('The person declined this call.');
  return true;
}

/** The arguments are whole and have nothing hidden, since a yes covers all of them. */
export function approvalMessage({ server, tool, arguments: args }: ApprovalRequest): string {
  return `Run ${quote(tool)} of ${quote(server)} with ${showInvisible(stringifyExact(args))}?`;
}

async function waitForApproval(
  context: Context,
  call: unknown,
  asked: ApprovalRequest,
): Promise<never> {
  const { server, tool, arguments: args } = asked;
  const message = approvalMessage(asked);
  const question = { kind: 'approval', message, server, tool, arguments: args } as const;
  const request = await openRequestOnce(context, call, question);
  throw new PatchbayError('approval_required', 'This call needs approval, and was not run yet.', {
    ...waitingFor(request),
  });
}

/** Of all who bring the same approval from a framework, in any process, one gets past this. */
async function useUp(context: Context, approvalId: string): Promise<void> {
  const id = fingerprint([whose(context), approvalId]);
  const isFirst = await usedApprovals(context).put(id, {}, { ifVersion: null, ttlMs: USED_FOR_MS });
  if (!isFirst) {
    const message = 'This approval has been used already, so the call was made earlier.';
    throw new PatchbayError('declined', `${message} It was not repeated. Do not make it again.`);
  }
  // A paused call starts again, and brings the same yes.
  onPause(() => usedApprovals(context).put(id, null));
}

/** Returns when the call may run, this once. `call` is all that an approval is bound to. */
export async function requireApproval(
  context: Context,
  call: unknown,
  request: ApprovalRequest,
  { approve, approvalId, signal }: { approve?: Approve; approvalId?: string; signal: AbortSignal },
): Promise<void> {
  if (await isApproved(context, call, request)) return;
  // The callback gets a copy, so that what is sent is what was validated.
  const asking = () => approve?.({ ...request, arguments: structuredClone(request.arguments) });
  const answer = approve ? await unlessCancelled(asking, signal) : 'later';
  if (answer === 'later') {
    if (!(await isApproved(context, call, request))) await waitForApproval(context, call, request);
    return;
  }
  const { server, tool } = request;
  const approved = answer === true;
  emit(context, { type: 'tool.approval', server, tool, approved, via: 'callback' });
  // A request from an earlier try would let the call run a second time.
  await withdrawRequests(context, call);
  if (!approved) throw declined('The person declined this call.');
  if (approvalId !== undefined) await useUp(context, approvalId);
}
