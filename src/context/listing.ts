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
