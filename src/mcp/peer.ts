import { setTimeout as sleep } from 'node:timers/promises';
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  INTERNAL_ERROR,
  type JSONRPCMessage,
  LOG_LEVEL_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  ProtocolError,
  type Transport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { ignore, manyListeners, unlessAborted } from '../system/async.js';
import { PatchbayError, type Warning } from '../system/errors.js';
import { compact, type JsonObject, own } from '../system/json.js';
import { overLimit } from '../system/limits.js';
import { PRODUCT } from '../system/version.js';
import type { Channel, OpenChannel, SessionSettings } from './channel.js';

export const MODERN_VERSION = '2026-07-28';
/** A server applies its roots some time after it has them, and refuses a call that comes first. */
const APPLYING_ROOTS_MS = 100;

/** What a server says of itself in the handshake. */
export interface Greeting {
  capabilities: JsonObject;
  serverInfo?: JsonObject;
  instructions?: string;
}

export interface RequestOptions {
  /** Default: the revision that was agreed on. */
  modern?: boolean;
  signal?: AbortSignal;
  headers?: Record<string, string>;
  onProgress?(progress: JsonObject): void;
  /** Given back with each request of the server that belongs to this one. */
  owner?: unknown;
}

interface Waiting extends RequestOptions {
  resolve(result: JsonObject): void;
  reject(error: unknown): void;
}

/**
 * JSON-RPC with one server, over a channel. The SDK's client is not used, since it rejects a
 * whole reply for one fault, and drops the fields that it does not know.
 */
export class Peer {
  readonly warnings: Warning[] = [];
  greeting: Greeting = { capabilities: {} };
  /** The revision that is spoken, and the one that the server named. */
  version = '';
  serverVersion?: string;
  /** While connecting, the size limit is also for all replies together. */
  live = false;
  /** Set when the server says that a list changed, and cleared when it is read again. */
  listChanged = false;
  logLevel?: string;
  /** While the server waits for its roots or applies them. */
  takingRoots?: Promise<unknown>;

  readonly #settings: SessionSettings;
  readonly #broken = manyListeners();
  readonly #waiting = new Map<unknown, Waiting>();
  /** The server's requests that we have not answered yet. */
  readonly #asked = new Map<unknown, AbortController>();
  readonly #owners = new Map<unknown, unknown>();
  #channel?: Promise<Channel>;
  #transport?: Transport;
  #nextId = 1;
  #bytes = 0;
  #ending?: Promise<void>;

  constructor(settings: SessionSettings) {
    this.#settings = settings;
    this.logLevel = settings.client.logLevel;
  }

  /** Aborts, with the cause, once no more messages can be carried. */
  get broken(): AbortSignal {
    return this.#broken.signal;
  }

  get modern(): boolean {
    return this.version === MODERN_VERSION;
  }

  get hasSession(): boolean {
    return this.#transport?.sessionId !== undefined;
  }

  /** Keeps every warning about a tool, and the first of each code otherwise. */
  warn(warning: Warning): void {
    if (warning.tool || !this.warnings.some(({ code }) => code === warning.code)) {
      this.warnings.push(warning);
    }
  }

