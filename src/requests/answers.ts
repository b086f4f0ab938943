import { ENVIRONMENT, kindOf, sameType } from '../config/credential-kinds.js';
import { validEntries } from '../config/servers.js';
import type { Caller, Context } from '../context/context.js';
import type { Binding } from '../context/credential.js';
import type { ChoiceQuestion, CredentialQuestion, Question, Reply } from '../context/questions.js';
import {
  bindingOf,
  identityOf,
  sharesOrigin,
  showBinding,
  urlBinding,
} from '../credentials/binding.js';
import {
  addCredential,
  bindCredential,
  checkedSecret,
  nextSecret,
  replaceCredential,
  requireCredential,
} from '../credentials/manage.js';
import { isOwn } from '../credentials/own.js';
import { assertMeantNames, parseVariables } from '../credentials/variables.js';
import { propertiesOf } from '../schemas/walk.js';
import { ignore } from '../system/async.js';
import { invalidInput } from '../system/errors.js';
import { compact, isObject, type JsonObject, mapValues, own } from '../system/json.js';
import { quote } from '../system/text.js';

const textOf = (value: unknown): string | undefined =>
  typeof value === 'string' && value ? value : undefined;

/** Where the question names the header or the only variable, the value alone is an answer. */
function completeSecret(question: CredentialQuestion, secret: unknown): unknown {
  if (question.credentialType === ENVIRONMENT && question.variables)
    return parseVariables(secret, question.variables);
  if (typeof secret !== 'string' || secret.trimStart().startsWith('{')) return secret;
  return kindOf(question.credentialType).fromText?.(secret, question) ?? secret;
}

function bindingFor(question: CredentialQuestion, answer: JsonObject): Binding | undefined {
  if (question.credentialType === ENVIRONMENT) {
    return question.binding ?? (question.serverUrl ? urlBinding(question.serverUrl) : undefined);
  }
  const url = textOf(answer.url) ?? question.serverUrl;
  return url ? urlBinding(url) : undefined;
}

async function assertMayChoose(
  context: Caller,
  question: CredentialQuestion,
  id: string,
  binding: Binding | undefined,
): Promise<void> {
  const credential = await requireCredential(context, id);
  const named = `The credential ${quote(credential.name)}`;
  const wanted = question.credentialType;
  if (!sameType(credential.type, wanted)) {
    throw invalidInput(`${named} is of type ${credential.type}.`, `Choose one of type ${wanted}.`);
  }
  if (question.personal && !isOwn(context, credential)) {
    throw invalidInput(`${named} is shared.`, 'Give one of your own.');
  }
  // Where the server is only a guess, one click must not send another server's secret there.
  const isGuess = question.proposed || !question.serverUrl;
  if (isGuess && binding && 'url' in binding && !sharesOrigin(credential, binding)) {
    const places = credential.bindings.map(showBinding).join(', ');
    throw invalidInput(
      `${named} is for ${places}, not for ${showBinding(binding)}.`,
      'Correct the URL, or give a new secret.',
    );
  }
}

/** A new credential is named after the agent's server that it is for, if there is one yet. */
async function serverNameFor({ config }: Context, binding?: Binding): Promise<string | undefined> {
  if (!binding) return undefined;
  const entries = validEntries((await config.read().catch(ignore)) ?? {});
  return entries.find((entry) => identityOf(bindingOf(entry)) === identityOf(binding))?.name;
}

/** Chooses, replaces or adds a credential, as the answer says, and returns its id. */
async function acceptCredential(
  context: Context,
  question: CredentialQuestion,
  answer: JsonObject,
): Promise<string> {
  const type = question.credentialType;
  const binding = bindingFor(question, answer);
  const bind = async (id: string): Promise<string> => {
    if (binding) await bindCredential(context, id, binding);
    return id;
  };

  const chosen = textOf(answer.credentialId);
  if (chosen) {
    await assertMayChoose(context, question, chosen, binding);
    // Choosing a credential for a server is how a person binds it there.
    return bind(chosen);
  }
  if (answer.secret === undefined) {
    throw invalidInput(
      'This request is for a credential.',
      'Answer with {secret}, {credentialId} or {skipped: true}.',
    );
  }
  const name = textOf(answer.name);
  const secret = completeSecret(question, answer.secret);
  const held = question.replace ? await requireCredential(context, question.replace) : undefined;
  const whole = held ? nextSecret(context, held, secret, []) : checkedSecret(context, type, secret);
  if (!held && question.variables)
    await assertMeantNames(context, whole, question.variables, binding ? [binding] : []);
  if (binding) await context.trySecret(context, binding, { type, secret: whole });
  if (question.replace) {
    const replaced = await replaceCredential(context, question.replace, { secret, name });
    return bind(replaced.id);
  }
  const added = await addCredential(
    context,
    {
      type,
      name: name ?? (await serverNameFor(context, binding)),
      secret,
      personal: question.personal,
    },
    binding,
  );
  return added.id;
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
  if (values.length > 1 && !allowMultiple) {
    throw invalidInput('This question takes one answer.', 'Give one value.');
  }
  return values;
}

/** Only what the server asked for goes to it. */
async function acceptContent(
  { limits }: Caller,
  schema: JsonObject,
  given: unknown,
): Promise<JsonObject> {
  if (!isObject(given)) {
    throw invalidInput(
      'This request is a form.',
      'Answer with {content: {...}} or {skipped: true}.',
    );
  }
  const content = compact(
    mapValues(propertiesOf(schema), (property, key) => own(given, key) ?? own(property, 'default')),
  );
  const { compileValidator } = await import('../schemas/validate.js');
  // What cannot be checked here is left to the server.
  const validate = await compileValidator(schema, limits).catch(ignore);
  const fault = await validate?.(content);
  if (fault) throw invalidInput(`The answer does not fit the form: ${fault}.`);
  return content;
}

/**
 * Checks an answer against its question and carries it out. A secret ends in the vault, and only
 * its id goes on.
 */
export async function acceptAnswer(
  context: Context,
  question: Question,
  answer: unknown,
): Promise<Reply> {
  if (!isObject(answer)) {
    throw invalidInput('An answer must be an object.', 'To decline, give {skipped: true}.');
  }
  if (answer.skipped === true || answer.approved === false) return { skipped: true };
  if (question.kind === 'credential') {
    return { credentialId: await acceptCredential(context, question, answer) };
  }
  if (question.kind === 'question') return { values: acceptValues(question, answer.values) };
  if (question.kind === 'elicitation' && question.schema) {
    return { content: await acceptContent(context, question.schema, answer.content) };
  }
  if (answer.approved === true) return { approved: true };
  throw invalidInput(
    'This request asks for consent.',
    'Answer with {approved: true} or {approved: false}.',
  );
}
