import type { LoginSettings } from '../../context/credential.js';
import { invalidInput } from '../../system/errors.js';
import { parseHttpUrl } from '../../system/fetch.js';
import { compact } from '../../system/json.js';
import type { NextStep } from '../../system/next-step.js';
import { quote } from '../../system/text.js';

// With another value for one of these, the reply could go elsewhere or not be ours.
const RESERVED = [
  'client_id',
  'client_secret',
  'code_challenge',
  'code_challenge_method',
  'redirect_uri',
  'request',
  'request_uri',
  'resource',
  'response_mode',
  'response_type',
  'scope',
  'state',
];
const LOOPBACK = ['localhost', '127.0.0.1'];
const WAYS: Record<string, NextStep> = {
  scope: { do: 'set', to: 'name the scopes', option: 'scope' },
  resource: {
    do: 'set',
    why: "It is always the server's own.",
    to: 'leave it out',
    option: 'resource: false',
  },
};

function check({ authParams = {}, issuer, redirectHost }: LoginSettings): void {
  const reserved = Object.keys(authParams).find((name) => RESERVED.includes(name));
  if (reserved) {
    throw invalidInput(
      `The login sets ${quote(reserved)} itself.`,
      WAYS[reserved] ?? 'Leave that parameter out.',
    );
  }
  if (issuer !== undefined && !(/^https?:\/\//.test(issuer) && URL.canParse(issuer))) {
    throw invalidInput('The issuer is not an http(s) URL.', 'Give it in full, as in https://host.');
  }
  if (redirectHost !== undefined && !LOOPBACK.includes(redirectHost)) {
    throw invalidInput('The redirect host must be localhost or 127.0.0.1.');
  }
}

/** Later layers win. Anything else that they hold, such as a secret, is left behind. */
export function mergeSettings(...layers: (LoginSettings | undefined)[]): LoginSettings {
  const merged: LoginSettings = {};
  for (const { authParams, resource, issuer, redirectHost } of layers.map((each) => each ?? {})) {
    Object.assign(merged, compact({ resource, issuer, redirectHost }));
    if (authParams) merged.authParams = { ...merged.authParams, ...authParams };
  }
  check(merged);
  return merged;
}

export function redirectFor(redirectUri: string, { redirectHost }: LoginSettings): string {
  if (!redirectHost || !URL.canParse(redirectUri)) return redirectUri;
  const url = new URL(redirectUri);
  if (!LOOPBACK.includes(url.hostname)) return redirectUri;
  return Object.assign(url, { hostname: redirectHost }).href;
}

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
