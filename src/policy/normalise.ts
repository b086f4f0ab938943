import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import type { AgentConfig, Fault } from '../config/schema.js';
import { parseEntry } from '../config/schema.js';
import { addressOf, connectionKey, nameOf, serversOf } from '../config/servers.js';
import type { Uses } from '../context.js';
import { authenticationOf, ENVIRONMENT } from '../credentials/secret.js';
import type { JsonObject } from '../system/json.js';
import { canonicalJson, own, pushTo, sameJson } from '../system/json.js';
import { loosens } from './reach.js';
import { marksOf } from './same-server.js';

/** A valid entry that a write adds or changes. */
export interface Touched {
  path: string;
  entry: ServerEntry;
  /** What it was before, under this name or, if it was renamed, at this address. */
  previous?: ServerEntry;
  /** Whether it is new, or connects in another way than before. */
  reconnects: boolean;
  /** Whether it is new, or its filter or approval allows more than before. */
  widens: boolean;
}

/** A write in the form that the rules work on. */
export interface Normalised {
  /** The new config, with each omitted `authentication` filled in. */
  after: AgentConfig;
  touched: readonly Touched[];
  /** For each server in `after`: whether the write leaves it as it was, and its faults. */
  servers: readonly { untouched: boolean; faults: Fault[] }[];
}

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
    if (inPlace[index]) return true;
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
    for (const mark of [addressOf(entry), ...marksOf(entry)]) pushTo(byMark, mark, entry);
  }
  const taken = new Set<unknown>();
  return (entry, index) => {
    if (byName.has(entry.name)) return byName.get(entry.name);
    for (const mark of [addressOf(entry), ...marksOf(entry)]) {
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

/** The `authentication` that follows from the credential, for an entry that gives none. */
async function impliedAuthentication(
  { credentials }: Uses<'credentials'>,
  entry: ServerEntry,
): Promise<string | undefined> {
  if (!isRemote(entry) || entry.authentication || !entry.credential) return undefined;
  const credential = await credentials.get(entry.credential);
  return credential && credential.type !== ENVIRONMENT
    ? authenticationOf(credential.type)
    : undefined;
}

/** Works out what a write touches, and completes those entries. It changes neither config. */
export async function normalise(
  context: Uses<'credentials'>,
  before: AgentConfig,
  proposed: AgentConfig,
  migrating: boolean,
): Promise<Normalised> {
  const old = serversOf(before);
  const entries = [...serversOf(proposed)];
  const untouched = untouchedIn(old, entries);
  const predecessorOf = predecessors(old, entries, migrating);
  const touched: Touched[] = [];
  const servers: Normalised['servers'][number][] = [];

  for (const [index, raw] of entries.entries()) {
    const path = `/mcpServers/${index}`;
    const { entry, faults } = parseEntry(raw, path);
    servers.push({ untouched: untouched[index] === true, faults });
    if (!entry || untouched[index]) continue;
    const previous = parseEntry(predecessorOf(entry, index)).entry;
    const reconnects = connectsAnew(entry, previous);
    const widens = !previous || loosens(previous, entry);
    const authentication = reconnects ? await impliedAuthentication(context, entry) : undefined;
    const implied = authentication ? { authentication } : {};
    entries[index] = { ...(raw as JsonObject), ...implied };
    touched.push({ path, entry: { ...entry, ...implied }, previous, reconnects, widens });
  }
  const after = touched.length > 0 ? { ...proposed, mcpServers: entries } : proposed;
  return { after, touched, servers };
}
