import {
  ENVIRONMENT,
  isOAuthType,
  OAUTH,
  QUERY,
  REMOTE_KINDS,
} from '../../config/credential-kinds.js';
import type { ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { placeholderIn } from '../../config/url-keys.js';
import { variablesInUrl } from '../../config/url-template.js';
import { bindingOf } from '../../credentials/binding.js';
import { addCredential, loneCredential, replaceCredential } from '../../credentials/manage.js';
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
import { PatchbayError, wayOut } from '../../system/errors.js';
import { own } from '../../system/json.js';
import { count } from '../../system/text.js';
import type { Cli } from '../cli.js';
import type { ProviderFlags } from '../login.js';
import type { Candidate } from './add-candidate.js';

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
  const { spin } = await import('../prompts.js');
  return spin(`Connecting to ${entry.name}`, work, outcome);
}

async function chooseType(cli: Cli, wanted: string): Promise<string> {
  const likely = isOAuthType(wanted) ? OAUTH : wanted;
  if (!cli.interactive || wanted === ENVIRONMENT) return likely;
  const prompts = await import('../prompts.js');
  return prompts.choose('How do you sign in there?', SIGN_IN_CHOICES, likely);
}

/**
 * Has the person log in or type a secret, and returns the credential's id. `rejected` is one that
 * this run made with a wrong value, which is replaced if the type stays the same.
 */
async function obtain(
  cli: Cli<ProviderFlags & { personal?: boolean }>,
  entry: ServerEntry,
  candidate: Candidate,
  wanted: string,
  rejected?: string,
): Promise<string> {
  const type = await chooseType(cli, wanted);
  const old = rejected ? await cli.context.credentials.get(rejected) : undefined;
  const credentialId = old?.type === type ? old.id : undefined;
  if (isOAuthType(type)) {
    const { logIn, settingsFrom } = await import('../login.js');
    const url = String(own(entry, 'url'));
    const loggedIn = await logIn(cli, {
      ...settingsFrom(cli.flags),
      url,
      name: entry.name,
      personal: cli.flags.personal,
      credentialId,
    });
    return loggedIn.id;
  }
  const { promptSecret } = await import('../ask.js');
  const secret = await promptSecret({ ...candidate, credentialType: type });
  const saved = credentialId
    ? await replaceCredential(cli.context, credentialId, { secret })
    : await addCredential(
        cli.context,
        { type, name: entry.name, personal: cli.flags.personal, secret },
        bindingOf(entry),
      );
  return saved.id;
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

async function logInIfOffered(
  cli: Cli<ProviderFlags & { personal?: boolean }>,
  name: string,
  url: string,
): Promise<string | undefined> {
  const { logIn, settingsFrom } = await import('../login.js');
  const { personal } = cli.flags;
  try {
    return (await logIn(cli, { ...settingsFrom(cli.flags), url, name, personal })).id;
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
  cli: Cli<{ login?: boolean; personal?: boolean }>,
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
      made = mayWant ? await logInIfOffered(cli, entry.name, entry.url) : undefined;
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
