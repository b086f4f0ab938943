import { ENVIRONMENT, kindOf, sameType } from '../config/credential-kinds.js';
import type { CredentialContext } from '../context.js';
import { urlBinding } from '../credentials/binding.js';
import {
  addCredential,
  bindCredential,
  replaceCredential,
  requireCredential,
} from '../credentials/manage.js';
import { invalidInput } from '../system/errors.js';
import { isObject, type JsonObject } from '../system/json.js';
import { quote } from '../system/text.js';
import type { ChoiceQuestion, CredentialQuestion, Question, Reply } from './questions.js';

const textOf = (value: unknown): string | undefined =>
  typeof value === 'string' && value ? value : undefined;

/** Where the question names the header or the only variable, the value alone is an answer. */
function completeSecret(question: CredentialQuestion, secret: unknown): unknown {
  if (typeof secret !== 'string' || secret.trimStart().startsWith('{')) return secret;
  return kindOf(question.credentialType).fromText?.(secret, question) ?? secret;
}

async function acceptCredential(
  context: CredentialContext,
  question: CredentialQuestion,
  answer: JsonObject,
): Promise<string> {
  const url = textOf(answer.url) ?? question.serverUrl;
  const binding =
    question.credentialType === ENVIRONMENT ? question.binding : url ? urlBinding(url) : undefined;
  const name = textOf(answer.name);
  let id = textOf(answer.credentialId);
  if (id) {
    const { type } = await requireCredential(context, id);
    if (!sameType(type, question.credentialType)) {
      throw invalidInput(
        `The credential ${quote(id)} is of type ${type}.`,
        `Choose one of type ${question.credentialType}.`,
      );
    }
  } else if (answer.secret === undefined) {
    throw invalidInput(
      'This request is for a credential.',
      'Answer with {secret}, {credentialId} or {skipped: true}.',
    );
  } else {
    const secret = completeSecret(question, answer.secret);
    if (!question.replace)
      return (
        await addCredential(context, { type: question.credentialType, name, secret }, binding)
      ).id;
    id = (await replaceCredential(context, question.replace, { secret, name })).id;
  }
  // Choosing a credential for a server is how a person binds it there.
  if (binding) await bindCredential(context, id, binding);
  return id;
}

function acceptValues({ allowMultiple }: ChoiceQuestion, values: unknown): string[] {
  if (
    !Array.isArray(values) ||
    values.length === 0 ||
    !values.every((value) => typeof value === 'string')
  ) {
    throw invalidInput(
      'This request is a question.',
      'Answer with {values: ["..."]} or {skipped: true}.',
    );
  }
  if (values.length > 1 && !allowMultiple)
    throw invalidInput('This question takes one answer.', 'Give one value.');
  return values;
}

/** Checks an answer against its question and carries it out. A secret ends in the vault, and only its id goes on. */
export async function acceptAnswer(
  context: CredentialContext,
  question: Question,
  answer: unknown,
): Promise<Reply> {
  if (!isObject(answer))
    throw invalidInput('An answer must be an object.', 'To decline, give {skipped: true}.');
  if (answer.skipped === true || answer.approved === false) return { skipped: true };
  if (question.kind === 'credential')
    return { credentialId: await acceptCredential(context, question, answer) };
  if (question.kind === 'question') return { values: acceptValues(question, answer.values) };
  if (answer.approved === true) return { approved: true };
  throw invalidInput(
    'This request asks for consent.',
    'Answer with {approved: true} or {approved: false}.',
  );
}
