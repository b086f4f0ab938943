import { auditEntries } from '../store/audit/entry.js';
import type { Scoped } from '../store/records.js';
import type { RecordKey, Store } from '../store/store.js';
import { agentPrefix, revisions, runs } from './history.js';

export interface PruneRule {
  /** Default: all. */
  scope?: string;
  agent?: string;
  /** An ISO time. Nothing from then on is deleted. */
  before?: string;
  /** So many of each agent's newest revisions stay, however old they are. */
  keep?: number;
}

const PAGE_SIZE = 50;
const KEYS_PER_PAUSE = 500;
/** Sorts after every character of a revision's id. */
const LAST = '~';

// SQLite answers without yielding, which would hold up every other request.
const breathe = (): Promise<void> => new Promise((done) => setImmediate(done));

async function* prefixesIn(where: Scoped): AsyncGenerator<string> {
  for (let after: string | undefined; ; await breathe()) {
    const [first] = await where.store.list(where.scope, 'revision', { after, limit: 1 });
    if (!first) return;
    const prefix = first.id.replace(/\/.*/, '/');
    yield prefix;
    after = prefix + LAST;
  }
}

/** The id from which an agent's revisions are kept. */
async function oldestKept(where: Scoped, prefix: string, keep: number): Promise<string> {
  let after = prefix + LAST;
  for (let left = keep; left > 0; ) {
    const limit = Math.min(left, PAGE_SIZE);
    const page = await revisions(where).list({ prefix, after, limit, descending: true });
    if (page.length === 0) break;
    // What a killed writer left may never have happened, and takes no real revision's place.
    left -= page.filter(({ data }) => !data.unconfirmed).length;
    after = page.at(-1)?.id ?? after;
  }
  return after;
}

async function* oldOfAgent(where: Scoped, prefix: string, { keep = 0, before }: PruneRule) {
  const kept = await oldestKept(where, prefix, keep);
  for (let after: string | undefined; ; await breathe()) {
    const page = await revisions(where).list({ prefix, after, limit: PAGE_SIZE });
    for (const { id, data } of page) {
      if (id >= kept || (before !== undefined && data.at >= before)) return;
      yield { id, run: data.run };
    }
    if (page.length < PAGE_SIZE) return;
    after = page.at(-1)?.id;
  }
}

/**
 * A run's list of revisions goes with the last of them. Until then it stays whole, so that undoing
 * the run names the agents that it can no longer revert.
 */
async function spentLinks(where: Scoped, run: string, going: Set<string>): Promise<string[]> {
  const links: string[] = [];
  for await (const { id } of runs(where).all(`${run}/`)) {
    const revision = id.slice(run.length + 1);
    if (!going.has(revision) && (await revisions(where).get(revision))) return [];
    links.push(id);
  }
  return links;
}

/** Oldest first, so that a prune which is interrupted leaves no hole in a history. */
export async function oldHistory(store: Store, rule: PruneRule): Promise<RecordKey[]> {
  const keys: RecordKey[] = [];
  for (const scope of rule.scope === undefined ? await store.scopes('revision') : [rule.scope]) {
    const where = { store, scope };
    const going = new Set<string>();
    const touchedRuns = new Set<string>();
    const prefixes = rule.agent === undefined ? prefixesIn(where) : [agentPrefix(rule.agent)];
    for await (const prefix of prefixes) {
      for await (const { id, run } of oldOfAgent(where, prefix, rule)) {
        going.add(id);
        keys.push({ scope, kind: 'revision', id });
        if (run) touchedRuns.add(run);
      }
    }
    for (const run of touchedRuns) {
      for (const id of await spentLinks(where, run, going)) keys.push({ scope, kind: 'run', id });
    }
  }
  return keys;
}

export async function oldAudit(store: Store, rule: PruneRule): Promise<RecordKey[]> {
  const { before = '', agent } = rule;
  const keys: RecordKey[] = [];
  for (const scope of rule.scope === undefined ? await store.scopes('audit') : [rule.scope]) {
    for await (const { id, data } of auditEntries({ store, scope }).all()) {
      if (id >= before) break;
      if (agent !== undefined && data.agent !== agent) continue;
      if (keys.push({ scope, kind: 'audit', id }) % KEYS_PER_PAUSE === 0) await breathe();
    }
  }
  return keys;
}
