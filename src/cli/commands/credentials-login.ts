import { isOAuthType } from '../../config/credential-kinds.js';
import { isRemote } from '../../config/entry.js';
import { parseEntry } from '../../config/schema.js';
import { serversOf } from '../../config/servers.js';
import type { CredentialInfo } from '../../context/credential.js';
import { bindingOf, isBound } from '../../credentials/binding.js';
import { idForConfig, typeWantedBy } from '../../credentials/own.js';
import { PatchbayError } from '../../system/errors.js';
import { quote } from '../../system/text.js';
import { confirmAndPatch } from '../change.js';
import type { Cli } from '../cli.js';
import { configName, configOf, usageError } from '../cli.js';
import type { LoginFlags } from '../login.js';
import { logIn } from '../login.js';
import { safe } from '../output.js';
import * as prompts from '../prompts.js';
import { explained } from '../wording.js';
import { finishSaving } from './credentials.js';

/**
 * Gives a login to the config's servers at its URL that have no credential. A server that lists its
 * tools to anyone was added without one.
 */
async function attach(cli: Cli<object>, credential: CredentialInfo): Promise<void> {
  const servers = serversOf(await configOf(cli));
  for (const [index, raw] of servers.entries()) {
    const { entry } = parseEntry(raw);
    if (!entry || !isRemote(entry) || entry.credential) continue;
    const wanted = typeWantedBy(entry);
    if (!isBound(credential, bindingOf(entry)) || (wanted && !isOAuthType(wanted))) continue;
    const path = `/mcpServers/${index}`;
    const value = await idForConfig(cli.context, credential.id, bindingOf(entry));
    const result = await confirmAndPatch(cli, [
      { op: 'test', path: `${path}/url`, value: entry.url },
      { op: 'add', path: `${path}/credential`, value },
    ]);
    if (result.ok && cli.flags.json) cli.warn(result.warnings);
    const server = `${quote(entry.name)} in ${configName(cli)}`;
    if (!result.ok) cli.note(safe(`${server} did not get the login: ${result.errors[0]?.message}`));
    else if (result.revision) cli.note(safe(`${server} now uses this login.`));
  }
}

interface Flags
  extends Pick<
    LoginFlags,
    'name' | 'personal' | 'clientId' | 'clientMetadataUrl' | 'port' | 'browser'
  > {
  id?: string;
  clientSecretEnv?: string;
  oauthScope?: string;
}

async function clientSecretOf({ flags, interactive }: Cli<Flags>): Promise<string | undefined> {
  const { clientId, clientSecretEnv: variable } = flags;
  if (variable && !process.env[variable]) throw usageError(`The variable ${variable} is not set.`);
  if (variable) return process.env[variable];
  return clientId && interactive
    ? prompts.hidden('The client secret, if it has one', true)
    : undefined;
}

export async function login(cli: Cli<Flags>, url: string): Promise<void> {
  const { id, name, personal, clientId, clientMetadataUrl, oauthScope, port, browser } = cli.flags;
  const client = { clientId, clientSecret: await clientSecretOf(cli), clientMetadataUrl };
  const whose = { credentialId: id, name, personal };
  const credential = await logIn(cli, {
    url,
    ...whose,
    ...client,
    scope: oauthScope,
    port,
    browser,
  });
  // The login stands whatever becomes of this.
  await attach(cli, credential).catch((error) => {
    if (!(error instanceof PatchbayError)) throw error;
    cli.note(safe(`${configName(cli)} was not changed: ${explained(error)}`));
  });
  await finishSaving(cli, credential);
}
