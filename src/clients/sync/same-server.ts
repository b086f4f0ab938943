import type { ServerEntry } from '../../config/entry.js';
import { forEveryClone, inFolder } from '../../config/workspace.js';
import type { Context } from '../../context/context.js';
import { withOwnCredential } from '../../credentials/own.js';
import { loosens } from '../../policy/reach.js';
import { PatchbayError } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import { sameJson } from '../../system/json.js';
import type { Portable } from '../formats/client.js';
import { convert } from '../import-entry.js';
import { toRestrictions } from '../import-rules.js';

/** What an entry connects to. `.` and the project's path are the same, since it starts there. */
export function connectionIn(root: string | undefined, entry: ServerEntry): unknown {
  const local: JsonObject = { ...inFolder(forEveryClone(entry, root)) };
  const { url, headers, command, args, env, cwd } = local;
  const bare = (_key: string, value: unknown): unknown =>
    typeof value === 'string' ? value.replace(/^\.\/(?=.)/, '') : value;
  return JSON.parse(
    JSON.stringify({ url, headers, command, args, env, cwd: cwd === '.' ? undefined : cwd }, bare),
  );
}

/** Whether the agent's entry holds all that a client's does: connection, secret and filter. */
export async function holdsAllOf(
  context: Context,
  entry: ServerEntry,
  theirs: Portable,
): Promise<boolean> {
  if (theirs.skip) return false;
  try {
    const { entry: converted, secret } = convert(theirs, entry.name);
    const { toolFilter, widened } = toRestrictions(theirs, undefined);
    const [ours, other] = [entry, converted].map((each) => connectionIn(context.projectRoot, each));
    if (
      !sameJson(ours, other) ||
      widened ||
      loosens({ toolFilter }, { toolFilter: entry.toolFilter })
    )
      return false;
    if (!secret) return true;
    const { credential: id } = await withOwnCredential(context, entry);
    const stored = id ? await context.credentials.get(id) : undefined;
    return sameJson(stored?.secret ?? null, secret.value);
  } catch (error) {
    if (error instanceof PatchbayError) return false;
    throw error;
  }
}
