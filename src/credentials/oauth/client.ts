import { RegistrationRejectedError, registerClient } from '@modelcontextprotocol/client';
import { PatchbayError } from '../../system/errors.js';
import type { Http } from '../../system/fetch.js';
import { ifCommand } from '../../system/front.js';
import { compact, own, parseJsonOr } from '../../system/json.js';
import { cleanText } from '../../system/text.js';
import { type Discovery, loginFailure, withoutChallengePages } from './discovery.js';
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
  const onLoopback = redirectUri.startsWith('http://127.0.0.1');
  return new PatchbayError(
    'client_required',
    `The provider ${why}, so it needs a pre-registered OAuth client.`,
    {
      hint:
        `Create an OAuth app there with the redirect URL ${redirectUri}, ` +
        'and log in with its client id and secret' +
        ifCommand(' (`patchbay credentials login URL --client-id ID`).', '.') +
        (onLoopback ? ifCommand(' If it refuses 127.0.0.1, give --redirect-host localhost.') : ''),
    },
  );
}

/**
 * The client to log in as: the one given, the one used last time, a metadata document, or a new
 * registration.
 */
export async function chooseClient(
  http: Http,
  { server, scope }: Discovery,
  { redirectUri, clientId, clientSecret, clientMetadataUrl }: ClientOptions,
  previous: OAuthSecret | undefined,
): Promise<OAuthClient> {
  const { metadata } = server;
  if (clientId) {
    return compact({ clientId: clientId.trim(), clientSecret: clientSecret?.trim() || undefined });
  }
  // A client belongs to the server that issued it. One that we registered is made anew, as it may
  // have been dropped.
  if (previous?.client && !previous.client.registeredFor && previous.server?.url === server.url) {
    return previous.client;
  }
  if (clientMetadataUrl && metadata?.client_id_metadata_document_supported) {
    return { clientId: clientMetadataUrl };
  }
  if (metadata && !metadata.registration_endpoint) {
    throw clientRequired('does not register clients', redirectUri);
  }

  const methods = metadata?.token_endpoint_auth_methods_supported ?? ['none'];
  const clientMetadata = {
    client_name: 'mcp-patchbay',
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
      const hint = 'Some firewalls refuse a redirect to 127.0.0.1. Try --redirect-host localhost.';
      throw new PatchbayError(error.code, error.message, { ...error.details, hint });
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
