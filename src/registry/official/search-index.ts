import type { Listing, SearchSource } from '../../context/listing.js';
import { defineTable, randomId } from '../../store/records.js';
import { type Store, SYSTEM_SCOPE } from '../../store/store.js';
import { own, pushTo } from '../../system/json.js';
import { analyse } from '../terms.js';
import {
  keyWords,
  MAX_QUERY_LENGTH,
  MAX_QUERY_WORDS,
  MIN_TYPO_LENGTH,
  stem,
  typoQuality,
  VAGUE,
} from '../words.js';

// An inverted index in the store's own records, so that a search reads a few small ones and never
// the whole copy. A shard holds the terms that share their first three letters.

/** How many servers have a term, and the best of them as one text: `weight name weight name`. */
type Postings = [count: number, best: string];
type Shard = Record<string, Postings>;

interface Index {
  url: string;
  /**
   * Shards are written under a new generation before this points at it, so a search never sees half
   * an index.
   */
  generation: string;
  servers: number;
}

export const registryServers = defineTable<{ version: string; listing: Listing }>(
  'registry-server',
);
const indexes = defineTable<Index>('registry-index');
const shards = defineTable<Shard>('registry-shard');

/** Keeps the shard of a common term small. Servers below these would not be shown anyway. */
const KEPT_PER_TERM = 200;
/** How many listings a search reads from the store and passes on to be ranked. */
const CANDIDATES = 30;
/** How many shards and listings stay in memory. */
const CACHED = 2000;
/** Bounds the work for a misspelled word that is close to many terms. */
const MAX_CORRECTIONS = 20;
/** A server's whole name counts twice as much as a word in it. */
const WHOLE_NAME_WEIGHT = 2;
/** Weights are stored as whole hundredths, which keeps the shards short. */
const WEIGHT_SCALE = 100;
const SERVERS_BETWEEN_PAUSES = 1000;
const WRITES_PER_COMMIT = 500;

const shardOf = (term: string): string => [...term].slice(0, 3).join('');

/**
 * Indexes one registry's copy, unless it is unchanged and has an index. Returns how many servers it
 * holds.
 */
export async function buildIndex(
  store: Store,
  key: string,
  url: string,
  changed: boolean,
): Promise<number> {
  const system = { store, scope: SYSTEM_SCOPE };
  const old = (await indexes(system).get(key))?.data;
  if (old && !changed) return old.servers;
  const terms = new Map<string, { count: number; best: [number, string][] }>();
  const prune = (best: [number, string][]): [number, string][] =>
    best.sort((a, b) => b[0] - a[0]).slice(0, KEPT_PER_TERM);
  let servers = 0;
  for await (const { id, data } of registryServers(system).all(`${key}/`)) {
    servers++;
    const { weights, names } = analyse(data.listing);
    for (const [term, weight] of weights) {
      const entry = terms.get(term) ?? { count: 0, best: [] };
      terms.set(term, entry);
      entry.count++;
      const termWeight = names.includes(term) ? WHOLE_NAME_WEIGHT : weight;
      const stored = Math.round(WEIGHT_SCALE * termWeight * (data.listing.weight ?? 1));
      entry.best.push([stored, id.slice(key.length + 1)]);
      // Pruning only at twice the limit saves a sort for every server.
      if (entry.best.length > 2 * KEPT_PER_TERM) entry.best = prune(entry.best);
    }
    // Yields to the event loop, so that the sync can renew its lock on the store.
    if (servers % SERVERS_BETWEEN_PAUSES === 0) await new Promise(setImmediate);
  }

  const byShard = new Map<string, [string, Postings][]>();
  for (const [term, { count, best }] of terms) {
    pushTo(byShard, shardOf(term), [term, [count, prune(best).flat().join(' ')]]);
  }
  const generation = randomId('', 4);
  const writes = [...byShard].map(([prefix, members]) =>
    shards(system).write(`${key}/${generation}/${prefix}`, Object.fromEntries(members)),
  );
  while (writes.length > 0) await store.commit(writes.splice(0, WRITES_PER_COMMIT));
  await indexes(system).put(key, { url, generation, servers });

  // Searches now use the new generation, so the older ones can be deleted.
  for await (const { id } of shards(system).all(`${key}/`)) {
    if (!id.startsWith(`${key}/${generation}/`)) writes.push(shards(system).write(id, null));
  }
  while (writes.length > 0) await store.commit(writes.splice(0, WRITES_PER_COMMIT));
  return servers;
}

