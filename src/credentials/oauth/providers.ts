import type { LoginSettings } from '../../context/credential.js';
import type { Warning } from '../../system/errors.js';
import { parseHttpUrl } from '../../system/fetch.js';
import type { AuthorizationServer } from './discovery.js';
import { SLACK } from './settings.js';

// What well-known providers need, told by their issuer.

const ENTRA = /^login\.(microsoftonline\.(com|us)|partner\.microsoftonline\.cn)$|\.ciamlogin\.com$/;

const hostOf = (url: string): string => parseHttpUrl(url)?.hostname ?? '';
const issuerOf = ({ url, metadata }: AuthorizationServer): string => metadata?.issuer ?? url;

/** `scope` is what would be asked for, and comes back as this provider takes it. */
export function needsOf(
  server: AuthorizationServer,
  scope: string | undefined,
): LoginSettings & { scope?: string } {
  const issuer = issuerOf(server);
  const host = hostOf(issuer);
  if (ENTRA.test(host) && /\/v2\.0\/?$/.test(issuer)) {
    // Its scopes name the API in place of `resource`, and it takes no login without one.
    return { resource: false, scope: scope ?? (server.resource && `${server.resource}/.default`) };
  }
  if (host === 'accounts.google.com') {
    // Without `prompt`, only an account's first login gets a refresh token.
    return { scope, authParams: { access_type: 'offline', prompt: 'consent' } };
  }
  const loginPath = parseHttpUrl(server.metadata?.authorization_endpoint ?? '')?.pathname;
  if (SLACK.test(host) && loginPath === '/oauth/v2/authorize' && scope) {
    // On this page `scope` installs a bot, and the person's own token takes `user_scope`.
    return { authParams: { user_scope: scope.split(' ').join(',') } };
  }
  return { scope };
}

export function warningsFor(server: AuthorizationServer, settings: LoginSettings): Warning[] {
  const warnings: Warning[] = [];
  if (!server.metadata?.code_challenge_methods_supported) {
    warnings.push({
      code: 'pkce_not_advertised',
      message:
        'The provider does not say that it supports PKCE. It is sent anyway, ' +
        'but may not protect this login.',
    });
  }
  // Not set unasked, since Auth0 refuses an audience that is none of the tenant's APIs.
  if (hostOf(issuerOf(server)).endsWith('.auth0.com') && !settings.authParams?.audience) {
    warnings.push({
      code: 'no_audience',
      message:
        'Auth0 may ignore `resource`. If the server then rejects the login, ' +
        "log in with the auth param audience=API, where API is the API's identifier.",
    });
  }
  return warnings;
}
