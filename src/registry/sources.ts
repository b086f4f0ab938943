import type { BundleCaller, BundleLibrary } from '../bundles/library.js';
import type { SearchSource } from '../context/listing.js';
import type { Store } from '../store/store.js';
import type { NetworkOptions } from '../system/guard.js';
import type { Limits } from '../system/limits.js';
import { bundleSource } from './bundle-source.js';
import { builtInCatalog } from './catalog/built-in.js';
import { catalogFile } from './catalog/file.js';
import { syncedRegistries } from './official/search-index.js';

interface SourceOptions {
  store: Store;
  limits: Limits;
  library?: BundleLibrary;
  network?: NetworkOptions;
  sources?: readonly SearchSource[];
  catalogs?: readonly string[];
  liveRegistry?: string | boolean;
}

async function live({ liveRegistry, network, limits }: SourceOptions): Promise<SearchSource[]> {
  if (!liveRegistry) return [];
  const [{ liveRegistry: source }, { OFFICIAL_REGISTRY }] = await Promise.all([
    import('./official/live.js'),
    import('./official/api.js'),
  ]);
  // The operator named this address, so it may be private whoever is searching.
  return [
    source(liveRegistry === true ? OFFICIAL_REGISTRY : liveRegistry, {
      network: { ...network, allowPrivate: true },
      limits,
    }),
  ];
}

/** Every source that the operator has switched on. */
export async function allSources(
  options: SourceOptions,
  user: BundleCaller,
): Promise<SearchSource[]> {
  return [
    ...(options.library ? [bundleSource(options.library, user)] : []),
    ...(options.catalogs ?? []).map(catalogFile),
    ...(options.sources ?? [builtInCatalog, ...(await syncedRegistries(options.store))]),
    ...(await live(options)),
  ];
}
