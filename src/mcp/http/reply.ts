import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { ignore } from '../../system/async.js';
import { PatchbayError } from '../../system/errors.js';
import { showUrl } from '../../system/fetch.js';
import { type JsonObject, parseJsonOr } from '../../system/json.js';
import type { ChannelEvents } from '../channel.js';
import { CHECK_THE_URL } from '../diagnose.js';
import { LOOSE_JSON_RPC, toMessage } from '../json-rpc-repair.js';

/** Reads successful HTTP replies by what they hold, whatever they are labelled, and hands the SDK a clean version. */
export interface Reading {
  response: Response;
  events: ChannelEvents;
  /** The id of the request that this reply must answer. */
  requestId?: unknown;
  /** Called for the `endpoint` event of the SSE transport. */
  onEndpoint(endpoint: string): void;
  /** Called when an event stream ends. */
  onEnd?(error?: PatchbayError): void;
}

const EVENT_STREAM = /^(:|(data|event|id|retry):)/;
const typed = (
  body: ConstructorParameters<typeof Response>[0],
  type: string,
  { headers }: Response,
): Response =>
  new Response(body, {
    headers: [...[...headers].filter(([name]) => name.startsWith('mcp-')), ['content-type', type]],
  });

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

async function* textOf(response: Response, events: ChannelEvents): AsyncGenerator<string, void> {
  const decoder = new TextDecoder();
  for await (const bytes of response.body ?? []) {
    events.received(bytes.length);
    yield decoder.decode(bytes, { stream: true });
  }
}

/** The start of a reply, for an error message. */
export async function startOf(response: Response): Promise<string> {
  let text = '';
  const decoder = new TextDecoder();
  try {
    for await (const bytes of response.body ?? []) {
      text += decoder.decode(bytes, { stream: true });
      if (text.length > 16_384) break;
    }
  } catch {
    // The status says enough.
  }
  return text;
}

/** Each message in `text`, as strict JSON-RPC. Well-formed text is passed on as it is, since it may be huge. */
function messagesIn(
  text: string,
  { events, requestId }: Reading,
  alone: boolean,
): { message: JsonObject; json: string }[] {
  const parsed = parseJsonOr(text);
  return [parsed].flat().flatMap((value) => {
    const message =
      toMessage(value, alone && value === parsed ? requestId : undefined) ??
      toMessage(value, requestId);
    if (message && message !== value && !message.error) events.warn(LOOSE_JSON_RPC);
    return message ? [{ message, json: message === parsed ? text : JSON.stringify(message) }] : [];
  });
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
    answered ||= messages.some(
      ({ message }) => message.method === undefined && message.id === requestId,
    );
    output +=
      messages.map(({ json }) => `data: ${json.replaceAll('\n', ' ')}\n\n`).join('') ||
      (id ? 'data:\n\n' : '');
  }
  const parser = createParser({ onEvent: relay, onRetry: (ms) => (output += `retry: ${ms}\n\n`) });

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
          parser.feed(chunk ?? '\n\n');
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
      if (answered || (resumable && failure?.code !== 'not_mcp')) return;
      const hint = "Check the server's logs, or tell whoever runs it.";
      events.lost(
        requestId,
        failure ??
          new PatchbayError(
            'protocol',
            `${showUrl(response.url)} ended its reply without an answer.`,
            { hint },
          ),
      );
    },
    cancel: () => void rest.return().catch(ignore),
  });
}

/** The reply to a GET, which may stay silent for as long as it likes. */
export async function readStream(reading: Reading): Promise<Response> {
  const { response, events } = reading;
  if (/event-stream/i.test(response.headers.get('content-type') ?? '')) {
    return typed(relayEvents('', textOf(response, events), reading), 'text/event-stream', response);
  }
  const reply = await readReply(reading);
  if (reply.status === 202 || reply.headers.get('content-type') === 'application/json')
    throw notMcp(response, 'no event stream');
  return reply;
}

/** The reply to a request: JSON, an event stream, or nothing. */
export async function readReply(reading: Reading): Promise<Response> {
  const { response, events } = reading;
  const label = response.headers.get('content-type') ?? '';
  const chunks = textOf(response, events);
  let text = '';
  for (let done = false; !done && text.length < 6 && !EVENT_STREAM.test(text); ) {
    const chunk = await chunks.next();
    text = (text + (chunk.value ?? '')).trimStart();
    done = chunk.done === true;
  }
  if (!text && response.status !== 200) return accepted();
  const isStream = EVENT_STREAM.test(text) || (/event-stream/i.test(label) && !/^[{[<]/.test(text));
  if (!isStream && !/^[{[]/.test(text)) {
    await chunks.return();
    throw notMcp(
      response,
      !text ? 'an empty reply' : text.startsWith('<') ? 'a web page' : 'plain text',
    );
  }
  const type = isStream ? 'text/event-stream' : 'application/json';
  if (!label.toLowerCase().startsWith(type)) {
    events.warn({
      code: 'wrong_content_type',
      message: `The server does not label ${type} as such. Stricter clients will fail.`,
    });
  }
  if (isStream) return typed(relayEvents(text, chunks, reading), type, response);
  for await (const chunk of chunks) text += chunk;
  let messages = messagesIn(text, reading, true);
  // Some servers put one message on each line.
  if (messages.length === 0)
    messages = text.split('\n', 1000).flatMap((line) => messagesIn(line, reading, false));
  if (messages.length > 0)
    return typed(`[${messages.map(({ json }) => json).join()}]`, type, response);
  if (parseJsonOr(text) !== undefined || !text.includes('"jsonrpc"'))
    throw notMcp(response, 'something other than JSON-RPC');
  const hint = "Check the server's logs, or tell whoever runs it.";
  throw new PatchbayError(
    'protocol',
    `${showUrl(response.url)} sent JSON that is malformed or cut short.`,
    { hint },
  );
}
