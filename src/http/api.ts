import type { Handler, Context as HonoContext } from 'hono';
import type { ConfigStore } from '../config/store.js';
import type { Context } from '../context/context.js';
import type { Core } from '../core.js';
import { onlyOwn } from '../credentials/owner.js';
import { findLogin, finishOAuth } from '../requests/login.js';
import { defineTable } from '../store/records.js';
import { SYSTEM_SCOPE } from '../store/store.js';
import { explain, PatchbayError } from '../system/errors.js';
import { own, sha256 } from '../system/json.js';
import type { Shares } from '../system/shares.js';
import type { Agents } from './agents.js';
import type { Callers } from './callers.js';
import type { EventFeed } from './event-feed.js';
import { loginRetry, messagePage } from './page.js';
import { json } from './problem.js';
import { type Call, checked, parseBody, type Route, readBody } from './route.js';
import { agentRoutes } from './routes/agents.js';
import { catalogRoutes } from './routes/catalog.js';
import { configRoutes } from './routes/config.js';
import { credentialRoutes } from './routes/credentials.js';
import { auditRoutes, eventRoutes } from './routes/events.js';
import { requestRoutes } from './routes/requests.js';
import { serverToolRoutes } from './routes/server-tools.js';
import { userRoutes } from './routes/users.js';

export const ROUTES = [
  ...catalogRoutes,
  ...configRoutes,
  ...agentRoutes,
  ...serverToolRoutes,
  ...credentialRoutes,
  ...requestRoutes,
  ...userRoutes,
  ...auditRoutes,
  ...eventRoutes,
];

export interface Api {
  core: Core;
  callers: Callers;
  agents: Agents;
  events: EventFeed;
  baseUrl(c: HonoContext): string;
  returnOrigins: readonly string[];
  /** The places of requests that verify. */
  verifications: Shares;
}

async function bodyOf(
  { body, method, mediaType }: Route,
  c: HonoContext,
  { limits }: Core,
): Promise<{ text: string; body: unknown }> {
  if (!body) return { text: '', body: undefined };
  if (mediaType && !c.req.header('content-type')?.toLowerCase().startsWith(mediaType)) {
    throw new PatchbayError('unsupported_media_type', `The body must be ${mediaType}.`, {
      hint: 'Set Content-Type to that.',
    });
  }
  const text = await readBody(c.req.raw, limits, method === 'patch' ? 'patchBytes' : 'configBytes');
  return { text, body: mediaType ? undefined : checked(body, parseBody(text, limits), 'body') };
}

function tooManyVerifications(): PatchbayError {
  return new PatchbayError('busy', 'Too many verifications are running.', {
    hint: 'Try again shortly.',
  });
}

/** Authenticates, checks the input against the route's schemas, and runs it. */
export function handlerOf(
  route: Route,
  { core, callers, agents, events, baseUrl, returnOrigins, verifications }: Api,
): Handler {
  return async (c) => {
    const caller = await callers.identify(c.req.raw, c.req.header('authorization'));
    c.set('scope', caller.scope);
    if (caller.toolsOnly && !route.forModels) {
      throw new PatchbayError('forbidden', 'This token opens only the tools routes.');
    }

    const isEndUser = caller.user !== undefined && !caller.toolsOnly;
    if (isEndUser && !route.forUsers) {
      throw new PatchbayError('forbidden', 'A user has only their own requests and credentials.');
    }
    function contextOf(config?: ConfigStore): Context {
      const context = Object.assign(callers.contextOf(caller, config), { admit });
      if (isEndUser) context.credentials = onlyOwn(context, context.credentials);
      return context;
    }

    // A request takes one place when it first verifies, however many servers it goes on to.
    let place: 'held' | PatchbayError | undefined;
    function admit(): void {
      place ??= verifications.take(caller.scope) ? 'held' : tooManyVerifications();
      if (place !== 'held') throw place;
    }

    try {
      const call: Call = {
        ...(await bodyOf(route, c, core)),
        params: c.req.param(),
        query: route.query && checked(route.query, c.req.query(), 'query'),
        header: (name) => c.req.header(name),
        context: contextOf,
        scope: caller.scope,
        agents,
        events,
        request: c.req.raw,
        core,
        returnOrigins,
        get baseUrl() {
          return baseUrl(c);
        },
      };
      const result = await route.handle(call);
      if (place instanceof PatchbayError) throw place;
      if (result instanceof Response) return result;
      // A tool turns every failure into a result, but an outage is ours, and the caller should
      // retry.
      const failure = own(own(result, 'errors'), 0) ?? result;
      if (own(failure, 'code') === 'store_error') {
        throw new PatchbayError(
          'store_error',
          String(own(failure, 'error') ?? own(failure, 'message')),
        );
      }
      return json(result);
    } finally {
      if (place === 'held') verifications.giveBack(caller.scope);
    }
  };
}

function sendBack(returnTo: string, parameters: Record<string, string>): Response {
  const target = new URL(returnTo);
  for (const [name, value] of Object.entries(parameters)) target.searchParams.set(name, value);
  return new Response(null, { status: 303, headers: { location: target.href } });
}

// A `state` works once, but its page may be reloaded. These are the hashes of those that worked.
const finishedLogins = defineTable<true>('finished-login');
const FINISHED_MS = 24 * 60 * 60_000;

const loggedInPage = (): Response => messagePage('You are logged in', 'You can close this tab.');

/** The browser comes here without a token. `state` says whose login it is. */
export async function oauthCallback({ core, callers }: Api, url: string): Promise<Response> {
  const query = new URL(url).searchParams;
  const finished = finishedLogins({ store: core.store, scope: SYSTEM_SCOPE });
  if (await finished.get(sha256(query.get('state') ?? ''))) return loggedInPage();
  let isKnown = false;
  try {
    const { id, data } = await findLogin(core.store, query);
    isKnown = true;
    const { returnTo, requestId } = await finishOAuth(callers.contextOf(data), url);
    if (returnTo) return sendBack(returnTo, { requestId });
    await finished.put(id, true, { ttlMs: FINISHED_MS });
    return loggedInPage();
  } catch (error) {
    if (!(error instanceof PatchbayError) || error.code === 'store_error') throw error;
    const retry = loginRetry(error);
    if (retry) return retry;
    const { returnTo, requestId = '' } = error.details;
    if (returnTo) return sendBack(returnTo, { requestId, error: error.code });
    return messagePage(
      isKnown ? 'The login failed' : 'Nothing to finish here',
      explain(error),
      400,
    );
  }
}
