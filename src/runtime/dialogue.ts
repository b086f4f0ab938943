// A server's questions during one call. When the person answers later, the call is stopped. Made
// again, it gets each answer once, and only for the very question that the person saw.

import { AsyncResource } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../context/context.js';
import type { ElicitationQuestion, PersonRequest, Reply } from '../context/questions.js';
import { acceptAnswer } from '../requests/answers.js';
import {
  draftRequest,
  findRequest,
  openRequestOnce,
  takeAnswer,
  takeReply,
  waitingFor,
  withdrawRequests,
} from '../requests/requests.js';
import { randomId } from '../store/records.js';
import { ignore, lazy } from '../system/async.js';
import { codeOf, PatchbayError } from '../system/errors.js';
import { parseHttpUrl } from '../system/fetch.js';
import type { JsonObject } from '../system/json.js';
import { compact, fingerprint, isObject, own } from '../system/json.js';
import { withoutPauses } from '../system/pause.js';
import { cleanText } from '../system/text.js';

type Answers = [question: string, result: JsonObject][];

/** What is kept with a request, for the call to go on. */
interface Progress {
  answers: Answers;
  asked: string;
  /** In 2026-07-28: the round that it was stopped in, and the questions of its first one. */
  round?: { first: string; result: JsonObject; isLater: boolean };
}

export interface Dialogue {
  /** Throws `input_required` while an answer to this call is still to come. */
  assertAnswered(): Promise<void>;
  /** Throws `input_required` when the answer comes later. */
  answer(method: string, params: JsonObject, signal: AbortSignal): Promise<JsonObject>;
  /** For a request that may be another call's. It gives only an answer that comes at once. */
  answerAtOnce(
    method: string,
    params: JsonObject,
    signal: AbortSignal,
  ): Promise<JsonObject | undefined>;
  /** The round to answer: this one, or the later one in which the call was stopped. */
  beginRound(result: JsonObject): Promise<JsonObject>;
  /** The call starts again, and gets the answers so far once more. */
  rewind(): void;
  timesAnswered(): number;
}

export interface Setting extends Pick<ElicitationQuestion, 'server' | 'tool' | 'arguments'> {
  /** All that an answer is bound to. It is worked out only when needed. */
  call(): unknown;
  secrets(): string[];
  /** Answers what is no question for the person, or one that a client of `run` shows itself. */
  delegate(
    method: string,
    params: JsonObject,
    signal: AbortSignal,
  ): Promise<JsonObject> | undefined;
}

const LONGEST_MESSAGE = 2000;
const DECLINE = { action: 'decline' };
/** The person has said that they are done with a page, so the server should soon agree. */
const VISITED_PATIENCE_MS = 15_000;
const POLL_MS = 1000;

/** A page's address is new each time, apart from its origin. */
function identityOf({ message, requestedSchema, url }: JsonObject): string {
  const origin = parseHttpUrl(String(url))?.origin;
  return fingerprint(origin ? [message, undefined, origin] : [message, requestedSchema]);
}

function toResult(reply: Reply): JsonObject {
  if ('content' in reply) return { action: 'accept', content: reply.content };
  return 'approved' in reply ? { action: 'accept' } : DECLINE;
}

/** The page's address is for the person. A model gets only the request's id. */
function inputRequired(request: PersonRequest): PatchbayError {
  const message = 'The server has a question for the person, so the call was stopped.';
  return new PatchbayError('input_required', message, waitingFor(request));
}

