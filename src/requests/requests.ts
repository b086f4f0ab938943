import type { Context } from '../context/context.js';
import type { Binding } from '../context/credential.js';
import type {
  Answer,
  CredentialQuestion,
  PersonRequest,
  Question,
  Reply,
} from '../context/questions.js';
import { identityOf, withMaskedBindings } from '../credentials/binding.js';
import { noteHolder } from '../credentials/holders.js';
import type { Sealed } from '../store/keyring.js';
import { exclusively } from '../store/lease.js';
import { defineTable, type Entry, randomId } from '../store/records.js';
import { unlessCancelled } from '../system/async.js';
import type { ErrorDetails } from '../system/errors.js';
import { codeOf, explain, invalidInput, PatchbayError } from '../system/errors.js';
import { compact, fingerprint, sameJson } from '../system/json.js';
import { maskSecrets } from '../system/mask.js';
import { emit } from '../system/report.js';
import { quote } from '../system/text.js';
import { acceptAnswer } from './answers.js';

interface StoredRequest {
  agent: string;
  user?: string;
  question: Sealed<Question>;
  createdAt: string;
  expiresAt: string;
  session?: string;
  reply?: Reply;
  answeredBy?: string;
  answeredAt?: string;
  /** The asking call's own record, which it gets back with the answer. */
  note?: unknown;
  /** Kept after delivery until it expires, so that a UI can still see how it ended. */
  delivered?: boolean;
}

export type Outcome = { pending: PersonRequest } | Reply;

const CALL_HASH_CHARS = 16;

const requests = defineTable<StoredRequest>('request');

function save(
  context: Context,
  { id, version }: Entry<StoredRequest>,
  data: StoredRequest,
): Promise<boolean> {
  return requests(context).put(id, data, {
    ifVersion: version,
    ttlMs: Date.parse(data.expiresAt) - Date.now(),
  });
}

function statusOf(reply: Reply | undefined): PersonRequest['status'] {
  if (!reply) return 'pending';
  return 'skipped' in reply ? 'declined' : 'answered';
}

function toolOf(question: Question): { server?: string; tool?: string } {
  return question.kind === 'approval' ? { server: question.server, tool: question.tool } : {};
}

async function toRequest(
  context: Context,
  { id, data }: Entry<StoredRequest>,
): Promise<PersonRequest> {
  const { agent, user, session, createdAt, expiresAt, reply, answeredBy, answeredAt } = data;
  return compact({
    ...(await context.keyring.open(data.question, `request ${id}`)),
    id,
    agent,
    user,
    session,
    status: statusOf(reply),
    answeredBy,
    answeredAt,
    createdAt,
    expiresAt,
    url: context.requestUrl?.(id),
    credentialId: reply && 'credentialId' in reply ? reply.credentialId : undefined,
  });
}

async function requireStored(context: Context, id: string): Promise<Entry<StoredRequest>> {
  const stored = await requests(context).get(id);
  if (stored && stored.data.user === context.user) return stored;
  throw new PatchbayError(
    'unknown_request',
    `There is no request ${quote(id)}. It may have expired.`,
    {
      hint: 'Make the call again that asked for it.',
    },
  );
}

export async function getRequest(context: Context, id: string): Promise<PersonRequest> {
  return toRequest(context, await requireStored(context, id));
}

/** Which user a request is put to, if it exists and has one. */
export async function userAsked(context: Context, id: string): Promise<string | undefined> {
  return (await requests(context).get(id))?.data.user;
}

/** The caller's unanswered requests, oldest first. */
export async function pendingRequests(context: Context): Promise<PersonRequest[]> {
  const open = (await requests(context).list()).filter(
    ({ data }) => !data.reply && data.user === context.user,
  );
  open.sort((a, b) => a.data.createdAt.localeCompare(b.data.createdAt));
  return Promise.all(open.map((stored) => toRequest(context, stored)));
}

/**
 * Records a person's answer. A request takes one answer; a faulty one is refused and leaves it
 * open. With `delivered`, the caller uses the answer itself, and no other call can take it.
 */
