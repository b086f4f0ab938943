import { codeKey, fetchesCode, presentCode, wantsPin, withoutFiles } from '../code/code.js';
import { hashFiles } from '../code/files.js';
import type { ServerEntry } from '../config/entry.js';
import type { CodePin } from '../config/launcher.js';
import type { Context } from '../context/context.js';
import { accessThrough } from '../credentials/access.js';
import { requireCredential } from '../credentials/manage.js';
import { withOwnCredential } from '../credentials/own.js';
import { consentsToConnect } from '../policy/connect.js';
import { codeChange } from '../policy/pins/code-change.js';
import { codeAmong } from '../policy/pins/code-pins.js';
import type { Lock } from '../policy/pins/lock.js';
import type { ToolChange } from '../policy/pins/tool-change.js';
import { requireConsent, requireConsentUnstored } from '../requests/consent.js';
import { ignore } from '../system/async.js';
import type { Environment } from '../system/environment.js';
import { sameJson } from '../system/json.js';

/** The code that `lock` would pin, without running it. `isMoved`: other code than was agreed to. */
export async function codeToLock(
  context: Context,
  entry: ServerEntry,
  lock: Lock,
  { update, dryRun, keepsFiles }: { update?: boolean; dryRun?: boolean; keepsFiles: boolean },
): Promise<{ code?: CodePin; change?: ToolChange; isMoved?: boolean }> {
  const key = await codeKey(context, entry);
  const was = lock.servers.get(entry.name)?.code;
  if (!key && !was) return {};
  const held =
    codeAmong(lock.servers.values(), entry, key) ??
    (await context.codePins.find(context, entry).catch(ignore))?.pin;
  const resolves = (update || !fetchesCode(held)) && (await wantsPin(context, entry));
  let secrets: Environment = {};
  if (resolves) {
    // A package manager follows the entry's own settings, which a stranger may have written.
    const consents = await consentsToConnect({ ...context, code: [] }, entry);
    if (dryRun) for (const consent of consents) await requireConsentUnstored(context, consent);
    else await requireConsent(context, consents);
    const { credential } = await withOwnCredential(context, entry);
    if (credential)
      secrets = (await accessThrough(context, await requireCredential(context, credential)))
        .variables;
  }
  const present = await presentCode(context, entry, { held, anew: update, secrets });
  const code = keepsFiles ? present : withoutFiles(present);
  if (code?.files) await hashFiles(context, entry, true);
  const isMoved =
    (was !== undefined && was.for !== key) ||
    (fetchesCode(held) && !sameJson(withoutFiles(held), withoutFiles(code))) ||
    (held?.files !== undefined && !sameJson(held.files, code?.files));
  return {
    code,
    change: codeChange(entry.name, was ?? (isMoved ? held : undefined), code, context),
    isMoved,
  };
}
