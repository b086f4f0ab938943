import type { Context } from '../context/context.js';
import type { PersonRequest } from '../context/questions.js';
import type { Taken } from '../requests/requests.js';
import {
  answerRequest,
  getRequest,
  giveBack,
  openRequestOnce,
  takeAnswer,
  waitingFor,
  whose,
  withdrawRequests,
} from '../requests/requests.js';
import { defineTable } from '../store/records.js';
import { ignore, unlessCancelled } from '../system/async.js';
import { codeOf, PatchbayError } from '../system/errors.js';
import { stringifyExact } from '../system/exact-json.js';
import { fingerprint } from '../system/json.js';
import { isPausing, onPause } from '../system/pause.js';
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

/** How one call gets its yes, unless a stored one waits for it. */
export interface Approving {
  approve?: Approve;
  /** Names the yes that `approve` gives, so that it counts once. */
  approvalId?: string;
  /** A framework's id for the call. The yes that it is resumed with answers what it paused for. */
  callId?: string;
  /** The framework has the person's yes, and `approve` is not asked. */
  resumed?: boolean;
}

/** A call that needs approval. */
export interface Guarded {
  context: Context;
  /** All that an approval is bound to. */
  call: unknown;
  asked: ApprovalRequest;
}

const usedApprovals = defineTable<{ user?: string }>('used-approval');
/** The request that a framework's pause stands for. It outlasts that request. */
const pauses = defineTable<{ call: string; requestId: string; user?: string }>('pause');
const KEPT_MS = 30 * 24 * 3600_000;

const pauseId = (context: Context, callId: string): string =>
  fingerprint([whose(context), context.session, callId]);

function declined(): PatchbayError {
  return new PatchbayError('declined', 'The person declined this call. It was not run.');
}

function usedAlready(): PatchbayError {
  const message = 'This approval has been used already, so the call was made earlier.';
  return new PatchbayError('declined', `${message} It was not repeated. Do not make it again.`);
}

/** The arguments are whole and have nothing hidden, since a yes covers all of them. */
export function approvalMessage({ server, tool, arguments: args }: ApprovalRequest): string {
  return `Run ${quote(tool)} of ${quote(server)} with ${showInvisible(stringifyExact(args))}?`;
}

function openApproval({ context, call, asked }: Guarded): Promise<PersonRequest> {
  const { server, tool, arguments: args } = asked;
  const message = approvalMessage(asked);
  return openRequestOnce(context, call, {
    kind: 'approval',
    message,
    server,
    tool,
    arguments: args,
  });
}

/** Stores the request that a framework is about to show. False if it has its answer already. */
export async function pauseFor(guarded: Guarded, callId: string): Promise<boolean> {
  const { context, call } = guarded;
  const { id: requestId, status } = await openApproval(guarded);
  const pause = { call: fingerprint(call), requestId, user: context.user };
  await pauses(context).put(pauseId(context, callId), pause, { ttlMs: KEPT_MS });
  return status === 'pending';
}

function emitOutcome(
  context: Context,
  { server, tool }: Pick<ApprovalRequest, 'server' | 'tool'>,
  { id: requestId, answeredBy, answeredAt }: Pick<Taken, 'id' | 'answeredBy' | 'answeredAt'>,
  outcome: { approved: boolean; via: 'callback' | 'request' },
): void {
  emit(context, {
    type: 'tool.approval',
    server,
    tool,
    ...outcome,
    requestId,
    answeredBy,
    answeredAt,
  });
}

/** Gives `undefined` where another answer came first. */
function answerNow(
  context: Context,
  id: string,
  approved: boolean,
): Promise<PersonRequest | undefined> {
  return answerRequest(context, id, { approved }, true).catch((error) => {
    if (!['already_answered', 'unknown_request'].includes(codeOf(error) ?? '')) throw error;
    return undefined;
  });
}

/** The person has said no at a framework's pause. */
export async function declinePause(context: Context, callId: string): Promise<void> {
  const pause = await pauses(context).get(pauseId(context, callId));
  const request = pause && (await answerNow(context, pause.data.requestId, false));
  if (request?.kind !== 'approval') return;
  emitOutcome(context, request, request, { approved: false, via: 'callback' });
}

/**
 * Returns when the call may run, this once. The stored request is the only way to that: a callback
 * or a framework's pause just answers it. `onRequest` gets its id, also for a no.
 */
export async function requireApproval(
  guarded: Guarded,
  { approve, approvalId, callId, resumed }: Approving,
  signal: AbortSignal,
  onRequest: (id: string) => void,
): Promise<void> {
  const { context, call, asked } = guarded;
  const yesId = approvalId === undefined ? undefined : fingerprint([whose(context), approvalId]);

  /** Of all who bring the same yes from a framework, in any process, one gets true. */
  const spend = async (): Promise<boolean> =>
    !yesId ||
    usedApprovals(context).put(yesId, { user: context.user }, { ifVersion: null, ttlMs: KEPT_MS });

  function conclude(
    answered: Parameters<typeof emitOutcome>[2],
    approved: boolean,
    via: 'callback' | 'request',
  ): true {
    onRequest(answered.id);
    emitOutcome(context, asked, answered, { approved, via });
    if (!approved) throw declined();
    // A call that a framework pauses starts again, and goes the same way to its yes.
    onPause(async () => {
      await giveBack(context, answered.id, via === 'callback');
      if (yesId) await usedApprovals(context).put(yesId, null);
    });
    return true;
  }

  async function takeStored(): Promise<boolean> {
    const taken = await takeAnswer(context, call);
    if (taken) await spend();
    return taken !== undefined && conclude(taken, !('skipped' in taken.reply), 'request');
  }

  /** The pause that this call is resumed from. Throws if its request was settled elsewhere. */
  async function resumedFrom(): Promise<{ call: string } | undefined> {
    if (!yesId) return undefined;
    if (await usedApprovals(context).get(yesId)) throw usedAlready();
    const pause = callId ? (await pauses(context).get(pauseId(context, callId)))?.data : undefined;
    const shown = pause && (await getRequest(context, pause.requestId).catch(ignore));
    if (shown && shown.status !== 'pending')
      throw shown.status === 'declined' ? declined() : usedAlready();
    return pause;
  }

  async function askCallback(): Promise<boolean | 'later'> {
    // It gets a copy, so that what is sent is what was validated.
    const asking = () => approve?.({ ...asked, arguments: structuredClone(asked.arguments) });
    if (!approve) return 'later';
    return unlessCancelled(asking, signal).then(
      (answer) => (answer === 'later' ? answer : answer === true),
      async (error) => {
        if (!isPausing()) await withdrawRequests(context, call);
        throw error;
      },
    );
  }

  if (await takeStored()) return;
  const pause = await resumedFrom();
  let request = await openApproval(guarded);
  if (callId && !yesId) await pauseFor(guarded, callId);
  const given = resumed ? pause !== undefined || 'later' : await askCallback();
  // The person said yes to another call, as when the server's address has changed since.
  const answer = given === true && pause && pause.call !== fingerprint(call) ? 'later' : given;
  if (answer === 'later') {
    if (await takeStored()) return;
    const message = 'This call needs approval, and was not run yet.';
    throw new PatchbayError('approval_required', message, waitingFor(request));
  }
  if (answer && !(await spend())) {
    await withdrawRequests(context, call);
    throw usedAlready();
  }
  // Equal calls that run side by side share a request, but each has its own answer.
  for (; ; request = await openApproval(guarded)) {
    const answered = await answerNow(context, request.id, answer);
    if (answered ? conclude(answered, answer, 'callback') : await takeStored()) return;
  }
}