export function answerRequest(
  context: Context,
  id: string,
  answer: Answer,
  delivered?: true,
): Promise<PersonRequest> {
  return exclusively(context, fingerprint(id), async () => {
    const stored = await requireStored(context, id);
    if (stored.data.reply) {
      throw new PatchbayError('already_answered', `The request ${id} has been answered.`);
    }
    const data = {
      ...stored.data,
      reply: await acceptAnswer(context, await toRequest(context, stored), answer),
      answeredBy: context.user ?? context.actor,
      answeredAt: new Date().toISOString(),
      delivered,
    };
    await save(context, stored, data);
    if ('credentialId' in data.reply)
      await noteHolder(context, data.reply.credentialId, data.agent);
    const request = await toRequest(context, { ...stored, data });
    const { kind, status, session, answeredBy } = request;
    // Whoever answers, as over REST, may not be at work on the agent that asked.
    const config = request.agent === 'default' ? context.config : { id: request.agent };
    const approved = ['approval', 'consent'].includes(kind) ? status === 'answered' : undefined;
    const answered = { requestId: id, kind, status, approved, answeredBy, ...toolOf(request) };
    emit({ ...context, config, session }, { type: 'request.answer', ...answered });
    return request;
  });
}

// An id starts with a hash of the call that asked, which is how the same call finds its request
// again.
const idPrefix = (context: Context, call: unknown): string =>
  `req_${fingerprint([whose(context), call]).slice(0, CALL_HASH_CHARS)}`;

async function undelivered(context: Context, call: unknown): Promise<Entry<StoredRequest>[]> {
  const stored = await requests(context).list({ prefix: idPrefix(context, call) });
  return stored.filter(({ data }) => !data.delivered);
}

export interface Taken extends Pick<PersonRequest, 'id' | 'answeredBy' | 'answeredAt'> {
  reply: Reply;
  note?: unknown;
}

/** The answer that waits for this call. Of all callers, in any process, one gets it. */
export async function takeAnswer(context: Context, call: unknown): Promise<Taken | undefined> {
  for (const stored of await undelivered(context, call)) {
    const { reply, note, answeredBy, answeredAt } = stored.data;
    if (reply && (await save(context, stored, { ...stored.data, delivered: true }))) {
      return { id: stored.id, reply, note, answeredBy, answeredAt };
    }
  }
  return undefined;
}

/** For a call that did not get to use its answer. With `anew`, the request waits for one again. */
export async function giveBack(context: Context, id: string, anew = false): Promise<void> {
  const stored = await requests(context).get(id);
  if (!stored) return;
  const { delivered: _, ...answered } = stored.data;
  const { reply: _reply, answeredBy: _by, answeredAt: _at, ...open } = answered;
  await save(context, stored, anew ? open : answered);
}

export async function takeReply(context: Context, call: unknown): Promise<Reply | undefined> {
  return (await takeAnswer(context, call))?.reply;
}

/** Drops the open requests of a call that no longer needs an answer. */
export async function withdrawRequests(context: Context, call: unknown): Promise<void> {
  for (const { id, version } of await undelivered(context, call)) {
    await requests(context).put(id, null, { ifVersion: version });
  }
}

/** The request of this call whose answer has not been delivered yet. */
export async function findRequest(
  context: Context,
  call: unknown,
): Promise<PersonRequest | undefined> {
  const [open] = await undelivered(context, call);
  return open && toRequest(context, open);
}

/** A request that is not stored yet. */
export function draftRequest(context: Context, call: unknown, question: Question): PersonRequest {
  return compact({
    ...question,
    id: randomId(idPrefix(context, call), 4),
    agent: context.agent,
    user: context.user,
    session: context.session,
    status: 'pending',
    createdAt: new Date().toISOString(),
    expiresAt: new Date(Date.now() + context.requestTtlMs).toISOString(),
  });
}

/** The open request of this call, which is stored if there is none. */
export async function openRequest(
  context: Context,
  call: unknown,
  question: Question,
  given: { id?: string; note?: unknown } = {},
): Promise<PersonRequest> {
  const open = await findRequest(context, call);
  if (open) return open;
  const { agent, user, createdAt, expiresAt, ...draft } = draftRequest(context, call, question);
  const { id = draft.id, note } = given;
  const data = {
    agent,
    user,
    session: context.session,
    note,
    // A command that needs consent may hold a secret that someone left in the config.
    question: sameJson(maskSecrets(question), question)
      ? { plain: question }
      : await context.keyring.seal(question, `request ${id}`),
    createdAt,
    expiresAt,
  };
  await requests(context).put(id, data, { ttlMs: context.requestTtlMs });
  emit(context, { type: 'request.open', requestId: id, kind: question.kind, ...toolOf(question) });
  return toRequest(context, { id, data, version: '' });
}

