import type { SearchResult } from '../../registry/result.js';
import { searchMcpServers } from '../../tools/search-mcp-servers.js';
import type { Cli } from '../cli.js';
import { colors, safe, showWarnings } from '../output.js';

function show(result: SearchResult): string[] {
  const { name, description, url, bundle, command, args = [], needs = [] } = result;
  const { credentialType, publisher, source } = result;
  const where = url ?? (bundle ? `bundle ${bundle}` : [command, ...args].join(' '));
  const origin = publisher ? `${source}, by ${publisher}` : source;
  const facts = [where, credentialType, origin].filter(Boolean).join('  ·  ');
  return [
    `${colors.bold(name)}  ${safe(description)}`,
    colors.dim(safe(`  ${facts}`)),
    ...needs.map((need) => colors.dim(`  ${safe(need)}`)),
  ];
}

export async function search(cli: Cli<{ limit?: number }>, words: string[]): Promise<void> {
  const found = await searchMcpServers({ ...cli.context, results: 'full' }).run({
    queries: [words.join(' ')],
    limit: cli.flags.limit,
  });
  if ('error' in found) cli.fail();
  cli.print(found, () => {
    if ('error' in found) return [safe(`${found.error} ${found.hint}`)];
    const none =
      'Nothing found. Try other words, `patchbay registry sync` for more servers, ' +
      'or `patchbay add URL`.';
    return [
      ...(found.results.length > 0 ? found.results.flatMap(show) : [none]),
      ...showWarnings(found.warnings),
    ];
  });
}
