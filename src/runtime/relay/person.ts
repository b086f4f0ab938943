import type { PersonRequest } from '../../context/questions.js';
import { ELICIT } from '../../mcp/client-side.js';
import { modesOf, waitForPage, yesOrNo } from '../../requests/elicitation.js';
import { ignore } from '../../system/async.js';
import { explain, type PatchbayError } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import { own } from '../../system/json.js';
import { FOR_MODEL } from '../../system/next-step.js';
import type { Approve } from '../approval.js';
import { approvalMessage } from '../approval.js';
import type { AgentClient } from '../connection.js';
import { MAY_ASK } from '../reconnecting-session.js';
import type { Outcome, SendOptions } from '../request.js';
import type { AskClient, Incoming } from './client-link.js';
import type { Log } from './live-agent.js';

// Reaching the person through the client of `run`, for what patchbay itself has to ask.

/** How the person can be reached, other than through the client. */
export interface Person extends Log {
  request(id: string): Promise<PersonRequest>;
  secretPage(request: PersonRequest): Promise<string>;
}

// The model has a shell, so nothing that it reads says how to give an answer itself.
const WAITS: Record<string, string> = {
  approval_required: "This call needs the person's approval, and was not run.",
  consent_required: 'The person has to set this server up with patchbay on this computer first.',
  input_required: 'The server has a question for the person, so the call was stopped.',
  auth_required: 'The person has to sign in to this server first.',
  auth_rejected: "The server refused the person's credential.",
  unknown_credential: 'The person has to sign in to this server first.',
};

/** A failure of ours, for the client's model. */
export function wordsForClient(error: PatchbayError): string {
  const { requestId } = error.details;
  if (!WAITS[error.code]) return explain(error, FOR_MODEL);
  const where = requestId ? ` It waits in patchbay as the request ${requestId}.` : '';
  const next =
    'Ask the person to see to it, and do not do it for them. Then make the same call again.';
  return `${WAITS[error.code]}${where} ${next}`;
}

/** The server's requests go to the client. A question that it cannot show is stored. */
export function answerThrough(ask: AskClient, capabilities: JsonObject): AgentClient['answer'] {
  const modes = modesOf(capabilities);
  return (_server, method, params, signal) =>
    method === ELICIT && !(params.url ? modes.url : modes.form)
      ? undefined
      : ask(method, params, signal);
}

function approveThrough({ ask, capabilities, signal }: Incoming): Approve {
  return async (request) => {
    if (!modesOf(capabilities).form) return 'later';
    const form = yesOrNo(approvalMessage(request), 'Run it once');
    const response = await ask(ELICIT, form, signal).catch(ignore);
    if (!response || response.action === 'cancel') return 'later';
    return response.action === 'accept' && own(response.content, 'approved') === true;
  };
}

/** Sends the person to a local page for a missing credential. True once they have given it. */
async function logsIn(
  { ask, signal, modern }: Incoming,
  person: Person,
  requestId: string,
): Promise<boolean> {
  const request = await person.request(requestId);
  if (request.kind !== 'credential') return false;
  const page = { mode: 'url', message: request.message, url: await person.secretPage(request) };
  const response = await ask(
    ELICIT,
    modern ? page : { ...page, elicitationId: requestId },
    signal,
  ).catch(ignore);
  if (response?.action !== 'accept') return false;
  await waitForPage(person, requestId, signal);
  return (await person.request(requestId)).status === 'answered';
}

/** Sends a client's request, with the person asked through that client wherever it can do that. */
export async function withPerson(
  incoming: Incoming,
  person: Person,
  send: (options: SendOptions) => Promise<Outcome>,
): Promise<Outcome> {
  const { method, signal, onProgress, ask, capabilities, modern } = incoming;
  const mayAsk = !modern || MAY_ASK.includes(method);
  const takesPages = mayAsk && modesOf(capabilities).url;
  const options: SendOptions = {
    // The client has its own time limit, and cancels the request.
    callTimeoutMs: Infinity,
    maxCallMs: Infinity,
    signal,
    onProgress,
    approve: approveThrough(incoming),
    answer: mayAsk ? answerThrough(ask, capabilities) : undefined,
    showsPages: takesPages && !modern,
  };
  const waitsFor = (outcome: Outcome) =>
    'error' in outcome ? outcome.error.details.requestId : undefined;
  let outcome = await send(options);
  const first = waitsFor(outcome);
  if (first && takesPages && (await logsIn(incoming, person, first))) outcome = await send(options);
  const requestId = waitsFor(outcome);
  if (requestId) person.log(person.words.answer({ requestId }));
  return outcome;
}
