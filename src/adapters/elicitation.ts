import { type InputRequest, inputRequired } from '@modelcontextprotocol/server';
import type { Answer, PersonRequest } from '../requests/questions.js';
import { type JsonObject, own } from '../system/json.js';

/**
 * The form for a question or a consent. A credential has none, since a secret must not pass through
 * the client.
 */
export function formFor(request: PersonRequest): InputRequest | undefined {
  const form = (name: string, field: JsonObject): InputRequest =>
    inputRequired.elicit({
      message: request.message,
      requestedSchema: { type: 'object', properties: { [name]: field as never }, required: [name] },
    });
  if (request.kind === 'consent') return form('approved', { type: 'boolean', title: 'I agree' });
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
