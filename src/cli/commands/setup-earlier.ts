// A credential is bound to a whole command, so a teammate's new version leaves it behind.

import type { ServerEntry } from '../../config/entry.js';
import { EACH_USER } from '../../config/entry.js';
import { configFile } from '../../config/file.js';
import { targetKey } from '../../config/identity.js';
import { validEntries } from '../../config/servers.js';
import type { Context } from '../../context/context.js';
import type { CredentialInfo } from '../../context/credential.js';
import { isOwn } from '../../credentials/own.js';
import { hasConsent } from '../../requests/consent.js';
import { ignore } from '../../system/async.js';
import type { Cli } from '../cli.js';

/** The credentials that the entry may mean, for a command of this name in any project. Newest first. */
export async function namesakes(context: Context, entry: ServerEntry): Promise<CredentialInfo[]> {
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
async function wasAgreedHere(context: Context, entry: ServerEntry, key: string): Promise<boolean> {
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
 * The person's credential for this server of this project, as its command was before. Any clone
 * can choose a name, so what counts is that the earlier command was agreed to in this folder.
 */
export async function earlierCredential(
  cli: Cli,
  context: Context,
  entry: ServerEntry,
): Promise<CredentialInfo | undefined> {
  const candidates = await namesakes(context, entry);
  if (candidates.length === 0 || (await hasTwin(cli, entry))) return undefined;
  for (const credential of candidates) {
    for (const key of commandsOf(credential, entry)) {
      if (await wasAgreedHere(context, entry, key)) return credential;
    }
  }
  return undefined;
}
