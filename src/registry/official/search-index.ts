import { defineTable, randomId } from '../../store/records.js';
import { type Store, SYSTEM_SCOPE } from '../../store/store.js';
import { own } from '../../system/json.js';
import type { Listing, SearchSource } from '../source.js';
import { analyse } from '../terms.js';
import { keyWords, slipQuality, stem, VAGUE } from '../words.js';

// An inverted index in the store's own records, so that a search reads a few small ones and never the whole copy.
// A shard holds the terms that share their first three letters.

/** How many servers have the term, then the best of them as `weight name`. */
type Postings = [count: number, best: string];
type Shard = Record<string, Postings>;

interface Index {
  url: string;
  /** Shards are written under a new generation before this points at it, so a search never sees half an index. */
  generation: string;
  servers: number;
}

export const registryServers = defineTable<{ version: string; listing: Listing }>(
  'registry-server',
);
const indexes = defineTable<Index>('registry-index');
const shards = defineTable<Shard>('registry-shard');
const KEPT_PER_TERM = 200;
const CANDIDATES = 30;
const CACHED = 2000;

const shardOf = (term: string): string => [...term].slice(0, 3).join('');

/** Indexes one registry's copy, unless it is unchanged and has an index. Returns how many servers it holds. */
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
      entry.best.push([
        Math.round(100 * (names.includes(term) ? 2 : weight) * (data.listing.weight ?? 1)),
        id.slice(key.length + 1),
      ]);
      if (entry.best.length > 2 * KEPT_PER_TERM) entry.best = prune(entry.best);
    }
    // Lets the sync renew its lease.
    if (servers % 1000 === 0) await new Promise(setImmediate);
  }
  const byShard = new Map<string, [string, Postings][]>();
  for (const [term, { count, best }] of terms) {
    const members = byShard.get(shardOf(term)) ?? [];
    byShard.set(shardOf(term), members);
    members.push([term, [count, prune(best).flat().join(' ')]]);
  }
  const generation = randomId('', 4);
  const writes = [...byShard].map(([prefix, members]) =>
    shards(system).write(`${key}/${generation}/${prefix}`, Object.fromEntries(members)),
  );
  while (writes.length > 0) await store.commit(writes.splice(0, 500));
  await indexes(system).put(key, { url, generation, servers });
  for await (const { id } of shards(system).all(`${key}/`)) {
    if (!id.startsWith(`${key}/${generation}/`)) writes.push(shards(system).write(id, null));
  }
  while (writes.length > 0) await store.commit(writes.splice(0, 500));
  return servers;
}

// Keyed by generation, which never changes once written.
const cache = new Map<string, unknown>();

async function cached<T>(id: string, load: () => Promise<T>): Promise<T> {
  if (cache.has(id)) return cache.get(id) as T;
  const value = await load();
  if (cache.size >= CACHED) cache.delete(cache.keys().next().value as string);
  cache.set(id, value);
  return value;
}

function indexSource(store: Store, key: string, { url, generation, servers }: Index): SearchSource {
  const system = { store, scope: SYSTEM_SCOPE };
  const shard = (term: string): Promise<Shard> =>
    cached(
      `${generation}/${shardOf(term)}`,
      async () => (await shards(system).get(`${key}/${generation}/${shardOf(term)}`))?.data ?? {},
    );

  /** The word's own postings, or else those of the names that it may be a slip for. */
  async function postingsOf(word: string): Promise<Postings[]> {
    const exact = [own(await shard(word), word), own(await shard(stem(word)), stem(word))].filter(
      Boolean,
    ) as Postings[];
    if (exact.length > 0 || word.length < 4) return exact;
    const [a = '', b = '', c = '', d = ''] = word;
    const starts = new Set([a + b + c, b + a + c, a + c + b, a + b + d, a + c + d]);
    const near = (await Promise.all([...starts].map(shard))).flatMap(Object.entries);
    return near
      .filter(([term]) => slipQuality(word, term) > 0)
      .slice(0, 20)
      .map(([, postings]) => postings);
  }

  return {
    id: `registry:${new URL(url).host}`,
    async search(query) {
      const words = keyWords(query.slice(0, 200)).slice(0, 12);
      const telling = words.filter((word) => !VAGUE.has(word));
      const scores = new Map<string, number>();
      for (const word of new Set(
        [...(telling.length > 0 ? telling : words), words.join('')].filter(Boolean),
      )) {
        const best = new Map<string, number>();
        for (const [count, list] of await postingsOf(word)) {
          const rarity = Math.log(1 + servers / count);
          const parts = list.split(' ');
          for (let i = 0; i < parts.length; i += 2) {
            const name = parts[i + 1] as string;
            best.set(name, Math.max(best.get(name) ?? 0, Number(parts[i]) * rarity));
          }
        }
        for (const [name, score] of best) scores.set(name, (scores.get(name) ?? 0) + score);
      }
      const top = [...scores].sort((a, b) => b[1] - a[1]).slice(0, CANDIDATES);
      const load = (name: string): Promise<Listing | undefined> =>
        cached(
          `${generation} ${name}`,
          async () => (await registryServers(system).get(`${key}/${name}`))?.data.listing,
        );
      return (await Promise.all(top.map(([name]) => load(name)))).filter(
        (listing) => listing !== undefined,
      );
    },
  };
}

/** A source for each registry that has been synced into the store. */
export async function syncedRegistries(store: Store): Promise<SearchSource[]> {
  return (await indexes({ store, scope: SYSTEM_SCOPE }).list()).map(({ id, data }) =>
    indexSource(store, id, data),
  );
}
