import { html } from 'hono/html';
import type { Builder } from '../builder.js';
import { isOAuthType } from '../config/schema.js';
import { ENVIRONMENT } from '../credentials/secret.js';
import type { Answer, CredentialQuestion, PersonRequest } from '../requests/questions.js';
import { randomId } from '../store/records.js';
import { lazy } from '../system/async.js';
import { explain, PatchbayError } from '../system/errors.js';
import { type Listening, listen } from './listen.js';
import { messagePage, page } from './page.js';

function secretFields({
  credentialType: type,
  headerName,
  variables = [],
}: CredentialQuestion): ReturnType<typeof html> {
  const hidden = (label: string, name: string) =>
    html`<label>${label}<input type="password" name="${name}" autocomplete="off"></label>`;
  if (isOAuthType(type)) {
    return html`<details><summary>Use a pre-registered client</summary><label>Client id<input name="clientId"></label>${hidden('Client secret', 'secret')}</details><br>`;
  }
  if (type === 'httpBearerAuth') return hidden('Token', 'secret');
  if (type === 'httpHeaderAuth')
    return html`<label>Header<input name="header" value="${headerName}"></label>${hidden('Value', 'secret')}`;
  if (type === ENVIRONMENT && variables.length > 0)
    return html`${variables.map((name) => hidden(name, `variable:${name}`))}`;
  return html`<label>One a line, as ${type === ENVIRONMENT ? 'NAME=value' : 'Name: value'}<textarea name="secret" rows="4"></textarea></label>`;
}

function form(request: CredentialQuestion, problem?: string): Response {
  const { message, purpose, credentialType, serverUrl, candidates } = request;
  const stored = candidates.map(({ id, name }) => html`<option value="${id}">${name}</option>`);
  const body = html`<p>${message}</p>${purpose && html`<p>The model says: <q>${purpose}</q></p>`}
    ${problem && html`<p role="alert">${problem}</p>`}<form method="post">
    ${credentialType !== ENVIRONMENT && html`<label>It will be sent only to<input name="url" value="${serverUrl}"></label>`}
    ${stored.length > 0 && html`<label>Credential<select name="credentialId"><option value="">A new one</option>${stored}</select></label>`}
    ${secretFields(request)}<button>${isOAuthType(credentialType) ? 'Log in' : 'Store it'}</button><button name="decline" value="1">Decline</button></form>`;
  return page('A credential for patchbay', body, problem ? 400 : 200);
}

function answerFrom(fields: URLSearchParams): Answer {
  const [url, credentialId, header, secret] = ['url', 'credentialId', 'header', 'secret'].map(
    (name) => fields.get(name) ?? undefined,
  );
  if (fields.has('decline')) return { skipped: true };
  if (credentialId) return { credentialId, url };
  const variables = [...fields]
    .filter(([name]) => name.startsWith('variable:'))
    .map(([name, value]) => [name.slice(9), value]);
  if (variables.length > 0) return { secret: { variables: Object.fromEntries(variables) } };
  return { url, secret: header === undefined ? secret : { name: header, value: secret } };
}

/** Loopback pages on which a person answers a credential request. Each has an address that cannot be guessed. */
export function secretPages(builder: Builder): {
  urlFor(request: PersonRequest): Promise<string>;
  close(): Promise<void>;
} {
  const requestIds = new Map<string, string>();
  const done = (): Response =>
    messagePage('Done', 'Close this tab and go back to your conversation.');
  let server: Listening | undefined;
  const start = lazy(async () => (server = await listen(handle, 0)));

  async function submit(
    request: PersonRequest & CredentialQuestion,
    fields: URLSearchParams,
  ): Promise<Response> {
    const answer = answerFrom(fields);
    if (!isOAuthType(request.credentialType) || !('secret' in answer))
      return builder.answer(request.id, answer).then(done);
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
      if (pathname === '/callback') return await builder.finishOAuth(incoming.url).then(done);
      const request = await builder.request(requestIds.get(pathname) ?? '');
      if (request.kind !== 'credential' || request.status !== 'pending') return done();
      if (incoming.method !== 'POST') return form(request);
      return await submit(request, new URLSearchParams(await incoming.text())).catch((error) =>
        form(request, explain(error)),
      );
    } catch (error) {
      const missing = error instanceof PatchbayError && error.code === 'unknown_request';
      return missing
        ? messagePage('Nothing to answer here', 'The request may have expired.', 404)
        : messagePage('That failed', explain(error), 400);
    }
  }

  return {
    async urlFor({ id }) {
      const path = randomId('/', 24);
      requestIds.set(path, id);
      return (await start()).url + path;
    },
    close: async () => server?.close(),
  };
}
