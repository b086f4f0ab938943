import type { Bundle, BundleCaller, BundleLibrary } from '../bundles/library.js';
import type { Listing, SearchSource } from '../context/listing.js';
import type { Store } from '../store/store.js';
import type { NetworkOptions } from '../system/guard.js';
import type { Limits } from '../system/limits.js';
import { builtInCatalog } from './catalog/built-in.js';
import { catalogFile } from './catalog/file.js';
import { PartialListings, secretNeeds } from './listing.js';
import { syncedRegistries } from './official/search-index.js';

function toListing({ name, tools }: Bundle, missing: string[]): Listing {
  const own = tools.filter((tool) => !/^builtin__|__healthz$/.test(tool.name));
  const summaries = own
    .slice(0, 5)
    .map(({ description }) => description.split('\n')[0]?.replace(/[^.]$/, '$&.'));
  return {
    name,
    title: name,
    description: summaries.join(' '),
    transport: 'bundle',
    bundle: name,
    tools: tools.map((tool) => ({ name: tool.name, description: tool.description.split('\n')[0] })),
    credentialType: missing.length > 0 ? 'environment' : undefined,
    variables: missing,
    needs: secretNeeds(missing),
    publisher: 'local',
    // The operator put it there to be used.
    weight: 1.2,
  };
}

/** The operator's script bundles. Nothing is run or installed to list them. */
function bundleSource(library: BundleLibrary, user: BundleCaller): SearchSource {
  return {
    id: 'bundle',
    async search() {
      const bundles = await library.all();
      const listings = bundles
        .filter(({ tools }) => tools.length > 0)
        .map((bundle) => {
          const runtime = library.runtime(bundle.name, user, {});
          const missing = bundle.tools.flatMap((tool) => tool.missingSecrets?.(runtime) ?? []);
          return toListing(bundle, [...new Set(missing)]);
        });
      const faulty = bundles.filter(({ problems }) => problems.length > 0).map(({ name }) => name);
      if (faulty.length === 0) return listings;
      throw new PartialListings(`Not every tool of ${faulty.join(', ')} loads.`, listings, {
        do: 'lintBundle',
      });
    },
  };
}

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
  const api = await import('./official/api.js');
  const url = liveRegistry === true ? api.OFFICIAL_REGISTRY : liveRegistry;
  // The operator named this address, so it may be private whoever is searching.
  return [api.liveRegistry(url, { network: { ...network, allowPrivate: true }, limits })];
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
