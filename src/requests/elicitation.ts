import { setTimeout as sleep } from 'node:timers/promises';
import type { Answer, PersonRequest } from '../context/questions.js';
import { isObject, type JsonObject, own } from '../system/json.js';

/** The kinds of elicitation that a client can show. */
export interface Modes {
  form: boolean;
  url: boolean;
}

// Clients give up on a call after about a minute. By then the model is better off with the pending
// result.
const PAGE_PATIENCE_MS = 50_000;
const PAGE_POLL_MS = 200;

export function modesOf(capabilities: unknown): Modes {
  const modes = own(capabilities, 'elicitation');
  if (!isObject(modes)) return { form: false, url: false };
  // A client that names no mode has forms.
  return { form: Boolean(modes.form || !modes.url), url: Boolean(modes.url) };
}

/** Gives the `params` of an elicitation. */
function formWith(message: string, name: string, field: JsonObject): JsonObject {
  const requestedSchema = { type: 'object', properties: { [name]: field }, required: [name] };
  return { mode: 'form', message, requestedSchema };
}

export function yesOrNo(message: string, title: string): JsonObject {
  return formWith(message, 'approved', { type: 'boolean', title });
}

/**
 * The form for a question or a consent. A credential has none, since a secret must not pass through
 * the client.
 */
export function formFor(request: PersonRequest): JsonObject | undefined {
  const form = (name: string, field: JsonObject): JsonObject =>
    formWith(request.message, name, field);
  if (request.kind === 'consent') return yesOrNo(request.message, 'I agree');
  if (request.kind !== 'question') return undefined;
  const choices = request.options.map(({ value, label }) => ({ const: value, title: label }));
  if (choices.length === 0) return form('answer', { type: 'string', title: 'Answer' });
  return form(
    'answer',
    request.allowMultiple
      ? { type: 'array', items: { anyOf: choices } }
      : { type: 'string', oneOf: choices },
  );
}

/** What the person filled into `formFor`'s form. */
export function answerFrom(request: PersonRequest, content: unknown): Answer {
  if (request.kind === 'consent') return { approved: own(content, 'approved') === true };
  const values = [own(content, 'answer') ?? []].flat().map(String);
  return values.length > 0 ? { values } : { skipped: true };
}

/** Gives the person some time to enter the secret on its page. */
export async function waitForPage(
  builder: { request(id: string): Promise<PersonRequest> },
  id: string,
  signal: AbortSignal,
): Promise<void> {
  const until = Date.now() + PAGE_PATIENCE_MS;
  while (Date.now() < until && !signal.aborted) {
    const { status } = await builder.request(id);
    if (status !== 'pending') return;
    await sleep(PAGE_POLL_MS);
  }
}
