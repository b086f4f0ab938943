import { isOAuthType, OAUTH } from '../config/credential-kinds.js';
import { assertAllowed } from '../context/allowed.js';
import type { Context } from '../context/context.js';
import type { Credential, CredentialInfo, LoginSettings } from '../context/credential.js';
import type { Answer, CredentialQuestion } from '../context/questions.js';
import {
  isBound,
  serverUrlOf,
  showBinding,
  unmaskedUrl,
  urlBinding,
} from '../credentials/binding.js';
import { requireCredential, saveNewCredential, setSecret } from '../credentials/manage.js';
import type { Authorization } from '../credentials/oauth/authorize.js';
import { authorize, exchange, noteResourceRefused } from '../credentials/oauth/authorize.js';
import type { ClientOptions } from '../credentials/oauth/client.js';
import { loginFailure, NotGranted, toLoginFailure } from '../credentials/oauth/discovery.js';
import { forgetClient, isUnknownClient } from '../credentials/oauth/shared-client.js';
import { refusesResource } from '../credentials/oauth/token-endpoint.js';
import type { OAuthSecret } from '../credentials/oauth/tokens.js';
import { assertHasUser } from '../credentials/own.js';
import { credentialStates } from '../credentials/vault.js';
import type { Sealed } from '../store/keyring.js';
import { exclusively } from '../store/lease.js';
import { defineTable, type Entry, randomId } from '../store/records.js';
import { type Store, SYSTEM_SCOPE } from '../store/store.js';
import { ignore } from '../system/async.js';
import { pickEnvironment } from '../system/environment.js';
import type { Warning } from '../system/errors.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import { sha256 } from '../system/json.js';
import { quote } from '../system/text.js';
import { answerRequest, getRequest, openRequest } from './requests.js';

export interface LoginOptions extends ClientOptions, LoginSettings {
  /** The MCP server. May be left out when `requestId` or `credentialId` tells it. */
  url?: string;
  /** The credential request that this login answers. */
  requestId?: string;
  /** Logs in again under this id. */
  credentialId?: string;
  name?: string;
  /** The new credential belongs to the caller's user. */
  personal?: boolean;
  /** Replaces the scopes that the server advertises. */
  scope?: string;
  /** Handed back by `finishOAuth`. */
  returnTo?: string;
}

export interface StartedLogin {
  /** The page to send the person to. */
  authorizationUrl: string;
  /** Is answered when the login finishes. */
  requestId: string;
  /** To be shown to the person. */
  warnings?: Warning[];
}

export interface FinishedLogin {
  credential: CredentialInfo;
  requestId: string;
  returnTo?: string;
}

/** With `once`, a login stores nothing unless its request still waits. */
type StartOptions = LoginOptions & { once?: boolean };

interface Flow
  extends Authorization,
    Pick<LoginOptions, 'credentialId' | 'personal' | 'name' | 'returnTo'> {
  type: string;
  requestId: string;
  /** The request was opened for this login, and nothing else waits for it. */
  ownsRequest?: boolean;
  /** For starting over. */
  options?: StartOptions;
}

// A callback brings nothing but `state`, so logins are kept outside the scopes, under a hash of it.
type StoredLogin = {
  scope: string;
  user?: string;
  actor?: string;
  tenant: boolean;
  flow: Sealed<Flow>;
};
const logins = defineTable<StoredLogin>('login');
const loginsIn = (store: Store) => logins({ store, scope: SYSTEM_SCOPE });
const STATE_BYTES = 32;
const LOGIN_MS = 15 * 60_000;
// Time to read the result of a login that finished at the last moment.
const POLL_MS = 60_000;

// A request may outlast its login, so it does not tell whoever waits that the login is over.
const attempts = defineTable<{ failure?: string }>('login-attempt');

/** How the last login for a request stands. Nothing, once that has expired. */
export async function loginFor(
  context: Context,
  requestId: string,
): Promise<{ failure?: string } | undefined> {
  return (await attempts(context).get(requestId))?.data;
}

async function noteFailure(context: Context, { requestId }: Flow, failure: string): Promise<void> {
  await attempts(context).put(requestId, { failure }, { ttlMs: LOGIN_MS });
}

