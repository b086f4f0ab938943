// A real authorization server, and an MCP server that takes its tokens.
import { createHash } from 'node:crypto';
import Provider from 'oidc-provider';
import { listen, mcpServer } from './servers.js';

export const REDIRECT = 'http://127.0.0.1:1/callback';

const thumbprintOf = ({ crv, kty, x, y }) =>
  createHash('sha256').update(JSON.stringify({ crv, kty, x, y })).digest('base64url');

export async function oauthServers({ registration = true, clients = [], dpop = false } = {}) {
  let callback;
  const issuer = await listen((request, response) => callback(request, response));
  const state = { lifetime: 3600, grants: [], issued: [], issuer };
  const server = await mcpServer({
    async before(request) {
      if (request.url.includes('/.well-known/')) {
        return Response.json({
          resource: server.url,
          authorization_servers: [issuer.origin],
          scopes_supported: ['tools'],
          ...(dpop && { dpop_bound_access_tokens_required: true }),
        });
      }
      const value = request.headers.get('authorization')?.split(' ')[1] ?? '';
      const token =
        (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
      const proof = request.headers.get('dpop');
      const key = proof && JSON.parse(Buffer.from(proof.split('.')[0], 'base64url').toString()).jwk;
      const isProven = dpop ? key && token?.jkt === thumbprintOf(key) : !key;
      if (token?.aud === server.url && !token.isExpired && isProven) return undefined;
      const challenge = `Bearer resource_metadata="${server.origin}/.well-known/oauth-protected-resource"`;
      return new Response(null, { status: 401, headers: { 'www-authenticate': challenge } });
    },
  });

  const { warn, info } = console;
  Object.assign(console, { warn() {}, info() {} }); // It warns of its development defaults.
  const provider = new Provider(issuer.origin, {
    clients,
    scopes: ['openid', 'offline_access', 'tools'],
    cookies: { keys: ['test'] },
    clockTolerance: 0,
    ttl: {
      AccessToken: () => state.lifetime,
      ClientCredentials: 60,
      RefreshToken: 3600,
      Grant: 3600,
      Session: 3600,
      Interaction: 600,
    },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: registration },
      clientCredentials: { enabled: true },
      dPoP: { enabled: true, nonceSecret: Buffer.alloc(32), requireNonce: () => true },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: () => ({ scope: 'tools', accessTokenFormat: 'opaque' }),
      },
    },
  });
  Object.assign(console, { warn, info });
  provider.on('grant.success', ({ oidc, body }) => {
    state.grants.push(oidc.params.grant_type);
    state.issued.push(body);
  });

  const handle = provider.callback();
  callback = async (request, response) => {
    if (!request.url.startsWith('/interaction/')) return handle(request, response);
    // The person signs in and agrees.
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: 'person', clientId: params.client_id });
    grant.addOIDCScope('tools offline_access');
    grant.addResourceScope(params.resource, 'tools');
    state.grantId = await grant.save();
    await provider.interactionFinished(request, response, {
      login: { accountId: 'person' },
      consent: { grantId: state.grantId },
    });
  };

  /** Plays the browser up to the redirect back, and returns that address. */
  async function authorize(authorizationUrl) {
    const cookies = new Map();
    let url = authorizationUrl;
    while (url.startsWith(`${issuer.origin}/`)) {
      const response = await fetch(url, {
        redirect: 'manual',
        headers: { cookie: [...cookies.values()].join('; ') },
      });
      for (const cookie of response.headers.getSetCookie())
        cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
      if (!response.headers.has('location')) throw new Error(await response.text());
      url = new URL(response.headers.get('location'), url).href;
    }
    return url;
  }

  return Object.assign(state, {
    server,
    url: server.url,
    authorize,
    expire: async () =>
      (await provider.AccessToken.find(state.issued.at(-1).access_token)).destroy(),
    isLive: async () =>
      Boolean(await provider.RefreshToken.find(state.issued.at(-1).refresh_token)),
    revoke: () => provider.AccessToken.revokeByGrantId(state.grantId),
    logIn: async (builder, options) =>
      builder.finishOAuth(
        await authorize(
          (await builder.startOAuth({ redirectUri: REDIRECT, ...options })).authorizationUrl,
        ),
      ),
  });
}

/**
 * A provider with habits that a real one would not let us give it. It agrees to every login at
 * once. `onLogin` may return the redirect's parameters, and `onToken` and `onRegister` a reply.
 */
export async function quirkyProvider({ metadata, resourceMetadata = true, ...habits } = {}) {
  const state = { logins: [], tokenRequests: [], registrations: [], ...habits };
  async function answer(request, issuer) {
    const { pathname, searchParams, origin } = new URL(request.url);
    if (pathname.startsWith('/.well-known/oauth-authorization-server')) {
      return Response.json({
        issuer,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        registration_endpoint: `${origin}/register`,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
        ...metadata?.(origin),
      });
    }
    if (pathname === '/register') {
      const client = await request.json();
      const client_id = `client${state.registrations.push(client)}`;
      return state.onRegister?.(client) ?? Response.json({ ...client, client_id });
    }
    if (pathname === '/authorize') {
      const login = Object.fromEntries(searchParams);
      state.logins.push(login);
      const back = { state: login.state, ...(state.onLogin?.(login) ?? { code: 'code' }) };
      return Response.redirect(`${login.redirect_uri}?${new URLSearchParams(back)}`);
    }
    if (pathname !== '/token') return undefined;
    const form = Object.fromEntries(new URLSearchParams(await request.text()));
    state.tokenRequests.push({ ...form, authorization: request.headers.get('authorization') });
    const tokens = { access_token: 'good-token', token_type: 'Bearer', refresh_token: 'again' };
    return state.onToken?.(form) ?? Response.json(tokens);
  }
  const server = await mcpServer({
    async before(request) {
      const { pathname, origin } = new URL(request.url);
      const issuer = resourceMetadata ? `${origin}/common/v2.0` : origin;
      if (resourceMetadata && pathname.startsWith('/.well-known/oauth-protected-resource')) {
        return Response.json({
          resource: server.url,
          authorization_servers: [state.provider ?? issuer],
          scopes_supported: state.scopes,
        });
      }
      if (pathname !== '/mcp') {
        return (await answer(request, issuer)) ?? new Response(null, { status: 404 });
      }
      const isRefused = state.refusesCalls && (await request.clone().text()).includes('tools/call');
      if (!isRefused && request.headers.get('authorization') === 'Bearer good-token')
        return undefined;
      if (state.listsToAnyone && !(await request.clone().text()).includes('tools/call')) {
        return undefined;
      }
      return new Response(null, {
        status: 401,
        headers: { 'www-authenticate': state.challenge ?? 'Bearer' },
      });
    },
  });
  const authorize = async (url) =>
    (await fetch(url, { redirect: 'manual' })).headers.get('location');
  const start = (builder, options) =>
    builder.startOAuth({ url: server.url, redirectUri: REDIRECT, ...options });
  const logIn = async (builder, options) =>
    builder.finishOAuth(await authorize((await start(builder, options)).authorizationUrl));
  /** Runs a command, and plays the browser at the URL that it prints. */
  async function through(cli, args) {
    const running = cli.begin(args, { input: null });
    const [url] = await running.printed(/http:\S+state=\S+(?=\n)/);
    await (await fetch(url)).text();
    return running.done;
  }
  return Object.assign(state, { server, url: server.url, authorize, start, logIn, through });
}
