// Whether a client's entry can go behind `patchbay run` and work as before.

import { toServerName } from '../registry/listing.js';
import { hasReference } from '../system/environment.js';
import { PatchbayError } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { compact, fingerprint, isObject, own } from '../system/json.js';
import type { Limits } from '../system/limits.js';
import { serversIn, withContainer } from './files.js';
import type { Client, Portable } from './formats/client.js';
import { mapOf } from './formats/common.js';
import { convert } from './import-entry.js';
import { toRestrictions } from './import-rules.js';
import { connectionIn } from './sync/same-server.js';
import { isSyncedEntry } from './synced-entry.js';

/** The client applies these to whatever it starts, so they stay in its entry. Its prompts are among them. */
const CLIENT_SIDE =
  `disabled enabled description timeout tool_timeout_sec startup_timeout_sec startup_timeout_ms
  trust autoApprove alwaysAllow alwaysLoad default_tools_approval_mode required supports_parallel_tool_calls
  source gallery version`.split(/\s+/);

export function clientSideOf(entry: unknown): JsonObject {
  // As a map, `tools` has Codex's approvals. As a list, it is a filter.
  const stays = ([key, value]: [string, unknown]): boolean =>
    CLIENT_SIDE.includes(key) || (key === 'tools' && isObject(value));
  return Object.fromEntries(Object.entries(mapOf(entry)).filter(stays));
}

/** The document whose container has the entries. A bare map of servers is edited as it is. */
export function editable(document: JsonObject, client: Client): JsonObject {
  return client.container === 'mcpServers' ? withContainer(document, client) : document;
}

function whyLeft(client: Client, server: Portable, raw: unknown): string | undefined {
  if (raw === undefined) return `It is not under "${client.container}", where this client looks.`;
  if (own(raw, 'envFile')) return 'It reads its variables from an envFile.';
  if (/\$\{input:/.test(JSON.stringify(raw))) return 'Its client prompts for one of its values.';
  if (client.literalAddress && hasReference(JSON.stringify(raw).replaceAll('"', '\n'))) {
    return 'It has a ${…} that its client passes on as it is.';
  }
  if (server.ask && toServerName(server.name) !== server.name)
    return "Its client's prompts go by a name that would change.";
  try {
    const [note] = convert(server, toServerName(server.name)).notes.filter(
      (each) => !each.startsWith('It is named'),
    );
    return note && `It would not work as before. ${note}`;
  } catch (error) {
    if (error instanceof PatchbayError) return error.message;
    throw error;
  }
}

/** A file's servers without what stays with the client. One that has to stay as it is has a `skip`. */
export async function serversToTake(
  file: string,
  document: JsonObject,
  client: Client,
  limits: Limits,
): Promise<Portable[]> {
  const copy = structuredClone(document);
  const entries = mapOf(editable(copy, client)[client.container]);
  const whole = await serversIn(file, document, client, limits);
  for (const entry of Object.values(entries).filter(isObject)) {
    // These are read, and the client keeps them too.
    const { disabled, enabled, description, startup_timeout_sec, startup_timeout_ms, ...its } =
      clientSideOf(entry);
    for (const key of Object.keys(its)) delete entry[key];
  }
  return (await serversIn(file, copy, client, limits)).map(({ ask, trusted, ...server }, index) => {
    const given = { ...server, ask: whole[index]?.ask };
    const connectionTimeoutMs = whole[index]?.connectionTimeoutMs;
    const skip =
      server.skip ??
      (isSyncedEntry(server) ? undefined : whyLeft(client, given, own(entries, server.name)));
    return compact({ ...server, connectionTimeoutMs, skip });
  });
}

/** An agent has one server of a name. Where the files disagree on it, each keeps its own. */
export function leaveDisputed(root: string, files: { file: string; servers: Portable[] }[]): void {
  const all = files.flatMap(({ file, servers }) =>
    servers.filter((each) => !isSyncedEntry(each)).map((server) => ({ file, server })),
  );
  const meanings = all.map(({ server }) => {
    if (server.skip) return undefined;
    const { entry, secret } = convert(server, toServerName(server.name));
    return fingerprint([
      connectionIn(root, entry),
      secret,
      toRestrictions(server, undefined).toolFilter,
    ]);
  });
  for (const [index, { file, server }] of all.entries()) {
    const other = all.find(
      (each, at) =>
        each.file !== file &&
        toServerName(each.server.name) === toServerName(server.name) &&
        meanings[at] !== meanings[index],
    );
    if (other) server.skip ??= `${other.file} has another server of this name.`;
  }
}
