import { STATUS_CODES } from 'node:http';
import { PatchbayError } from '../system/errors.js';
import { own } from '../system/json.js';
import { maskSecrets } from '../system/mask.js';
import type { Refused } from '../write/result.js';

const STATUSES = {
  invalid_input: 400,
  invalid_json: 400,
  oauth_failed: 400,
  unauthorized: 401,
  forbidden: 403,
  no_route: 404,
  unknown_agent: 404,
  unknown_credential: 404,
  unknown_request: 404,
  unknown_revision: 404,
  unknown_tool: 404,
  already_answered: 409,
  credential_in_use: 409,
  stale_hash: 412,
  too_large: 413,
  unsupported_media_type: 415,
  precondition_required: 428,
  busy: 429,
  file_error: 500,
  internal_error: 500,
  wrong_key: 500,
  store_error: 503,
};

/** The status for every code that is not listed above. */
const UNPROCESSABLE = 422;

export function statusOf({ code }: PatchbayError): number {
  return (own(STATUSES, code) as number | undefined) ?? UNPROCESSABLE;
}

export function json(value: unknown, status = 200, headers?: Record<string, string>): Response {
  return new Response(JSON.stringify(value), {
    status,
    headers: { 'content-type': 'application/json', 'cache-control': 'no-store', ...headers },
  });
}

function problem(status: number, code: string, detail: string | undefined, more: object): Response {
  return json({ title: STATUS_CODES[status], status, code, detail, ...more }, status, {
    'content-type': 'application/problem+json',
    ...(status === 401 && { 'www-authenticate': 'Bearer' }),
    ...((status === 429 || status === 503) && { 'retry-after': '1' }),
  });
}

/**
 * Any error as `application/problem+json`. One that we did not foresee says nothing of our insides.
 */
export function problemOf(error: unknown): Response {
  if (!(error instanceof PatchbayError)) {
    return problem(500, 'internal_error', "Something failed. The server's log says what.", {});
  }
  const { hint, requestId, credentialType } = error.details;
  return problem(statusOf(error), error.code, maskSecrets(error.message), {
    hint,
    requestId,
    credentialType,
  });
}

/** A refused write: `patch_config`'s result with the members of a problem. */
export function refusalOf(result: Refused): Response {
  const { code = 'invalid_input', message } = result.errors[0] ?? {};
  const known = own(STATUSES, code) as number | undefined;
  // In the later stages, codes such as "unknown" and "too large" describe the config or a
  // server. A 404 or 413 would wrongly blame the request.
  const aboutRequest = result.stage === 'parse' || result.stage === 'stale' || code === 'busy';
  const keepsStatus = known !== undefined && (aboutRequest || known >= 500);
  return problem(keepsStatus ? known : UNPROCESSABLE, code, message, result);
}
