import { isOAuthType } from '../../config/credential-kinds.js';
import type { ServerEntry } from '../../config/entry.js';
import { EACH_USER } from '../../config/entry.js';
import { configFile } from '../../config/file.js';
import { targetKey } from '../../config/identity.js';
import { validEntries } from '../../config/servers.js';
import { assertAllowed } from '../../context/allowed.js';
import type { Context } from '../../context/context.js';
import type { CredentialInfo } from '../../context/credential.js';
import { type Credential, isPersonal } from '../../context/credential.js';
import { accessThrough } from '../../credentials/access.js';
import { bindingOf, isBound, showBinding } from '../../credentials/binding.js';
import { bindCredential, requireCredential } from '../../credentials/manage.js';
import { assertHasUser, credentialIdOf, isOwn } from '../../credentials/own.js';
import { personalPrefix } from '../../credentials/owner.js';
import {
  declaredVariables,
  lackingVariables,
  variablesToAskFor,
} from '../../credentials/variables.js';
import { isRejected } from '../../credentials/vault.js';
import { bindingConsent } from '../../policy/binding-consent.js';
import { bindAsConsented, hasConsent } from '../../requests/consent.js';
import { answerRequestsMetBy } from '../../requests/met.js';
import { ignore } from '../../system/async.js';
import { explain, invalidInput } from '../../system/errors.js';
import { quote, shellWords } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { confirms } from '../cli.js';
import { obtainSecret } from '../entry-secret.js';
import * as prompts from '../prompts.js';
import { type Outcome, whatRuns } from './setup-report.js';

export function commandToFill({ flags }: Cli, agent: string, { name }: ServerEntry): string {
  const user = flags.user === undefined ? [] : ['--user', flags.user];
  const scope = flags.scope && flags.scope !== 'default' ? ['--scope', flags.scope] : [];
  const server = name.startsWith('-') ? ['--', name] : [name];
  return shellWords(['patchbay', 'setup', '--config', agent, ...scope, ...user, ...server]);
}

function needOf(entry: ServerEntry): string {
  const asked = variablesToAskFor(entry);
  const names = asked.length > 0 ? asked : declaredVariables(entry);
  return `It needs ${names.join(', ') || 'a credential'}.`;
}

/** Why a stored credential will not do, as far as that shows without connecting. */
async function faultOf(context: Context, entry: ServerEntry, held: Credential) {
  const lacking = lackingVariables(entry, held.secret);
  if (lacking.length > 0) return `It needs ${lacking.join(', ')}.`;
  if (await isRejected(context, held.id)) return 'The server refused its credential last time.';
  return isOAuthType(held.type) ? undefined : accessThrough(context, held).then(ignore, explain);
}

const placeOf = (entry: ServerEntry): string =>
  entry.transport === 'stdio' ? `\n  ${whatRuns(entry)}` : ` ${showBinding(bindingOf(entry))}`;

/** Gives `new`, `skip`, or the id of a stored credential. */
async function askWhich(context: Context, entry: ServerEntry, need: string): Promise<string> {
  const others = (await namesakes(context, entry)).filter(
    (each) => !isBound(each, bindingOf(entry)),
  );
  return prompts.choose(`${quote(entry.name)}: ${need} What you give goes to${placeOf(entry)}`, [
    { value: 'new', label: 'Give it now' },
    ...others.map(({ id, name }) => ({ value: id, label: `Use ${name}`, hint: id })),
    { value: 'skip', label: 'Not now' },
  ]);
}

async function carryOver(context: Context, entry: ServerEntry, id: string): Promise<Outcome> {
  await bindCredential(context, id, bindingOf(entry));
  await answerRequestsMetBy(context, id);
  const { name } = await requireCredential(context, id);
  return { status: 'agreed', note: `Your credential ${quote(name)} now goes to this command too.` };
}

function consentsToCarry(cli: Cli, entry: ServerEntry, { name }: Credential): Promise<boolean> {
  const changed = `The command of ${quote(entry.name)} has changed.`;
  return confirms(cli, `${changed} Send your credential ${quote(name)} to it?${placeOf(entry)}`);
}

/** A file that came from elsewhere sends a stored secret to a new place only with consent. */
async function consentToBind(
  cli: Cli,
  context: Context,
  entry: ServerEntry,
  held: Credential,
): Promise<Outcome> {
  const consent = bindingConsent(entry, held);
  if (!consent) return { status: 'ready' };
  if (!(await confirms(cli, consent.message))) {
    return { status: 'open', note: `It would ${consent.summary}.` };
  }
  await bindAsConsented(context, [consent]);
  return { status: 'agreed' };
}

/** The credential that the entry has in this home, or had before its command changed. */
async function storedFor(cli: Cli, context: Context, entry: ServerEntry) {
  const id = await credentialIdOf(context, entry);
  if (!id) assertHasUser(context);
  const held = id ? await context.credentials.get(id) : undefined;
  if (id && !held && isPersonal(id) && !id.startsWith(personalPrefix(context))) {
    throw invalidInput("The entry names another person's credential.", 'Write "@user" there.');
  }
  if (held && isBound(held, bindingOf(entry))) return { held };
  const earlier = await earlierCredential(cli, context, entry);
  return earlier
    ? { held: await requireCredential(context, earlier.id), isEarlier: true }
    : { held };
}

