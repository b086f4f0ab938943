import type { Listing, SearchSource } from '../../context/listing.js';
import { LOGIN_UNKNOWN, launchOf, packageNeeds } from '../listing.js';
import { LOCAL } from './local.js';
import { REMOTE } from './remote.js';

const TYPES: Record<string, string> = {
  oauth: 'mcpOAuth2Api',
  bearer: 'httpBearerAuth',
  header: 'httpHeaderAuth',
};

/** Lets a widely used product win a tie. Its name ends in `*` in the tables. */
const POPULAR_WEIGHT = 1.08;
/** A hosted server needs nothing installed, so it wins a tie with a local one. */
const LOCAL_PENALTY = 0.01;

/** Parses a table. The columns are described in remote.ts and local.ts. */
function rows(table: string): { listing: Listing; target: string; traits: string[] }[] {
  return table
    .trim()
    .split('\n')
    .map((line) => {
      const [name = '', title, category, description, keywords = '', target = '', traits = ''] =
        line.split(' | ');
      const weight = name.endsWith('*') ? POPULAR_WEIGHT : 1;
      const listing = {
        name: name.replace('*', ''),
        title,
        category,
        description: `${description}.`,
        keywords: keywords.split(', '),
        weight,
      };
      return { listing, target, traits: traits.split(' ').filter((trait) => trait !== '-') };
    });
}

function remoteListings(): Listing[] {
  return rows(REMOTE).map(({ listing, target, traits }) => {
    const [preferred = '', alternative = ''] = traits.map((trait) => trait.split(':')[0]);
    const header = traits.find((trait) => trait.startsWith('header:'));
    const domain = new URL(target).hostname.split('.').slice(-2).join('.');
    const needs: string[] = [];
    if (traits.includes('client')) needs.push('For OAuth, a pre-registered client id and secret.');
    if (traits.includes('unsure')) needs.push(LOGIN_UNKNOWN);
    return {
      ...listing,
      url: target,
      transport: traits.includes('sse') ? 'sse' : 'streamableHttp',
      credentialType: TYPES[preferred],
      alsoAccepts: TYPES[alternative],
      headerName: header?.slice('header:'.length),
      publisher: domain,
      needs,
    };
  });
}

function localListings(): Listing[] {
  return rows(LOCAL).map(({ listing, target, traits }) => {
    const [registry = '', identifier = '', ...args] = target.split(' ');
    const secrets = traits.filter((name) => name.endsWith('!')).map((name) => name.slice(0, -1));
    const settings = traits.filter((name) => !name.endsWith('!'));
    return {
      ...listing,
      transport: 'stdio',
      ...launchOf({ registry, identifier, args, variables: [...settings, ...secrets] }),
      credentialType: secrets.length > 0 ? 'environment' : undefined,
      variables: secrets,
      publisher: `${registry}:${identifier}`,
      needs: packageNeeds(args, secrets, settings),
      weight: (listing.weight ?? 1) - LOCAL_PENALTY,
    };
  });
}

let listings: Listing[] | undefined;

/**
 * The catalog that comes with the package. It needs no network. Its `search` returns every listing
 * whatever the query, because the listings of all sources are ranked together afterwards.
 *
 * @example
 * const listings = await builtInCatalog.search('');
 * listings.find(({ name }) => name === 'airtable')?.title; // 'Airtable'
 */
export const builtInCatalog: SearchSource = {
  id: 'catalog',
  async search() {
    listings ??= [...remoteListings(), ...localListings()];
    return listings;
  },
};
