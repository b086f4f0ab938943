import { html } from 'hono/html';
import { kindOf, type SecretField } from '../config/credential-kinds.js';
import type { CredentialQuestion } from '../context/questions.js';
import type { Html } from './page.js';

function control({ name, hidden, known, example, repeated }: SecretField, typed?: string): Html {
  // A browser may send what it spell-checks to a service.
  const shared = html`name="${name}" autocomplete="off" spellcheck="false"`;
  if (repeated) return html`<textarea ${shared} rows="4"></textarea>`;
  if (hidden) return html`<input type="password" ${shared}>`;
  return html`<input ${shared} value="${typed ?? known}" placeholder="${example}">`;
}

/** The fields of a credential. After a refusal they keep what was `typed`, but for secrets. */
export function secretInputs(question: CredentialQuestion, typed?: URLSearchParams): Html[] {
  return kindOf(question.credentialType)
    .fields(question)
    .map((field) => {
      const input = control(field, typed?.get(field.name) ?? undefined);
      return html`<label>${field.label}${input}</label>`;
    });
}
