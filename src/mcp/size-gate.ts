import type { PatchbayError } from '../system/errors.js';
import { type Limits, overLimit } from '../system/limits.js';
import type { ChannelEvents } from './channel.js';
import type { Gate } from './message-text.js';

const KEPT_CHARS = 256;
/** A message that goes on this far past the limit may never end. */
const MOST_SKIPPED_BYTES = 256 * 1024 * 1024;

// A reply has its id before its result or after it. These read a text without its white space.
const VERSION = '"jsonrpc":"2.0"';
const ID = String.raw`"id":"?(\d+)"?`;
const ID_FIRST = new RegExp(`^[^{]*\\{(?:${VERSION},)?${ID},(?:${VERSION},)?"(?:result|error)"`);
const ID_LAST = new RegExp(`,${ID}(?:,${VERSION})?\\}[^{}]*$`);
const NO_REPLY = /^[^{]*\{[^{]*"(method|params)":/;

/** Without white space, and without what an event stream puts before each line. */
const squeeze = (text: string): string => text.replace(/^data:|\s/gm, '');

export function replyTooLarge(limits: Limits): PatchbayError {
  return overLimit(
    'The request may have been carried out, but the size of its reply',
    'replyBytes',
    limits,
  );
}

/**
 * For a stream that carries the replies to many requests. It skips a message that is over the
 * limit, and fails only the request which that one answers.
 */
export function sizeGate(events: ChannelEvents, limits: Limits): Gate {
  let bytes = 0;
  let head = '';
  let tail = '';
  /** Whether everyone who waits for the present message has been told. */
  let settled = false;

  function lose(id: string | undefined): void {
    if (id !== undefined) events.lost(Number(id), replyTooLarge(limits));
    settled = id !== undefined;
  }
  const giveUp = (): void =>
    events.broken(overLimit("The size of a server's message", 'replyBytes', limits));

  return {
    admits(piece) {
      bytes += Buffer.byteLength(piece);
      head += piece.slice(0, KEPT_CHARS - head.length);
      tail = (tail + piece.slice(-KEPT_CHARS)).slice(-KEPT_CHARS);
      if (bytes <= limits.replyBytes) return true;
      if (!settled) lose(ID_FIRST.exec(squeeze(head))?.[1]);
      if (bytes > limits.replyBytes + MOST_SKIPPED_BYTES) giveUp();
      return false;
    },
    next() {
      if (bytes > limits.replyBytes && !settled && !NO_REPLY.test(squeeze(head))) {
        lose(ID_LAST.exec(squeeze(tail))?.[1]);
        // Nobody can tell whose reply it was, and that request would wait in vain.
        if (!settled) giveUp();
      }
      bytes = 0;
      head = '';
      tail = '';
      settled = false;
    },
  };
}
