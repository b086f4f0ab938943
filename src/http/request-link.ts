import { ENVIRONMENT, isOAuthType } from '../config/credential-kinds.js';
import type { Context } from '../context/context.js';
import type { PersonRequest } from '../context/questions.js';
import { TENANT } from '../context/trust.js';
import type { Core } from '../core.js';
import { onlyOwn } from '../credentials/owner.js';
import { startOAuth } from '../requests/login.js';
import { answerRequest, getRequest, userAsked } from '../requests/requests.js';
import { defineTable, randomId } from '../store/records.js';
import { type Store, SYSTEM_SCOPE } from '../store/store.js';
import { codeOf, explain, invalidInput, PatchbayError } from '../system/errors.js';
import { sha256 } from '../system/json.js';
import { reportTo } from '../system/report.js';
import type { Callers, HttpCaller } from './callers.js';
import { answerIn, closedPage, type Linkable, linkForm, outcomePage } from './link-page.js';
import { messagePage } from './page.js';
import { statusOf } from './problem.js';
import { readBody } from './route.js';

/** The key is in the query, since the path is logged. */
export const LINK_PATH = '/answer';

const KEY_BYTES = 32;
const LINK_MS = 10 * 60_000;

// A visitor brings nothing but the key, so links are kept outside the scopes, under a hash of it.
type Link = HttpCaller & { requestId: string };
const table = defineTable<Link>('request-link');
const links = (store: Store) => table({ store, scope: SYSTEM_SCOPE });

function linkable(request: PersonRequest): Linkable {
  if (request.status !== 'pending') {
    throw new PatchbayError('already_answered', `The request ${request.id} has been answered.`);
  }
  const hint = 'Answer it with POST /requests/{id}/answer.';
  if (request.kind === 'question' || request.kind === 'elicitation') {
    throw invalidInput('A link is for a key, a login, a consent or an approval.', hint);
  }
  const lacksServer =
    request.kind === 'credential' && request.credentialType !== ENVIRONMENT && !request.serverUrl;
  if (lacksServer) {
    throw invalidInput('This request names no server, and a link cannot choose one.', hint);
  }
  return request;
}

function needsSharedKey(request: Linkable): boolean {
  return request.kind === 'credential' && !request.personal && !isOAuthType(request.credentialType);
}

/** Such a link can do no more than its maker could. */
const isFromUser = ({ tenant, user }: Link): boolean => tenant && user !== undefined;

export async function makeLink(
  context: Context,
  requestId: string,
  baseUrl: string,
): Promise<{ url: string; expiresAt: string }> {
  const { scope, actor, store } = context;
  const tenant = !context.trust.usesHost;
  // The operator may make one to pass on to whichever user is asked.
  const user = tenant ? context.user : await userAsked(context, requestId);
  const request = linkable(await getRequest({ ...context, user }, requestId));
  if (context.user !== undefined && needsSharedKey(request)) {
    throw new PatchbayError('forbidden', 'A user cannot give a credential that others share.', {
      hint: 'Ask for it with personal: true, or have the operator make the link.',
    });
  }
  const key = randomId('', KEY_BYTES);
  const until = Math.min(Date.now() + LINK_MS, Date.parse(request.expiresAt));
  const link = { scope, user, tenant, requestId, actor: `link from ${actor}` };
  await links(store).put(sha256(key), link, { ttlMs: until - Date.now() });
  return { url: `${baseUrl}${LINK_PATH}?key=${key}`, expiresAt: new Date(until).toISOString() };
}

async function submit(
  context: Context,
  link: Link,
  request: Linkable,
  fields: URLSearchParams,
  baseUrl: string,
): Promise<Response> {
  const answer = answerIn(fields, request);
  if (answer !== 'login') {
    // Whoever made the link, its visitor must not take a secret from the host's environment.
    return outcomePage(await answerRequest({ ...context, trust: TENANT }, request.id, answer));
  }
  const { authorizationUrl } = await startOAuth(context, {
    requestId: request.id,
    personal: isFromUser(link) || undefined,
    // The visitor may come back and start again, but only one of their logins may store tokens.
    once: true,
    redirectUri: `${baseUrl}/v1/oauth/callback`,
  });
  return new Response(null, { status: 303, headers: { location: authorizationUrl } });
}

const isClosed = (error: unknown): boolean =>
  ['unknown_request', 'already_answered'].includes(codeOf(error) ?? '');

async function respond(
  { store, limits }: Core,
  callers: Callers,
  incoming: Request,
  baseUrl: string,
): Promise<Response> {
  const link = await links(store).get(sha256(new URL(incoming.url).searchParams.get('key') ?? ''));
  if (!link) return closedPage();
  const context = callers.contextOf(link.data);
  if (isFromUser(link.data)) context.credentials = onlyOwn(context, context.credentials);
  const request = linkable(await getRequest(context, link.data.requestId));
  // Mail and chat programs fetch a link to show a preview of it.
  if (incoming.method !== 'POST') return linkForm(request);
  let fields: URLSearchParams | undefined;
  try {
    fields = new URLSearchParams(await readBody(incoming, limits, 'patchBytes'));
    return await submit(context, link.data, request, fields, baseUrl);
  } catch (error) {
    if (!(error instanceof PatchbayError) || isClosed(error)) throw error;
    // These name the host's paths and databases.
    if (statusOf(error) >= 500) throw error;
    return linkForm(request, explain(error), fields);
  }
}

/** The page behind a link. The key in its address is all the authority that it has. */
export async function linkPage(
  core: Core,
  callers: Callers,
  incoming: Request,
  baseUrl: string,
): Promise<Response> {
  const response = await respond(core, callers, incoming, baseUrl).catch((error) => {
    if (isClosed(error)) return closedPage();
    reportTo(core.contextFor({}, TENANT), 'answering through a link')(error);
    return messagePage('That failed', 'Something failed on our side. Try again.', 500);
  });
  response.headers.set('referrer-policy', 'no-referrer');
  response.headers.set('x-frame-options', 'DENY');
  response.headers.set('cache-control', 'no-store');
  return response;
}
