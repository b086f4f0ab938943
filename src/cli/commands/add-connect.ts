import {
  ENVIRONMENT,
  isOAuthType,
  OAUTH,
  QUERY,
  REMOTE_KINDS,
} from '../../config/credential-kinds.js';
import type { RemoteEntry, ServerEntry } from '../../config/entry.js';
import { EACH_USER, isRemote } from '../../config/entry.js';
import { validEntries } from '../../config/servers.js';
import { placeholderIn, splitKeys } from '../../config/url-keys.js';
import { variablesInUrl } from '../../config/url-template.js';
import { bindingOf } from '../../credentials/binding.js';
import { loneCredential, removeCredential } from '../../credentials/manage.js';
import { NO_OAUTH } from '../../credentials/oauth/discovery.js';
import { verifyConnection } from '../../mcp/verify/connection.js';
import {
  failureOf,
  toVerified,
  type Verified,
  type VerifyResult,
} from '../../mcp/verify/result.js';
import { consentsToConnect } from '../../policy/connect.js';
import { requireConsent } from '../../requests/consent.js';
import { hasReference } from '../../system/environment.js';
import { codeOf, PatchbayError, wayOut } from '../../system/errors.js';
import { compact } from '../../system/json.js';
import { holdsSecret } from '../../system/mask.js';
import { cleanText, count } from '../../system/text.js';
import { promptSecret } from '../ask.js';
import type { WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { configOf } from '../cli.js';
import { logInAt, saveSecret } from '../entry-secret.js';
import * as prompts from '../prompts.js';
import type { Candidate } from './add-candidate.js';

type Flags = WriteFlags & { login?: boolean; personal?: boolean };

const MAX_TRIES = 3;
const SIGN_IN_CHOICES = REMOTE_KINDS.map(({ type, choice, label }) => ({
  value: type,
  label: choice ?? label,
}));

async function verifyOnce(cli: Cli, entry: ServerEntry): Promise<VerifyResult> {
  const { context } = cli;
  // The person has either written this command or bundle, or been asked about it already.
  const consents = (await consentsToConnect(context, entry, [])).filter(({ lasting }) => !lasting);
  await requireConsent(context, consents);
  const work = (): Promise<VerifyResult> =>
    verifyConnection(context, entry).then(
      // The URL may be written to the config, so a key in it must not be masked.
      (verification) => ({ ...toVerified(entry, verification), url: verification.url }),
      (error) => failureOf(context, error),
    );
  if (!cli.interactive) return work();
  const outcome = (result: VerifyResult): string =>
    result.ok ? `It has ${count(result.tools.length, 'tool')}` : result.error;
  return prompts.spin(`Connecting to ${entry.name}`, work, outcome);
}

async function chooseType(cli: Cli, wanted: string): Promise<string> {
  const likely = isOAuthType(wanted) ? OAUTH : wanted;
  if (!cli.interactive || wanted === ENVIRONMENT) return likely;
  return prompts.choose('How do you sign in there?', SIGN_IN_CHOICES, likely);
}

/**
 * Has the person log in or type a secret, and returns the credential's id. `rejected` is one that
 * this run made with a wrong value, which is replaced if the type stays the same.
 */
async function obtain(
  cli: Cli<Flags>,
  entry: ServerEntry,
  candidate: Candidate,
  wanted: string,
  rejected?: string,
): Promise<string> {
  const type = await chooseType(cli, wanted);
  const old = rejected ? await cli.context.credentials.get(rejected) : undefined;
  const holder = {
    personal: cli.flags.personal,
    credentialId: old?.type === type ? old.id : undefined,
  };
  if (isOAuthType(type)) return logInAt(cli, entry, holder);
  const secret = await promptSecret({ ...candidate, credentialType: type });
  return saveSecret(cli.context, entry, { ...holder, type, secret });
}

/** Makes room for the key that a URL stands in for, and notes what to ask the person for. */
function withoutPlaceholder(
  given: ServerEntry,
  found: Candidate,
): { entry: ServerEntry; candidate: Candidate } {
  if (!isRemote(given)) return { entry: { ...given }, candidate: found };
  const { parameter, segment } = placeholderIn(given.url) ?? {};
  const url = segment ? new URL(given.url).href.replace(`/${segment}`, '/${API_KEY}') : given.url;
  const variables = variablesInUrl(url);
  const candidate =
    variables.length > 0
      ? { ...found, variables, credentialType: ENVIRONMENT }
      : { ...found, headerName: parameter ?? found.headerName };
  return { entry: { ...given, url }, candidate };
}

/** The credential adds this parameter, so its placeholder need not stand in the config. */
async function dropFilledPlaceholder({ context }: Cli, entry: ServerEntry): Promise<void> {
  if (!isRemote(entry) || !entry.credential) return;
  const parameter = placeholderIn(entry.url)?.parameter;
  if (!parameter || (await context.credentials.get(entry.credential))?.type !== QUERY) return;
  const url = new URL(entry.url);
  url.searchParams.delete(parameter);
  entry.url = url.href;
}

async function logInIfOffered(cli: Cli<Flags>, entry: ServerEntry): Promise<string | undefined> {
  try {
    return await logInAt(cli, entry, { personal: cli.flags.personal });
  } catch (error) {
    if (!(error instanceof PatchbayError) || error.cause !== NO_OAUTH) throw error;
    cli.note('The server offers no login, so it is added without one.');
    return undefined;
  }
}

/**
 * Verifies the entry, getting a credential on the way if it needs one. Gives the entry that worked.
 */
export async function connect(
  cli: Cli<Flags>,
  given: ServerEntry,
  found: Candidate,
): Promise<{ entry: ServerEntry; verified: Verified }> {
  const { entry, candidate } = withoutPlaceholder(given, found);
  entry.credential ??= await loneCredential(
    cli.context,
    bindingOf(entry),
    undefined,
    [],
    cli.flags.personal,
  );
  if (!entry.credential && candidate.credentialType === ENVIRONMENT && cli.interactive) {
    entry.credential = await obtain(cli, entry, candidate, ENVIRONMENT);
  }
  let made: string | undefined;
  for (let tries = 0; ; tries++) {
    await dropFilledPlaceholder(cli, entry);
    const result = await verifyOnce(cli, entry);
    if (result.ok) {
      // It may list its tools to anyone, and want the login only for a call.
      const mayWant = cli.flags.login && !entry.credential && isRemote(entry);
      made = mayWant ? await logInIfOffered(cli, entry) : undefined;
      if (!made) return { entry, verified: result };
      entry.credential = made;
      continue;
    }
    const { code, error, status } = result;
    const wanted = (code === 'auth_required' && candidate.credentialType) || result.credentialType;
    const mayLogIn = cli.flags.login && tries === 0 && isOAuthType(wanted ?? '');
    const mayAsk = cli.interactive && tries < MAX_TRIES;
    if (!wanted || !(mayAsk || mayLogIn)) {
      // The listing may know better than the server's reply which type it takes.
      const isOther = wanted && wanted !== result.credentialType;
      const way = isOther
        ? ({ do: 'addCredential', type: wanted, url: candidate.url } as const)
        : result.hint;
      throw new PatchbayError(code, error, { ...wayOut(way), status, credentialType: wanted });
    }
    made = await obtain(cli, entry, candidate, wanted, made);
    entry.credential = made;
  }
}

const SHOWN_NAMES_CHARS = 200;

/** An entry without its secrets, and the credential that is to hold them. */
interface Move {
  bare: ServerEntry;
  type: string;
  secret: object;
  names: string[];
}

function fromVariables({ project }: Cli<Flags>, entry: ServerEntry): Move | undefined {
  const variables = Object.entries((entry.transport === 'stdio' && entry.env) || {});
  const secret = variables.filter(
    ([name, value]) => holdsSecret(name, value) && !hasReference(value),
  );
  if (secret.length === 0) return undefined;
  const plain = variables.filter((variable) => !secret.includes(variable));
  const env = plain.length > 0 ? Object.fromEntries(plain) : undefined;
  const names = secret.map(([name]) => name);
  // A teammate's `setup` asks for them by these names.
  const metadata = project ? { ...entry.metadata, variables: names } : entry.metadata;
  return {
    bare: compact({ ...entry, env, metadata }) as ServerEntry,
    type: ENVIRONMENT,
    secret: { variables: Object.fromEntries(secret) },
    names,
  };
}

/** A long id in a URL looks like a key. Where the server wants a sign-in too, that is the credential. */
async function wantsSignIn({ context, flags }: Cli<Flags>, entry: RemoteEntry): Promise<boolean> {
  if (flags.login) return true;
  if (flags.verify === false) return false;
  return verifyConnection(context, entry, { remember: false }).then(
    () => false,
    (error) => codeOf(error) === 'auth_required',
  );
}

async function fromUrl(cli: Cli<Flags>, entry: RemoteEntry): Promise<Move | undefined> {
  const split = splitKeys(entry.url);
  if (!split) return undefined;
  const { url, ...credential } = split;
  const bare = { ...entry, url };
  // An allow list may name the URL with its key.
  const isDenied = (await cli.context.policy()).denial(bare, true);
  return isDenied || (await wantsSignIn(cli, entry)) ? undefined : { ...credential, bare };
}

async function moveFor(cli: Cli<Flags>, entry: ServerEntry): Promise<Move | undefined> {
  if (entry.credential) return undefined;
  return isRemote(entry) ? fromUrl(cli, entry) : fromVariables(cli, entry);
}

/**
 * Runs `write` with the secrets of the entry's variables or URL moved into a credential, which is
 * kept only if the entry was written. An entry has one credential, so one that has it already
 * stays as it is.
 */
export async function withSecretsMoved(
  cli: Cli<Flags>,
  entry: ServerEntry,
  write: (entry: ServerEntry) => Promise<void>,
): Promise<void> {
  const move = await moveFor(cli, entry);
  if (!move) return write(entry);
  const names = cleanText(move.names.join(', '), SHOWN_NAMES_CHARS);
  if (cli.flags.dryRun) {
    cli.note(`Without --dry-run, ${names} would go into a credential and not into the config.`);
    return write(entry);
  }

  const { bare, type, secret } = move;
  const id = await saveSecret(cli.context, bare, { type, secret, personal: cli.flags.personal });
  try {
    await write({ ...bare, credential: id });
  } finally {
    const written = validEntries(await configOf(cli)).some(
      ({ name, credential }) =>
        credential === id || (name === bare.name && credential === EACH_USER),
    );
    if (!written) await removeCredential(cli.context, id);
    else cli.note(`Stored ${names} in the credential ${id}, not in the config.`);
  }
}
