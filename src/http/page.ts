import { createHash } from 'node:crypto';
import { html, raw } from 'hono/html';
import { kindOf, type SecretField } from '../config/credential-kinds.js';
import type { CredentialQuestion } from '../context/questions.js';
import { PatchbayError } from '../system/errors.js';

export type Html = ReturnType<typeof html>;

const STYLE = `:root{color-scheme:light dark;font:16px/1.5 system-ui,sans-serif}
body{max-width:32rem;margin:12vh auto;padding:0 1.25rem;overflow-wrap:anywhere}h1{font-size:1.35rem}
label{display:block;margin:1rem 0}input,textarea,select{display:block;box-sizing:border-box;\
width:100%;padding:.5rem;font:inherit}
button{padding:.5rem 1rem;margin-right:.5rem;font:inherit}[role=alert]{color:#d33}
pre{padding:.75rem;background:#8882;white-space:pre-wrap}`;

// A double click would post twice. The first post answers the request, and the browser shows the second.
const SCRIPT = 'let sent;onpageshow=()=>{sent=false};onsubmit=()=>!sent&&(sent=true)';

const sourceOf = (text: string): string =>
  `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
const POLICY =
  `default-src 'none'; style-src ${sourceOf(STYLE)}; script-src ${sourceOf(SCRIPT)}; ` +
  "frame-ancestors 'none'";

/**
 * A small page that also works without scripts. `body` comes from `html`, which escapes whatever is
 * put into it.
 */
export function page(title: string, body: Html, status = 200): Response {
  const viewport = raw('<meta name="viewport" content="width=device-width">');
  const inline = raw(`<style>${STYLE}</style><script>${SCRIPT}</script>`);
  const head = html`${viewport}<title>${title}</title>${inline}`;
  const content = html`<h1>${title}</h1>${body}`;
  const text = html`<!doctype html><html lang="en"><meta charset="utf-8">${head}${content}</html>`;
  const headers = {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': POLICY,
    'referrer-policy': 'same-origin',
    'cache-control': 'no-store',
  };
  return new Response(String(text), { status, headers });
}

/** Sends the browser on, where `error` is that of a login which has been started again. */
export function loginRetry(error: unknown): Response | undefined {
  const location = error instanceof PatchbayError && error.details.authorizationUrl;
  return location ? new Response(null, { status: 303, headers: { location } }) : undefined;
}

export function messagePage(title: string, message: string, status = 200): Response {
  return page(title, html`<p>${message}</p>`, status);
}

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
