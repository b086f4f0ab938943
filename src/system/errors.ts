export interface ErrorDetails {
  /** What a person or a model can do about it. */
  hint?: string;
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
  readonly code: string;
  readonly details: ErrorDetails;

  constructor(
    code: string,
    message: string,
    { cause, ...details }: ErrorDetails & { cause?: unknown } = {},
  ) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.details = details;
  }
}

export interface Warning<Code extends string = string> {
  code: Code;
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

/** The message followed by the hint, for places that show one text. */
export function explain(error: unknown): string {
  const hint = error instanceof PatchbayError ? error.details.hint : undefined;
  return hint ? `${messageOf(error)} ${hint}` : messageOf(error);
}

/** The `code` of a Node or library error, looking through wrappers. */
export function codeOf(error: unknown): string | undefined {
  if (typeof error !== 'object' || error === null) return undefined;
  const { code, cause, errors } = error as { code?: unknown; cause?: unknown; errors?: unknown[] };
  return typeof code === 'string' ? code : codeOf(cause ?? errors?.[0]);
}

export function invalidInput(message: string, hint?: string): PatchbayError {
  return new PatchbayError('invalid_input', message, { hint });
}

export function cancelled(): PatchbayError {
  return new PatchbayError('cancelled', 'The call was cancelled.', {
    hint: 'Nothing was written.',
  });
}
