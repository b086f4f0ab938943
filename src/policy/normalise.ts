import { authenticationOf, ENVIRONMENT } from '../config/credential-kinds.js';
import type { ServerEntry } from '../config/entry.js';
import { EACH_USER, isRemote } from '../config/entry.js';
import { connectionKey, marksOf, targetKey } from '../config/identity.js';
import type { AgentConfig } from '../config/schema.js';
import { parseEntry } from '../config/schema.js';
import { nameOf, serversOf } from '../config/servers.js';
import type { Caller } from '../context/context.js';
import { isPersonal } from '../context/credential.js';
import { credentialIdOf } from '../credentials/own.js';
import type { JsonObject } from '../system/json.js';
import { canonicalJson, compact, own, pushTo, sameJson } from '../system/json.js';
import { loosens } from './reach.js';
import type { Review, Subject } from './rule.js';

/** A write in the form that the rules work on. */
export type Normalised = Pick<Review, 'after' | 'subjects' | 'servers'>;

/** For each new entry, whether an equal one was there before. An old one counts only once. */
function untouchedIn(before: unknown[], after: unknown[]): boolean[] {
  const inPlace = after.map((value, index) => sameJson(value, before[index]));
  const spare = new Map<string, number>();
  for (const [index, value] of before.entries()) {
    if (inPlace[index]) continue;
    const key = canonicalJson(value);
    spare.set(key, (spare.get(key) ?? 0) + 1);
  }
  return after.map((value, index) => {
    if (inPlace[index] || spare.size === 0) return inPlace[index] === true;
    const key = canonicalJson(value);
    const left = spare.get(key) ?? 0;
    spare.set(key, left - 1);
    return left > 0;
  });
}

/** Finds what an entry was before: the one of its name, or else one that is gone and was it. */
function predecessors(
  old: unknown[],
  now: unknown[],
  migrating: boolean,
): (entry: ServerEntry, index: number) => unknown {
  const names = new Set(now.map(nameOf));
  const byName = new Map(old.toReversed().map((entry) => [nameOf(entry), entry]));
  const gone = old.filter((entry) => !names.has(nameOf(entry)));

  const byMark = new Map<string, unknown[]>();
  for (const entry of gone) {
    for (const mark of [targetKey(entry), ...marksOf(entry)]) pushTo(byMark, mark, entry);
  }
  const taken = new Set<unknown>();
  return (entry, index) => {
    if (byName.has(entry.name)) return byName.get(entry.name);
    for (const mark of [targetKey(entry), ...marksOf(entry)]) {
      const renamed = byMark.get(mark)?.find((other) => !taken.has(other));
      if (!renamed) continue;
      taken.add(renamed);
      return renamed;
    }
    // Migrations that run as one write can change the name and the address together.
    const inPlace = migrating && old.length === now.length ? old[index] : undefined;
    return names.has(nameOf(inPlace)) || taken.has(inPlace) ? undefined : inPlace;
  };
}

function connectsAnew(entry: ServerEntry, previous: ServerEntry | undefined): boolean {
  if (!previous || connectionKey(previous) !== connectionKey(entry)) return true;
  return own(previous, 'authentication') !== own(entry, 'authentication');
}

/** With `@user`, the writer's credential for the old address may be about to follow. */
async function credentialIdFor(
  context: Caller,
  entry: ServerEntry,
  previous?: ServerEntry,
): Promise<string | undefined> {
  const id = await credentialIdOf(context, entry);
  if (id || entry.credential !== EACH_USER || previous?.credential !== EACH_USER) return id;
  return credentialIdOf(context, previous);
}

/** The fields that follow from an entry's credential. */
async function impliedBy(
  { credentials }: Caller,
  entry: ServerEntry,
  id: string | undefined,
): Promise<{ credential?: string; authentication?: string }> {
  const lacksAuthentication = isRemote(entry) && !entry.authentication;
  const credential = id && (lacksAuthentication || isPersonal(id)) && (await credentials.get(id));
  if (!credential) return {};
  const implies = lacksAuthentication && credential.type !== ENVIRONMENT;
  return compact({
    // One user's id would be of no use to any other who runs the agent.
    credential: isPersonal(credential.id) ? EACH_USER : undefined,
    authentication: implies ? authenticationOf(credential.type) : undefined,
  });
}

/** Works out what a write touches, and completes those entries. It changes neither config. */
export async function normalise(
  context: Caller,
  before: AgentConfig,
  proposed: AgentConfig,
  migrating: boolean,
): Promise<Normalised> {
  const old = serversOf(before);
  const entries = [...serversOf(proposed)];
  const untouched = untouchedIn(old, entries);
  const predecessorOf = predecessors(old, entries, migrating);
  const subjects: Subject[] = [];
  const servers: Normalised['servers'][number][] = [];

  for (const [index, raw] of entries.entries()) {
    const path = `/mcpServers/${index}`;
    const { entry, faults } = parseEntry(raw, path);
    servers.push({ untouched: untouched[index] === true, faults });
    if (!entry || untouched[index]) continue;
    const previous = parseEntry(predecessorOf(entry, index)).entry;
    const reconnects = connectsAnew(entry, previous);
    const widens = !previous || loosens(previous, entry);
    const credentialId = reconnects ? await credentialIdFor(context, entry, previous) : undefined;
    const implied = await impliedBy(context, entry, credentialId);
    entries[index] = { ...(raw as JsonObject), ...implied };
    subjects.push({
      index,
      path,
      entry: { ...entry, ...implied },
      previous,
      reconnects,
      widens,
      credentialId,
      contacts: false,
    });
  }
  const after = subjects.length > 0 ? { ...proposed, mcpServers: entries } : proposed;
  return { after, subjects, servers };
}
