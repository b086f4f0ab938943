import { AsyncResource } from 'node:async_hooks';
import type { ElicitRequest, ElicitResult } from '@modelcontextprotocol/client';
import type { Context } from '../context/context.js';
import type { ElicitationQuestion, PersonRequest, Reply } from '../context/questions.js';
import { acceptAnswer } from '../requests/answers.js';
import {
  draftRequest,
  findRequest,
  openRequestOnce,
  takeAnswer,
  waitingFor,
} from '../requests/requests.js';
import { ignore, lazy } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import { parseHttpUrl } from '../system/fetch.js';
import { compact, fingerprint } from '../system/json.js';
import { withoutPauses } from '../system/pause.js';
import { cleanText } from '../system/text.js';

// A server's questions during a call. When the person answers later, the call is stopped. Made
// again, it gets the answers that have been given so far.

type Params = ElicitRequest['params'];
type Answers = Record<string, ElicitResult>;

/** What is kept with a request, for the call to go on. */
interface Progress {
  answers: Answers;
  asked: string;
  /** Whether the call had been approved. */
  approved?: boolean;
}

export interface Dialogue {
  /**
   * Whether this call was approved, and then stopped for an answer that has now been given. Of all
   * callers, one is told so. Throws `input_required` while the answer is still to come.
   */
  resumesApproved(): Promise<boolean>;
  /** Throws `input_required` when the answer comes later and the call `mayWait`. */
  answer(params: Params, mayWait: boolean): Promise<ElicitResult>;
}

const LONGEST_MESSAGE = 2000;
const DECLINE = { action: 'decline' } as const;

function toQuestion(
  server: string,
  params: Params,
  secrets: string[],
): ElicitationQuestion | undefined {
  const schema = 'requestedSchema' in params ? params.requestedSchema : undefined;
  const pageUrl = 'url' in params ? parseHttpUrl(params.url)?.href : undefined;
  if (!(schema ?? pageUrl)) return undefined;
  const message = cleanText(params.message, LONGEST_MESSAGE, secrets);
  return compact({ kind: 'elicitation', message, server, schema, pageUrl });
}

function toResult(reply: Reply): ElicitResult {
  if ('content' in reply)
    return { action: 'accept', content: reply.content as ElicitResult['content'] };
  return 'approved' in reply ? { action: 'accept' } : DECLINE;
}

/** The page's address is for the person. A model gets only the request's id. */
function inputRequired(request: PersonRequest): PatchbayError {
  const message = 'The server has a question for the person, so the call was stopped.';
  return new PatchbayError('input_required', message, {
    ...waitingFor(request),
  });
}

export function startDialogue(
  context: Context,
  call: () => unknown,
  server: { name: string; secrets(): string[] },
  isApproved = (): boolean => false,
): Dialogue {
  // Worked out only when it is needed, since most calls bring no question.
  const waiting = (): unknown => ['input', call()];

  // A question arrives on a stream of its own. Frameworks find their run through the caller's.
  const { ask: askHost } = context;
  const caller = new AsyncResource('patchbay.ask');
  const ask =
    askHost &&
    ((request: PersonRequest, mayWait: boolean) =>
      caller.runInAsyncScope(() =>
        mayWait ? askHost(request) : withoutPauses(() => askHost(request)),
      ));
  /** From before the call was stopped. */
  let answers: Answers = {};
  const givenNow: Answers = {};

  const resumesApproved = lazy(async () => {
    const taken = await takeAnswer(context, waiting());
    if (taken) {
      const progress = taken.note as Progress;
      answers = { ...progress.answers, [progress.asked]: toResult(taken.reply) };
      return progress.approved === true;
    }
    const open = await findRequest(context, waiting());
    if (open) throw inputRequired(open);
    return false;
  });

  async function answer(params: Params, mayWait: boolean): Promise<ElicitResult> {
    const question = toQuestion(server.name, params, server.secrets());
    if (!question) return DECLINE;
    if (mayWait) await resumesApproved();
    // A page's address is new each time.
    const asked = fingerprint([question.message, question.schema]);
    const known = answers[asked];
    if (known) return known;

    const draft = draftRequest(context, waiting(), question);
    const given = ask ? await ask(draft, mayWait) : 'later';
    if (given !== 'later') {
      const reply = await acceptAnswer(context, question, given).catch(ignore);
      const result = reply ? toResult(reply) : DECLINE;
      givenNow[asked] = result;
      return result;
    }
    if (!mayWait) return { action: 'cancel' };
    const note: Progress = { answers: { ...answers, ...givenNow }, asked, approved: isApproved() };
    throw inputRequired(
      await openRequestOnce(context, waiting(), question, { id: draft.id, note }),
    );
  }

  return { resumesApproved, answer };
}
