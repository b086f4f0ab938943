// Brings the servers in one client's document in line with the agent's.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ServerEntry } from '../../config/entry.js';
import type { Context } from '../../context/context.js';
import { toServerName } from '../../registry/listing.js';
import { explain, PatchbayError } from '../../system/errors.js';
import { fingerprint, type JsonObject, own, sameJson } from '../../system/json.js';
import { shellWords } from '../../system/text.js';
import type { Client, Portable } from '../formats/client.js';
import { mapOf, namesOf, objectAt } from '../formats/common.js';
import { plainKey } from '../formats/names.js';
import { clientSideOf } from '../takeover.js';
import { type Anchor, agentRunBy, agentWord, throughPatchbay } from './launcher.js';
import type { DirectEntry } from './record.js';
import {
  lostEverywhere,
  type Rendered,
  render,
  renderDirect,
  type Safeguards,
  writeInto,
} from './render.js';
import { holdsAllOf } from './same-server.js';

export interface SyncedServer {
  name: string;
  status: 'added' | 'updated' | 'replaced' | 'removed' | 'current' | 'failed';
  via?: 'patchbay' | 'direct';
  reason?: string;
  notes: string[];
}

interface EditedServers {
  servers: SyncedServer[];
  record: DirectEntry[];
  /** The keys of the agent's servers, in the agent's order. */
  order: string[];
  /** The keys of someone else's entries that stand for none of those. */
  others: string[];
  /** The servers that took the place of someone else's entry, with its key. */
  replaced: [ServerEntry, string][];
}

export interface Editing {
  context: Context;
  client: Client;
  anchor: Anchor;
  agent: {
    entries: ServerEntry[];
    /** The names of the entries that are not valid. What stands for them stays. */
    invalid: string[];
    safeguards: Safeguards;
  };
  /** The servers that are marked to stay direct. */
  direct: string[];
  /** The direct entries that were written into this file. */
  record: DirectEntry[];
  /** For a server, the name of someone else's entry that is to make way for it. */
  replaces: Map<string, string>;
  /** The file's servers as an import would read them. */
  theirs(): Promise<Portable[]>;
}

const hashOf = (value: unknown): string => fingerprint(value ?? null).slice(0, 16);

/** Keeps what a person has added to our entry, such as a variable that a credential reads. */
function merged(old: JsonObject, fresh: JsonObject): JsonObject {
  const entry = { ...old, ...fresh, ...clientSideOf(old) };
  if (fresh.env) entry.env = { ...mapOf(fresh.env), ...mapOf(old.env) };
  const passed = namesOf(fresh.env_vars);
  if (passed) entry.env_vars = [...new Set([...[old.env_vars ?? []].flat(), ...passed])];
  return entry;
}

function runsThisAgent(anchor: Anchor, entry: unknown): boolean {
  const agent = agentRunBy(entry);
  if (agent === undefined) return false;
  if (agent === agentWord(anchor)) return true;
  // The agent file was renamed. An entry for one that exists was exported on purpose.
  return anchor.root !== undefined && !existsSync(resolve(anchor.root, agent));
}

/** The direct form, where the project asks for it. */
async function directForm(editing: Editing, entry: ServerEntry): Promise<Rendered | undefined> {
  const { context, client, agent } = editing;
  const isMarked = editing.direct.includes(entry.name);
  if (!isMarked || !editing.anchor.root || entry.transport === 'bundle') return undefined;
  try {
    const rendered = await renderDirect(context, client, entry);
    const lost = [...rendered.lost, ...lostEverywhere(entry, agent.safeguards)];
    rendered.notes.unshift(`It stays direct, and so goes without: ${lost.join(', ')}.`);
    return rendered;
  } catch (error) {
    // A denied server must not stay in the file as one that the client can reach.
    if (error instanceof PatchbayError && error.code === 'policy_denied') return undefined;
    throw error;
  }
}

