import type { ServerEntry } from '../../config/entry.js';
import type { Context } from '../../context/context.js';
import { withOwnCredential } from '../../credentials/own.js';
import { loosens } from '../../policy/reach.js';
import { PatchbayError } from '../../system/errors.js';
import { own, sameJson } from '../../system/json.js';
import type { Portable } from '../formats/client.js';
import { convert } from '../import-entry.js';
import { toRestrictions } from '../import-rules.js';

const CONNECTION = ['url', 'headers', 'command', 'args', 'env', 'cwd'];

/** Whether the agent's entry holds all that a client's does: connection, secret and rules. */
export async function holdsAllOf(
  context: Context,
  entry: ServerEntry,
  theirs: Portable,
): Promise<boolean> {
  // A note is about something that an entry cannot hold, such as an envFile.
  if (theirs.skip || theirs.notes?.length) return false;
  try {
    const { entry: converted, secret } = convert(theirs, entry.name);
    const agrees = (key: string) => sameJson(own(converted, key) ?? null, own(entry, key) ?? null);
    const { toolFilter, approval, widened } = toRestrictions(theirs, undefined);
    if (!CONNECTION.every(agrees) || widened) return false;
    if (loosens({ toolFilter, approval }, entry)) return false;
    if (!secret) return true;
    const { credential: id } = await withOwnCredential(context, entry);
    const stored = id ? await context.credentials.get(id) : undefined;
    return sameJson(stored?.secret ?? null, secret.value);
  } catch (error) {
    if (error instanceof PatchbayError) return false;
    throw error;
  }
}
