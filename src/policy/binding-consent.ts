// What a person agrees to before a credential goes to a server that it is not bound to.

import { authenticationOf, ENVIRONMENT, sameType } from '../config/credential-kinds.js';
import type { ServerEntry, StdioEntry } from '../config/entry.js';
import { EACH_USER, isRemote } from '../config/entry.js';
import { isTemplate } from '../config/url-template.js';
import type { Caller } from '../context/context.js';
import type { CredentialInfo } from '../context/credential.js';
import { bindingOf, isBound, sharesOrigin, showBinding } from '../credentials/binding.js';
import { credentialIdOf, typeWantedBy } from '../credentials/own.js';
import type { Consent } from '../requests/consent.js';
import { PatchbayError } from '../system/errors.js';
import { quote } from '../system/text.js';
import { showCommand } from './start-consent.js';

function notAllowed(message: string, hint: string): PatchbayError {
  return new PatchbayError('credential_not_allowed', message, { hint, path: '/credential' });
}

function assertTypeFits(entry: ServerEntry, { name, type }: CredentialInfo): void {
  const takesVariables = !isRemote(entry) || isTemplate(entry.url);
  const authentication = takesVariables ? ENVIRONMENT : entry.authentication;
  const wanted = typeWantedBy(entry);
  if (wanted === undefined ? type !== ENVIRONMENT : sameType(wanted, type)) return;
  const hint =
    !takesVariables && type !== ENVIRONMENT
      ? `Set authentication to "${authenticationOf(type)}", or ask for another credential.`
      : 'Ask for a credential of the right type.';
  const unfit = `which does not fit ${quote(authentication ?? 'a URL')}`;
  throw notAllowed(`The credential ${quote(name)} is of type ${type}, ${unfit}.`, hint);
}

/** The entry as it was, if only its command has changed: a new version, say. */
function earlierCommand(entry: ServerEntry, previous?: ServerEntry): StdioEntry | undefined {
  if (entry.transport !== 'stdio' || previous?.transport !== 'stdio') return undefined;
  return previous.credential === entry.credential ? previous : undefined;
}

function boundElsewhere(entry: ServerEntry, { name, bindings }: CredentialInfo): PatchbayError {
  const places = bindings.slice(0, 3).map(showBinding);
  const target = showBinding(bindingOf(entry));
  const named = `The credential ${quote(name)} is bound to`;
  if (entry.transport === 'stdio' && places.includes(target)) {
    return notAllowed(
      `${named} another command line than the one that ${quote(entry.name)} has here.`,
      'Update the entry that has the old line, or ask for a credential for this command.',
    );
  }
  return notAllowed(
    `${named} ${places.join(', ') || 'no server'}, and cannot go to ${target}.`,
    'Ask for a credential for this server.',
  );
}

/**
 * The consent that binds the credential to this entry, if it needs one. Throws where no consent
 * would do. `previous` is the configured entry that this one would replace.
 */
export function bindingConsent(
  entry: ServerEntry,
  credential: CredentialInfo,
  previous?: ServerEntry,
): Consent | undefined {
  assertTypeFits(entry, credential);
  const binding = bindingOf(entry);
  if (isBound(credential, binding)) return undefined;
  const boundTo = credential.bindings.slice(0, 3).map(showBinding).join(', ');
  const unused = credential.type === ENVIRONMENT && credential.bindings.length === 0;
  const named = `credential ${quote(credential.name)}`;
  const earlier = earlierCommand(entry, previous);
  const follows = earlier && isBound(credential, bindingOf(earlier));
  if (!unused && !follows && !sharesOrigin(credential, binding)) {
    throw boundElsewhere(entry, credential);
  }
  const target = follows ? `the changed command of ${entry.name}` : showBinding(binding);
  const summary = `send the ${named} to ${target}`;
  const command = entry.transport === 'stdio' ? `\n${showCommand(entry)}` : '';
  const soFar = boundTo && ` So far it goes to ${boundTo}.`;
  const detail = follows
    ? `${command}\nSo far it goes to:\n${showCommand(earlier)}`
    : soFar + command;
  const message = `Send the ${named} to ${target}?${detail}`;
  return {
    action: 'bind',
    subject: [credential.id, binding],
    summary,
    message,
    bind: { credential: credential.id, binding },
  };
}

/** `@user` stands for a credential that is bound already: to this server, or its earlier command. */
export async function idToBind(
  context: Caller,
  entry: ServerEntry,
  previous: ServerEntry | undefined,
): Promise<string | undefined> {
  if (entry.credential !== EACH_USER) return entry.credential;
  const earlier = earlierCommand(entry, previous);
  if (!earlier || (await credentialIdOf(context, entry))) return undefined;
  return credentialIdOf(context, earlier);
}
