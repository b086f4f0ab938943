import assert from 'node:assert/strict';
import { configFile, createBuilder } from 'mcp-patchbay';
import { parseRecord } from '../dist/registry/official/record.js';
import {
  at,
  BIN,
  folder,
  median,
  percentile,
  race,
  report,
  run,
  shown,
  skip,
  timed,
} from './measure.mjs';
import { readQueries, realRecords, syncedHome } from './registry.mjs';

const usable = realRecords.filter((record) => parseRecord(record)?.listing);
const queries = readQueries(at('bench/queries/held-out.tsv')).map(({ query }) => query);

/** A real record under a new publisher and name, so that the vocabulary grows with the size, as a real one does. */
function recordAt(i) {
  const { server, _meta } = usable[i % usable.length];
  const word = ((i * 2_654_435_761) % 36 ** 6).toString(36);
  const name = `io.github.${word}/${server.name.split('/')[1]}-${i}`;
  const remotes = [{ type: 'streamable-http', url: `https://${word}.example/mcp` }];
  return {
    _meta,
    server: { name, version: '1', title: server.title, description: server.description, remotes },
  };
}

if (usable.length === 0) skip('Speed', 'PATCHBAY_CORPUS has no registry records');
for (const size of usable.length > 0 ? [25_000, 250_000] : []) {
  const { home, servers } = await syncedHome(size, recordAt);
  assert.equal(servers, size);
  const label = `${size.toLocaleString('en-US')} servers`;
  const target = (atMost) => (size === 25_000 ? atMost : undefined);

  const builder = createBuilder({ home, config: configFile('unused.json') });
  const search = (query) => builder.tools.search_mcp_servers.run({ queries: [query] });
  for (const { query } of readQueries(at('bench/queries/development.tsv'))) await search(query);
  const times = [];
  for (const query of queries) times.push(await timed(() => search(query)));
  const detail = `median ${shown(median(times))} ms`;
  report(`${label}: a new query in a warm process, p95`, percentile(times, 0.95), {
    atMost: target(10),
    unit: ' ms',
    detail,
  });
  await builder.close();

  const command = (PATCHBAY_HOME) => () =>
    run(process.execPath, [BIN, 'search', 'take card payments'], { env: { PATCHBAY_HOME } });
  const [large, small] = await race(11, [command(home), command(folder())]);
  report(`${label}: \`patchbay search\`, over the catalog alone`, large / small, {
    atMost: target(2),
    detail: `${shown(large)} ms, ${shown(small)} ms`,
  });
}
