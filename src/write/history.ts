import { randomUUID } from 'node:crypto';
import { jsonDiff } from '../config/diff.js';
import type { Texts } from '../config/edit/restore.js';
import type { ServerEntry } from '../config/entry.js';
import { parseEntry } from '../config/schema.js';
import { configHash } from '../config/servers.js';
import type { App, Context } from '../context/context.js';
import type { Restrictions } from '../policy/reach.js';
import type { Sealed } from '../store/keyring.js';
import { defineTable, type Scoped } from '../store/records.js';
import type { RecordWrite } from '../store/store.js';
import { invalidInput } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { compact, sameJson, sha256 } from '../system/json.js';
import type { Delta } from './delta.js';
import { type Change, changesOf, maskDeltas } from './delta.js';
import type { Repins } from './repins.js';
import { changesOfPins, describeRepins } from './repins.js';

/** One write, as a person is shown it. */
export interface Revision {
  id: string;
  at: string;
  actor: string;
  note?: string;
  /** The migration run that made it. */
  run?: string;
  /** The revision that it undid. */
  undoes?: string;
  beforeHash: string;
  afterHash: string;
  changes: Change[];
  /** The hunks of a unified diff, with secrets masked. */
  diff: string;
  /** For each server whose filter or approval was changed. */
  restrictions?: RestrictionChange[];
}

/** One write, with the values that undoing it needs. */
export type FullRevision = Omit<Revision, 'diff' | 'restrictions'> & {
  deltas: Delta[];
  lostPins?: JsonObject[];
  repins?: Repins;
  /** Always sealed, since a comment may hold anything. */
  texts?: Sealed<Texts>;
};

type Stored = Omit<FullRevision, 'changes' | 'deltas'> & {
  deltas: Sealed<Delta[]>;
  /**
   * Set from just before the config is swapped until just after, where the two cannot be one step.
   */
  unconfirmed?: true;
};

const PAGE_SIZE = 50;
const LARGEST_READ = 1000;
const TICKS_PER_MS = 100;

export const revisions = defineTable<Stored>('revision');
/** Which agents a run wrote to. */
export const runs = defineTable<{ agent: string; revision: string }>('run');

export const TEXTS_LABEL = 'text of a config';

export const agentPrefix = (agent: string): string => `${sha256(agent).slice(0, 20)}/`;
let lastTick = 0;

/** An id that sorts by time. Those of one process never tie, even within a millisecond. */
export function timeOrderedId(prefix: string): string {
  lastTick = Math.max(lastTick + 1, Date.now() * TICKS_PER_MS);
  const time = lastTick.toString(36).padStart(10, '0');
  return `${prefix}${time}${randomUUID().slice(0, 4)}`;
}

export interface RevisionWrites {
  id: string;
  record(): RecordWrite[];
  /** The same, marked as not yet in effect. */
  announce(): RecordWrite[];
  retract(): RecordWrite[];
}

export async function revisionWrites(
  context: Context,
  { deltas, ...facts }: Omit<FullRevision, 'id' | 'at' | 'actor' | 'changes'>,
): Promise<RevisionWrites> {
  const { agent, actor } = context;
  const id = timeOrderedId('rev_');
  const key = agentPrefix(agent) + id;
  // Sealed only when someone left a secret in the config, so that a user without secrets needs no
  // key.
  const sealed = sameJson(maskDeltas(deltas), deltas)
    ? { plain: deltas }
    : await context.keyring.seal(deltas, `revision ${id}`);
  const stored: Stored = { id, at: new Date().toISOString(), actor, ...facts, deltas: sealed };
  function writes(data: Stored | null): RecordWrite[] {
    const revision = revisions(context).write(key, data);
    if (!facts.run) return [revision];
    const link = data && { agent, revision: id };
    return [revision, runs(context).write(`${facts.run}/${key}`, link)];
  }
  return {
    id,
    record: () => writes(stored),
    announce: () => writes({ ...stored, unconfirmed: true }),
    retract: () => writes(null),
  };
}

