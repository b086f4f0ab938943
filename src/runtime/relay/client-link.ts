// JSON-RPC with the client of `run`, in the revision that it speaks.

import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type JSONRPCMessage,
  LOG_LEVEL_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  ProtocolError,
  SUBSCRIPTION_ID_META_KEY,
  type Transport,
} from '@modelcontextprotocol/client';
import { notOffered } from '../../mcp/client-side.js';
import { UNSUPPORTED_VERSION } from '../../mcp/handshake.js';
import { fromWire, MODERN_VERSION, toWire } from '../../mcp/peer.js';
import { listOf } from '../../schemas/walk.js';
import { randomId } from '../../store/records.js';
import { ignore, unlessAborted } from '../../system/async.js';
import type { JsonObject } from '../../system/json.js';
import { compact, isObject, own } from '../../system/json.js';
import type { CallProgress } from '../exchange.js';
import { ownMeta } from '../request.js';

export type AskClient = (
  method: string,
  params: JsonObject,
  signal?: AbortSignal,
) => Promise<JsonObject>;

/** What a client says of itself. */
export interface Hello {
  modern: boolean;
  capabilities: JsonObject;
  info?: JsonObject;
}

export interface Incoming extends Hello {
  method: string;
  params: JsonObject;
  signal: AbortSignal;
  ask: AskClient;
  /** Set if the client wants to hear of it. */
  onProgress?(progress: CallProgress): void;
}

export interface Handlers {
  request(incoming: Incoming): Promise<JsonObject>;
  notification(method: string, params: JsonObject): void;
}

export interface ClientLink {
  /** Outside any request of the client's. */
  ask: AskClient;
  notify(method: string, params?: JsonObject): void;
}

/**
 * In 2026-07-28 a question ends the client's request, and the answer comes with a new one. A flight
 * is a request that lives on in between, so that the server is not called twice.
 */
interface Flight {
  abort: AbortController;
  /** The client's request that carries it now, if one does. */
  leg?: { id: unknown; progressToken: unknown };
  /** Replies that no request has carried yet. */
  replies: JsonObject[];
}

const PATIENCE_MS = 30 * 60_000;
const CACHEABLE =
  /^((tools|prompts|resources|resources.templates).list|resources.read|server.discover)$/;
const FILTERS: Record<string, string> = {
  'notifications/tools/list_changed': 'toolsListChanged',
  'notifications/prompts/list_changed': 'promptsListChanged',
  'notifications/resources/list_changed': 'resourcesListChanged',
};

/** A result with the fields that the client's revision has, and no others. */
function inRevision(method: string, given: JsonObject, modern: boolean): JsonObject {
  const { resultType = 'complete', ttlMs = 0, cacheScope = 'private', ...result } = given;
  const _meta = ownMeta(given);
  if (!modern)
    return compact({ ...result, _meta, ttlMs: 'taskId' in given ? given.ttlMs : undefined });
  const cache = CACHEABLE.test(method) && resultType === 'complete' ? { ttlMs, cacheScope } : {};
  return compact({ ...given, resultType, ...cache });
}

