import { createParser, type EventSourceMessage, type EventSourceParser } from 'eventsource-parser';
import { ignore } from '../../system/async.js';
import { PatchbayError } from '../../system/errors.js';
import { hasArrived, showUrl } from '../../system/fetch.js';
import { type JsonObject, parseJsonOr } from '../../system/json.js';
import type { Limits } from '../../system/limits.js';
import type { ChannelEvents } from '../channel.js';
import { CHECK_THE_LOGS, CHECK_THE_URL } from '../diagnose.js';
import { LOOSE_JSON_RPC, toMessage } from '../json-rpc-repair.js';
import { type Gate, withExactData } from '../message-text.js';
import { replyTooLarge, sizeGate } from '../size-gate.js';

/**
 * A successful HTTP reply to read. It is judged by what it holds, not by its content type, and the
 * SDK gets a clean version.
 */
export interface Reading {
  response: Response;
  events: ChannelEvents;
  limits: Limits;
  /** The id of the request that this reply must answer. */
  requestId?: unknown;
  /** Called for the `endpoint` event of the SSE transport. */
  onEndpoint(endpoint: string): void;
  /** Called when an event stream ends. */
  onEnd?(error?: PatchbayError): void;
  /** What has come since this reply's last whole message. */
  pendingBytes?: number;
  /** Set for a stream that all requests share, which a message over the limit must not end. */
  gate?: Gate;
}

const EVENT_STREAM = /^(:|(data|event|id|retry):)/;
// Enough to tell an event stream by its first field, of which "retry:" is among the longest.
const SNIFFED_CHARS = 6;
const ERROR_BODY_CHARS = 16_384;
const MOST_LINES = 1000;

/** A reply for the SDK, with the MCP headers of the original. */
function cleanReply(
  body: string | ReadableStream<Uint8Array>,
  type: string,
  original: Response,
): Response {
  const mcpHeaders = [...original.headers].filter(([name]) => name.startsWith('mcp-'));
  return new Response(body, { headers: [...mcpHeaders, ['content-type', type]] });
}

export function accepted(): Response {
  return new Response(null, { status: 202 });
}

function notMcp(response: Response, what: string): PatchbayError {
  const details = { status: response.status, hint: CHECK_THE_URL };
  return new PatchbayError(
    'not_mcp',
    `${showUrl(response.url)} answers with ${what}, not with MCP.`,
    details,
  );
}

function brokenReply(response: Response, what: string): PatchbayError {
  const message = `${showUrl(response.url)} ${what}.`;
  return new PatchbayError('protocol', message, { hint: CHECK_THE_LOGS });
}

function describeText(text: string): string {
  if (!text) return 'an empty reply';
  return text.startsWith('<') ? 'a web page' : 'plain text';
}

async function* textOf(reading: Reading): AsyncGenerator<string, void> {
  const decoder = new TextDecoder();
  for await (const bytes of reading.response.body ?? []) {
    const pending = (reading.pendingBytes ?? 0) + bytes.length;
    reading.pendingBytes = pending;
    reading.events.received(bytes.length);
    const { gate, limits } = reading;
    if (!gate && pending > limits.replyBytes) throw replyTooLarge(limits);
    yield decoder.decode(bytes, { stream: true });
  }
}

/** The start of a reply, for an error message. `isCut` when there may have been more. */
export async function startOf(response: Response): Promise<{ text: string; isCut: boolean }> {
  let text = '';
  const decoder = new TextDecoder();
  try {
    for await (const bytes of response.body ?? []) {
      text += decoder.decode(bytes, { stream: true });
      if (text.length > ERROR_BODY_CHARS) return { text, isCut: true };
    }
  } catch {
    return { text, isCut: true };
  }
  return { text, isCut: false };
}

/**
 * Each message in `text`, as strict JSON-RPC. Well-formed text is passed on as it is, since it may
 * be huge.
 */
function messagesIn(
  sent: string,
  { events, requestId }: Reading,
  alone: boolean,
): { message: JsonObject; json: string }[] {
  const text = withExactData(sent);
  const parsed = parseJsonOr(text);
  return [parsed].flat().flatMap((value) => {
    const message =
      toMessage(value, alone && value === parsed ? requestId : undefined) ??
      toMessage(value, requestId);
    if (message && message !== value && !message.error) events.warn(LOOSE_JSON_RPC);
    return message ? [{ message, json: message === parsed ? text : JSON.stringify(message) }] : [];
  });
}

/** Gives what feeds the parser those events of a stream that the gate admits. */
function eventReader(gate: Gate, parser: EventSourceParser): (chunk: string) => void {
  // A blank line may begin in one chunk and end in the next.
  let before = '';
  function pass(piece: string): void {
    if (gate.admits(piece)) parser.feed(piece);
    else parser.reset();
  }
  return (chunk) => {
    const text = before + chunk;
    let from = before.length;
    for (const { 0: blank, index } of text.matchAll(/\n\r?\n|\r\r/g)) {
      if (index + blank.length <= from) continue;
      pass(text.slice(from, index + blank.length));
      gate.next();
      from = index + blank.length;
    }
    pass(text.slice(from));
    before = text.slice(-2);
  };
}

