import { assertAllowed } from '../config/allowed.js';
import type { ServerEntry, StdioEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import { CREDENTIAL_TYPES } from '../config/schema.js';
import { connectionKey } from '../config/servers.js';
import { isTemplate } from '../config/url-template.js';
import type { AskContext, ConnectContext, CredentialContext, Uses } from '../context.js';
import {
  bindingOf,
  commandKey,
  isBound,
  sharesOrigin,
  showBinding,
} from '../credentials/binding.js';
import type { CredentialInfo } from '../credentials/credential.js';
import { requireCredential } from '../credentials/manage.js';
import { credentialIdOf } from '../credentials/own.js';
import { EACH_USER } from '../credentials/owner.js';
import { authenticationOf, ENVIRONMENT, sameType } from '../credentials/secret.js';
import type { Consent } from '../requests/consent.js';
import { bindAsAgreed, describeAgreed, requireConsent } from '../requests/consent.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import { ifCommand } from '../system/front.js';
import { own } from '../system/json.js';
import { quote } from '../system/text.js';
import type { ConnectionOptions, Verification } from '../verify/connection.js';
import { verifyConnection, verifyUnlessRecent } from '../verify/connection.js';
import { changesCredentialHeaders, headerConsent } from './header-consent.js';
import { obtainOwnCredential } from './own-credential.js';
import { type ProjectContext, projectConsent, showCommand, startConsent } from './start-consent.js';

function notAllowed(message: string, hint: string): PatchbayError {
  return new PatchbayError('credential_not_allowed', message, { hint, path: '/credential' });
}

function assertTypeFits(entry: ServerEntry, { name, type }: CredentialInfo): void {
  const takesVariables = !isRemote(entry) || isTemplate(entry.url);
  const authentication = takesVariables ? ENVIRONMENT : entry.authentication;
  const wanted =
    (own(CREDENTIAL_TYPES, authentication ?? '') as string | undefined) ?? authentication;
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
      `Change the entry that has the old line${ifCommand(' with `patchbay update`')}, ` +
        'or ask for a credential for this command.',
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

function assertMayStart({ trust }: Uses<'trust'>, entry: ServerEntry): void {
  if (entry.transport !== 'stdio' || trust.usesHost) return;
  const details = { hint: 'Use a remote server or a bundle.', path: '/transport' };
  throw new PatchbayError('blocked', 'A tenant cannot use stdio servers.', details);
}

/** What a model needs consent for before a command starts. `configured` entries have had it. */
async function commandConsents(
  context: Uses<'trust' | 'policy'>,
  entry: ServerEntry,
  configured: readonly ServerEntry[],
): Promise<Consent[]> {
  assertMayStart(context, entry);
  if (entry.transport !== 'stdio') return [];
  const blank = entry.args?.find((argument) => /^(-[\w-]+=)?<[\w .-]+>$/.test(argument));
  if (blank) {
    const hint = 'Ask the person for its value, and fill that in.';
    throw invalidInput(`The argument ${quote(blank)} is a placeholder.`, hint);
  }
  if (!context.trust.model) return [];
  const known = configured.some(
    (other) => other.transport === 'stdio' && commandKey(other) === commandKey(entry),
  );
  return known ? [] : [await startConsent(context, entry)];
}

/** What is needed before a command or a bundle starts. A project's consent covers a model's too. */
export async function startConsents(
  context: ProjectContext,
  entry: ServerEntry,
  configured: readonly ServerEntry[],
): Promise<Consent[]> {
  const forModel = await commandConsents(context, entry, configured);
  const forProject = await projectConsent(context, entry);
  return forProject ? [forProject] : forModel;
}

/** `@user` stands for a credential that is bound already: to this server, or its earlier command. */
async function idToBind(
  context: CredentialContext,
  entry: ServerEntry,
  previous: ServerEntry | undefined,
): Promise<string | undefined> {
  if (entry.credential !== EACH_USER) return entry.credential;
  const earlier = earlierCommand(entry, previous);
  if (!earlier || (await credentialIdOf(context, entry))) return undefined;
  return credentialIdOf(context, earlier);
}

/** Throws if connecting is not allowed, and otherwise gives the consents that it needs. */
export async function permit(
  context: CredentialContext & ProjectContext,
  entry: ServerEntry,
  configured: readonly ServerEntry[],
): Promise<Consent[]> {
  const isSame = (other: ServerEntry): boolean =>
    other.name === entry.name && connectionKey(other) === connectionKey(entry);
  await assertAllowed(context, entry, configured.some(isSame));
  const consents = await startConsents(context, entry, configured);
  if (context.trust.model && isRemote(entry) && changesCredentialHeaders(entry, configured)) {
    consents.push(headerConsent(entry));
  }
  const previous = configured.find(({ name }) => name === entry.name);
  const id = await idToBind(context, entry, previous);
  const binding = id && bindingConsent(entry, await requireCredential(context, id), previous);
  return binding ? [...consents, binding] : consents;
}

/**
 * Checks what the caller may do, gets any consent, and verifies. `configured` are the agent's
 * present entries. With `reuse`, a recent verification will do.
 */
export async function verifyEntry(
  context: AskContext & ConnectContext,
  entry: ServerEntry,
  {
    configured = [],
    reuse,
    ...options
  }: ConnectionOptions & { configured?: readonly ServerEntry[]; reuse?: boolean } = {},
): Promise<Verification> {
  const consents = await permit(context, entry, configured);
  await requireConsent(context, consents);
  await bindAsAgreed(context, consents);
  await obtainOwnCredential(context, entry);
  const verification = await (reuse ? verifyUnlessRecent : verifyConnection)(
    context,
    entry,
    options,
  );
  return { ...verification, consented: describeAgreed(consents) };
}
