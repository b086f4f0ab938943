import { builtInCatalog } from '../../registry/catalog/built-in.js';
import { checkCatalog } from '../../registry/catalog/check.js';
import { catalogFile } from '../../registry/catalog/file.js';
import { OFFICIAL_REGISTRY } from '../../registry/official/api.js';
import { syncRegistry } from '../../registry/official/sync.js';
import { networkFor } from '../../system/guard.js';
import { count } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { usageError } from '../cli.js';
import { showProgress, table } from '../output.js';

export async function sync(cli: Cli<{ url?: string }>): Promise<void> {
  const { store, limits } = cli.context;
  const progress = showProgress();
  const result = await syncRegistry(store, cli.flags.url ?? OFFICIAL_REGISTRY, {
    network: networkFor(cli.context),
    limits,
    onProgress: ({ pages, updated }) =>
      progress.update(`${count(pages, 'page')}, ${count(updated, 'server')}`),
    onRetry: ({ message }, waitMs) =>
      progress.update(`${message} Trying again in ${Math.ceil(waitMs / 1000)} s.`),
  }).finally(progress.end);
  const { updated, deleted, skipped, servers } = result;
  cli.print({ ok: true, ...result }, () => [
    `${updated} updated, ${deleted} deleted, ${skipped} skipped. ` +
      `Search now covers ${count(servers, 'server')} of this registry.`,
  ]);
}

export async function check(cli: Cli<{ builtIn?: boolean }>): Promise<void> {
  const sources = [
    ...(cli.flags.catalog ?? []).map(catalogFile),
    ...(cli.flags.builtIn ? [builtInCatalog] : []),
  ];
  if (sources.length === 0) {
    throw usageError(
      'Give --catalog FILE or --built-in.',
      'Every hosted server in it will be contacted.',
    );
  }
  const listings = (await Promise.all(sources.map((source) => source.search('')))).flat();
  const servers = await checkCatalog(cli.context, listings);
  const wrong = servers.filter(({ ok }) => !ok);
  const rows = wrong.map(({ name, finding }) => [name, finding]);
  if (wrong.length > 0) cli.fail();
  cli.print({ servers }, () => [
    ...table(['SERVER', 'FINDING'], rows),
    `${servers.length - wrong.length} of ${count(servers.length, 'server')} behave as listed.`,
  ]);
}
