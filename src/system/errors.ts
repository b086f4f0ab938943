import type { ResultCode } from './codes.js';
import type { NextStep, Wording } from './next-step.js';
import { FOR_PERSON, inWords } from './next-step.js';

export interface ErrorDetails {
  /** What can be done about it. With `next`, it is that step in words for a person. */
  hint?: string;
  /** The way out, where that depends on who reads it. */
  next?: NextStep;
  /** The HTTP status that a server answered with. */
  status?: number;
  /** A JSON Pointer to the value at fault. */
  path?: string;
  /** The request that a person must answer before the call can go through. */
  requestId?: string;
  /** Of a failed login: what `startOAuth` was given. */
  returnTo?: string;
  /** Of a failed login that has been started again: the page to send the person to. */
  authorizationUrl?: string;
  /** The kind of credential that the server seems to want. */
  credentialType?: string;
  /** How long a server asked us to wait. */
  retryAfterMs?: number;
}

/**
 * A failure with a cause that the caller can act on. `code` is stable; the message is not.
 *
 * @example
 * ```ts
 * try {
 *   await store.scopes('credential');
 * } catch (error) {
 *   if (!(error instanceof PatchbayError)) throw error;
 *   console.error(error.code, error.message, error.details.hint);
 * }
 * ```
 */
export class PatchbayError extends Error {
  override readonly name = 'PatchbayError';
  readonly code: ResultCode;
  readonly details: ErrorDetails;

  constructor(
    code: ResultCode,
    message: string,
    { cause, ...details }: ErrorDetails & { cause?: unknown } = {},
  ) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.details = details.next ? { ...details, hint: inWords(details.next, FOR_PERSON) } : details;
  }
}

export interface Warning {
  code: ResultCode;
  message: string;
  tool?: string;
  /** In place of `tool`, when several share the cause: the first 20 of them. */
  tools?: string[];
  path?: string;
}

export function messageOf(error: unknown): string {
  const message = (error as { message?: unknown } | null)?.message;
  return typeof message === 'string' ? message : String(error);
}

export function hintOf({ details }: PatchbayError, wording: Wording): string | undefined {
  return details.next ? inWords(details.next, wording) : details.hint;
}

/** The message followed by the hint, for places that show one text. */
export function explain(error: unknown, wording = FOR_PERSON): string {
  const hint = error instanceof PatchbayError && hintOf(error, wording);
  return hint ? `${messageOf(error)} ${hint}` : messageOf(error);
}

/** Details with a hint that suits any reader, or with a step. */
export function wayOut(way: string | NextStep | undefined): ErrorDetails {
  return typeof way === 'object' ? { next: way } : { hint: way };
}

/** The `code` of a Node or library error, looking through wrappers. */
export function codeOf(error: unknown): string | undefined {
  if (typeof error !== 'object' || error === null) return undefined;
  const { code, cause, errors } = error as { code?: unknown; cause?: unknown; errors?: unknown[] };
  return typeof code === 'string' ? code : codeOf(cause ?? errors?.[0]);
}

export function invalidInput(message: string, way?: string | NextStep): PatchbayError {
  return new PatchbayError('invalid_input', message, wayOut(way));
}

export function cancelled(): PatchbayError {
  return new PatchbayError('cancelled', 'The call was cancelled.', {
    hint: 'Nothing was written.',
  });
}
