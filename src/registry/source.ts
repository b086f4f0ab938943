import { cleanName } from '../schemas/names.js';

/** A server as a source describes it. */
export interface Listing {
  name: string;
  title?: string;
  description?: string;
  /** Default: `streamableHttp`. */
  transport?: 'streamableHttp' | 'sse' | 'stdio' | 'bundle';
  url?: string;
  bundle?: string;
  command?: string;
  args?: string[];
  /** `${NAME}` in `args` is filled from the credential. */
  expand?: boolean;
  /** Settings that the publisher has fixed. Secrets go in `variables`. */
  env?: Record<string, string>;
  /** Follows from `credentialType` when left out, and the other way round. */
  authentication?: string;
  credentialType?: string;
  /** Another type of credential that the server takes. */
  alsoAccepts?: string;
  /** A credential that is ready for this server. */
  credential?: string;
  headerName?: string;
  /** The secret variables of an `environment` credential. */
  variables?: string[];
  /** What the person must still provide, a sentence each. */
  needs?: string[];
  tools?: { name: string; description?: string }[];
  metadata?: { nodeTypeName?: string };
  publisher?: string;
  /** Other names of the product, and what it is used for. */
  keywords?: string[];
  category?: string;
  /** How far the listing is to be believed, from 0 to a little over 1. Default: 1. */
  weight?: number;
}

/** Somewhere to find servers. All sources' listings are ranked together, so a source may return too many. */
export interface SearchSource {
  readonly id: string;
  /** The candidates for one query. An empty query asks for all that can be browsed. */
  search(query: string, signal?: AbortSignal): Promise<readonly Listing[]>;
}

export const LOGIN_UNKNOWN =
  'The listing does not say whether a login is needed. Verify to find out.';

/** A server name that every version of n8n takes. */
export function toServerName(text: string): string {
  const plain = text.normalize('NFKD').replace(/\p{M}/gu, '');
  return (
    cleanName(plain)
      .replace(/^[_-]+|(?<![_-])[_-]+$/g, '')
      .slice(0, 64) || 'server'
  );
}

/** What a source throws when it has results and faults at once. */
export class PartialListings extends Error {
  readonly listings: readonly Listing[];

  constructor(message: string, listings: readonly Listing[]) {
    super(message);
    this.listings = listings;
  }
}