export function linkClient(transport: Transport, handlers: Handlers): ClientLink {
  let hello: Hello = { modern: false, capabilities: {} };
  let lastId = 0;
  let markReady: () => void = ignore;
  const ready = new Promise<void>((resolve) => {
    markReady = resolve;
  });
  /** By the id of the client's request. */
  const flights = new Map<unknown, Flight>();
  /** Our requests, by their id or key. */
  const asked = new Map<unknown, { flight?: Flight; settle(reply: JsonObject): void }>();
  const subscriptions = new Map<unknown, JsonObject>();
  /** The client's requests that want log messages. */
  const logging = new Set<unknown>();

  function send(message: JsonObject): void {
    transport.send({ jsonrpc: '2.0', ...message } as JSONRPCMessage).catch(ignore);
  }

  function reply(flight: Flight, message?: JsonObject): void {
    if (message) flight.replies.push(message);
    const { leg } = flight;
    if (!leg || flight.replies.length === 0) return;
    flight.leg = undefined;
    flights.delete(leg.id);
    logging.delete(leg.id);
    send({ id: leg.id, ...flight.replies.shift() });
  }

  function waitFor(
    key: unknown,
    signal: AbortSignal | undefined,
    flight?: Flight,
  ): Promise<JsonObject> {
    const waiting = new Promise<JsonObject>((resolve, reject) => {
      const settle = ({ result, error }: JsonObject): void =>
        isObject(result) ? resolve(result) : reject(fromWire(error));
      asked.set(key, { flight, settle });
    });
    // A flight keeps its key, so that a late answer still finds it.
    return unlessAborted(waiting, signal).finally(() => flight || asked.delete(key));
  }

  const askOlder: AskClient = async (method, params, signal) => {
    await ready;
    const id = ++lastId;
    send({ id, method, params });
    return waitFor(id, signal).catch((error) => {
      if (signal?.aborted) send({ method: 'notifications/cancelled', params: { requestId: id } });
      throw error;
    });
  };

  function askWithin(flight: Flight): AskClient {
    return (method, params, signal) => {
      const key = randomId('ask_');
      setTimeout(() => asked.delete(key) && flight.abort.abort(), PATIENCE_MS).unref();
      const inputRequests = { [key]: { method, params } };
      reply(flight, { result: { resultType: 'input_required', inputRequests } });
      return waitFor(key, signal ?? flight.abort.signal, flight);
    };
  }

  /** Goes on with the flight that this request's answers belong to. */
  function resume(leg: Flight['leg'], responses: unknown): boolean {
    const key = Object.keys(responses ?? {}).find((each) => asked.has(each));
    const { flight, settle } = asked.get(key) ?? {};
    if (!flight || !leg) return false;
    asked.delete(key);
    flight.leg = leg;
    flights.set(leg.id, flight);
    settle?.({ result: own(responses, String(key)) });
    reply(flight);
    return true;
  }

  function forUris(
    method: string,
    filter: JsonObject,
    base: Omit<Incoming, 'method' | 'params'>,
  ): Promise<unknown> {
    const uris = listOf(filter.resourceSubscriptions);
    return Promise.all(
      uris.map((uri) => handlers.request({ ...base, method, params: { uri } }).catch(ignore)),
    );
  }

  async function listen(id: unknown, filter: JsonObject, incoming: Incoming): Promise<void> {
    subscriptions.set(id, filter);
    const params = { notifications: filter, _meta: { [SUBSCRIPTION_ID_META_KEY]: id } };
    send({ method: 'notifications/subscriptions/acknowledged', params });
    const lasting = { ...incoming, signal: new AbortController().signal };
    await forUris('resources/subscribe', filter, lasting);
    await unlessAborted(new Promise(ignore), incoming.signal).catch(ignore);
    subscriptions.delete(id);
    await forUris('resources/unsubscribe', filter, lasting);
  }

  function helloIn(method: string, params: JsonObject): Hello {
    const { _meta } = params;
    const version = own(_meta, PROTOCOL_VERSION_META_KEY);
    if (version !== undefined && version !== MODERN_VERSION) {
      const data = { supported: [MODERN_VERSION], requested: version };
      throw new ProtocolError(UNSUPPORTED_VERSION, 'Unsupported protocol version', data);
    }
    if (!version && method !== 'initialize') return hello;
    const capabilities = version ? own(_meta, CLIENT_CAPABILITIES_META_KEY) : params.capabilities;
    const info = version ? own(_meta, CLIENT_INFO_META_KEY) : params.clientInfo;
    return {
      modern: Boolean(version),
      capabilities: isObject(capabilities) ? capabilities : {},
      info: isObject(info) ? info : undefined,
    };
  }

  async function handle(
    flight: Flight,
    method: string,
    given: JsonObject,
  ): Promise<JsonObject | undefined> {
    hello = helloIn(method, given);
    const { modern } = hello;
    const { id, progressToken } = flight.leg ?? {};
    const { inputResponses, requestState: _, ...rest } = given;
    // An answer that we did not ask for is no answer to what the server may ask now.
    const params: JsonObject = compact({
      ...rest,
      _meta: ownMeta(given),
      inputResponses: method === 'tasks/update' ? inputResponses : undefined,
    });
    function onProgress(progress: CallProgress): void {
      const token = flight.leg?.progressToken;
      if (token !== undefined)
        send({ method: 'notifications/progress', params: { ...progress, progressToken: token } });
    }
    const incoming: Incoming = {
      ...hello,
      method,
      params,
      signal: flight.abort.signal,
      ask: modern ? askWithin(flight) : askOlder,
      onProgress: progressToken === undefined ? undefined : onProgress,
    };
    if (modern && method === 'subscriptions/listen') {
      return void (await listen(id, (params.notifications ?? {}) as JsonObject, incoming));
    }
    return inRevision(method, await handlers.request(incoming), modern);
  }

  function notice(method: string, params: JsonObject): void {
    if (method === 'notifications/initialized') markReady();
    else if (method !== 'notifications/cancelled') handlers.notification(method, params);
    else {
      flights.get(params.requestId)?.abort.abort();
      flights.delete(params.requestId);
      logging.delete(params.requestId);
    }
  }

  function receive({ id, method, params = {}, ...outcome }: JsonObject): void {
    if (typeof method !== 'string') {
      if (!asked.get(id)?.flight) asked.get(id)?.settle(outcome);
    } else if (id === undefined) notice(method, params as JsonObject);
    else serve(id, method, params as JsonObject);
  }

  function serve(id: unknown, method: string, given: JsonObject): void {
    const leg = { id, progressToken: own(given._meta, 'progressToken') };
    if (own(given._meta, LOG_LEVEL_META_KEY)) logging.add(id);
    if (resume(leg, given.inputResponses)) return;
    const flight: Flight = { abort: new AbortController(), leg, replies: [] };
    flights.set(id, flight);
    const finish = (message: JsonObject): unknown =>
      flight.abort.signal.aborted || reply(flight, message);
    handle(flight, method, given).then(
      (result) => finish({ result }),
      (error) => finish({ error: toWire(error) }),
    );
  }

  function notify(method: string, params: JsonObject = {}): void {
    if (!hello.modern) return void ready.then(() => send({ method, params }));
    if (method === 'notifications/message' && logging.size > 0) send({ method, params });
    for (const [id, filter] of subscriptions) {
      const isUpdate = method === 'notifications/resources/updated';
      const isWanted = isUpdate
        ? listOf(filter.resourceSubscriptions).includes(params.uri)
        : filter[FILTERS[method] ?? ''];
      const _meta = { ...ownMeta(params), [SUBSCRIPTION_ID_META_KEY]: id };
      if (isWanted) send({ method, params: { ...params, _meta } });
    }
  }

  transport.onmessage = (message) => receive(message as JsonObject);
  void transport.start();
  return {
    // In 2026-07-28 a client can be asked only within one of its requests.
    ask: (method, ...rest) =>
      hello.modern ? Promise.reject(notOffered(method)) : askOlder(method, ...rest),
    notify,
  };
}