export function startDialogue(context: Context, setting: Setting): Dialogue {
  const { server, tool, delegate } = setting;
  const waiting = (): unknown => ['input', setting.call()];
  // A question arrives on a stream of its own. Frameworks find their run through the caller's.
  const caller = new AsyncResource('patchbay.ask');
  /** From before the call was stopped, and not used yet. */
  let unused: Answers = [];
  let used: Answers = [];
  let round: Progress['round'];
  let timesAnswered = 0;
  /** Until when a page that is asked for again counts as still open. */
  const openPages = new Map<string, number>();

  const resume = lazy(async () => {
    const taken = await takeAnswer(context, waiting());
    const open = taken ? undefined : await findRequest(context, waiting());
    if (open) throw inputRequired(open);
    if (!taken) return undefined;
    const { answers, asked, round } = taken.note as Progress;
    // 0.2.0 stored them as an object.
    const earlier = Array.isArray(answers) ? answers : (Object.entries(answers) as Answers);
    unused = [...earlier, [asked, toResult(taken.reply)]];
    return round;
  });

  function toQuestion(params: JsonObject): ElicitationQuestion | undefined {
    const schema = isObject(params.requestedSchema) ? params.requestedSchema : undefined;
    const pageUrl = parseHttpUrl(String(params.url))?.href;
    if (!(schema ?? pageUrl)) return undefined;
    const message = cleanText(String(params.message ?? ''), LONGEST_MESSAGE, setting.secrets());
    return compact({ kind: 'elicitation', message, server, schema, pageUrl });
  }

  async function askHost(draft: PersonRequest): Promise<JsonObject | undefined> {
    const given = (await context.ask?.(draft)) ?? 'later';
    if (given === 'later') return undefined;
    const reply = await acceptAnswer(context, draft, given).catch(ignore);
    return reply ? toResult(reply) : DECLINE;
  }

  async function askOrStop(general: ElicitationQuestion, asked: string): Promise<JsonObject> {
    const question = compact({ ...general, tool, arguments: setting.arguments });
    const draft = draftRequest(context, waiting(), question);
    const result = await caller.runInAsyncScope(() => askHost(draft));
    if (result) return result;
    const note: Progress = { answers: used, asked, round };
    throw inputRequired(
      await openRequestOnce(context, waiting(), question, { id: draft.id, note }),
    );
  }

  async function answerQuestion(params: JsonObject): Promise<JsonObject> {
    const question = toQuestion(params);
    if (!question) return DECLINE;
    const asked = identityOf(params);
    if (Date.now() < (openPages.get(asked) ?? 0)) return { action: 'accept' };
    await resume();
    const at = unused.findIndex(([known]) => known === asked);
    const stored = at < 0 ? undefined : unused.splice(at, 1)[0]?.[1];
    const result = stored ?? (await askOrStop(question, asked));
    used.push([asked, result]);
    timesAnswered++;
    if (!question.schema && result.action === 'accept') {
      openPages.set(asked, stored ? Date.now() + VISITED_PATIENCE_MS : Infinity);
    }
    return result;
  }

  return {
    assertAnswered: () => resume().then(ignore),
    answer: (method, params, signal) => delegate(method, params, signal) ?? answerQuestion(params),
    async answerAtOnce(method, params, signal) {
      const delegated = delegate(method, params, signal);
      if (delegated) return delegated;
      const question = toQuestion(params);
      if (!question) return DECLINE;
      const draft = draftRequest(context, waiting(), question);
      return caller.runInAsyncScope(() => withoutPauses(() => askHost(draft)));
    },
    async beginRound(given) {
      const questions = Object.values(given.inputRequests ?? {}).map((each) => own(each, 'params'));
      const first = round?.first ?? fingerprint(questions.filter(isObject).map(identityOf));
      const stopped = round ? undefined : await resume();
      const goesOn = stopped?.first === first && stopped.isLater;
      round = { first, result: goesOn ? stopped.result : given, isLater: Boolean(round || goesOn) };
      used = [];
      return round.result;
    },
    rewind() {
      unused = [...used, ...unused];
      used = [];
      round = undefined;
      openPages.clear();
    },
    timesAnswered: () => timesAnswered,
  };
}

/** A question outside any call can stop none, so the server is kept waiting for its answer. */
export async function answerOutsideCalls(
  context: Context,
  setting: Omit<Setting, 'call'>,
  [method, params, signal]: Parameters<Dialogue['answer']>,
): Promise<JsonObject> {
  const id = randomId('');
  const dialogue = startDialogue(context, { ...setting, call: () => id });
  try {
    return await dialogue.answer(method, params, signal);
  } catch (error) {
    if (codeOf(error) !== 'input_required') throw error;
    for (const until = Date.now() + context.requestTtlMs; Date.now() < until; ) {
      await sleep(POLL_MS, undefined, { signal, ref: false });
      const reply = await takeReply(context, ['input', id]);
      if (reply) return toResult(reply);
    }
    return { action: 'cancel' };
  } finally {
    if (signal.aborted) await withdrawRequests(context, ['input', id]).catch(ignore);
  }
}
