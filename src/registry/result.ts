import { authenticationOf, ENVIRONMENT, typeFor } from '../config/credential-kinds.js';
import type { Listing } from '../context/listing.js';
import { compact, mapValues } from '../system/json.js';
import { DEFAULT_LIMITS } from '../system/limits.js';
import { holdsSecret, maskNamedSecrets, maskSecrets } from '../system/mask.js';
import { MASK } from '../system/redact.js';
import { DISTINCTIVE_LENGTH } from '../system/secret-shapes.js';
import { cleanText, stripInvisible } from '../system/text.js';
import { toServerName } from './listing.js';

export interface SearchResult extends Omit<Listing, 'keywords' | 'category' | 'weight'> {
  title: string;
  description: string;
  transport: NonNullable<Listing['transport']>;
  authentication: string;
  /** At most 50, with those that fit the query first. Left out when they are not known. */
  tools?: { name: string; description?: string }[];
  /** How many tools the server has. Left out when that is not known. */
  toolCount?: number;
  /** The id of the source. */
  source: string;
}

const MOST_TOOLS = 50;
const MOST_NEEDS = 8;
const LABEL_CHARS = 100;
const NEED_CHARS = 200;
const TOOL_NAME_CHARS = 128;

function short(text: string | undefined, maxChars = LABEL_CHARS): string | undefined {
  return text && cleanText(text, maxChars);
}

function filled<T>(list: T[] | undefined): T[] | undefined {
  return list?.length ? list : undefined;
}

function transportOf({ transport, url, command }: Listing): SearchResult['transport'] {
  if (transport) return transport;
  if (url) return 'streamableHttp';
  return command ? 'stdio' : 'bundle';
}

/** What the person must still provide, starting with the placeholders in the URL. */
function needsOf(listing: Listing): string[] {
  const needs = [...(listing.needs ?? [])];
  const blanks = listing.url?.match(/(?<!\$)\{[\w.-]+\}/g);
  if (blanks) needs.unshift(`A value for ${blanks.join(', ')} in the URL.`);
  return needs.slice(0, MOST_NEEDS).map((need) => cleanText(need, NEED_CHARS));
}

function toolsOf({ tools }: Listing): SearchResult['tools'] {
  return filled(tools)
    ?.slice(0, MOST_TOOLS)
    .map(({ name, description }) =>
      compact({ name: cleanText(name, TOOL_NAME_CHARS), description: short(description) }),
    );
}

/** A team's catalog may hold a real key, which `patchbay add` can use and a model must not get. */
export function withoutKeys(result: SearchResult): SearchResult {
  const isPublic = result.source === 'catalog' || result.source.startsWith('registry');
  if (isPublic) return result;
  const isKey = (value: string, name: string): boolean =>
    value.length >= DISTINCTIVE_LENGTH && !/[\s<{]/.test(value) && holdsSecret(name, value);
  return compact({
    ...result,
    args: maskSecrets({ args: result.args }).args?.map((masked, index) => {
      const given = result.args?.[index] ?? masked;
      return /[<{]/.test(given) ? given : masked;
    }),
    env: result.env && mapValues(result.env, (value, name) => (isKey(value, name) ? MASK : value)),
  });
}

/** A listing as the model sees it: complete, short, and with nothing hidden in its text. */
export function toResult(listing: Listing, source: string, toolCount?: number): SearchResult {
  const given = [listing.credentialType, listing.authentication].find(
    (each) => each && each !== 'none',
  );
  const credentialType = given && typeFor(given);
  return compact({
    name: toServerName(listing.name),
    title: short(listing.title) || short(listing.name) || '',
    description: short(listing.description, DEFAULT_LIMITS.descriptionChars) ?? '',
    url: listing.url && maskNamedSecrets(stripInvisible(listing.url)),
    transport: transportOf(listing),
    bundle: listing.bundle,
    command: listing.command,
    args: listing.args?.map(stripInvisible),
    expand: listing.expand,
    env: listing.env && mapValues(listing.env, stripInvisible),
    authentication:
      credentialType && credentialType !== ENVIRONMENT ? authenticationOf(credentialType) : 'none',
    credentialType,
    alsoAccepts: listing.alsoAccepts,
    credential: listing.credential,
    headerName: short(listing.headerName),
    variables: filled(listing.variables?.map((name) => cleanText(name, LABEL_CHARS))),
    needs: filled(needsOf(listing)),
    tools: toolsOf(listing),
    toolCount,
    metadata: listing.metadata?.nodeTypeName
      ? { nodeTypeName: listing.metadata.nodeTypeName }
      : undefined,
    source,
    publisher: short(listing.publisher),
  });
}