function relayEvents(
  start: string,
  rest: AsyncGenerator<string, void>,
  reading: Reading,
): ReadableStream<Uint8Array> {
  const { events, requestId, response } = reading;
  let output = '';
  let answered = requestId === undefined;
  let resumable = false;

  function relay({ event, id, data }: EventSourceMessage): void {
    if (id) output += `id: ${id}\n`;
    resumable ||= Boolean(id);
    if (event === 'endpoint') {
      reading.onEndpoint(data);
      output += `event: endpoint\ndata: ${data.split('\n')[0]}\n\n`;
      return;
    }
    const messages = messagesIn(data, reading, false);
    if (messages.length > 0) reading.pendingBytes = 0;
    answered ||= messages.some(
      ({ message }) => message.method === undefined && message.id === requestId,
    );
    for (const { message, json } of messages) {
      if (message.method && 'id' in message) events.related(message.id, requestId);
      output += `data: ${json.replaceAll('\n', ' ')}\n\n`;
    }
    // An event without a message still has to deliver its id.
    if (messages.length === 0 && id) output += 'data:\n\n';
  }
  const parser = createParser({ onEvent: relay, onRetry: (ms) => (output += `retry: ${ms}\n\n`) });
  if (requestId === undefined) reading.gate = sizeGate(events, reading.limits);
  const feed = reading.gate ? eventReader(reading.gate, parser) : parser.feed;

  let next: string | undefined = start;
  return new ReadableStream({
    async pull(controller) {
      let failure: PatchbayError | undefined;
      let ended = false;
      try {
        while (!output && !ended) {
          const chunk = next ?? (await rest.next()).value;
          next = undefined;
          ended = chunk === undefined;
          // The last event often lacks its blank line.
          feed(chunk ?? '\n\n');
        }
      } catch (error) {
        failure = error as PatchbayError;
      }
      if (output) controller.enqueue(Buffer.from(output));
      output = '';
      if (!ended && !failure) return;
      controller.close();
      reading.onEnd?.(failure);
      // The SDK resumes a stream whose events had ids.
      const isFinal = failure?.code === 'not_mcp' || failure?.code === 'too_large';
      if (answered || (resumable && !isFinal)) return;
      events.lost(requestId, failure ?? brokenReply(response, 'ended its reply without an answer'));
    },
    cancel: () => void rest.return().catch(ignore),
  });
}

/** The reply to a GET, which may stay silent for as long as it likes. */
export async function readStream(reading: Reading): Promise<Response> {
  const { response } = reading;
  if (/event-stream/i.test(response.headers.get('content-type') ?? '')) {
    return cleanReply(relayEvents('', textOf(reading), reading), 'text/event-stream', response);
  }
  const reply = await readReply(reading);
  if (reply.status === 202 || reply.headers.get('content-type') === 'application/json') {
    throw notMcp(response, 'no event stream');
  }
  return reply;
}

/** Reads just enough of a body to tell what it is. */
async function sniff(chunks: AsyncGenerator<string, void>): Promise<string> {
  let text = '';
  while (text.length < SNIFFED_CHARS && !EVENT_STREAM.test(text)) {
    const chunk = await chunks.next();
    if (chunk.done) break;
    text = (text + chunk.value).trimStart();
  }
  return text;
}

/** The reply to a request: JSON, an event stream, or nothing. */
export async function readReply(reading: Reading): Promise<Response> {
  const { response, events } = reading;
  const label = response.headers.get('content-type') ?? '';
  const chunks = textOf(reading);
  let text = await sniff(chunks);
  if (!text && response.status !== 200) return accepted();
  const isStream = EVENT_STREAM.test(text) || (/event-stream/i.test(label) && !/^[{[<]/.test(text));
  if (!isStream && !/^[{[]/.test(text)) {
    await chunks.return();
    throw notMcp(response, describeText(text));
  }
  const type = isStream ? 'text/event-stream' : 'application/json';
  if (!label.toLowerCase().startsWith(type)) {
    events.warn({
      code: 'wrong_content_type',
      message: `The server does not label ${type} as such. Stricter clients will fail.`,
    });
  }
  if (isStream) return readEvents(text, chunks, reading);
  for await (const chunk of chunks) text += chunk;
  return cleanReply(toJsonBatch(text, reading), type, response);
}

/** A whole event that holds one result, as the official servers write it, and nothing else. */
const LONE_RESULT = /^(?:event: message\n)?data: (\{[^\n]*)\n\n$/;

/**
 * Most streams are one answer and their end. The SDK gets such a one as JSON, since the chain of
 * streams that it would build costs a sixth of a call.
 */
async function readEvents(
  start: string,
  rest: AsyncGenerator<string, void>,
  reading: Reading,
): Promise<Response> {
  const { response, requestId } = reading;
  const data = hasArrived(response) ? LONE_RESULT.exec(start)?.[1] : undefined;
  const more = data === undefined ? '' : ((await rest.next()).value ?? '');
  const [only] = data !== undefined && !more ? messagesIn(data, reading, false) : [];
  if (only && only.message.method === undefined && only.message.id === requestId) {
    return cleanReply(only.json, 'application/json', response);
  }
  return cleanReply(relayEvents(start + more, rest, reading), 'text/event-stream', response);
}

/** The messages of a whole JSON body, as one JSON array. */
function toJsonBatch(text: string, reading: Reading): string {
  let messages = messagesIn(text, reading, true);
  // Some servers put one message on each line.
  if (messages.length === 0) {
    messages = text.split('\n', MOST_LINES).flatMap((line) => messagesIn(line, reading, false));
  }
  if (messages.length > 0) return `[${messages.map(({ json }) => json).join()}]`;
  if (parseJsonOr(text) !== undefined || !text.includes('"jsonrpc"')) {
    throw notMcp(reading.response, 'something other than JSON-RPC');
  }
  throw brokenReply(reading.response, 'sent JSON that is malformed or cut short');
}