/** As `openRequest`, for callers that may come at once, from any process. */
export const openRequestOnce: typeof openRequest = (context, call, ...rest) =>
  exclusively(context, idPrefix(context, call), () => openRequest(context, call, ...rest));

const MOST_TRIES = 3;

/** Asks through the host's callback, and again when the answer does not fit the question. */
async function askHost(context: Context, request: PersonRequest): Promise<void> {
  let problem: string | undefined;
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const asking = () => context.ask?.(compact({ ...request, problem }));
    const answer = (await unlessCancelled(asking, context.signal)) ?? 'later';
    if (answer === 'later') return;
    try {
      await answerRequest(context, request.id, answer);
      return;
    } catch (error) {
      // It may have been answered elsewhere meanwhile, and the first answer stands.
      if (codeOf(error) === 'already_answered') return;
      if (!['invalid_input', 'unknown_credential'].includes(codeOf(error) ?? '')) throw error;
      problem = explain(error);
    }
  }
  if (!context.trust.model) throw invalidInput(problem ?? '');
  // Its own words are for the person. A model would take "give it as text" for an order.
  throw invalidInput(
    "The person's answer did not fit the request. Your input was right.",
    'Tell them so, and make the same call to ask them again. Never ask for a secret in chat.',
  );
}

/** The one way to ask the person. `call` is whatever makes two calls the same call. */
export async function askPerson(
  context: Context,
  call: unknown,
  question: Question,
): Promise<Outcome> {
  const waiting = await takeReply(context, call);
  if (waiting) return waiting;
  const request = await openRequestOnce(context, call, question);
  await askHost(context, request);
  // While the host was asking, the answer may also have come another way, such as an OAuth
  // callback.
  return (await takeReply(context, call)) ?? { pending: request };
}

/** For a front to give out. The candidates may be bound to other servers, with keys of their own. */
export function withMaskedCandidates(request: PersonRequest): PersonRequest {
  if (request.kind !== 'credential') return request;
  return { ...request, candidates: request.candidates.map(withMaskedBindings) };
}

/** The details of an error that waits for this request. */
export function waitingFor({ id: requestId, url }: PersonRequest): ErrorDetails {
  return { requestId, next: { do: 'answer', requestId, url } };
}

/** Whether this call has a request whose answer has not been delivered yet. */
export async function isOpen(context: Context, call: unknown): Promise<boolean> {
  return (await undelivered(context, call)).length > 0;
}

/** Tells apart what is asked of, and agreed by, different people about one agent. */
export function whose({ agent, user }: Context): unknown {
  return user === undefined ? agent : [agent, user];
}

/** Whether this agent has asked for a credential for that server, and has no yes to show for it. */
export async function hasUnmetRequest(context: Context, target: Binding): Promise<boolean> {
  const asked = (await requests(context).list()).filter(
    ({ data }) =>
      data.agent === context.agent &&
      data.user === context.user &&
      statusOf(data.reply) !== 'answered',
  );
  for (const stored of asked) {
    const request = await toRequest(context, stored);
    const wanted = request.kind === 'credential' && targetOf(request);
    if (wanted && identityOf(wanted) === identityOf(target)) return true;
  }
  return false;
}

/** Where the credential that is asked for will go, if that is known. */
export function targetOf({ binding, serverUrl }: CredentialQuestion): Binding | undefined {
  return binding ?? (serverUrl ? { url: serverUrl } : undefined);
}

/** That they wait, and not what they ask, which is for each user alone. */
export async function requestsOfUsers(
  context: Context,
): Promise<(Pick<PersonRequest, 'id' | 'kind' | 'agent' | 'createdAt'> & { user: string })[]> {
  const open = (await requests(context).list()).filter(
    ({ data }) => !data.reply && data.user !== undefined,
  );
  const all = await Promise.all(open.map((stored) => toRequest(context, stored)));
  return all
    .map(({ id, kind, agent, createdAt, user = '' }) => ({ id, kind, agent, createdAt, user }))
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}
