import {
  ENVIRONMENT,
  isOAuthType,
  kindOf,
  MACHINE_SECRETS,
} from '../../config/credential-kinds.js';
import type { ServerEntry } from '../../config/entry.js';
import type { Credential, CredentialInfo } from '../../context/credential.js';
import {
  bindingOf,
  isBound,
  showBinding,
  urlBinding,
  withMaskedBindings,
} from '../../credentials/binding.js';
import { addCredential, replaceCredential, requireCredential } from '../../credentials/manage.js';
import { machineSecretOf } from '../../credentials/next-secret.js';
import { credentialIdOf } from '../../credentials/own.js';
import { credentialTypeOf, parseSecret } from '../../credentials/secret.js';
import { removeAndRevoke, type Use, usesOf } from '../../credentials/usage.js';
import { rotateVaultKey } from '../../credentials/vault.js';
import { replaceAndTry } from '../../policy/replace-credential.js';
import { answerRequestsMetBy } from '../../requests/met.js';
import { invalidInput, PatchbayError } from '../../system/errors.js';
import { count, quote } from '../../system/text.js';
import { promptSecret } from '../ask.js';
import type { Cli } from '../cli.js';
import { agentFiles, confirms, readableEntries, usageError } from '../cli.js';
import { safe, showWarnings, table } from '../output.js';
import * as prompts from '../prompts.js';

interface SecretFlags {
  header?: string;
  fromEnv?: string[];
  clientId?: string;
}

async function readSecret(cli: Cli<SecretFlags>, type: string): Promise<unknown> {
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
    const typed = await promptSecret({ credentialType: type, headerName: header });
    return clientId ? { clientId, clientSecret: typed } : typed;
  }
  const value = fromEnv ? { env: fromEnv[0] } : await cli.readStdin();
  if (clientId) return { clientId, clientSecret: value };
  if (!header) return value;
  const named = { name: header, value };
  return kindOf(type).fromHeader?.(named) ?? named;
}

export async function finishSaving(cli: Cli, { id, name, type }: CredentialInfo): Promise<void> {
  await answerRequestsMetBy(cli.context, id);
  cli.print({ id, name, type }, () => [`Stored ${quote(name)} as ${id}`]);
}

interface AddFlags extends SecretFlags {
  type: string;
  name?: string;
  url?: string;
  bundle?: string;
  personal?: boolean;
  notSecret?: string;
}

export async function add(cli: Cli<AddFlags>): Promise<void> {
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
    table(['ID', 'NAME', 'TYPE', 'BOUND TO'], rows, 'The vault is empty.'),
  );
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

const MOST_SHOWN = 20;

function showSome(names: string[]): string {
  const more = names.length > MOST_SHOWN ? ` and ${names.length - MOST_SHOWN} more` : '';
  return safe(names.slice(0, MOST_SHOWN).join(', ')) + more;
}

async function readNewValue(cli: Cli<SecretFlags>, held: Credential): Promise<unknown> {
  const { clientId, fromEnv } = cli.flags;
  const rotates = !clientId && machineSecretOf(held);
  if (rotates && fromEnv) return { env: fromEnv[0] };
  if (!rotates || !cli.interactive) return readSecret(cli, held.type);
  return prompts.hidden(`The new ${MACHINE_SECRETS[rotates]}`);
}

export async function replace(
  cli: Cli<SecretFlags & { drop?: string[]; verify?: boolean }>,
  word: string,
): Promise<void> {
  const id = await idMeantBy(cli, word);
  const { drop, verify } = cli.flags;
  const held = await requireCredential(cli.context, id);
  const change = drop ? { drop, verify } : { secret: await readNewValue(cli, held), verify };
  const replaced = await replaceAndTry(cli.context, id, change, agentFiles(cli));
  const { name, type, triedAt, warnings } = replaced;
  const fails = warnings.some(({ code }) => code === 'credential_failed');
  if (!fails) await answerRequestsMetBy(cli.context, id);
  cli.print({ id, name, type, triedAt, warnings }, () => [
    `Stored ${quote(name)} as ${id}`,
    ...(triedAt && !fails ? [`It works with ${quote(triedAt)}.`] : []),
    ...showWarnings(warnings),
  ]);
}

export async function rename(cli: Cli, word: string, newName: string): Promise<void> {
  const id = await idMeantBy(cli, word);
  if (!newName.trim()) throw usageError('The new name is empty.');
  const { name, type } = await replaceCredential(cli.context, id, { name: newName });
  cli.print({ id, name, type }, () => [`Renamed ${id} to ${quote(name)}`]);
}

/** Throws unless the person agrees that these servers lose their credential. */
async function confirmRemoval(cli: Cli, uses: Use[]): Promise<void> {
  if (uses.length === 0) return;
  const servers = showSome(uses.map(({ agent, server }) => `${quote(server)} in ${agent}`));
  const warning = `${servers} would stop working without this credential.`;
  if (await confirms(cli, `${warning} Remove it?`)) return;
  throw new PatchbayError('credential_in_use', warning, {
    hint: 'It was kept. --yes removes it anyway.',
  });
}

export async function remove(cli: Cli, word: string): Promise<void> {
  const id = await idMeantBy(cli, word);
  const files = agentFiles(cli);
  if (!cli.flags.yes) await confirmRemoval(cli, await usesOf(cli.context, id, files));
  const removed = await removeAndRevoke(cli.context, id, files);
  const { agents, revoked, warnings } = removed;
  cli.print({ ok: true, id, ...removed }, () => [
    `Removed ${id}`,
    ...(revoked ? ['Its login was revoked at the provider.'] : []),
    ...(agents.length > 0 ? [`It was used by ${showSome(agents)}.`] : []),
    ...showWarnings(warnings),
  ]);
}

/** The id that a person means by an id, a server's name or a credential's name. */
async function idMeantBy(cli: Cli, word: string): Promise<string> {
  const credentials = await cli.context.credentials.list();
  if (credentials.some(({ id }) => id === word)) return word;

  // The vault serves every project, so a credential named like this server may be another's.
  const server = (await readableEntries(cli)).find(({ name }) => name === word);
  if (server) {
    const id = await credentialIdOf(cli.context, server);
    if (id) return id;
    throw new PatchbayError('unknown_credential', `${quote(word)} uses no credential of yours.`, {
      hint: '`patchbay credentials list` shows the ids.',
    });
  }
  const ids = credentials.filter(({ name }) => name === word).map(({ id }) => id);
  if (ids.length < 2) return ids[0] ?? word;
  throw invalidInput(
    `${ids.length} credentials are named ${quote(word)}.`,
    `Give the id: ${ids.join(', ')}.`,
  );
}