async function toRevision(
  context: App,
  { unconfirmed: _, ...stored }: Stored,
): Promise<FullRevision> {
  const deltas = await context.keyring.open(stored.deltas, `revision ${stored.id}`);
  return compact({
    ...stored,
    changes: [...changesOf(deltas), ...changesOfPins(stored.repins)],
    deltas,
  });
}

/** The revisions that took effect, newest first, from the one before the id `before`. */
async function* realRevisions(
  context: Context,
  before: string | undefined,
  pageSize: number,
): AsyncGenerator<Stored> {
  const table = revisions(context);
  const prefix = agentPrefix(context.agent);
  let after = before ? prefix + before : undefined;
  let nextHash = after && (await table.get(after))?.data.beforeHash;
  do {
    const page = await table.list({ prefix, limit: pageSize, descending: true, after });
    for (const { data } of page) {
      // A revision stays unconfirmed when its writer was cut off midway. It took effect only if its
      // result is what the next revision started from, or is the current config.
      if (data.unconfirmed) {
        nextHash ??= configHash((await context.config.read()) ?? {});
        if (data.afterHash !== nextHash) continue;
      }
      nextHash = data.beforeHash;
      yield data;
    }
    after = page[pageSize - 1]?.id;
  } while (after !== undefined);
}

/** The agent's revisions, newest first. `before` is the id of the last one on the page before. */
export async function listRevisions(
  context: Context,
  { limit = PAGE_SIZE, before }: { limit?: number; before?: string } = {},
): Promise<FullRevision[]> {
  if (!(limit >= 0 && limit === Math.floor(limit))) {
    throw invalidInput('"limit" must be a whole number, and not negative.');
  }
  if (limit === 0) return [];
  const found: Stored[] = [];
  for await (const stored of realRevisions(context, before, Math.min(limit, LARGEST_READ))) {
    if (found.push(stored) === limit) break;
  }
  return Promise.all(found.map((stored) => toRevision(context, stored)));
}

export async function getRevision(context: Context, id: string): Promise<FullRevision | undefined> {
  const stored = await revisions(context).get(agentPrefix(context.agent) + id);
  return stored && toRevision(context, stored.data);
}

/** The revisions of a migration run. Those of one agent come together, oldest first. */
export async function* revisionsOfRun(
  where: Scoped,
  run: string,
): AsyncGenerator<{ agent: string; revision: string }> {
  for await (const { data } of runs(where).all(`${run}/`)) yield data;
}

/** A revision for a person: its changes as a diff, with the secrets masked. */
export function presentRevision({
  deltas,
  lostPins: _,
  texts: _texts,
  repins,
  ...revision
}: FullRevision): Revision {
  const side = (delta: Delta, value: unknown): unknown =>
    'key' in delta && value !== undefined ? { [delta.key]: value } : value;
  const masked = maskDeltas(deltas);
  const diffs = masked.map((delta) =>
    jsonDiff(side(delta, delta.before), side(delta, delta.after)),
  );
  if (repins) diffs.push(...describeRepins(repins));
  const restrictions = restrictionChanges(masked);
  return { ...revision, diff: diffs.join('\n'), ...(restrictions.length > 0 && { restrictions }) };
}

export interface RestrictionChange {
  server: string;
  before: Pick<ServerEntry, keyof Restrictions>;
  after: Pick<ServerEntry, keyof Restrictions>;
}

/** Nothing for an entry that is absent or not valid, since that has no tools to speak of. */
function restrictionsOf(raw: unknown): RestrictionChange['before'] | undefined {
  const { entry } = parseEntry(raw);
  return (
    entry && compact({ toolFilter: entry.toolFilter, approval: entry.approval, hide: entry.hide })
  );
}

function restrictionChanges(deltas: readonly Delta[]): RestrictionChange[] {
  return deltas.flatMap((delta) => {
    if ('key' in delta || !delta.before || !delta.after) return [];
    const [before, after] = [restrictionsOf(delta.before), restrictionsOf(delta.after)];
    if (!before || !after || sameJson(before, after)) return [];
    return [{ server: delta.server, before, after }];
  });
}
