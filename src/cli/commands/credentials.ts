import { ENVIRONMENT, isOAuthType, kindOf } from '../../config/credential-kinds.js';
import type { ServerEntry } from '../../config/entry.js';
import type { CredentialInfo } from '../../context/credential.js';
import {
  bindingOf,
  isBound,
  showBinding,
  urlBinding,
  withMaskedBindings,
} from '../../credentials/binding.js';
import { addCredential } from '../../credentials/manage.js';
import { credentialTypeOf, parseSecret } from '../../credentials/secret.js';
import { rotateVaultKey } from '../../credentials/vault.js';
import { answerRequestsMetBy } from '../../requests/met.js';
import { count, quote } from '../../system/text.js';
import type { Cli } from '../cli.js';
import type { LoginFlags, ProviderFlags } from '../login.js';
import { table } from '../output.js';
import { usageError } from '../usage.js';
import { readableEntries } from './credentials-named.js';

export interface SecretFlags {
  header?: string;
  fromEnv?: string[];
  clientId?: string;
}

export async function readSecret(cli: Cli<SecretFlags>, type: string): Promise<unknown> {
  const { header, fromEnv, clientId } = cli.flags;
  if (fromEnv && type === ENVIRONMENT) {
    return { variables: Object.fromEntries(fromEnv.map((env) => [env, { env }])) };
  }
  if (isOAuthType(type) && !clientId && cli.interactive) {
    throw usageError(
      'An OAuth credential comes from logging in.',
      'Run `patchbay credentials login URL`, or give --client-id for a machine.',
    );
  }
  if (!fromEnv && cli.interactive) {
    const { promptSecret } = await import('../ask.js');
    const typed = await promptSecret({ credentialType: type, headerName: header });
    return clientId ? { clientId, clientSecret: typed } : typed;
  }
  const value = fromEnv ? { env: fromEnv[0] } : await cli.readStdin();
  if (clientId) return { clientId, clientSecret: value };
  if (!header) return value;
  const named = { name: header, value };
  return kindOf(type).fromHeader?.(named) ?? named;
}

async function finishSaving(cli: Cli, { id, name, type }: CredentialInfo): Promise<void> {
  await answerRequestsMetBy(cli.context, id);
  cli.print({ id, name, type }, () => [`Stored ${quote(name)} as ${id}`]);
}

export async function add(
  cli: Cli<
    SecretFlags & {
      type: string;
      name?: string;
      url?: string;
      bundle?: string;
      personal?: boolean;
      notSecret?: string;
    }
  >,
): Promise<void> {
  const { name, url, bundle, personal } = cli.flags;
  const type = credentialTypeOf(cli.flags.type);
  if (type !== ENVIRONMENT && !url) {
    throw usageError('A credential is bound to one server.', "Give that server's URL with --url.");
  }
  if (url) urlBinding(url); // Checked before anyone types a secret.
  const notSecret = cli.flags.notSecret?.split(',');
  if (notSecret && type !== ENVIRONMENT) {
    throw usageError('--not-secret is for a credential of type environment.');
  }
  const given = await readSecret(cli, type);
  const secret = notSecret ? { ...parseSecret(type, given), notSecret } : given;
  const added = await addCredential(cli.context, { type, name, url, bundle, secret, personal });
  await finishSaving(cli, added);
}

/** A label outlasts the command that it was given for. */
function showPlaces(credential: CredentialInfo, entries: ServerEntry[]): string {
  const places = credential.bindings.map((binding) => {
    const entry = 'command' in binding && entries.find(({ name }) => name === binding.label);
    const isElsewhere = entry && !isBound(credential, bindingOf(entry));
    return isElsewhere ? `another command of ${entry.name}` : showBinding(binding);
  });
  return [...new Set(places)].join(', ') || '-';
}

export async function list(cli: Cli): Promise<void> {
  const credentials = await cli.context.credentials.list();
  const entries = await readableEntries(cli);
  const rows = credentials.map((each) => [
    each.id,
    each.name,
    each.type,
    showPlaces(each, entries),
  ]);
  cli.print({ credentials: credentials.map(withMaskedBindings) }, () =>
    rows.length > 0 ? table(['ID', 'NAME', 'TYPE', 'BOUND TO'], rows) : ['The vault is empty.'],
  );
}

export async function login(
  cli: Cli<
    Omit<LoginFlags, 'scope'> &
      ProviderFlags & {
        id?: string;
        personal?: boolean;
        clientSecretEnv?: string;
        oauthScope?: string;
      }
  >,
  url: string,
): Promise<void> {
  const { id, name, clientId, clientSecretEnv, clientMetadataUrl, oauthScope, port, browser } =
    cli.flags;
  let clientSecret = clientSecretEnv && process.env[clientSecretEnv];
  if (clientSecretEnv && !clientSecret) {
    throw usageError(`The variable ${clientSecretEnv} is not set.`);
  }
  if (clientId && !clientSecret && cli.interactive) {
    const { hidden } = await import('../prompts.js');
    clientSecret = await hidden('The client secret, if it has one', true);
  }
  const options = {
    url,
    credentialId: id,
    personal: cli.flags.personal,
    name,
    clientId,
    clientSecret,
    clientMetadataUrl,
    scope: oauthScope,
    port,
    browser,
  };
  const { logIn, settingsFrom } = await import('../login.js');
  const credential = await logIn(cli, { ...options, ...settingsFrom(cli.flags) });
  await (await import('./login-attach.js')).attachLogin(cli, credential);
  await finishSaving(cli, credential);
}

export async function rotateKey(cli: Cli): Promise<void> {
  const next = process.env.PATCHBAY_NEW_SECRET_KEY || undefined;
  if (process.env.PATCHBAY_SECRET_KEY && !next) {
    throw usageError(
      'The key in use comes from PATCHBAY_SECRET_KEY.',
      'Set PATCHBAY_NEW_SECRET_KEY to the new one.',
    );
  }
  const credentials = await rotateVaultKey(cli.core.store, cli.core.keyring, next);
  const reminder = next ? ' From now on, set PATCHBAY_SECRET_KEY to it.' : '';
  cli.print({ ok: true, credentials }, () => [
    `Encrypted ${count(credentials, 'credential')} under the new key.${reminder}`,
  ]);
}
