import type { DpopSession } from '@modelcontextprotocol/client';
import { isOAuthType } from '../config/credential-kinds.js';
import type { Caller } from '../context/context.js';
import type { Credential } from '../context/credential.js';
import type { Environment } from '../system/environment.js';
import type { PatchbayError } from '../system/errors.js';
import type { Fetch } from '../system/fetch.js';
import { hostFailure } from '../system/report.js';
import { isSwitch } from '../system/secret-shapes.js';
import { isBound } from './binding.js';
import { isMachineClient } from './next-secret.js';
import type { OAuthSecret } from './oauth/tokens.js';
import { alsoMaskedOf, headersOf, notSecretOf, queryOf, variablesOf } from './secret.js';
import { credentialStates } from './vault.js';

/** What a connection gets from a credential. */
export interface Access {
  credential?: Pick<Credential, 'id' | 'name' | 'type'>;
  /** A person mends it by logging in again, and not with a new value. */
  isLogin?: boolean;
  headers(): Promise<Record<string, string>>;
  /** Wraps what sends those headers, where a token needs a proof with each request. */
  prove?(fetch: Fetch): Promise<Fetch>;
  variables: Environment;
  /** The names of those that are not masked. */
  notSecret?: readonly string[];
  /** Added to the query of each request. */
  query?: Record<string, string>;
  /** Every value given out so far, to be masked in whatever the server says. */
  secrets: string[];
  /** After a 401 to a request with these headers: whether there is now something else to try. */
  renew(sent: Record<string, string>): Promise<boolean>;
  mayGoTo(url: string): boolean;
  /** Remembers whether the server took the credential, and any scope that it found lacking. */
  report(rejected: boolean, wantedScope?: string): Promise<void>;
}

const COOKIE_VALUE = /=([^;]{8,})/g;

/** What to mask of a header's value: all of it, the token after its scheme, and its cookies. */
function secretsOf(value: string): string[] {
  const withoutScheme = value.replace(/^\w+ +/, '');
  const cookies = [...value.matchAll(COOKIE_VALUE)].map(([, cookie = '']) => cookie);
  return [value, withoutScheme, ...cookies];
}

/** Access through values that the caller holds, or through nothing at all. */
export function plainAccess(
  headers: Record<string, string> = {},
  variables: Environment = {},
): Access {
  const anonymous = Object.keys(headers).length === 0;
  const values = [...Object.values(headers).flatMap(secretsOf), ...Object.values(variables)];
  return {
    headers: async () => headers,
    variables,
    secrets: values.filter((value) => !isSwitch(value)),
    renew: async () => false,
    mayGoTo: () => anonymous,
    report: async () => {},
  };
}

function storedAccess(credential: Credential): Access {
  const variables = variablesOf(credential);
  const notSecret = notSecretOf(credential);
  const secret = Object.entries(variables).filter(([name]) => !notSecret.includes(name));
  const access = plainAccess(headersOf(credential), Object.fromEntries(secret));
  const query = queryOf(credential);
  access.secrets.push(...Object.values(query), ...alsoMaskedOf(credential));
  return { ...access, query, variables, notSecret };
}

async function oauthAccess(context: Caller, credential: Credential): Promise<Access> {
  const { freshCredential, accessTokenOf, isFresh } = await import('./oauth/tokens.js');
  const access = plainAccess();
  let current = credential;
  const { dpopSession, withProofs } = await import('./oauth/dpop.js');
  // A session remembers the server's nonce. A new login brings a new key.
  const sessions = new Map<string, DpopSession>();
  const secret = () => current.secret as OAuthSecret;
  const header = (): string => `${secret().tokens?.scheme ?? 'Bearer'} ${accessTokenOf(current)}`;
  return {
    ...access,
    async headers() {
      if (!isFresh(current)) current = await freshCredential(context, current);
      const token = accessTokenOf(current) ?? '';
      if (!access.secrets.includes(token)) access.secrets.push(token);
      return { authorization: header() };
    },
    async prove(fetch) {
      const key = secret().dpopKey;
      if (!key) return fetch;
      const session = sessions.get(key.thumbprint) ?? (await dpopSession(key));
      sessions.set(key.thumbprint, session);
      return withProofs(fetch, session);
    },
    async renew(sent) {
      if (sent.authorization === header()) {
        current = await freshCredential(context, current, { refused: true });
      }
      return sent.authorization !== header();
    },
  };
}

export async function accessThrough(context: Caller, credential: Credential): Promise<Access> {
  const { id, name, type } = credential;
  const states = credentialStates(context);
  const access = isOAuthType(type)
    ? await oauthAccess(context, credential)
    : storedAccess(credential);
  return {
    ...access,
    // These run inside the SDK's transport, which would report a vault's failure as the server's.
    headers: () => access.headers().catch((error) => Promise.reject(hostFailure(error))),
    renew: (sent) => access.renew(sent).catch((error) => Promise.reject(hostFailure(error))),
    credential: { id, name, type },
    isLogin: isOAuthType(type) && !isMachineClient(credential),
    mayGoTo: (url) => isBound(credential, { url }),
    async report(rejected, wantedScope) {
      const state = (await states.get(id))?.data;
      if (rejected) {
        await states.put(id, { rejected, wantedScope: wantedScope ?? state?.wantedScope });
      } else if (state?.rejected) {
        // Listing tools can work while a call needs more, so a wanted scope lasts until a login.
        await states.put(id, state.wantedScope ? { ...state, rejected } : null);
      }
    },
  };
}

const beforeTheCall = new WeakSet<object>();

/** Throws a failure to get a token, for a call that is known not to have run. */
export function failBeforeTheCall(failure: PatchbayError): never {
  beforeTheCall.add(failure);
  throw failure;
}

export const cameBeforeTheCall = (failure: PatchbayError): boolean => beforeTheCall.has(failure);
