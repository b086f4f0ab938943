import { RegistrationRejectedError, registerClient } from '@modelcontextprotocol/client';
import type { App, Context } from '../../context/context.js';
import type { RegisteredClient } from '../../context/credential.js';
import { exclusively } from '../../store/lease.js';
import { defineTable } from '../../store/records.js';
import { SYSTEM_SCOPE } from '../../store/store.js';
import { PatchbayError } from '../../system/errors.js';
import type { Http } from '../../system/fetch.js';
import { parseHttpUrl, showUrl } from '../../system/fetch.js';
import { compact, fingerprint, own, parseJsonOr } from '../../system/json.js';
import { cleanText, quote } from '../../system/text.js';
import {
  type Discovery,
  loginFailure,
  OTHER_REDIRECT,
  withoutChallengePages,
} from './discovery.js';
import { sharedClient } from './shared-client.js';
import type { OAuthClient, OAuthSecret } from './tokens.js';

export interface ClientOptions {
  redirectUri: string;
  /** A client that was registered with the provider by hand. */
  clientId?: string;
  clientSecret?: string;
  /** The https URL of a client ID metadata document, used where the provider supports those. */
  clientMetadataUrl?: string;
}

const REASON_CHARS = 80;

/** Whether the provider refused a registration, as opposed to being down or busy. */
function isRefusal(error: unknown): error is RegistrationRejectedError {
  return error instanceof RegistrationRejectedError && error.status < 500 && error.status !== 429;
}

function clientRequired(why: string, redirectUri: string): PatchbayError {
  const orLocalhost = redirectUri.startsWith('http://127.0.0.1')
    ? ' If it refuses 127.0.0.1, make localhost the redirect host.'
    : '';
  return new PatchbayError(
    'client_required',
    `The provider ${why}, so it needs a pre-registered OAuth client.`,
    {
      next: {
        do: 'set',
        why: `Create an OAuth app there with the redirect URL ${redirectUri}.${orLocalhost}`,
        to: 'log in with its id and secret',
        option: 'clientId',
      },
    },
  );
}

const place = (text: string) => parseHttpUrl(text) && showUrl(text).replace(/\/$/, '');

/** The host's client for this server. Its secret goes to no issuer that someone else chose. */
export function hostClient(
  { oauth }: App,
  url: string,
  issuer: string | undefined,
): RegisteredClient | undefined {
  const [, client] =
    Object.entries(oauth?.clients ?? {}).find(([key]) => place(key) === place(url)) ?? [];
  return issuer === undefined || issuer === client?.issuer ? client : undefined;
}

// The host's clients serve every scope, so their issuers are kept outside the scopes.
const firstIssuers = defineTable<string>('client-issuer');

/** A host's client that names no issuer belongs to the first one at which it is used. */
export async function bindToIssuer(
  context: Context,
  url: string,
  { clientId }: RegisteredClient,
  issuer: string,
): Promise<void> {
  const system = { ...context, scope: SYSTEM_SCOPE };
  const id = fingerprint([place(url), clientId]);
  const first = await exclusively(system, id, async () => {
    const known = await firstIssuers(system).get(id);
    if (!known) await firstIssuers(system).put(id, issuer);
    return known?.data ?? issuer;
  });
  if (place(first) === place(issuer)) return;
  throw loginFailure(
    `The server now names the provider ${quote(issuer)}, but its client belongs to ${quote(first)}.`,
    'If the move is real, the host must set `issuer` for this server in `oauth.clients`.',
  );
}

/**
 * The client to log in as: the one given, the one used last time, a metadata document, or the
 * scope's registration.
 */
export async function chooseClient(
  context: Context,
  http: Http,
  { url, server, scope }: Discovery & { url: string },
  { redirectUri, clientId, clientSecret, clientMetadataUrl }: ClientOptions,
  previous: OAuthSecret | undefined,
): Promise<{ client: OAuthClient; registration?: string }> {
  if (clientId) {
    return {
      client: compact({
        clientId: clientId.trim(),
        clientSecret: clientSecret?.trim() || undefined,
      }),
    };
  }
  // A client belongs to the server that issued it.
  if (previous?.client && !previous.client.registeredFor && previous.server?.url === server.url) {
    return { client: previous.client };
  }
  if (clientMetadataUrl && server.metadata?.client_id_metadata_document_supported) {
    return { client: { clientId: clientMetadataUrl } };
  }
  const name = context.oauth?.clientName ?? 'mcp-patchbay';
  const terms = [showUrl(url), redirectUri, name, scope?.split(' ').sort() ?? null];
  return sharedClient(context, { http, server, terms }, () =>
    register(http, { server, scope }, redirectUri, name),
  );
}

async function register(
  http: Http,
  { server, scope }: Discovery,
  redirectUri: string,
  name: string,
): Promise<OAuthClient> {
  const { metadata } = server;
  if (metadata && !metadata.registration_endpoint) {
    throw clientRequired('does not register clients', redirectUri);
  }

  const methods = metadata?.token_endpoint_auth_methods_supported ?? ['none'];
  const clientMetadata = {
    client_name: name,
    redirect_uris: [redirectUri],
    response_types: ['code'],
    grant_types: ['authorization_code', 'refresh_token'].filter(
      (grant) => metadata?.grant_types_supported?.includes(grant) ?? true,
    ),
    token_endpoint_auth_method: ['none', 'client_secret_basic', 'client_secret_post'].find((each) =>
      methods.includes(each),
    ),
    application_type: redirectUri.startsWith('https:') ? 'web' : 'native',
  };
  try {
    const fetchFn = withoutChallengePages(http.fetch);
    const client = await registerClient(server.url, { metadata, clientMetadata, scope, fetchFn });
    const authMethod = client.token_endpoint_auth_method;
    return compact({
      clientId: client.client_id,
      clientSecret: client.client_secret,
      authMethod,
      registeredFor: redirectUri,
    });
  } catch (error) {
    if (
      error instanceof PatchbayError &&
      error.details.status === 403 &&
      redirectUri.includes('//127.0.0.1')
    ) {
      const why = 'Some firewalls refuse a redirect to 127.0.0.1.';
      const next = { ...OTHER_REDIRECT, why };
      throw new PatchbayError(error.code, error.message, { ...error.details, next });
    }
    if (!isRefusal(error)) throw error;
    if (!metadata) {
      throw loginFailure(
        'The server does not seem to offer OAuth.',
        'If it wants a key, add a bearer or header credential.',
      );
    }
    const code = own(parseJsonOr(error.body), 'error') ?? `HTTP ${error.status}`;
    const reason = cleanText(String(code), REASON_CHARS);
    throw clientRequired(`refused to register a client (${reason})`, redirectUri);
  }
}
