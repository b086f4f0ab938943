// What one server looks like in one client's file.

import { isRemote, type ServerEntry } from '../../config/entry.js';
import { assertAllowed } from '../../context/allowed.js';
import type { Context } from '../../context/context.js';
import { invalidInput } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import { toPortable } from '../export-server.js';
import type { Client, Losses, Portable } from '../formats/client.js';
import { mapOf } from '../formats/common.js';

/** What holds for all of the agent's servers, and only patchbay can enforce. */
export interface Safeguards {
  pins: boolean;
  policy: boolean;
}

export interface Rendered {
  /** Its name in the file, which some clients spell differently. */
  key: string;
  value: JsonObject;
  server: Portable;
  /** The restrictions that the client cannot hold. */
  lost: string[];
  notes: string[];
}

function collect(lost: string[], notes: string[]): Losses {
  return {
    note: (message) => notes.push(message),
    widens: (what) => lost.push(what),
    leaves() {},
    skip(reason) {
      throw invalidInput(reason);
    },
  };
}

export const writeInto = (client: Client, document: JsonObject, server: Portable): void =>
  client.write(document, server, collect([], []));

export function render(client: Client, server: Portable, notes: string[] = []): Rendered {
  const document: JsonObject = {};
  const lost: string[] = [];
  client.write(document, server, collect(lost, notes));
  const [key = server.name, value] = Object.entries(mapOf(document[client.container]))[0] ?? [];
  return { key, value: mapOf(value), server, lost, notes };
}

export async function renderDirect(
  context: Context,
  client: Client,
  entry: ServerEntry,
): Promise<Rendered> {
  await assertAllowed(context, entry, true);
  const notes: string[] = [];
  const server = await toPortable(context, entry, collect([], notes), true);
  if (server.expand && client.literalAddress) {
    throw invalidInput(
      'Its URL or its arguments need a variable, which this client does not fill.',
    );
  }
  return render(client, server, notes);
}

/** What a direct entry loses in every client. */
export function lostEverywhere(entry: ServerEntry, { pins, policy }: Safeguards): string[] {
  const applies = { pins, policy, vault: entry.credential, consent: !isRemote(entry) };
  return Object.entries(applies).flatMap(([what, yes]) => (yes ? what : []));
}
