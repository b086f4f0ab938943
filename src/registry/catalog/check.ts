import pLimit from 'p-limit';
import { isOAuthType } from '../../config/credential-kinds.js';
import { requireEntry } from '../../config/servers.js';
import type { Context } from '../../context/context.js';
import type { Listing } from '../../context/listing.js';
import { verifyConnection } from '../../mcp/verify/connection.js';
import { messageOf, PatchbayError } from '../../system/errors.js';
import { toResult } from '../result.js';

interface CatalogCheck {
  name: string;
  url: string;
  ok: boolean;
  finding: string;
}

const MOST_AT_ONCE = 8;

async function checkListing(context: Context, listing: Listing): Promise<CatalogCheck> {
  const { name, url = '', transport, credentialType } = toResult(listing, '');
  const report = (ok: boolean, finding: string): CatalogCheck => ({ name, url, ok, finding });
  try {
    const found = await verifyConnection(context, requireEntry({ name, url, transport }));
    if (found.moved) return report(false, `It answers as ${found.transport} at ${found.url}.`);
    return credentialType
      ? report(false, 'It lists its tools without a login.')
      : report(true, `It lists ${found.tools.length} tools.`);
  } catch (error) {
    if (!(error instanceof PatchbayError) || error.code !== 'auth_required') {
      return report(false, messageOf(error));
    }
    const offersOAuth = isOAuthType(error.details.credentialType ?? '');
    if (!credentialType) return report(false, 'It wants a login, and is listed as open.');
    if (isOAuthType(credentialType) && !offersOAuth) {
      return report(false, 'It is listed with OAuth, and offers none.');
    }
    return report(true, 'It wants a login, as listed.');
  }
}

/**
 * Contacts each hosted server, without a credential, and compares what it does with what its
 * listing says.
 */
export function checkCatalog(
  context: Context,
  listings: readonly Listing[],
): Promise<CatalogCheck[]> {
  // A URL with a {placeholder} cannot be contacted until someone fills it in.
  const reachable = listings.filter(({ url }) => url && !url.includes('{'));
  return pLimit(MOST_AT_ONCE).map(reachable, (listing) => checkListing(context, listing));
}
