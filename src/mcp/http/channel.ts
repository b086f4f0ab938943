import { SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { OAUTH } from '../../config/credential-kinds.js';
import { offersOAuth } from '../../credentials/oauth/discovery.js';
import { ignore, withEitherSignal, within } from '../../system/async.js';
import { PatchbayError } from '../../system/errors.js';
import { unwrapNumbers } from '../../system/exact-json.js';
import { createHttp, type Fetch, showUrl, wasResent } from '../../system/fetch.js';
import { own, parseJsonOr } from '../../system/json.js';
import { redactPart } from '../../system/redact.js';
import { stripInvisible } from '../../system/text.js';
import type { Channel, ChannelEvents, SessionSettings } from '../channel.js';
import { CHECK_THE_URL, httpFailure } from '../diagnose.js';
import { accepted, readReply, readStream, startOf } from './reply.js';
import { asSent, createSender } from './send.js';

export type HttpTransport = 'streamableHttp' | 'sse';

const GOODBYE_MS = 1000;
const CANCELLATION_MS = 3000;
const ERROR_BODY_PATIENCE_MS = 500;
const OAUTH_DISCOVERY_MS = 3000;
const DEADLINE_MARGIN_MS = 100;
const SHOWN_URL_CHARS = 150;
// A server that keeps ending its optional stream this soon is not asked for it again.
const SHORT_STREAM_MS = 5000;
const MOST_SHORT_STREAMS = 2;

/** The `cause` of the failure when a POST is answered as only an SSE server would. */
export const SPEAKS_SSE = Symbol('the server announced an SSE endpoint');

/**
 * The SDK's transport, on a `fetch` that adds the credential, explains failures and tidies replies.
 */
export function openHttpChannel(
  url: string,
  kind: HttpTransport,
  settings: SessionSettings,
  events: ChannelEvents,
): Channel {
  const root = new URL(url);
  const { limits } = settings;
  // Bytes are counted as they are read, since one stream may carry any number of messages.
  const http = createHttp(root, {
    network: settings.network,
    denies: settings.policy.deniesUrl,
    limits: { ...limits, replyBytes: Infinity },
  });
  const send = createSender(root, http, settings, events);
  /** The tool calls over SSE whose POST still waits, by id. */
  const sseCalls = new Map<unknown, AbortController>();
  let location = url;
  let movedMessagesUrl: string | undefined;
  const sessionIds = new Set<string>();
  let version: string | null = null;
  let shortStreams = 0;
  let announced = false;
  let moved = false;

  /** Remembers where a redirect led, so that later requests go straight there. */
  async function sendToEndpoint(init: RequestInit, repeatable: boolean): Promise<Response> {
    const response = await send(location, init, repeatable);
    const { username, password } = root;
    moved ||= response.ok && wasResent(response);
    if (response.ok && response.url !== asSent(location).href) {
      location = Object.assign(new URL(response.url), { username, password }).href;
    }
    return response;
  }

  /** Remembers a redirect of the SSE transport's messages that a tool call would not follow. */
  async function sendMessage(
    target: string | URL,
    init: RequestInit,
    repeatable: boolean,
  ): Promise<Response> {
    if (kind !== 'sse') return sendToEndpoint(init, repeatable);
    const response = await send(movedMessagesUrl ?? target, init, repeatable);
    if (response.ok && wasResent(response)) movedMessagesUrl = response.url;
    return response;
  }

  /**
   * The SDK's SSE transport cannot abort a single request, so a server that answers the POST only
   * when the tool has finished would keep its socket.
   */
  function sendSseCall(id: unknown, target: string | URL, init: RequestInit): Promise<Response> {
    const call = new AbortController();
    sseCalls.set(id, call);
    const posting = withEitherSignal([init.signal ?? undefined, call.signal], (signal) =>
      sendMessage(target, { ...init, signal }, false),
    );
    return posting.finally(() => sseCalls.delete(id));
  }

  /** Leaves no socket behind, even when the server is too stuck to answer this either. */
  async function sendCancellation(target: string | URL, init: RequestInit): Promise<Response> {
    const headers = new Headers(init.headers);
    headers.set('connection', 'close');
    const patience = new AbortController();
    const sending = sendMessage(target, { ...init, headers, signal: patience.signal }, true);
    await within(sending.then(startOf), CANCELLATION_MS).finally(() => patience.abort());
    return accepted();
  }

  async function failure(response: Response): Promise<PatchbayError> {
    const { text = '', isCut } = (await within(startOf(response), ERROR_BODY_PATIENCE_MS)) ?? {};
    // A cut may fall inside a secret. JSON that parses has lost nothing.
    const isPart = isCut && parseJsonOr(text) === undefined;
    const body = isPart ? redactPart(stripInvisible(text), settings.access.secrets, 'end') : text;
    return httpFailure(response, body, settings);
  }

  function endpointNotFound(endpoint: string | URL): PatchbayError {
    const shown = settings.clean(showUrl(endpoint), SHOWN_URL_CHARS);
    const message = `${showUrl(location)} announces ${shown} for messages, which gives HTTP 404.`;
    const prefix = root.pathname.slice(0, root.pathname.lastIndexOf('/'));
    const hint =
      `A proxy in front of it probably adds a path prefix${prefix && ` (${prefix})`} ` +
      'that the server must be told of.';
    return new PatchbayError('not_found', message, { status: 404, hint });
  }

  async function post(target: string | URL, init: RequestInit): Promise<Response> {
    const message = parseJsonOr(String(init.body));
    const method = own(message, 'method');
    const requestId = method === undefined ? undefined : own(message, 'id');
    if (method === 'notifications/cancelled') {
      sseCalls.get(own(own(message, 'params'), 'requestId'))?.abort();
      return sendCancellation(target, init);
    }
    const isCall = method === 'tools/call';
    const response = await (isCall && kind === 'sse'
      ? sendSseCall(requestId, target, init)
      : sendMessage(target, init, !isCall));
    const sessionId = response.headers.get('mcp-session-id');
    // Some servers open a session for the probe too.
    if (sessionId && (method === 'initialize' || method === 'server/discover')) {
      sessionIds.add(sessionId);
    }
    if (requestId === undefined || (kind === 'sse' && response.ok)) {
      void startOf(response);
      const message =
        `The server refuses a notification with HTTP ${response.status}. ` +
        'Stricter clients will fail.';
      if (!response.ok) events.warn({ code: 'notification_refused', message });
      return accepted();
    }
    if (kind === 'sse' && response.status === 404) throw endpointNotFound(target);
    if (!response.ok) throw await failure(response);
    const onEndpoint = (): never => {
      throw new PatchbayError('not_mcp', `${showUrl(location)} answers like an SSE server.`, {
        hint: CHECK_THE_URL,
        cause: SPEAKS_SSE,
      });
    };
    return readReply({ response, events, limits, requestId, onEndpoint });
  }

  /** Streamable HTTP's GET is optional, so any trouble with it only means that there is none. */
  async function optionalStream(init: RequestInit): Promise<Response> {
    const none = new Response(null, { status: 405 });
    const resuming = new Headers(init.headers).has('last-event-id');
    if (!resuming && shortStreams >= MOST_SHORT_STREAMS) return none;
    const response = await send(location, init, false).catch(ignore);
    if (!response?.ok || !/event-stream/i.test(response.headers.get('content-type') ?? '')) {
      await response?.body?.cancel().catch(ignore);
      return none;
    }
    const openedAt = Date.now();
    const onEnd = (): void => {
      shortStreams = Date.now() - openedAt < SHORT_STREAM_MS ? shortStreams + 1 : 0;
    };
    return readStream({ response, events, limits, onEndpoint: ignore, onEnd });
  }

  function streamEnded(): PatchbayError {
    const ended = `${showUrl(location)} ended its event stream`;
    if (announced) return new PatchbayError('unreachable', `${ended}.`, { hint: 'Try again.' });
    const message = `${ended} without naming an endpoint.`;
    return new PatchbayError('not_mcp', message, { hint: CHECK_THE_URL });
  }

  /** The SSE transport's GET is the session itself. */
  async function sessionStream(init: RequestInit): Promise<Response> {
    const response = await sendToEndpoint(init, true);
    if (!response.ok) throw await failure(response);
    return readStream({
      response,
      events,
      limits,
      onEndpoint(endpoint) {
        announced = true;
        const target = URL.canParse(endpoint, location) ? new URL(endpoint, location) : undefined;
        if (target?.origin === root.origin) return;
        const where = showUrl(location);
        const message = `${where} announces an endpoint on another origin, which is refused.`;
        const hint = 'The server must announce a path, or its public address.';
        throw new PatchbayError('protocol', message, { hint });
      },
      onEnd: (error) => events.broken(error ?? streamEnded()),
    });
  }

  const fetch: Fetch = async (target, init = {}) => {
    version = new Headers(init.headers).get('mcp-protocol-version') ?? version;
    if (init.method === 'POST')
      return post(target, { ...init, body: unwrapNumbers(String(init.body)) });
    if (kind === 'streamableHttp') return optionalStream(init);
    // EventSource would reduce our error to its text.
    return sessionStream(init).catch((error) => {
      events.broken(error);
      throw error;
    });
  };

  const options = { fetch, redirectPolicy: 'follow' } as const;
  const transport =
    kind === 'sse'
      ? new SSEClientTransport(root, options)
      : new StreamableHTTPClientTransport(root, options);
  return {
    transport,
    location: () => ({ url: location, moved }),
    async explain(error, during) {
      if (error.code !== 'auth_required' || !(error.cause instanceof Response)) return error;
      // The deadline is that of connecting, which may be long past at a call.
      const patienceMs = Math.min(
        OAUTH_DISCOVERY_MS,
        during === 'call' ? Infinity : settings.deadline.remainingMs() - DEADLINE_MARGIN_MS,
      );
      if (!(await within(offersOAuth(http, root, error.cause), patienceMs))) return error;
      const why = `It offers OAuth.${during === 'call' ? " The login must become the server's credential." : ''}`;
      return new PatchbayError(error.code, error.message, {
        ...error.details,
        next: { do: 'addCredential', why, type: OAUTH, url: settings.clean(showUrl(root.href)) },
        credentialType: OAUTH,
      });
    },
    async close() {
      await transport.close();
      for (const sessionId of sessionIds) {
        const headers = {
          'mcp-session-id': sessionId,
          ...(version && { 'mcp-protocol-version': version }),
        };
        await within(
          send(location, { method: 'DELETE', headers }, true).then(startOf),
          GOODBYE_MS,
        ).catch(ignore);
      }
      await http.close();
    },
  };
}
