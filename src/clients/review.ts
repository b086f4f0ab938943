// What is wrong in the clients' files, beyond being out of date.

import { relative } from 'node:path';
import type { ServerEntry } from '../config/entry.js';
import { placesOfSecrets } from '../config/plain-secret.js';
import type { Context } from '../context/context.js';
import type { CheckFinding } from '../policy/check.js';
import { toServerName } from '../registry/listing.js';
import { explain, PatchbayError } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { own } from '../system/json.js';
import { quote } from '../system/text.js';
import { clientFilesIn, readClientFile, serversIn, withContainer } from './files.js';
import type { Portable } from './formats/client.js';
import { mapOf, textsOf } from './formats/common.js';
import { convert } from './import-entry.js';
import type { ClientFile } from './in-place.js';
import type { Project } from './project/project.js';
import type { SyncedFile } from './sync/sync.js';
import { isSyncedEntry } from './synced-entry.js';

/** The secret of a login, which clients keep beside the connection. */
function hasClientSecret(entry: unknown): boolean {
  const { oauth, auth, bearer_token } = mapOf(entry);
  const given = [own(oauth, 'clientSecret'), own(auth, 'CLIENT_SECRET'), bearer_token];
  return given.some((secret) => placesOfSecrets({ env: textsOf({ secret: secret ?? '' }) }).length);
}

/** The entry that an import would make, or why it would make none. */
function imported(server: Portable): { entry?: ServerEntry; refusal?: string } {
  try {
    return { entry: convert(server, toServerName(server.name)).entry, refusal: server.skip };
  } catch (error) {
    if (!(error instanceof PatchbayError)) throw error;
    return { refusal: explain(error) };
  }
}

/** The denied servers and plain secrets in a client's file. Those that `isUnmanaged` are warnings. */
export async function reviewFile(
  context: Context,
  { path, client, document }: ClientFile,
  isUnmanaged: (server: Portable, isLoose: boolean) => boolean = () => false,
): Promise<CheckFinding[]> {
  const policy = await context.policy();
  const held = mapOf(document[client.container]);
  // A bare map of servers stays where it is when a tool adds the usual key beside it.
  const loose = Object.fromEntries(
    Object.entries(document).filter(([key, value]) => {
      const alone = { [key]: value };
      return key !== client.container && withContainer(alone, client) !== alone;
    }),
  );

  function review(server: Portable, entries: JsonObject): CheckFinding[] {
    const subject = `${quote(server.name)} in ${path}`;
    const isOurs = isSyncedEntry(server);
    const { entry, refusal } = imported(server);
    const reaches = !isOurs && (server.url ?? server.command);
    const denial = reaches && policy.denial(entry ?? server, context.trust.namesAdmit);
    const found: CheckFinding[] = [];
    if (denial) found.push({ code: 'policy_denied', message: `${subject} ${denial}. Remove it.` });

    const places = placesOfSecrets(isOurs ? { ...server, args: [] } : server);
    const inLogin = hasClientSecret(own(entries, server.name));
    if (inLogin) places.push('its login settings');
    // Only what would then work is recommended.
    const mayImport = !denial && !refusal && !isOurs && !inLogin;
    if (places.length > 0) {
      const moves = mayImport && entry && placesOfSecrets(entry).length === 0;
      const advice = moves
        ? '`patchbay init` moves it into the vault.'
        : 'Put a variable in its place.';
      const fault = `${subject} holds a secret as plain text, in ${places.join(' and ')}.`;
      found.push({ code: 'secret_in_config', message: `${fault} ${advice}` });
    }
    if (found.length > 0 || isOurs || !isUnmanaged(server, entries === loose)) return found;
    const advice = mayImport ? '`patchbay init` imports it.' : `It cannot be imported. ${refusal}`;
    const message = `${subject} bypasses patchbay. ${advice}`;
    return [{ code: 'unmanaged_server', message, warning: true }];
  }

  const findings: CheckFinding[] = [];
  for (const entries of [held, loose]) {
    const only = { ...document, [client.container]: entries };
    const servers = await serversIn(path, only, client, context.limits);
    findings.push(...servers.flatMap((server) => review(server, entries)));
  }
  return findings;
}

/** Reviews every client's file in the project, also one that is not kept in step. */
export async function reviewProject(
  context: Context,
  { root }: Project,
  synced: SyncedFile[],
): Promise<CheckFinding[]> {
  const findings: CheckFinding[] = [];
  for (const { client, file } of clientFilesIn(root)) {
    const path = relative('.', file);
    const report = synced.find((each) => each.file === path);
    const isUnmanaged = ({ name }: Portable, isLoose: boolean): boolean =>
      Boolean(report && (isLoose || report.unmanaged?.some((each) => each.name === name)));
    try {
      const document = await readClientFile(path, client, context.limits);
      findings.push(...(await reviewFile(context, { path, client, document }, isUnmanaged)));
    } catch (error) {
      if (!(error instanceof PatchbayError)) throw error;
      // The sync has told of it.
      if (report && ['failed', 'stale', 'written'].includes(report.status)) continue;
      const message = `${path} was not checked. ${explain(error)}`;
      findings.push({ code: error.code, message, warning: true });
    }
  }
  return findings;
}
