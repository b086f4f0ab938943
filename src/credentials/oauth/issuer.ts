import { parseHttpUrl } from '../../system/fetch.js';

export const SLACK = /^(mcp\.)?slack\.com$/;

/** Whether metadata that was found for `advertised` may name this issuer. */
export function isSameProvider(advertised: string, issuer: string): boolean {
  const [expected, named] = [parseHttpUrl(advertised), parseHttpUrl(issuer)];
  if (!expected || !named) return false;
  const isSlack = (url: URL): boolean => url.protocol === 'https:' && SLACK.test(url.host);
  return expected.origin === named.origin || (isSlack(expected) && isSlack(named));
}

/** Entra ID's metadata for many tenants has a placeholder where a reply names the tenant. */
export function expectedIssuer(issuer: string, iss: string | undefined): string {
  const [before = '', after] = issuer.split('/{tenantid}/');
  if (after === undefined || !iss) return issuer;
  const tenant = iss.slice(before.length + 1).split('/')[0] ?? '';
  return /^[\w-]+$/.test(tenant) ? `${before}/${tenant}/${after}` : issuer;
}