async function questionOf(
  context: Context,
  requestId: string | undefined,
): Promise<CredentialQuestion | undefined> {
  if (!requestId) return undefined;
  const request = await getRequest(context, requestId);
  if (
    request.kind === 'credential' &&
    request.status === 'pending' &&
    isOAuthType(request.credentialType)
  ) {
    return request;
  }
  throw invalidInput(`The request ${requestId} is not waiting for an OAuth login.`);
}

/** Finds the authorization server and a client, and gives the page at which the person logs in. */
export function startOAuth(context: Context, options: StartOptions): Promise<StartedLogin> {
  return start(context, options, !options.requestId);
}

/** The server to log in to, and the credential that the login renews, if any. */
async function targetOf(
  context: Context,
  options: LoginOptions,
  question: CredentialQuestion | undefined,
): Promise<{ url: string; existing?: Credential }> {
  const credentialId = options.credentialId ?? question?.replace;
  const existing = credentialId ? await requireCredential(context, credentialId) : undefined;
  const bindings = existing?.bindings ?? [];
  const given = options.url ?? question?.serverUrl ?? (existing && serverUrlOf(existing));
  const url = unmaskedUrl(given ?? '', bindings);
  const binding = urlBinding(url);
  await assertAllowed(context, { url });
  if (existing && !(isOAuthType(existing.type) && isBound(existing, binding))) {
    throw invalidInput(
      `${quote(existing.name)} is not an OAuth credential for this server.`,
      'Log in without its id.',
    );
  }
  return { url, existing };
}

/** For a login that answers no request. It does not outlast the login by much. */
async function openOwnRequest(
  context: Context,
  loginId: string,
  url: string,
  credentialType: string,
  replace: string | undefined,
): Promise<string> {
  const binding = urlBinding(url);
  const brief = { ...context, requestTtlMs: Math.min(context.requestTtlMs, LOGIN_MS + POLL_MS) };
  const request = await openRequest(brief, ['login', loginId], {
    kind: 'credential',
    message: `Log in to ${showBinding(binding)}`,
    credentialType,
    serverUrl: binding.url,
    replace,
    candidates: [],
  });
  return request.id;
}

async function saveLogin(context: Context, id: string, flow: Flow): Promise<void> {
  const { store, scope, user, actor, trust, keyring } = context;
  const sealed = await keyring.seal(flow, `login ${id}`);
  const login = { scope, user, actor, tenant: !trust.usesHost, flow: sealed };
  await loginsIn(store).put(id, login, { ttlMs: LOGIN_MS });
  await attempts(context).put(flow.requestId, {}, { ttlMs: LOGIN_MS });
}

async function start(
  context: Context,
  options: StartOptions,
  ownsRequest: boolean,
): Promise<StartedLogin> {
  const question = await questionOf(context, options.requestId);
  const { url, existing } = await targetOf(context, options, question);
  // Whatever the options say, a person who is asked for their own account does not share it.
  const personal = question?.personal || options.personal;
  if (personal && !existing) assertHasUser(context);

  const state = randomId('', STATE_BYTES);
  const previous = existing?.secret as OAuthSecret | undefined;
  const lastUse = existing && (await credentialStates(context).get(existing.id));
  const attempt = { url, state, previous, wantedScope: lastUse?.data.wantedScope };
  const { authorizationUrl, warnings, ...started } = await authorize(context, attempt, options);

  const id = sha256(state);
  const type = existing?.type ?? question?.credentialType ?? OAUTH;
  const requestId =
    options.requestId ?? (await openOwnRequest(context, id, url, type, existing?.id));
  await saveLogin(context, id, {
    ...started,
    type,
    personal,
    requestId,
    ownsRequest,
    credentialId: existing?.id,
    name: options.name,
    returnTo: options.returnTo,
    options,
  });
  return {
    authorizationUrl: authorizationUrl.href,
    requestId,
    ...(warnings.length > 0 && { warnings }),
  };
}

function unknownState(): Error {
  return loginFailure(
    'This login was not started here, has expired, or is already finished.',
    'Start it again.',
  );
}