async function pipedSecret(cli: Cli): Promise<string | undefined> {
  const input = process.stdin.isTTY ? '' : await cli.readStdin();
  return input.trim() ? input : undefined;
}

/** Gets the entry's credential if this home lacks it. Only a named server's is read from stdin. */
export async function setUpCredential(
  cli: Cli,
  context: Context,
  entry: ServerEntry,
  isNamed: boolean,
): Promise<Outcome> {
  await assertAllowed(context, entry, true);
  const { held, isEarlier } = await storedFor(cli, context, entry);

  let reached: Outcome | undefined;
  if (held && !isEarlier) {
    reached = await consentToBind(cli, context, entry, held);
    if (reached.status === 'open') return reached;
  } else if (held && (await consentsToCarry(cli, entry, held))) {
    reached = await carryOver(context, entry, held.id);
  }
  const need = held && reached ? await faultOf(context, entry, held) : needOf(entry);
  // Stdin is not read then, since in a script's loop it holds anything but a secret.
  if (reached && !need) return reached;

  const piped = isNamed ? await pipedSecret(cli) : undefined;
  if (held && !reached && !piped && !cli.interactive) {
    return { status: 'open', note: 'It would get your credential for its earlier command.' };
  }
  const missing: Outcome = { status: 'missing', note: need || undefined };
  if (!cli.interactive && !isNamed) return missing;
  const choice = cli.interactive ? await askWhich(context, entry, need ?? '') : 'new';
  if (choice === 'skip') return missing;
  if (choice !== 'new') return carryOver(context, entry, choice);
  if (held && !isOwn(context, held)) {
    throw invalidInput(
      `The credential ${quote(held.name)} is shared.`,
      `To change it for everyone, run \`patchbay credentials replace ${held.id}\`.`,
    );
  }
  // Who would not send their secret to the new command keeps it for the old one.
  if (held && !reached && entry.credential === held.id) {
    throw invalidInput(
      `The entry names the credential ${quote(held.name)}, which is for its earlier command.`,
      'Agree to send it to this one, and then use `patchbay credentials replace` if it must change.',
    );
  }
  const old = reached && held;
  return { status: 'stored', note: await obtainSecret(cli, { context, entry, old }, piped) };
}

/** The credentials that the entry may mean, for a command of this name in any project. Newest first. */
async function namesakes(context: Context, entry: ServerEntry): Promise<CredentialInfo[]> {
  if (entry.transport !== 'stdio') return [];
  const isMeant = (each: CredentialInfo): boolean =>
    entry.credential === EACH_USER ? isOwn(context, each) : entry.credential === each.id;
  return (await context.credentials.list())
    .filter((each) => isMeant(each) && commandsOf(each, entry).length > 0)
    .sort((a, b) => (b.updatedAt ?? '').localeCompare(a.updatedAt ?? ''));
}

function commandsOf({ bindings }: CredentialInfo, { name }: ServerEntry): string[] {
  return bindings.flatMap((each) => ('command' in each && each.label === name ? each.command : []));
}

/** The subject is as `projectConsent` makes it, of which only the command's hash is left. */
async function hasConsentHere(context: Context, entry: ServerEntry, key: string): Promise<boolean> {
  const grants = (await context.policy()).grantsFor(entry);
  const subject = [context.projectRoot, grants ? [key, grants] : key];
  return hasConsent(context, { action: 'start', subject });
}

/** Staging and production may each have a server of this name, with a key of its own. */
async function hasTwin(cli: Cli, entry: ServerEntry): Promise<boolean> {
  const differs = (other: ServerEntry): boolean =>
    entry.transport === 'stdio' &&
    other.transport === 'stdio' &&
    other.name === entry.name &&
    targetKey(other) !== targetKey(entry);
  for (const path of cli.project?.agents ?? []) {
    const config = await configFile(path, cli.core).read().catch(ignore);
    if (validEntries(config ?? {}).some(differs)) return true;
  }
  return false;
}

/**
 * A credential is bound to a whole command, so a teammate's new version leaves it behind. This is
 * the person's credential for this server of this project, as its command was before. Any clone
 * can choose a name, so what counts is that the earlier command was agreed to in this folder.
 */
async function earlierCredential(
  cli: Cli,
  context: Context,
  entry: ServerEntry,
): Promise<CredentialInfo | undefined> {
  const candidates = await namesakes(context, entry);
  if (candidates.length === 0 || (await hasTwin(cli, entry))) return undefined;
  for (const credential of candidates) {
    for (const key of commandsOf(credential, entry)) {
      if (await hasConsentHere(context, entry, key)) return credential;
    }
  }
  return undefined;
}
