// An error says what to do next as data. It is put into words only where its reader is known: a
// model has tools and no flags, and a person has flags or an app, and no tools.

/** What the operator can set, by its name in the library. */
export type Option =
  | 'network.allowHosts'
  | 'network.caFile'
  | 'network.clientCertificates'
  | 'bundles'
  | 'authParams'
  | 'clientId'
  | 'issuer'
  | 'redirectHost'
  | 'resource: false'
  | 'scope'
  | 'url';

/** What each step needs to be told in full. */
interface Steps {
  answer: { requestId: string; url?: string };
  addCredential: { type: string; url?: string };
  addOwnCredential: { server: string; inProject: boolean };
  replaceCredential: { id: string; type: string; loginUrl?: string };
  findCredential: object;
  setUp: { server: string };
  agree: { server?: string; inProject: boolean };
  acceptChange: object;
  lockAgain: object;
  /** `to` is the purpose, as in "name the API". */
  set: { option: Option; to: string; value?: string };
  fillIn: object;
  lintBundle: object;
  importFile: object;
  restoreBackup: object;
  askOperator: object;
  tryAgain: object;
  leave: object;
}

/** `why` comes first, in words that suit any reader. */
export type NextStep = { [Do in keyof Steps]: { do: Do; why?: string } & Steps[Do] }[keyof Steps];

/** How one reader is told each step. */
export type Wording = { [Do in keyof Steps]: (step: Steps[Do]) => string };

/** A front's words for its two readers. */
export interface Front {
  person: Wording;
  model: Wording;
}

export function inWords(step: NextStep, wording: Wording): string {
  const words = (wording[step.do] as (step: NextStep) => string)(step);
  return [step.why, words].filter(Boolean).join(' ');
}

/** For a person in a host's app or the console, and for a program's log. */
export const FOR_PERSON: Wording = {
  answer: ({ url }) => `Answer the request${url ? ` at ${url}` : ''}, and then try again.`,
  addCredential: ({ type }) => `Add a credential of type ${type} for this server.`,
  addOwnCredential: () => 'Add a personal credential for this server.',
  replaceCredential: ({ id, loginUrl }) =>
    loginUrl === undefined ? `Replace the value of ${id}.` : `Log in again under the id ${id}.`,
  findCredential: () => 'The list of credentials has the ids.',
  setUp: () => 'Give it a new credential.',
  agree: () => 'Verifying the server asks for that.',
  acceptChange: () => 'Look at the change, and agree to it by locking the agent again.',
  lockAgain: () => 'Then lock the agent again.',
  set: ({ option, to, value }) => `To ${to}, set ${option}${value ? ` (${value})` : ''}.`,
  fillIn: () => 'Fill in its value.',
  lintBundle: () => 'The operator must mend the bundle.',
  importFile: () => 'Import it into an agent of its own.',
  restoreBackup: () => 'Restore a backup into an empty store.',
  askOperator: () => 'Only the operator can change that.',
  tryAgain: () => 'Try again. If it keeps failing, tell the operator.',
  leave: () => 'Nothing was changed.',
};

export const FOR_MODEL: Wording = {
  ...FOR_PERSON,
  answer: ({ url }) => personAnswers(url ? `at ${url}` : 'in the app'),
  addCredential: ({ type }) => `Call ask_credential with credentialType "${type}" and this url.`,
  addOwnCredential: () => 'Ask for one with ask_credential and "personal": true.',
  replaceCredential: ({ id, type }) =>
    `Call ask_credential with credentialType "${type}" and replace "${id}".`,
  findCredential: () => 'Use the credentialId that ask_credential returns.',
  agree: () => 'They are asked when it is verified.',
  acceptChange: () => 'Tell the person. They can look at the change and agree to it.',
  lockAgain: () => 'Then the agent must be locked again. Tell the person.',
  set: ({ option, to, value }) =>
    `To ${to}, the operator can set ${option}${value ? ` (${value})` : ''}. Tell the person.`,
  fillIn: () => 'Ask the person for its value, and fill that in.',
  importFile: () => 'Tell the person, who can import it.',
  askOperator: () => 'Only the operator can change that. Tell the person.',
  tryAgain: () => 'Try again. If it keeps failing, tell the person.',
  leave: () => 'Leave it as it is, and do not ask again unless they bring it up.',
};

export function personAnswers(where: string): string {
  return `The person has to answer this ${where}. Once they have, make the same call again.`;
}

/** The library and REST. */
export const IN_APP: Front = { person: FOR_PERSON, model: FOR_MODEL };

/** The words for whoever reads this caller's results. */
export function wordingFor({ front, trust }: { front: Front; trust: { model: boolean } }): Wording {
  return trust.model ? front.model : front.person;
}
