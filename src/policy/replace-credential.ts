import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import type { Context } from '../context/context.js';
import type { CredentialInfo } from '../context/credential.js';
import { replaceCredential } from '../credentials/manage.js';
import { type OtherAgents, usesOf } from '../credentials/usage.js';
import { verifyConnection } from '../mcp/verify/connection.js';
import { ignore } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { maskSecrets } from '../system/mask.js';
import { toShownError } from '../system/report.js';
import { quote } from '../system/text.js';
import { consentsToConnect } from './connect.js';

export interface CredentialChange<Secret = unknown> {
  /**
   * Variables and headers that it does not name stay. For a machine's OAuth client, its new secret
   * alone will do.
   */
  secret?: Secret;
  name?: string;
  /** The names of variables or headers to take out. */
  drop?: readonly string[];
  /** Has no effect. */
  merge?: boolean;
  /** `false` does not try the new value. */
  verify?: boolean;
}

export interface ReplacedCredential extends CredentialInfo {
  /** The server at which the new value was tried. A failure there is among the warnings. */
  triedAt?: string;
  warnings: Warning[];
}

/** A server that uses the credential and needs no consent. A remote one starts nothing here. */
async function serverToTry(
  context: Context,
  id: string,
  others: OtherAgents | undefined,
): Promise<ServerEntry | undefined> {
  const entries = (await usesOf(context, id, others)).flatMap(({ entry }) => entry ?? []);
  entries.sort((a, b) => Number(isRemote(b)) - Number(isRemote(a)));
  for (const named of entries) {
    const entry = { ...named, credential: id };
    const consents = await consentsToConnect(context, entry).catch(ignore);
    if (consents?.length === 0) return entry;
  }
  return undefined;
}

async function tryAt(context: Context, entry: ServerEntry): Promise<Warning[]> {
  try {
    await verifyConnection(context, entry, { remember: false, guess: false });
    return [];
  } catch (error) {
    const { code, message } = toShownError(context, error, 'trying a credential');
    const failure = `${quote(entry.name)} fails with it (${code}). ${maskSecrets(message)}`;
    return [{ code: 'credential_failed', message: `The new value is stored, but ${failure}` }];
  }
}

/** Replaces a value or a name. The value is kept even if it fails, as the server may be down. */
export async function replaceAndTry(
  context: Context,
  id: string,
  change: CredentialChange,
  others?: OtherAgents,
): Promise<ReplacedCredential> {
  const info = await replaceCredential(context, id, change);
  const isNew = change.secret !== undefined || Boolean(change.drop?.length);
  const entry = isNew && change.verify !== false && (await serverToTry(context, id, others));
  if (!entry) return { ...info, warnings: [] };
  return { ...info, triedAt: entry.name, warnings: await tryAt(context, entry) };
}
