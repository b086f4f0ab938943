import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import type { Caller, Context } from '../context/context.js';
import type { CredentialInfo } from '../context/credential.js';
import { replaceCredential, requireCredential } from '../credentials/manage.js';
import { erasedParts } from '../credentials/next-secret.js';
import { type OtherAgents, usesOf } from '../credentials/usage.js';
import { verifyConnection } from '../mcp/verify/connection.js';
import { ignore } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { maskSecrets } from '../system/mask.js';
import { wordingFor } from '../system/next-step.js';
import { toShownError } from '../system/report.js';
import { cleanText, quote } from '../system/text.js';
import { consentsToConnect } from './connect.js';

export interface CredentialChange<Secret = unknown> {
  /** For a machine's OAuth client, its new secret alone will do. */
  secret?: Secret;
  name?: string;
  /** Keeps the variables or headers that `secret` does not name. */
  merge?: boolean;
  /** `false` does not try the new value. */
  verify?: boolean;
}

export interface ReplacedCredential extends CredentialInfo {
  /** The server at which the new value was tried. A failure there is among the warnings. */
  triedAt?: string;
  warnings: Warning[];
}

const NAMES_CHARS = 200;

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

function warnOfErased(context: Caller, names: string[]): Warning[] {
  if (names.length === 0) return [];
  const message =
    `The new value erased ${cleanText(names.join(', '), NAMES_CHARS)}. ` +
    wordingFor(context).set({ to: 'change some and keep the rest', option: 'merge: true' });
  return [{ code: 'values_erased', message }];
}

/** Replaces a value or a name. The value is kept even if it fails, as the server may be down. */
export async function replaceAndTry(
  context: Context,
  id: string,
  change: CredentialChange,
  others?: OtherAgents,
): Promise<ReplacedCredential> {
  const before = await requireCredential(context, id);
  const info = await replaceCredential(context, id, change);
  if (change.secret === undefined) return { ...info, warnings: [] };
  const warnings = warnOfErased(context, erasedParts(before, await requireCredential(context, id)));
  const entry = change.verify === false ? undefined : await serverToTry(context, id, others);
  if (!entry) return { ...info, warnings };
  warnings.push(...(await tryAt(context, entry)));
  return { ...info, triedAt: entry.name, warnings };
}
