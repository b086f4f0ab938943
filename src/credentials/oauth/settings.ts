import { invalidInput } from '../../system/errors.js';
import { compact } from '../../system/json.js';
import { quote } from '../../system/text.js';

/** What a provider needs beyond the standard. Kept with the credential, and never a model's. */
export interface LoginSettings {
  /** Added to the login URL, such as Auth0's `audience`. */
  authParams?: Record<string, string>;
  /** `false` sends no `resource`, and `true` always sends it. */
  resource?: boolean;
  /** The provider to log in at, in place of the one that the server advertises. */
  issuer?: string;
  /** Takes the place of a loopback redirect's host. */
  redirectHost?: 'localhost' | '127.0.0.1';
}

/** A client that the host has registered with a server's provider. */
export interface RegisteredClient extends LoginSettings {
  clientId: string;
  clientSecret?: string;
}

export interface OAuthOptions {
  /** What a provider's consent page calls a client that we register. Default: `mcp-patchbay`. */
  clientName?: string;
  /** By the server's URL. They serve every login there that brings no client of its own. */
  clients?: Record<string, RegisteredClient>;
}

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
const HINTS: Record<string, string> = {
  scope: 'Give scopes with --oauth-scope, or as `scope`.',
  resource: "It is always the server's own. --no-resource leaves it out.",
};

function check({ authParams = {}, issuer, redirectHost }: LoginSettings): void {
  const reserved = Object.keys(authParams).find((name) => RESERVED.includes(name));
  if (reserved) {
    throw invalidInput(
      `The login sets ${quote(reserved)} itself.`,
      HINTS[reserved] ?? 'Leave that parameter out.',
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