export async function editServers(editing: Editing, document: JsonObject): Promise<EditedServers> {
  const { context, client, anchor, agent } = editing;
  const before = structuredClone(mapOf(document[client.container]));
  const recorded = new Map(editing.record.map((each) => [each.name, each]));
  const isOurs = (key: string) => recorded.has(key) || runsThisAgent(anchor, own(before, key));
  const remove = (key: string) => delete mapOf(document[client.container])[key];
  const foreign = new Set(Object.keys(before).filter((key) => !isOurs(key)));
  const respelt = new Map([...foreign].map((key) => [toServerName(key), key]));
  const kept = new Set<string>();
  const replaced: EditedServers['replaced'] = [];
  const record = new Map<string, DirectEntry>();

  function put(key: string, value: JsonObject): void {
    const entry = objectAt(document, client.container, key);
    for (const field of Object.keys(entry)) if (!(field in value)) delete entry[field];
    Object.assign(entry, value);
  }

  async function isHeldBy(entry: ServerEntry, key: string): Promise<boolean> {
    const theirs = (await editing.theirs()).find(({ name }) => name === key);
    return theirs !== undefined && holdsAllOf(context, entry, theirs);
  }

  async function assertMayReplace(entry: ServerEntry, key: string): Promise<void> {
    const told = editing.replaces.get(entry.name);
    if (told === key || told === entry.name || (await isHeldBy(entry, key))) return;
    const command = shellWords(['patchbay', 'sync', '--replace', entry.name]);
    throw new PatchbayError('sync_failed', 'The file has another entry of this name.', {
      hint: `It was kept. Rename one of them, or run: ${command}`,
    });
  }

  async function formerNameOf(entry: ServerEntry, key: string): Promise<string | undefined> {
    const told = editing.replaces.get(entry.name);
    const former = told ?? respelt.get(entry.name) ?? entry.name;
    if (former === undefined || former === key || !foreign.has(former)) return undefined;
    return told || (await isHeldBy(entry, former)) ? former : undefined;
  }

  async function sync(entry: ServerEntry): Promise<SyncedServer> {
    const { name } = entry;
    const viaRun = render(client, throughPatchbay(client, entry, anchor));
    const { key } = viaRun;
    if (kept.has(key)) {
      throw new PatchbayError('duplicate_name', 'This client spells another server the same.', {
        hint: 'Rename one of them.',
      });
    }
    kept.add(key);
    const old = own(before, key);
    const was = recorded.get(key);
    if (was) record.set(key, was);
    const from = hashOf([entry, agent.safeguards, editing.direct.includes(name)]);
    const isAsWritten = was?.from === from && was.wrote === hashOf(old);
    const current = { name, status: 'current', via: 'direct' } as const;
    let direct: Rendered | undefined;
    try {
      direct = await directForm(editing, entry);
    } catch (error) {
      // The form depends on the credential, which a teammate or CI may lack.
      if (isAsWritten) return { ...current, notes: [] };
      throw error;
    }
    if (direct && isAsWritten) return { ...current, notes: direct.notes };

    const isForeign = foreign.has(key);
    const isAlike = direct && sameJson(old ?? null, direct.value);
    if (isForeign && !isAlike) await assertMayReplace(entry, key);
    // An import may have changed the name, and the old entry would be a way round the rules.
    const former = await formerNameOf(entry, key);
    const isRenamed = former !== undefined;
    if (isRenamed) remove(former);
    if (isRenamed || (isForeign && !isAlike)) replaced.push([entry, former ?? key]);

    record.delete(key);
    if (direct) {
      put(key, clientSideOf(old));
      // Under the agent's name for it, it would go into someone else's entry of that name.
      writeInto(client, document, { ...direct.server, name: key });
    } else {
      const base =
        agentRunBy(old) === undefined
          ? clientSideOf(old ?? (isRenamed && before[former]))
          : mapOf(old);
      put(key, merged(base, viaRun.value));
    }
    const now = own(document[client.container], key);
    if (direct) record.set(key, { client: client.id, name: key, from, wrote: hashOf(now) });

    let status: SyncedServer['status'] = old === undefined ? 'added' : 'updated';
    if (isForeign || isRenamed) status = 'replaced';
    if (sameJson(old ?? null, now) && !isRenamed) status = 'current';
    return { name, status, via: direct ? 'direct' : 'patchbay', notes: direct?.notes ?? [] };
  }

  const servers: SyncedServer[] = [];
  for (const entry of agent.entries) {
    try {
      servers.push(await sync(entry));
    } catch (error) {
      if (!(error instanceof PatchbayError)) throw error;
      servers.push({ name: entry.name, status: 'failed', reason: explain(error), notes: [] });
    }
  }
  for (const name of agent.invalid) {
    const reason = 'Its entry in the agent is not valid. `patchbay check` says why.';
    servers.push({ name, status: 'failed', reason, notes: [] });
    for (const key of [name, plainKey(undefined, name)].filter((each) => !kept.has(each))) {
      kept.add(key);
      const was = recorded.get(key);
      if (was) record.set(key, was);
    }
  }
  for (const name of Object.keys(before).filter((key) => isOurs(key) && !kept.has(key))) {
    remove(name);
    servers.push({ name, status: 'removed', notes: [] });
  }
  const others = Object.keys(mapOf(document[client.container])).filter((key) => !kept.has(key));
  return { servers, record: [...record.values()], order: [...kept], others, replaced };
}
