// Each next step as a command or a flag.

import { isOAuthType } from '../config/credential-kinds.js';
import { explain } from '../system/errors.js';
import { parseHttpUrl, showUrl } from '../system/fetch.js';
import { holdsMask, secretsIn } from '../system/mask.js';
import {
  FOR_MODEL,
  type Front,
  type Option,
  personAnswers,
  type Wording,
} from '../system/next-step.js';
import { shellWords } from '../system/text.js';

const FLAGS: Record<Option, string> = {
  'network.allowHosts': '--allow-host',
  'network.caFile': '--ca-file',
  'network.clientCertificates': '--client-cert and --client-key',
  bundles: '--bundles DIR',
  authParams: '--auth-param',
  clientId: '--client-id and --client-secret-env',
  issuer: '--issuer',
  redirectHost: '--redirect-host',
  'resource: false': '--no-resource',
  scope: '--oauth-scope',
  url: '--url',
};

const command = (...words: string[]): string => `\`${shellWords(['patchbay', ...words])}\``;

/** The command after which a withheld tool may run. */
export function wayToAccept(isLocked: boolean): string {
  return isLocked ? command('lock') : command('verify', '--all', '--accept');
}

/** A URL with a key in it stays out of a line that is made to be copied. */
function showable(url = ''): string {
  const isPlain = parseHttpUrl(url) && !holdsMask(url) && secretsIn(showUrl(url)).length === 0;
  return isPlain ? showUrl(url) : 'URL';
}

export const FOR_TERMINAL: Wording = {
  answer: ({ requestId }) => `Run ${command('answer', requestId)}, and then try again.`,
  addCredential({ type, url }) {
    const way = isOAuthType(type)
      ? `Log in with ${command('credentials', 'login', showable(url))}`
      : `Store its key with ${command('credentials', 'add', '--type', type, '--url', showable(url))}`;
    return `${way}, then give the id as --credential.`;
  },
  // Outside a project there is no `setup`, and `verify` asks for it.
  addOwnCredential: ({ server, inProject }) =>
    `Run ${command(inProject ? 'setup' : 'verify', server)} to give it.`,
  replaceCredential: ({ id, loginUrl }) =>
    loginUrl === undefined
      ? `Run ${command('credentials', 'replace', id)}.`
      : `Run ${command('credentials', 'login', showable(loginUrl), '--id', id)}.`,
  findCredential: () => `${command('credentials', 'list')} shows the ids.`,
  setUp: ({ server }) => `Run ${command('setup', server)}.`,
  agree: ({ server = '--all', inProject }) =>
    inProject
      ? `Run ${command('setup')} in the project. In CI, give --yes.`
      : `Run ${command('verify', server)}.`,
  acceptChange: () =>
    `${command('lock')} shows the change and asks. If a teammate has agreed to it, pull their lock. ` +
    `An agent that is not locked can take it with ${wayToAccept(false)}.`,
  lockAgain: () => `Then run ${command('lock')}.`,
  set({ option, to, value }) {
    const way = `To ${to}, give ${FLAGS[option]}${value ? ` ${value}` : ''}`;
    if (option !== 'network.allowHosts' || !value) return `${way}.`;
    return `${way}, or run ${command('settings', 'add', 'allowHosts', value)}.`;
  },
  fillIn: () => 'Fill in its value.',
  lintBundle: () => `${command('bundle', 'lint')} lists its faults.`,
  importFile: () => `Convert it with ${command('import', 'FILE', '--config', 'OTHER.json')}.`,
  restoreBackup: () =>
    `Restore a backup into an empty store with ${command('store', 'restore', 'FILE')}.`,
  askOperator: () => 'Only the operator can change that.',
  tryAgain: () => 'Try again.',
  leave: () => 'Nothing was changed.',
};

/** A model that works through the command passes on to the person what they have to type. */
export const ON_TERMINAL: Front = {
  person: FOR_TERMINAL,
  model: {
    ...FOR_MODEL,
    set: (step) =>
      step.option === 'network.allowHosts' && step.value
        ? `If it is meant, the person can run ${command('settings', 'add', 'allowHosts', step.value)}.`
        : FOR_MODEL.set(step),
    answer: ({ requestId }) => personAnswers(`with ${command('answer', requestId)}`),
  },
};

/** An error's message and its way out, for the person at the terminal. */
export const explained = (error: unknown): string => explain(error, FOR_TERMINAL);
