import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type JSONRPCMessage,
  PROTOCOL_VERSION_META_KEY,
  ProtocolError,
  SUPPORTED_PROTOCOL_VERSIONS,
  type Transport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { ignore, unlessAborted, within } from '../system/async.js';
import { PatchbayError, type Warning } from '../system/errors.js';
import { isObject, type JsonObject, own } from '../system/json.js';
import { overLimit } from '../system/limits.js';
import { PRODUCT } from '../system/version.js';
import type { Channel, OpenChannel, SessionSettings } from './channel.js';

export const MODERN_VERSION = '2026-07-28';
export const OLDEST_VERSION = '2024-11-05';
const PLAUSIBLE_VERSION = /^[\w.-]{1,32}$/;
export const SERVER_ERROR = -32000;
// Far from the SDK client's ids, which count from zero.
const FIRST_OWN_ID = 1_000_000_000;

/**
 * The transport that the SDK's client is given, in front of a channel. It lets us send requests
 * whose replies the SDK would reject whole, repairs a sloppy handshake, and keeps the channel open
 * when the client gives up, so that another handshake can follow or the session can be ended
 * properly.
 */
export class SessionTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  readonly warnings: Warning[] = [];
  /** The version that the server named in its handshake. */
  serverVersion?: string;
  /** While connecting, the size limit is also for all replies together. */
  live = false;
  /** Whether the server has said that it tells of changed tools, and whether we have asked. */
  announcesChanges = false;
  /** What else the server says that it has. */
  besideTools: string[] = [];
  subscribed = false;
  /** Set when the server says that its tools changed, and cleared when they are listed again. */
  toolsChanged = false;
  readonly #settings: SessionSettings;
  readonly #broken = new AbortController();
  readonly #waiting = new Map<
    unknown,
    { resolve(result: JsonObject): void; reject(error: unknown): void }
  >();
  /** The unanswered tool calls of the older protocol, by id. */
  readonly #calls = new Map<unknown, AbortController>();
  #channel?: Promise<Channel>;
  #channelTransport?: Transport;
  #initializeId: unknown;
  #nextId = FIRST_OWN_ID;
  #bytes = 0;
  #ending?: Promise<void>;

  constructor(settings: SessionSettings) {
    this.#settings = settings;
  }

  /** Aborts, with the cause, once no more messages can be carried. */
  get broken(): AbortSignal {
    return this.#broken.signal;
  }

  get hasPerRequestStream(): boolean | undefined {
    return this.#channelTransport?.hasPerRequestStream;
  }

  get hasSession(): boolean {
    return this.#channelTransport?.sessionId !== undefined;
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
        lost: (id, error) => this.#lose(id, error),
        received: (bytes) => this.#countBytes(bytes),
      }),
    );
    const channel = await this.#channel;
    this.broken.throwIfAborted();
    this.#channelTransport = channel.transport;
    channel.transport.onmessage = (message) => this.#receive(message);
    await unlessAborted(channel.transport.start(), this.broken);
    return channel;
  }

  /** Sends a request of our own, and gives its result unchecked. */
  request(method: string, params: JsonObject, modern: boolean): Promise<JsonObject> {
    const id = this.#nextId++;
    const _meta = {
      [PROTOCOL_VERSION_META_KEY]: MODERN_VERSION,
      [CLIENT_INFO_META_KEY]: PRODUCT,
      [CLIENT_CAPABILITIES_META_KEY]: {},
    };
    const reply = new Promise<JsonObject>((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      this.send({
        jsonrpc: '2.0',
        id,
        method,
        params: modern ? { ...params, _meta } : params,
      }).catch(reject);
    });
    return unlessAborted(reply, this.broken).finally(() => this.#waiting.delete(id));
  }

  async start(): Promise<void> {}

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    this.broken.throwIfAborted();
    const method = own(message, 'method');
    if (method === 'initialize') this.#initializeId = own(message, 'id');
    const holdsSocket = method === 'tools/call' && this.hasPerRequestStream;
    if (holdsSocket && !options?.requestSignal) return this.#sendCall(message, options);
    if (method === 'notifications/cancelled') {
      const id = own(own(message, 'params'), 'requestId');
      this.#calls.get(id)?.abort();
      this.#calls.delete(id);
    }
    const sending = this.#channelTransport?.send(message, options) ?? Promise.resolve();
    // Some servers never answer the HTTP request that carries a notification.
    await (method === 'notifications/initialized'
      ? within(sending, this.#settings.deadline.remainingMs() / 3)
      : sending);
  }

  setProtocolVersion(version: string): void {
    const named = version !== MODERN_VERSION && this.serverVersion;
    this.#channelTransport?.setProtocolVersion?.(named || version);
  }

  /** Called by the SDK's client. The channel stays open until `end`. */
  async close(): Promise<void> {
    this.#detach();
  }

  /** Closes the channel. Safe at any moment and more than once. */
  end(): Promise<void> {
    this.#break(new PatchbayError('unreachable', 'The connection was closed.'));
    this.#ending ??= this.#closeChannel().catch(ignore);
    return this.#ending;
  }

  async explain(error: PatchbayError, during?: 'call'): Promise<PatchbayError> {
    const channel = await this.#channel?.catch(ignore);
    return (await channel?.explain?.(error, during)) ?? error;
  }

  /**
   * In the older protocol the SDK cancels a call only by a notification. The server then never
   * answers, so the call's request needs a signal that frees its socket.
   */
  async #sendCall(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const id = own(message, 'id');
    const call = new AbortController();
    this.#calls.set(id, call);
    try {
      await this.#channelTransport?.send(message, { ...options, requestSignal: call.signal });
    } catch (error) {
      this.#calls.delete(id);
      throw error;
    }
  }

  async #closeChannel(): Promise<void> {
    const channel = await this.#channel;
    await channel?.close();
  }

  #countBytes(bytes: number): void {
    this.#bytes += bytes;
    if (this.live || this.#bytes <= this.#settings.limits.replyBytes) return;
    this.#break(overLimit("The size of the server's replies", 'replyBytes', this.#settings.limits));
    throw this.broken.reason;
  }

  #detach(): void {
    const { onclose } = this;
    this.onclose = undefined;
    this.onmessage = undefined;
    onclose?.();
  }

  #break(error: PatchbayError): void {
    this.#broken.abort(error);
    this.#detach();
  }

  #lose(id: unknown, cause: PatchbayError): void {
    this.#calls.delete(id);
    const error = { code: SERVER_ERROR, message: cause.message, data: cause };
    if (this.#waiting.has(id)) this.#waiting.get(id)?.reject(cause);
    else this.onmessage?.({ jsonrpc: '2.0', id: id as number, error });
  }

  #receive(message: JSONRPCMessage): void {
    const method = own(message, 'method');
    if (method === 'notifications/tools/list_changed') this.toolsChanged = true;
    if (!('method' in message)) this.#calls.delete(message.id);
    const waiting = 'method' in message ? undefined : this.#waiting.get(message.id);
    if (waiting && 'result' in message) {
      waiting.resolve(message.result);
    } else if (waiting && 'error' in message) {
      const { error } = message;
      waiting.reject(new ProtocolError(error.code, error.message, error.data));
    } else if ('result' in message && message.id === this.#initializeId) {
      this.onmessage?.({ ...message, result: this.#mendHandshake(message.result) });
    } else {
      this.onmessage?.(message);
    }
  }

  noteCapabilities(capabilities: unknown): void {
    this.besideTools = ['resources', 'prompts'].filter((kind) => own(capabilities, kind));
  }

  #mendHandshake({ protocolVersion, capabilities, serverInfo }: JsonObject): JsonObject {
    this.#initializeId = undefined;
    this.noteCapabilities(capabilities);
    const isPlausible =
      typeof protocolVersion === 'string' && PLAUSIBLE_VERSION.test(protocolVersion);
    const named = isPlausible ? protocolVersion : undefined;
    const known = SUPPORTED_PROTOCOL_VERSIONS.find(
      (version) => version !== MODERN_VERSION && version <= (named ?? ''),
    );
    const version = known ?? OLDEST_VERSION;
    this.serverVersion = named;
    if (version !== named) {
      const said = named
        ? `the unknown protocol version ${this.#settings.clean(named)}`
        : 'no protocol version';
      this.warn({
        code: 'unknown_version',
        message: `The server names ${said}. It was treated as ${version}.`,
      });
    }
    const isIdentified =
      typeof own(serverInfo, 'name') === 'string' && typeof own(serverInfo, 'version') === 'string';
    if (!isObject(capabilities) || !isIdentified) {
      const message =
        'The handshake lacks capabilities, or a name and version. Stricter clients will fail.';
      this.warn({ code: 'incomplete_handshake', message });
    }
    // Only what we use is passed on, so the SDK finds nothing else to reject.
    const tools = own(capabilities, 'tools') ? { tools: {} } : {};
    return {
      protocolVersion: version,
      capabilities: tools,
      serverInfo: { name: 'server', version: '0' },
    };
  }
}
