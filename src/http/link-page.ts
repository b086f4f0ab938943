// What the visitor of a request's link sees, and what their form means.

import { html } from 'hono/html';
import { isOAuthType, joinFields, kindOf } from '../config/credential-kinds.js';
import type { Answer, CredentialQuestion, PersonRequest } from '../context/questions.js';
import { showBinding } from '../credentials/binding.js';
import { withoutValues } from '../policy/start-consent.js';
import { invalidInput } from '../system/errors.js';
import { maskSecrets } from '../system/mask.js';
import { quote, showInvisible } from '../system/text.js';
import { type Html, messagePage, page, secretInputs } from './page.js';

export type Linkable = PersonRequest & { kind: 'credential' | 'consent' | 'approval' };

function credentialPart(question: CredentialQuestion, typed?: URLSearchParams): Html {
  const { message, purpose, serverUrl, binding, proposed, credentialType } = question;
  const target = binding ? showBinding(binding) : serverUrl;
  return html`<p>${maskSecrets(message)}</p>
    ${purpose && html`<p>The model says: <q>${purpose}</q></p>`}
    ${target && html`<p>It will be sent only to <strong>${target}</strong>.</p>`}
    ${proposed && html`<p>That address is a guess. Decline if it is not the right one.</p>`}
    ${!isOAuthType(credentialType) && secretInputs(question, typed)}`;
}

function partsOf(
  request: Linkable,
  typed?: URLSearchParams,
): { title: string; details: Html; yes: string } {
  if (request.kind === 'credential') {
    const details = credentialPart(request, typed);
    return isOAuthType(request.credentialType)
      ? { title: 'A login is needed', details, yes: 'Log in' }
      : { title: 'A key is needed', details, yes: 'Store it' };
  }
  if (request.kind === 'approval') {
    const { tool, server, arguments: args = {} } = request;
    const details = html`<p>Run ${quote(tool)} of ${quote(server)} with these arguments?</p>
      <pre>${showInvisible(JSON.stringify(args, null, 2))}</pre>`;
    return { title: 'A call waits for your approval', details, yes: 'Approve' };
  }
  const items = request.items.map((item) => html`<pre>${withoutValues(item)}</pre>`);
  return { title: 'Your consent is needed', details: html`${items}`, yes: 'Agree' };
}

export function linkForm(request: Linkable, problem?: string, typed?: URLSearchParams): Response {
  const { title, details, yes } = partsOf(request, typed);
  const { agent, user } = request;
  const asked = user !== undefined && html` <strong>${showInvisible(user)}</strong>`;
  const body = html`<p>The agent <strong>${showInvisible(agent)}</strong> asks${asked || ' you'}.</p>
    ${problem && html`<p role="alert">${problem}</p>`}
    <form method="post">${details}
    <button name="choice" value="yes">${yes}</button>
    <button name="choice" value="no">Decline</button></form>`;
  return page(title, body, problem ? 400 : 200);
}

/** Never a `credentialId` or a `url`, whatever the form was made to hold. */
export function answerIn(fields: URLSearchParams, request: Linkable): Answer | 'login' {
  const choice = fields.get('choice');
  if (choice === 'no') return { skipped: true };
  if (choice !== 'yes') throw invalidInput('Press one of the buttons.');
  if (request.kind !== 'credential') return { approved: true };
  if (isOAuthType(request.credentialType)) return 'login';
  return { secret: joinFields(kindOf(request.credentialType), Object.fromEntries(fields)) ?? '' };
}

export function outcomePage({ status }: PersonRequest): Response {
  return messagePage(status === 'declined' ? 'Declined' : 'Done', 'You can close this tab.');
}

/** The same for a wrong key as for a spent one. */
export function closedPage(): Response {
  const message = 'This link has expired or was used. Ask for a new one.';
  return messagePage('Nothing to answer here', message, 404);
}
