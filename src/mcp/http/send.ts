import { setTimeout as sleep } from 'node:timers/promises';
import { failBeforeTheCall } from '../../credentials/access.js';
import { ignore } from '../../system/async.js';
import { codeOf, PatchbayError } from '../../system/errors.js';
import { type Fetch, type Http, retryAfterMs } from '../../system/fetch.js';
import { own, parseJsonOr } from '../../system/json.js';
import type { ChannelEvents, SessionSettings } from '../channel.js';
import { urlSecretsFor } from './url-secrets.js';

const LONGEST_RETRY_WAIT_MS = 5000;
const DEADLINE_MARGIN_MS = 200;
const MOST_COOKIES = 20;
const PING = JSON.stringify({ jsonrpc: '2.0', id: 'credential-check', method: 'ping' });
const DROPPED = ['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET'];

/** `repeatable` is false for a tool call, which may have run even when its reply is an error. */
export type Send = (url: string | URL, init: RequestInit, repeatable: boolean) => Promise<Response>;

const cookieName = (pair: string): string => pair.split('=')[0] ?? '';

/** A user and password travel in a header, and a fragment not at all. */
export function asSent(url: string | URL): URL {
  return Object.assign(new URL(url), { username: '', password: '', hash: '' });
}

function basicAuth({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  // URLSearchParams decodes without throwing on a stray %, but gives + and & a meaning.
  const escaped = `${username}:${password}`.replace(/[+&]/g, encodeURIComponent);
  const decoded = new URLSearchParams(`v=${escaped}`).get('v');
  return { authorization: `Basic ${Buffer.from(decoded ?? '').toString('base64')}` };
}

/**
 * Sends one server's requests with its credential and cookies, and repeats those that deserve a
 * second try.
 */
export function createSender(
  root: URL,
  http: Http,
  settings: SessionSettings,
  events: ChannelEvents,
): Send {
  const { access, deadline } = settings;
  const urlSecrets = urlSecretsFor(root, access);
  // Load balancers keep a session on one machine by a cookie.
  const cookies = new Map<string, string>();
  let waited = false;
  let mayRenew = true;

  async function once(
    url: string | URL,
    init: RequestInit,
    credential: Record<string, string>,
    repeatable: boolean,
  ): Promise<Response> {
    const headers = new Headers(init.headers);
    const added = [settings.headers ?? {}, basicAuth(root), credential];
    for (const [name, value] of added.flatMap((each) => Object.entries(each))) {
      headers.set(name, value);
    }
    const given = headers.get('cookie')?.split(/; */) ?? [];
    const jar = new Map(given.map((pair) => [cookieName(pair), pair]));
    for (const [name, pair] of cookies) jar.set(name, pair);
    if (cookies.size > 0) headers.set('cookie', [...jar.values()].join('; '));
    const plain: Fetch = (target, sent) => http.fetch(target, sent, { repeatable, urlSecrets });
    const fetch = (await access.prove?.(plain)) ?? plain;
    const response = await fetch(asSent(url), { ...init, headers });
    for (const cookie of response.headers.getSetCookie().slice(0, MOST_COOKIES)) {
      const [pair = ''] = cookie.split(';');
      if (cookies.size < MOST_COOKIES) cookies.set(cookieName(pair), pair);
    }
    return response;
  }

  /**
   * Whether a 401 came before the call could run. A tool can also pass on the 401 of a service
   * behind it, but then there is no challenge, and the same credential still gets a ping through.
   */
  async function wasTurnedAway(
    refusal: Response,
    init: RequestInit,
    credential: Record<string, string>,
  ): Promise<boolean> {
    if (refusal.headers.has('www-authenticate')) return true;
    const headers = new Headers(init.headers);
    headers.delete('mcp-name');
    if (headers.has('mcp-method')) headers.set('mcp-method', 'ping');
    const ping = { ...init, headers, body: PING };
    const reply = await once(refusal.url, ping, credential, true).catch(ignore);
    await reply?.body?.cancel().catch(ignore);
    return reply?.status === 401;
  }

  return async function send(url, init, repeatable) {
    // Whatever becomes of a question about a task, its call has started.
    const withoutToken = (error: PatchbayError): never => {
      if (String(own(parseJsonOr(String(init.body)), 'method')).startsWith('tasks/')) throw error;
      return failBeforeTheCall(error);
    };
    const credential = await access.headers().catch(withoutToken);
    const response = await once(url, init, credential, repeatable).catch((error) => {
      // A server may close a kept socket just as we use it again.
      if (!repeatable || !DROPPED.includes(codeOf(error?.cause) ?? '')) throw error;
      return once(url, init, credential, repeatable);
    });
    if (response.ok) mayRenew = true;
    if (response.status === 401 && mayRenew) {
      const mayHaveRun = async (): Promise<boolean> =>
        !repeatable && init.method === 'POST' && !(await wasTurnedAway(response, init, credential));
      const renewed = await access.renew(credential).catch(async (error: PatchbayError) => {
        await response.body?.cancel().catch(ignore);
        const { code, message, details } = error;
        // The challenge tells the next login which scope to ask for.
        if (code === 'auth_rejected')
          throw new PatchbayError(code, message, { ...details, cause: response });
        if (await mayHaveRun()) throw error;
        return withoutToken(error);
      });
      mayRenew = false;
      if (!renewed || (await mayHaveRun())) return response;
      await response.body?.cancel().catch(ignore);
      return send(url, init, repeatable);
    }
    const waitMs =
      response.status === 429 || response.status === 503 ? retryAfterMs(response) : undefined;
    const fits =
      waitMs !== undefined &&
      waitMs <= LONGEST_RETRY_WAIT_MS &&
      waitMs + DEADLINE_MARGIN_MS < deadline.remainingMs();
    if (!fits || waited || !repeatable) return response;
    waited = true;
    await response.body?.cancel().catch(ignore);
    events.warn({
      code: 'retried',
      message: `The server answered HTTP ${response.status} once, and was tried again.`,
    });
    await sleep(waitMs, undefined, { signal: init.signal ?? undefined });
    return send(url, init, repeatable);
  };
}
