// Puts direct entries back into a client's file, in the place of those that start `patchbay run`.

import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import type { ServerEntry } from '../config/entry.js';
import { assertAllowed } from '../context/allowed.js';
import type { Context } from '../context/context.js';
import { decodeText } from '../system/encoding.js';
import { explain, invalidInput, PatchbayError } from '../system/errors.js';
import { readIfPresent, updateFile } from '../system/files.js';
import type { JsonObject } from '../system/json.js';
import { compact, own, sameJson, valueAt } from '../system/json.js';
import { isInside, realPath } from '../system/paths.js';
import { openForEdit } from './edit-file.js';
import { toPortable } from './export-server.js';
import { clientNamed, serversIn } from './files.js';
import type { Client, Losses, Portable } from './formats/client.js';
import { filled, mapOf } from './formats/common.js';
import type { Original } from './originals.js';
import { originalsOf, stateOfEntry } from './originals.js';
import { hasPlainSecret } from './plain-secret.js';
import { isTracked } from './project/git.js';
import type { Project } from './project/project.js';
import { keepsCommentsOf } from './sync/edit-client-file.js';
import { agentRunBy } from './sync/launcher.js';
import { projectFileOf } from './sync/places.js';
import { serverRunBy } from './synced-entry.js';
import { clientSideOf, editable } from './takeover.js';
import { reexported } from './unchanged.js';

export interface EjectedServer {
  name: string;
  status: 'restored' | 'exported' | 'removed' | 'failed';
  reason?: string;
  /** The restrictions that the client cannot hold. */
  lost: string[];
  notes: string[];
}

export interface Ejection {
  file: string;
  servers: EjectedServer[];
  write(): Promise<void>;
}

/** Without its `entry`, the server's import has been undone. */
export interface Leaving {
  name: string;
  entry?: ServerEntry;
}

interface Opened extends Original {
  value: JsonObject;
}

/** Whether a takeover left this server as it is now, in any of these files. */
async function isAsTaken(
  context: Context,
  files: string[],
  { name, entry }: Leaving,
): Promise<boolean> {
  if (!entry) return true;
  const state = await stateOfEntry(context, entry);
  const all = await Promise.all(files.map((file) => originalsOf(context, file)));
  return all.some(
    (originals) =>
      originals.findLast(({ taken }) => own(taken, name))?.taken[name]?.state === state,
  );
}

async function planFile(
  context: Context,
  client: Client,
  file: string,
  leaving: Leaving[],
  asTaken: Set<string>,
): Promise<Ejection> {
  const { limits } = context;
  const bytes = await readIfPresent(file);
  const document = await openForEdit(bytes, file, client, limits);
  const next = structuredClone(document.value);
  const whole = editable(next, client);
  const entries = mapOf(whole[client.container]);
  const originals: Opened[] = [];
  for (const each of await originalsOf(context, file)) {
    originals.push({
      ...each,
      value: (await openForEdit(Buffer.from(each.bytes, 'base64'), file, client, limits)).value,
    });
  }
  const mayHoldSecrets = !(await isTracked(file));

  async function eject(
    { name, entry }: Leaving,
    key: string,
    report: EjectedServer,
  ): Promise<EjectedServer['status']> {
    const losses: Losses = {
      note: (message) => report.notes.push(message),
      widens: (what) => report.lost.push(what),
      leaves() {},
      skip(reason) {
        throw invalidInput(reason);
      },
    };
    const original = originals.findLast(({ taken }) => own(taken, name));
    const oldKey = original?.taken[name]?.key ?? key;
    const theirs =
      original &&
      (await serversIn(file, original.value, client, limits)).find((each) => each.name === oldKey);
    const heldSecret = theirs !== undefined && hasPlainSecret(theirs);
    if (original && asTaken.has(name) && (!heldSecret || mayHoldSecrets)) {
      if (oldKey !== key) delete entries[key];
      entries[oldKey] = valueAt(editable(original.value, client), [client.container, oldKey]);
      return 'restored';
    }
    // The takeover brought it here from another client's file.
    if (!original && asTaken.has(name) && (originals.length > 0 || !entry)) {
      delete entries[key];
      return 'removed';
    }
    if (entry) await assertAllowed(context, entry, true);
    if (entry?.hide?.length) losses.widens('hide');
    const server = entry
      ? await toPortable(
          context,
          entry,
          losses,
          (heldSecret && mayHoldSecrets && 'as text') || true,
        )
      : reexported(theirs as Portable, name);
    if (!server || (server.expand && client.literalAddress))
      throw invalidInput('It needs a variable where this client fills in none.');
    if (heldSecret && !mayHoldSecrets)
      losses.note('Git tracks this file, so its secret stays in the vault.');
    entries[key] = clientSideOf(entries[key]);
    client.write(whole, { ...server, name: key }, losses);
    return 'exported';
  }

  const servers: EjectedServer[] = [];
  for (const each of leaving) {
    const key = Object.keys(entries).find(
      (key) => agentRunBy(entries[key]) && serverRunBy(entries[key]) === each.name,
    );
    if (key === undefined) continue;
    const ours = entries[key];
    const report: EjectedServer = { name: each.name, status: 'failed', lost: [], notes: [] };
    servers.push(report);
    report.status = await eject(each, key, report).catch((error) => {
      if (!(error instanceof PatchbayError)) throw error;
      entries[key] = ours;
      report.reason = explain(error);
      return 'failed';
    });
  }

  const edited = await document.withValue(next);
  const withoutEmpty = (value: JsonObject): JsonObject =>
    compact({ ...value, [client.container]: filled(mapOf(value[client.container])) });
  const same = originals
    .filter(({ value }) => sameJson(withoutEmpty(value), withoutEmpty(next)))
    .map((each) => Buffer.from(each.bytes, 'base64'))
    .findLast((old) => keepsCommentsOf(edited, decodeText(old, file)));
  async function write(): Promise<void> {
    if (servers.length === 0 || !edited.bytes) return;
    if (
      await updateFile(file, (now) =>
        bytes && now?.equals(bytes) ? (same ?? edited.bytes) : undefined,
      )
    )
      return;
    throw new PatchbayError('stale_hash', `${file} changed while it was being edited.`, {
      hint: 'Try again.',
    });
  }
  return { file, servers, write };
}

/** One for each client's file that has any of these servers. */
export async function planEject(
  context: Context,
  project: Project,
  leaving: Leaving[],
): Promise<Ejection[]> {
  if (leaving.length === 0) return [];
  const files = new Map<string, Client>();
  for (const client of project.clients.map(clientNamed)) {
    const file = projectFileOf(client, project.root);
    if (file && existsSync(file) && isInside(project.root, realPath(file)) && !files.has(file))
      files.set(file, client);
  }
  const asTaken = new Set<string>();
  for (const each of leaving)
    if (await isAsTaken(context, [...files.keys()], each)) asTaken.add(each.name);
  const plans = await Promise.all(
    [...files].map(([file, client]) =>
      planFile(context, client, relative('.', file), leaving, asTaken),
    ),
  );
  return plans.filter(({ servers }) => servers.length > 0);
}