// Every key includes a generation, which never changes once written, so nothing here goes stale.
const cache = new Map<string, unknown>();

async function cached<T>(id: string, load: () => Promise<T>): Promise<T> {
  if (cache.has(id)) return cache.get(id) as T;
  const value = await load();
  if (cache.size >= CACHED) cache.delete(cache.keys().next().value as string);
  cache.set(id, value);
  return value;
}

/** The specific words of a query, or its vague ones if it has no other, and all run together. */
function lookupWordsOf(query: string): Set<string> {
  const words = keyWords(query.slice(0, MAX_QUERY_LENGTH)).slice(0, MAX_QUERY_WORDS);
  const specific = words.filter((word) => !VAGUE.has(word));
  const chosen = specific.length > 0 ? specific : words;
  return new Set([...chosen, words.join('')].filter(Boolean));
}

/** Each server's best score among the postings of one word. A rare term counts for more. */
function bestScores(postings: Postings[], servers: number): Map<string, number> {
  const best = new Map<string, number>();
  for (const [count, list] of postings) {
    const rarity = Math.log(1 + servers / count);
    const parts = list.split(' ');
    for (let i = 0; i < parts.length; i += 2) {
      const weight = Number(parts[i]);
      const name = parts[i + 1] as string;
      best.set(name, Math.max(best.get(name) ?? 0, weight * rarity));
    }
  }
  return best;
}

function indexSource(store: Store, key: string, { url, generation, servers }: Index): SearchSource {
  const system = { store, scope: SYSTEM_SCOPE };
  const shard = (term: string): Promise<Shard> =>
    cached(
      `${generation}/${shardOf(term)}`,
      async () => (await shards(system).get(`${key}/${generation}/${shardOf(term)}`))?.data ?? {},
    );

  function listingOf(name: string): Promise<Listing | undefined> {
    return cached(`${generation} ${name}`, async () => {
      const record = await registryServers(system).get(`${key}/${name}`);
      return record?.data.listing;
    });
  }

  /** The postings of the word and its stem, or else of the terms that it may be a typo for. */
  async function postingsOf(word: string): Promise<Postings[]> {
    const ofWord = own(await shard(word), word);
    const ofStem = own(await shard(stem(word)), stem(word));
    const exact = [ofWord, ofStem].filter(Boolean) as Postings[];
    if (exact.length > 0 || word.length < MIN_TYPO_LENGTH) return exact;

    // A typo near the start puts a word in another shard, so swapped and extra letters are tried.
    const [a = '', b = '', c = '', d = ''] = word;
    const starts = new Set([a + b + c, b + a + c, a + c + b, a + b + d, a + c + d]);
    const nearShards = await Promise.all([...starts].map(shard));
    const nearTerms = nearShards.flatMap(Object.entries);
    const corrections = nearTerms.filter(([term]) => typoQuality(word, term) > 0);
    return corrections.slice(0, MAX_CORRECTIONS).map(([, postings]) => postings);
  }

  return {
    id: `registry:${new URL(url).host}`,
    async search(query) {
      const totals = new Map<string, number>();
      for (const word of lookupWordsOf(query)) {
        const scores = bestScores(await postingsOf(word), servers);
        for (const [name, score] of scores) totals.set(name, (totals.get(name) ?? 0) + score);
      }
      const top = [...totals].sort((a, b) => b[1] - a[1]).slice(0, CANDIDATES);
      const listings = await Promise.all(top.map(([name]) => listingOf(name)));
      return listings.filter((listing) => listing !== undefined);
    },
  };
}

/** A source for each registry that has been synced into the store. */
export async function syncedRegistries(store: Store): Promise<SearchSource[]> {
  return (await indexes({ store, scope: SYSTEM_SCOPE }).list()).map(({ id, data }) =>
    indexSource(store, id, data),
  );
}
