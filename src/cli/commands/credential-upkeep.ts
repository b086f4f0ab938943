import { relative } from 'node:path';
import { ENVIRONMENT } from '../../config/credential-kinds.js';
import { configFile } from '../../config/file.js';
import type { Credential } from '../../context/credential.js';
import { replaceCredential, requireCredential } from '../../credentials/manage.js';
import { isMachineClient } from '../../credentials/next-secret.js';
import { type OtherAgents, removeAndRevoke, type Use, usesOf } from '../../credentials/usage.js';
import { parseVariables, variablesIn } from '../../credentials/variables.js';
import { replaceAndTry } from '../../policy/replace-credential.js';
import { answerRequestsMetBy } from '../../requests/met.js';
import { PatchbayError } from '../../system/errors.js';
import { quote } from '../../system/text.js';
import { configName } from '../change.js';
import type { Cli } from '../cli.js';
import { confirms } from '../confirm.js';
import { safe, showWarnings } from '../output.js';
import { usageError } from '../usage.js';
import { readSecret, type SecretFlags } from './credentials.js';
import { idMeantBy } from './credentials-named.js';

const MOST_SHOWN = 20;

/** The agent of the flags, and those of the project. */
export function agentFiles(cli: Cli): OtherAgents {
  const { config } = cli.context;
  const files = (cli.project?.agents ?? []).map((path) => configFile(path, cli.core));
  const others = files.filter(({ id }) => id !== config.id);
  return new Map([
    [configName(cli), config],
    ...others.map((file) => [relative('.', file.id), file] as const),
  ]);
}

function showSome(names: string[]): string {
  const more = names.length > MOST_SHOWN ? ` and ${names.length - MOST_SHOWN} more` : '';
  return safe(names.slice(0, MOST_SHOWN).join(', ')) + more;
}

async function readNewValue(cli: Cli<SecretFlags>, held: Credential): Promise<unknown> {
  const { clientId, fromEnv } = cli.flags;
  const rotates = isMachineClient(held) && !clientId;
  if (rotates && fromEnv) return { env: fromEnv[0] };
  if (held.type === ENVIRONMENT && !fromEnv && !cli.interactive) {
    const given = await readSecret(cli, held.type);
    return parseVariables(given, variablesIn(held.secret));
  }
  if (!rotates || !cli.interactive) return readSecret(cli, held.type);
  return (await import('../prompts.js')).hidden('The new client secret');
}

export async function replace(
  cli: Cli<SecretFlags & { merge?: boolean; verify?: boolean }>,
  word: string,
): Promise<void> {
  const id = await idMeantBy(cli, word);
  const { merge, verify } = cli.flags;
  const secret = await readNewValue(cli, await requireCredential(cli.context, id));
  const change = { secret, merge, verify };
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