/** Whose login a callback belongs to. */
export async function findLogin(
  store: Store,
  callback: URLSearchParams,
): Promise<Entry<StoredLogin>> {
  const login = await loginsIn(store).get(sha256(callback.get('state') ?? ''));
  if (!login) throw unknownState();
  return login;
}

/** A login's outcome stands even if its request has expired or was answered meanwhile. */
async function settle(context: Context, { requestId }: Flow, answer: Answer): Promise<void> {
  await answerRequest(context, requestId, answer).catch((error) => {
    if (!['unknown_request', 'already_answered'].includes(error?.code)) throw error;
  });
}

/** Deny declines the request. After a fault, one that somebody waits for takes another try. */
async function fail(context: Context, flow: Flow, error: unknown): Promise<never> {
  const { clientSecret = '' } = flow.client;
  const ofClient =
    typeof clientSecret === 'string'
      ? [clientSecret]
      : Object.values(pickEnvironment([clientSecret.env]));
  const secrets = [...ofClient, flow.codeVerifier];
  const { code, message, details } = toLoginFailure(error, secrets);
  const denied = error instanceof NotGranted && error.code === 'access_denied';
  const { requestId, returnTo, options, ownsRequest = false } = flow;
  if (flow.registration && isUnknownClient(error)) await forgetClient(context, flow.registration);
  if (options && refusesResource(flow.server, error)) {
    await noteResourceRefused(context, flow);
    const again = await start(context, { ...options, requestId }, ownsRequest).catch(ignore);
    if (again) {
      const hint = 'Log in once more. This time `resource` is left out.';
      const { authorizationUrl } = again;
      throw new PatchbayError(code, message, { hint, requestId, returnTo, authorizationUrl });
    }
  }
  if (!denied) await noteFailure(context, flow, message);
  if (denied || ownsRequest) await settle(context, flow, { skipped: true });
  throw new PatchbayError(code, message, { ...details, requestId, returnTo });
}

/**
 * Takes the URL that the browser was sent back to, and stores the credential. A `state` works once.
 */
export async function finishOAuth(
  context: Context,
  callbackUrl: string | URL,
): Promise<FinishedLogin> {
  const callback = new URLSearchParams(
    String(callbackUrl)
      .trim()
      .replace(/^[^?]*\?|#.*$/gs, ''),
  );
  const { id, data, version } = await findLogin(context.store, callback);
  if (
    data.scope !== context.scope ||
    data.user !== context.user ||
    !(await loginsIn(context.store).put(id, null, { ifVersion: version }))
  ) {
    throw unknownState();
  }
  const flow = await context.keyring.open(data.flow, `login ${id}`);
  if (!flow.options?.once) return complete(context, flow, callback);
  return exclusively(context, `login-${sha256(flow.requestId)}`, async () => {
    await assertWaiting(context, flow.requestId);
    return complete(context, flow, callback);
  });
}

async function assertWaiting(context: Context, requestId: string): Promise<void> {
  const request = await getRequest(context, requestId).catch((error) => {
    if (error?.code !== 'unknown_request') throw error;
  });
  if (request?.status === 'pending') return;
  throw loginFailure(
    'The request has expired or was answered meanwhile, so this login was not kept.',
    'If one is still needed, ask for a new link.',
  );
}

async function complete(
  context: Context,
  flow: Flow,
  callback: URLSearchParams,
): Promise<FinishedLogin> {
  const secret = await exchange(context, flow, callback).catch((error) =>
    fail(context, flow, error),
  );
  const storing = flow.credentialId
    ? setSecret(context, flow.credentialId, secret)
    : saveNewCredential(
        context,
        { name: flow.name, personal: flow.personal, type: flow.type, secret },
        urlBinding(flow.url),
      );
  const credential = await storing.catch(async (error) => {
    await noteFailure(context, flow, 'The login could not be stored.').catch(ignore);
    throw error;
  });
  await settle(context, flow, { credentialId: credential.id, url: flow.url });
  return { credential, requestId: flow.requestId, returnTo: flow.returnTo };
}
