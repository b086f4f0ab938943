import { ENVIRONMENT, QUERY } from '../config/credential-kinds.js';
import { placeholderIn } from '../config/url-keys.js';
import type { Access } from '../credentials/access.js';
import { PatchbayError, type Warning } from '../system/errors.js';
import { quote } from '../system/text.js';

/** How servers answer a wrong key in the URL. */
const REFUSALS = [400, 401, 403, 404];

function adviceFor(url: string, access: Access): { type: string; why: string } | undefined {
  const found = access.credential ? undefined : placeholderIn(url);
  if (!found) return undefined;
  if (found.parameter === undefined) {
    const why =
      'The path holds a placeholder for a key. Write ${API_KEY} in its place, and let a credential give that variable.';
    return { type: ENVIRONMENT, why };
  }
  const why =
    `The parameter ${quote(found.parameter)} holds a placeholder for a key. Take it out of the ` +
    `url, and let a credential of type ${QUERY} give it, with its name as headerName.`;
  return { type: QUERY, why };
}

/** The failure, put down to a placeholder in the URL if there is one. */
export function blamePlaceholder(error: PatchbayError, url: string, access: Access): PatchbayError {
  const refused = REFUSALS.includes(error.details?.status ?? 0) && error.code !== 'blocked';
  const advice = refused && adviceFor(url, access);
  if (!advice) return error;
  return new PatchbayError('auth_required', error.message, {
    ...error.details,
    credentialType: advice.type,
    next: { do: 'addCredential', ...advice },
  });
}

/** For a server that lists its tools to anyone, and looks at the key only for a call. */
export function placeholderWarnings(url: string, access: Access): Warning[] {
  const advice = adviceFor(url, access);
  return advice ? [{ code: 'placeholder_in_url', message: advice.why }] : [];
}
