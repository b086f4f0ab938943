import type { Bundle, BundleCaller, BundleLibrary } from '../bundles/library.js';
import type { Listing, SearchSource } from '../context/listing.js';
import { secretNeeds } from './launch.js';
import { PartialListings } from './source.js';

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
export function bundleSource(library: BundleLibrary, user: BundleCaller): SearchSource {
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
