import { launchOf, packageNeeds } from '../launch.js';
import { type Listing, LOGIN_UNKNOWN, type SearchSource } from '../source.js';
import { LOCAL } from './local.js';
import { REMOTE } from './remote.js';

const TYPES: Record<string, string> = {
  oauth: 'mcpOAuth2Api',
  bearer: 'httpBearerAuth',
  header: 'httpHeaderAuth',
};

function rows(table: string): { listing: Listing; target: string; traits: string[] }[] {
  return table
    .trim()
    .split('\n')
    .map((line) => {
      const [name = '', title, category, description, keywords = '', target = '', traits = ''] =
        line.split(' | ');
      const weight = name.endsWith('*') ? 1.08 : 1;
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
    const [first = '', second = ''] = traits.map((trait) => trait.split(':')[0]);
    return {
      ...listing,
      url: target,
      transport: traits.includes('sse') ? 'sse' : 'streamableHttp',
      credentialType: TYPES[first],
      alsoAccepts: TYPES[second],
      headerName: traits.find((trait) => trait.startsWith('header:'))?.slice('header:'.length),
      publisher: new URL(target).hostname.split('.').slice(-2).join('.'),
      needs: [
        ...(traits.includes('client') ? ['For OAuth, a pre-registered client id and secret.'] : []),
        ...(traits.includes('unsure') ? [LOGIN_UNKNOWN] : []),
      ],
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
      // A hosted server needs nothing installed, so it wins a tie.
      weight: (listing.weight ?? 1) - 0.01,
    };
  });
}

let listings: Listing[] | undefined;

function catalogListings(): readonly Listing[] {
  listings ??= [...remoteListings(), ...localListings()];
  return listings;
}

/** The catalog that comes with the package. It needs no network. */
export const builtInCatalog: SearchSource = {
  id: 'catalog',
  search: async () => catalogListings(),
};
