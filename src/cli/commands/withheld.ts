import type { ServerEntry } from '../../config/entry.js';
import type { Context } from '../../context/context.js';
import { verifyUnlessRecent } from '../../mcp/verify/connection.js';
import { matchesPin, pinsOf } from '../../policy/pins/lock.js';
import { enforcedLock } from '../../policy/pins/lock-store.js';
import { reachOf, shows } from '../../policy/reach.js';
import { PatchbayError } from '../../system/errors.js';
import type { Cli } from '../cli.js';
import { safe } from '../output.js';
import { explained } from '../wording.js';

async function differFromPins(context: Context, entry: ServerEntry): Promise<Set<string>> {
  const lock = await enforcedLock(context, await context.policy());
  if (!lock) return new Set();
  const pinned = pinsOf(lock, entry);
  const reach = reachOf(entry);
  const { tools } = await verifyUnlessRecent(context, entry);
  const visible = tools.filter(({ name, denied }) => shows(reach, name) && !denied);
  const withheld = visible.filter(({ definition }) => !matchesPin(pinned, definition));
  return new Set(withheld.map(({ name }) => name));
}

/** The allowed tools that differ from their pins or have none, of an entry that was just verified. */
export async function withheldTools(cli: Cli, entry: ServerEntry): Promise<Set<string>> {
  try {
    return await differFromPins(cli.context, entry);
  } catch (error) {
    if (!(error instanceof PatchbayError)) throw error;
    // The server works all the same, and that is what was asked.
    cli.note(safe(`note: Its tools were not compared with their pins. ${explained(error)}`));
    return new Set();
  }
}
