import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { at, BIN, folder, run } from './measure.mjs';

export const corpus = (name) => join(process.env.PATCHBAY_CORPUS ?? at('../shared/data'), name);
const file = corpus('registry-records.jsonl');

/** The latest version of each server in a real copy of the official registry. */
export const realRecords = (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : [])
  .map((line) => JSON.parse(line))
  .filter(({ _meta }) => _meta['io.modelcontextprotocol.registry/official'].isLatest);

export function readQueries(path) {
  const rows = readFileSync(path, 'utf8').trim().split('\n').slice(1);
  return rows
    .map((row) => row.split('\t'))
    .map(([query, names, kind]) => ({ query, names: names.split(','), kind }));
}

/** A home into which `patchbay registry sync` has copied `total` records from a loopback registry. */
export async function syncedHome(total, recordAt) {
  const server = createServer((request, response) => {
    const from = Number(new URL(request.url, 'http://localhost').searchParams.get('cursor'));
    const servers = Array.from({ length: Math.min(100, total - from) }, (_, i) =>
      recordAt(from + i),
    );
    response.end(
      JSON.stringify({
        servers,
        metadata: { nextCursor: from + 100 < total ? String(from + 100) : '' },
      }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const home = folder();
  const args = [
    BIN,
    'registry',
    'sync',
    '--json',
    '--url',
    `http://127.0.0.1:${server.address().port}`,
  ];
  const { servers } = JSON.parse(
    await run(process.execPath, args, { env: { PATCHBAY_HOME: home } }),
  );
  server.close();
  return { home, servers };
}