  async open(openChannel: OpenChannel): Promise<Channel> {
    this.#channel = Promise.resolve(
      openChannel({
        warn: (warning) => this.warn(warning),
        broken: (error) => this.#break(error),
        lost: (id, error) => this.#waiting.get(id)?.reject(error),
        received: (bytes) => this.#countBytes(bytes),
        related: (theirs, ours) => this.#owners.set(theirs, this.#waiting.get(ours)?.owner),
      }),
    );
    const channel = await this.#channel;
    this.broken.throwIfAborted();
    this.#transport = channel.transport;
    channel.transport.onmessage = (message) => this.#receive(message as JsonObject);
    await unlessAborted(channel.transport.start(), this.broken);
    return channel;
  }

  /** Ends the handshake. */
  agreeOn(version: string, greeting: Greeting): void {
    this.version = version;
    this.greeting = greeting;
    this.#transport?.setProtocolVersion?.(this.serverVersion ?? version);
  }

  /** Gives the result unchecked. */
  request(method: string, params: JsonObject, options: RequestOptions = {}): Promise<JsonObject> {
    const { modern = this.modern, signal, headers, onProgress } = options;
    const id = this.#nextId++;
    const meta = { ...(modern && this.#envelope()), ...(onProgress && { progressToken: id }) };
    // A server never answers a cancelled request, so its socket has to be freed.
    const socket = signal && this.#transport?.hasPerRequestStream && new AbortController();
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const settling =
        <T>(settle: (value: T) => void) =>
        (value: T): void => {
          this.#waiting.delete(id);
          signal?.removeEventListener('abort', cancel);
          settle(value);
        };
      const fail = settling(reject);
      const cancel = (): void => {
        fail(signal?.reason);
        if (socket) socket.abort();
        if (socket && modern) return;
        this.notify('notifications/cancelled', { requestId: id }).catch(ignore);
      };
      signal?.addEventListener('abort', cancel);
      this.#waiting.set(id, { ...options, resolve: settling(resolve), reject: fail });
      const message = { id, method, params: withMeta(params, meta) };
      this.#send(message, {
        headers,
        requestSignal: socket ? socket.signal : undefined,
        onRequestStreamEnd: () => this.#waiting.has(id) && fail(streamEnded()),
      }).catch(fail);
    });
  }

  notify(method: string, params?: JsonObject): Promise<void> {
    const whole = this.modern ? withMeta(params ?? {}, this.#envelope()) : params;
    return this.#send(compact({ method, params: whole }));
  }

  /** Closes the channel. Safe at any moment and more than once. */
  end(): Promise<void> {
    this.#break(new PatchbayError('unreachable', 'The connection was closed.'));
    this.#ending ??= Promise.resolve(this.#channel)
      .then((channel) => channel?.close())
      .catch(ignore);
    return this.#ending;
  }

  async explain(error: PatchbayError, during?: 'call'): Promise<PatchbayError> {
    const channel = await this.#channel?.catch(ignore);
    return (await channel?.explain?.(error, during)) ?? error;
  }

  #envelope(): JsonObject {
    const { capabilities, info = PRODUCT } = this.#settings.client;
    return compact({
      [PROTOCOL_VERSION_META_KEY]: MODERN_VERSION,
      [CLIENT_INFO_META_KEY]: info,
      [CLIENT_CAPABILITIES_META_KEY]: capabilities,
      [LOG_LEVEL_META_KEY]: this.logLevel,
    });
  }

  async #send(message: JsonObject, options?: TransportSendOptions): Promise<void> {
    this.broken.throwIfAborted();
    await this.#transport?.send({ jsonrpc: '2.0', ...message } as JSONRPCMessage, options);
  }

  #countBytes(bytes: number): void {
    this.#bytes += bytes;
    if (this.live || this.#bytes <= this.#settings.limits.replyBytes) return;
    this.#break(overLimit("The size of the server's replies", 'replyBytes', this.#settings.limits));
    throw this.broken.reason;
  }

  #break(error: PatchbayError): void {
    this.#broken.abort(error);
    for (const { reject } of this.#waiting.values()) reject(this.broken.reason);
    for (const asked of this.#asked.values()) asked.abort(this.broken.reason);
  }

  #receive({ id, method, params = {}, result, error }: JsonObject): void {
    if (this.broken.aborted) return;
    if (typeof method !== 'string') {
      if (error) this.#waiting.get(id)?.reject(fromWire(error));
      else this.#waiting.get(id)?.resolve(result as JsonObject);
    } else if (id === undefined) this.#notice(method, params as JsonObject);
    else this.#answer(id, method, params as JsonObject);
  }

  #notice(method: string, params: JsonObject): void {
    if (method === 'notifications/progress') {
      this.#waiting.get(Number(params.progressToken))?.onProgress?.(params);
    } else if (method === 'notifications/cancelled') this.#asked.get(params.requestId)?.abort();
    else {
      this.listChanged ||= /^notifications.(tools|prompts).list_changed$/.test(method);
      this.#settings.client.notice(method, params);
    }
  }

  #answer(id: unknown, method: string, params: JsonObject): void {
    const asked = new AbortController();
    const asking = { signal: asked.signal, owner: this.#owners.get(id) };
    this.#owners.delete(id);
    this.#asked.set(id, asked);
    const answering =
      method === 'ping'
        ? Promise.resolve({})
        : this.#settings.client.answer(method, params, asking);
    const sending = answering
      .then(
        (result) => ({ result }),
        (error) => ({ error: toWire(error) }),
      )
      .then((reply) => (asked.signal.aborted ? undefined : this.#send({ id, ...reply })))
      .catch(ignore)
      .finally(() => this.#asked.delete(id));
    if (method !== 'roots/list') return;
    this.takingRoots = sending.then(async () => {
      await sleep(APPLYING_ROOTS_MS, undefined, { signal: this.broken }).catch(ignore);
      this.takingRoots = undefined;
    });
  }
}

function withMeta(params: JsonObject, meta: JsonObject): JsonObject {
  if (Object.keys(meta).length === 0) return params;
  return { ...params, _meta: { ...(params._meta as object), ...meta } };
}

function streamEnded(): PatchbayError {
  const message = 'The server ended its reply without an answer, and does not resume it.';
  return new PatchbayError('unreachable', message);
}

export function fromWire(error: unknown): ProtocolError {
  return new ProtocolError(
    Number(own(error, 'code')),
    String(own(error, 'message')),
    own(error, 'data'),
  );
}

/** Only an error of the protocol is passed on. Any other may quote what a host's code threw. */
export function toWire(error: unknown): JsonObject {
  if (!(error instanceof ProtocolError)) return { code: INTERNAL_ERROR, message: 'That failed.' };
  return compact({ code: error.code, message: error.message, data: error.data });
}
