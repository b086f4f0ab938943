import { authenticationOf, ENVIRONMENT, typeFor } from '../config/credential-kinds.js';
import { maskSecrets } from '../config/mask.js';
import { compact, mapValues } from '../system/json.js';
import { DEFAULT_LIMITS } from '../system/limits.js';
import { cleanText, stripInvisible } from '../system/text.js';
import { type Listing, toServerName } from './source.js';

export interface SearchResult extends Omit<Listing, 'keywords' | 'category' | 'weight'> {
  title: string;
  description: string;
  transport: NonNullable<Listing['transport']>;
  authentication: string;
  tools: { name: string; description?: string }[];
  /** The id of the source. */
  source: string;
}

const MOST_TOOLS = 50;

/** A listing as the model sees it: complete, short, and with nothing hidden in its text. */
export function toResult(listing: Listing, source: string): SearchResult {
  const short = (text: string | undefined, maxChars = 100): string | undefined =>
    text && cleanText(text, maxChars);
  const filled = <T>(list: T[] | undefined): T[] | undefined => (list?.length ? list : undefined);
  const transport =
    listing.transport ?? (listing.url ? 'streamableHttp' : listing.command ? 'stdio' : 'bundle');
  const given = [listing.credentialType, listing.authentication].find(
    (each) => each && each !== 'none',
  );
  const credentialType = given && typeFor(given);
  const blanks = listing.url?.match(/\{[\w.-]+\}/g) ?? [];
  const needs = [
    ...(blanks.length > 0 ? [`A value for ${blanks.join(', ')} in the URL.`] : []),
    ...(listing.needs ?? []),
  ];
  return compact({
    name: toServerName(listing.name),
    title: short(listing.title) || short(listing.name) || '',
    description: short(listing.description, DEFAULT_LIMITS.descriptionChars) ?? '',
    url: listing.url && maskSecrets(stripInvisible(listing.url)),
    transport,
    bundle: listing.bundle,
    command: listing.command,
    args: listing.args?.map(stripInvisible),
    env: listing.env && mapValues(listing.env, stripInvisible),
    authentication:
      credentialType && credentialType !== ENVIRONMENT ? authenticationOf(credentialType) : 'none',
    credentialType,
    alsoAccepts: listing.alsoAccepts,
    credential: listing.credential,
    headerName: short(listing.headerName),
    variables: filled(listing.variables?.map((name) => cleanText(name, 100))),
    needs: filled(needs.slice(0, 8).map((need) => cleanText(need, 200))),
    tools: (listing.tools ?? [])
      .slice(0, MOST_TOOLS)
      .map(({ name, description }) =>
        compact({ name: cleanText(name, 128), description: short(description) }),
      ),
    metadata: listing.metadata?.nodeTypeName
      ? { nodeTypeName: listing.metadata.nodeTypeName }
      : undefined,
    source,
    publisher: short(listing.publisher),
  });
}
