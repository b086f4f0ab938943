// How often an acceptable server comes first. With SHOW_MISSES=1 it lists the misses of the development queries.
import { existsSync } from 'node:fs';
import { builtInCatalog, configFile, createBuilder } from 'mcp-patchbay';
import MiniSearch from 'minisearch';
import { parseRecord } from '../dist/registry/official/record.js';
import { at, folder, report, shown, skip } from './measure.mjs';
import { corpus, readQueries, realRecords, syncedHome } from './registry.mjs';

const SETS = Object.entries({
  independent: at('bench/queries/independent.tsv'),
  'held-out': at('bench/queries/held-out.tsv'),
  development: at('bench/queries/development.tsv'),
  sample: corpus('search-queries.tsv'),
}).filter(([, path]) => existsSync(path));
const catalog = await builtInCatalog.search('');

async function score(queries, search, showMisses) {
  const hits = [0, 0];
  for (const { query, names, kind } of queries) {
    // A registry's look-alike of the same name is no hit: it must be the catalog's server.
    const wanted = catalog
      .filter(({ name }) => names.includes(name))
      .map(({ url, args }) => url ?? String(args));
    const found = (await search(query)).slice(0, 3);
    const place =
      kind === 'none'
        ? found.length > 0
          ? -1
          : 0
        : found.findIndex(({ url, args }) => wanted.includes(url ?? String(args)));
    hits[0] += place === 0;
    hits[1] += place >= 0;
    if (showMisses && place !== 0)
      console.error(
        `${query}: ${found.map(({ name, source }) => `${name} (${source})`).join(', ')}`,
      );
  }
  return hits.map((n) => (100 * n) / queries.length);
}

async function compare(label, home, listings) {
  const builder = createBuilder({ home, config: configFile('unused.json') });
  const ours = async (query) =>
    (await builder.tools.search_mcp_servers.run({ queries: [query] })).results;
  const texts = listings.map(({ name, title, description, keywords = [] }, id) => ({
    id,
    name,
    title,
    description,
    keywords: keywords.join(' '),
  }));
  const index = new MiniSearch({ fields: ['name', 'title', 'description', 'keywords'] });
  index.addAll(texts);
  const mini = (query) => index.search(query).map(({ id }) => listings[id]);
  const substring = (query) =>
    texts
      .filter(({ id, ...text }) =>
        Object.values(text).join(' ').toLowerCase().includes(query.toLowerCase()),
      )
      .map(({ id }) => listings[id]);

  for (const [set, path] of SETS) {
    const queries = readQueries(path);
    const scores = [
      await score(queries, ours, process.env.SHOW_MISSES && set === 'development'),
      await score(queries, mini),
      await score(queries, substring),
    ];
    for (const [i, place] of ['first', 'in the first three'].entries()) {
      const detail = `MiniSearch ${shown(scores[1][i])}%, substring ${shown(scores[2][i])}%`;
      report(`${queries.length} ${set} queries, ${label}: ${place}`, scores[0][i], {
        atLeast: [90, 97][i],
        unit: '%',
        detail,
      });
    }
  }
  await builder.close();
}

await compare('catalog', folder(), catalog);
if (realRecords.length === 0) {
  skip('With the registry', 'PATCHBAY_CORPUS has no registry records');
} else {
  const { home } = await syncedHome(realRecords.length, (i) => realRecords[i]);
  await compare('with the registry', home, [
    ...catalog,
    ...realRecords.flatMap((record) => parseRecord(record)?.listing ?? []),
  ]);
}
