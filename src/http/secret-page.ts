import { html } from 'hono/html';
import type { Builder } from '../builder.js';
import { ENVIRONMENT, isOAuthType, joinFields, kindOf } from '../config/credential-kinds.js';
import type { Answer, CredentialQuestion, PersonRequest } from '../context/questions.js';
import { labelOfCandidate } from '../requests/candidate-label.js';
import { randomId } from '../store/records.js';
import { lazy } from '../system/async.js';
import { explain, PatchbayError } from '../system/errors.js';
import { type Listening, listen } from './listen.js';
import { type Html, loginRetry, messagePage, page, secretInputs } from './page.js';

const PATH_RANDOM_BYTES = 24;

function secretFields(question: CredentialQuestion, typed?: URLSearchParams): Html {
  const inputs = secretInputs(question, typed);
  if (!isOAuthType(question.credentialType)) return html`${inputs}`;
  const summary = html`<summary>Use a pre-registered client</summary>`;
  const id = typed?.get('clientId');
  const clientId = html`<label>Client id<input name="clientId" value="${id}"></label>`;
  return html`<details>${summary}${clientId}${inputs}</details><br>`;
}

function storedChoice(
  { candidates }: CredentialQuestion,
  chosen?: string | null,
): Html | undefined {
  if (candidates.length === 0) return undefined;
  const stored = candidates.map(
    (each) =>
      html`<option value="${each.id}" ${each.id === chosen && 'selected'}>${labelOfCandidate(each)}</option>`,
  );
  const options = html`<option value="">A new one</option>${stored}`;
  return html`<label>Credential<select name="credentialId">${options}</select></label>`;
}

/** After a refusal it keeps what was typed, but for secrets. Above all a corrected URL must stay. */
function form(request: CredentialQuestion, problem?: string, typed?: URLSearchParams): Response {
  const { message, purpose, credentialType } = request;
  const serverUrl = typed?.get('url') ?? request.serverUrl;
  const url = html`<label>It will be sent only to<input name="url" value="${serverUrl}"></label>`;
  const accept = html`<button>${isOAuthType(credentialType) ? 'Log in' : 'Store it'}</button>`;
  const body = html`<p>${message}</p>${purpose && html`<p>The model says: <q>${purpose}</q></p>`}
    ${problem && html`<p role="alert">${problem}</p>`}<form method="post">
    ${credentialType !== ENVIRONMENT && url}
    ${storedChoice(request, typed?.get('credentialId'))}
    ${secretFields(request, typed)}${accept}<button name="decline" value="1">Decline</button></form>`;
  return page('A credential for patchbay', body, problem ? 400 : 200);
}

function answerFrom({ credentialType }: CredentialQuestion, fields: URLSearchParams): Answer {
  if (fields.has('decline')) return { skipped: true };
  const values = Object.fromEntries(fields);
  const { url, credentialId } = values;
  if (credentialId) return { credentialId, url };
  return { url, secret: joinFields(kindOf(credentialType), values) };
}

/**
 * Loopback pages on which a person answers a credential request. Each has an address that cannot be
 * guessed.
 */
export function secretPages(builder: Builder): {
  urlFor(request: PersonRequest): Promise<string>;
  close(): Promise<void>;
} {
  const requestIds = new Map<string, string>();
  // The page of a login that worked may be reloaded.
  const finished = new Set<string>();
  const done = (): Response =>
    messagePage('Done', 'Close this tab and go back to your conversation.');
  const declined = (): Response =>
    messagePage('Declined', 'Nothing was stored. You can close this tab.');
  let server: Listening | undefined;
  const start = lazy(async () => (server = await listen(handle, 0)));

  async function submit(
    request: PersonRequest & CredentialQuestion,
    fields: URLSearchParams,
  ): Promise<Response> {
    const answer = answerFrom(request, fields);
    if (!isOAuthType(request.credentialType) || !('secret' in answer)) {
      return builder.answer(request.id, answer).then('skipped' in answer ? declined : done);
    }
    const client = {
      clientId: fields.get('clientId') || undefined,
      clientSecret: fields.get('secret') || undefined,
    };
    const redirectUri = `${server?.url}/callback`;
    const { authorizationUrl } = await builder.startOAuth({
      ...client,
      requestId: request.id,
      url: answer.url,
      redirectUri,
    });
    return new Response(null, { status: 303, headers: { location: authorizationUrl } });
  }

  async function handle(incoming: Request): Promise<Response> {
    try {
      const { pathname } = new URL(incoming.url);
      if (pathname === '/callback') {
        if (!finished.has(incoming.url)) await builder.finishOAuth(incoming.url);
        finished.add(incoming.url);
        return done();
      }
      const request = await builder.request(requestIds.get(pathname) ?? '');
      if (request.status === 'declined') return declined();
      if (request.kind !== 'credential' || request.status !== 'pending') return done();
      if (incoming.method !== 'POST') return form(request);
      const fields = new URLSearchParams(await incoming.text());
      return await submit(request, fields).catch((error) => form(request, explain(error), fields));
    } catch (error) {
      const missing = error instanceof PatchbayError && error.code === 'unknown_request';
      return missing
        ? messagePage('Nothing to answer here', 'The request may have expired.', 404)
        : (loginRetry(error) ?? messagePage('That failed', explain(error), 400));
    }
  }

  return {
    async urlFor({ id }) {
      const path = randomId('/', PATH_RANDOM_BYTES);
      requestIds.set(path, id);
      return (await start()).url + path;
    },
    close: async () => server?.close(),
  };
}
