import { ignore } from './async.js';
import { hintOf, messageOf, PatchbayError } from './errors.js';
import type { Emitter, EventDetails } from './events.js';
import { compact } from './json.js';
import { maskSecrets } from './mask.js';
import { wordingFor } from './next-step.js';
import { cleanText } from './text.js';

/** Tells the host's listener. Whatever that throws, now or later, harms nothing. */
export function emit(context: Emitter, details: EventDetails): void {
  const { onEvent, scope, user, actor, session, config } = context;
  if (!onEvent) return;
  const at = new Date().toISOString();
  const event = compact(
    Object.assign({}, details, { at, scope, user, actor, session, agent: config?.id }),
  );
  try {
    Promise.resolve(onEvent(event)).catch(ignore);
  } catch {
    // Telling the listener of its own failure could go on for ever.
  }
}

/** A `catch` handler for a failure that must not stop the work, but that the host should know. */
export function reportTo(context: Emitter, during: string): (error: unknown) => undefined {
  return (error) => void emit(context, { type: 'error', error, during });
}

/** Marks what a host's code threw, where it could be mistaken for a server's fault. */
export function hostFailure(cause: unknown): PatchbayError {
  if (cause instanceof PatchbayError) return cause;
  return new PatchbayError('internal_error', messageOf(cause), { cause });
}

/** An error's message and its way out, as this caller may read them. */
export function shownWords(
  caller: Parameters<typeof wordingFor>[0],
  error: PatchbayError,
  mostChars: number,
): { message: string; hint?: string } {
  const hint = hintOf(error, wordingFor(caller));
  // A request's id looks like a key, but knowing it authorises nothing.
  const isLink = error.details.next?.do === 'answer';
  return {
    message: cleanText(maskSecrets(error.message), mostChars),
    hint: hint && (isLink ? hint : cleanText(maskSecrets(hint), mostChars)),
  };
}

/** The same as one text. */
export function textOfError(...given: Parameters<typeof shownWords>): string {
  const { message, hint } = shownWords(...given);
  return hint ? `${message} ${hint}` : message;
}

/** What a model is told in place of these errors, whose texts can name hosts, paths and queries. */
const HOST_SIDE: Record<string, string> = {
  internal_error: 'Something failed on the side of the host.',
  store_error: 'The store cannot be used.',
  wrong_key: 'The vault cannot be opened.',
};

/**
 * Any error as one that may go into a result. A failure on the host's side becomes an `error`
 * event, and a model gets only its code.
 */
export function toShownError(
  context: Emitter & { trust: { model: boolean } },
  thrown: unknown,
  during: string,
  forModel = context.trust.model,
): PatchbayError {
  const error = hostFailure(thrown);
  if (!Object.hasOwn(HOST_SIDE, error.code)) return error;
  const original = error.code === 'internal_error' ? (error.cause ?? error) : error;
  emit(context, { type: 'error', error: original, during });
  if (!forModel) return error;

  return new PatchbayError(error.code, HOST_SIDE[error.code] as string, {
    next: { do: 'tryAgain' },
  });
}
