import {
  ENVIRONMENT,
  type FieldValues,
  isOAuthType,
  joinFields,
  kindOf,
  type SecretField,
} from '../config/credential-kinds.js';
import type {
  Answer,
  CredentialQuestion,
  ElicitationQuestion,
  PersonRequest,
} from '../context/questions.js';
import { showBinding } from '../credentials/binding.js';
import { labelOfCandidate } from '../requests/candidate-label.js';
import { listOf, propertiesOf, requiredOf } from '../schemas/walk.js';
import { type JsonObject, own, parseJsonOr } from '../system/json.js';
import type { Cli } from './cli.js';
import { safe } from './output.js';
import * as prompts from './prompts.js';

/** Asks for names and their hidden values, until the person leaves a name empty. */
async function promptPairs(noun: string): Promise<Record<string, string>> {
  const values: Record<string, string> = {};
  for (;;) {
    const mayFinish = Object.keys(values).length > 0;
    const question = `The ${noun}'s name${mayFinish ? ' (leave it empty to finish)' : ''}`;
    const name = await prompts.text(question, undefined, mayFinish);
    if (!name) return values;
    values[name] = await prompts.hidden(`The value of ${name}`);
  }
}

async function promptField(field: SecretField, earlier: FieldValues): Promise<unknown> {
  if (field.known !== undefined) return field.known;
  if (field.repeated) return { [field.repeated.key]: await promptPairs(field.repeated.noun) };
  const question = field.prompt?.(earlier) ?? field.label;
  return field.hidden ? prompts.hidden(question) : prompts.text(question, field.example);
}

/** Prompts for each field of a secret of this type. */
export async function promptSecret(
  need: Pick<CredentialQuestion, 'credentialType' | 'headerName' | 'variables'>,
): Promise<unknown> {
  const kind = kindOf(need.credentialType);
  const values: FieldValues = {};
  for (const field of kind.fields(need)) values[field.name] = await promptField(field, values);
  return joinFields(kind, values);
}

async function askCredential(
  cli: Cli,
  request: PersonRequest & CredentialQuestion,
): Promise<Answer | 'later'> {
  const oauth = isOAuthType(request.credentialType);
  if (request.purpose) await prompts.log('info', `The model says: ${safe(request.purpose)}`);
  const stored = request.candidates.filter(({ id }) => id !== request.replace);
  const choice = await prompts.choose(request.message, [
    { value: 'new', label: oauth ? 'Log in' : 'Enter it now' },
    ...stored.map((each) => ({
      value: each.id,
      label: `Use ${labelOfCandidate(each)}`,
      hint: each.bindings.map(showBinding).join(', '),
    })),
    { value: 'skip', label: 'Decline' },
  ]);
  if (choice === 'skip') return { skipped: true };
  const unsure = request.credentialType !== ENVIRONMENT && (request.proposed || !request.serverUrl);
  const url = unsure
    ? await prompts.text('The server that it will be sent to', request.serverUrl)
    : request.serverUrl;
  if (choice !== 'new') return { credentialId: choice, url };
  if (!oauth) return { secret: await promptSecret(request), url };
  await (await import('./login.js')).logIn(cli, { url, requestId: request.id });
  return 'later'; // Finishing the login has answered it.
}

/** Asks for one property of a server's form. Gives `undefined` when it is left empty. */
async function promptProperty(key: string, schema: unknown, required: boolean): Promise<unknown> {
  const label = String(own(schema, 'title') ?? own(schema, 'description') ?? key);
  const type = own(schema, 'type');
  if (type === 'boolean') return prompts.confirm(label, own(schema, 'default') === true);
  const choices = listOf(own(schema, 'enum')).map((value) => ({ value: String(value) }));
  if (choices.length > 0) return prompts.choose(label, choices);
  const typed = await prompts.text(label, undefined, !required);
  if (!typed) return undefined;
  return type === 'string' ? typed : parseJsonOr(typed, typed);
}

async function fillForm({
  message,
  server,
  schema,
  pageUrl,
}: ElicitationQuestion): Promise<Answer> {
  await prompts.log('info', `${server} asks: ${message}`);
  if (!schema) {
    return { approved: await prompts.confirm(`Have you done that at ${pageUrl}?`, false) };
  }
  if (!(await prompts.confirm('Answer it?'))) return { skipped: true };
  const content: JsonObject = {};
  for (const [key, field] of Object.entries(propertiesOf(schema))) {
    const value = await promptProperty(key, field, requiredOf(schema).includes(key));
    if (value !== undefined) content[key] = value;
  }
  return { content };
}

/** Puts any kind of request to the person at the terminal. */
export async function askOnTerminal(cli: Cli, request: PersonRequest): Promise<Answer | 'later'> {
  if (request.problem) await prompts.log('warn', request.problem);
  if (request.kind === 'credential') return askCredential(cli, request);
  if (request.kind === 'elicitation') return fillForm(request);
  if (request.kind === 'consent' || request.kind === 'approval') {
    return { approved: await prompts.confirm(request.message, false) };
  }
  if (request.options.length === 0) return { values: [await prompts.text(request.message)] };
  const choices = request.options.map(({ value, label, description }) => ({
    value,
    label,
    hint: description,
  }));
  const values = request.allowMultiple
    ? await prompts.tick(request.message, choices)
    : [await prompts.choose(request.message, choices)];
  return values.length > 0 ? { values } : { skipped: true };
}
