import type { Transport } from '@modelcontextprotocol/client';
import type { Access } from '../credentials/access.js';
import type { Deadline } from '../system/async.js';
import type { PatchbayError, Warning } from '../system/errors.js';
import type { NetworkPolicy } from '../system/guard.js';
import { isObject, type JsonObject } from '../system/json.js';
import { type Limits, overLimit } from '../system/limits.js';

/** What every step of connecting to one server shares. */
export interface Attempt {
  access: Access;
  network: NetworkPolicy;
  limits: Limits;
  deadline: Deadline;
  timeoutMs: number;
  /** Makes a server's text safe to show. */
  clean(text: string, maxChars?: number): string;
}

/** How a channel tells its link what the SDK's transport interface has no words for. */
export interface ChannelEvents {
  warn(warning: Warning): void;
  /** Counts bytes from the server, and throws past the limit. */
  received(bytes: number): void;
  /** No reply to this request will come. */
  lost(id: unknown, error: PatchbayError): void;
  /** No reply to any request will come. */
  broken(error: PatchbayError): void;
}

/** One way to exchange messages with a server. */
export interface Channel {
  transport: Transport;
  /** Ends the session, and closes every socket and process. */
  close(): Promise<void>;
  /** Where the server turned out to be, and whether a redirect that other clients cannot follow led there. */
  location?(): { url: string; moved: boolean };
  /** Adds what the channel knows to a failure, such as a process's last words. */
  explain?(error: PatchbayError): PatchbayError | Promise<PatchbayError>;
}

export type OpenChannel = (events: ChannelEvents) => Channel | Promise<Channel>;

export function replyTooLarge(limits: Limits): PatchbayError {
  return overLimit("The size of the server's replies", 'replyBytes', limits);
}

const MEMBERS = ['jsonrpc', 'id', 'method', 'params', 'result', 'error'];

/**
 * The JSON-RPC message that `value` plainly means, in the strict form that the SDK takes: `value` itself when it is in
 * that form, and `undefined` when it is no message. `requestId` is the request that it must be answering, if known.
 */
export function toMessage(value: unknown, requestId?: unknown): JsonObject | undefined {
  if (!isObject(value)) return undefined;
  const { id, method, params, result, error } = value;
  let message: JsonObject;
  if (typeof method === 'string' && result === undefined) {
    message = {
      jsonrpc: '2.0',
      method,
      ...(id != null && { id }),
      ...(isObject(params) && { params }),
    };
  } else {
    // Our ids are numbers, which some servers send back as text.
    const answers = requestId ?? (typeof id === 'string' && /^\d+$/.test(id) ? Number(id) : id);
    if (answers == null || (id === undefined && value.jsonrpc === undefined)) return undefined;
    if (isObject(error)) {
      const valid = Number.isInteger(error.code) && typeof error.message === 'string';
      const repaired = {
        ...error,
        code: Math.trunc(Number(error.code)) || -32603,
        message: String(error.message ?? ''),
      };
      message = { jsonrpc: '2.0', id: answers, error: valid ? error : repaired };
    } else if (typeof error === 'string') {
      message = { jsonrpc: '2.0', id: answers, error: { code: -32603, message: error } };
    } else if (isObject(result)) {
      message = {
        jsonrpc: '2.0',
        id: answers,
        result:
          result._meta !== undefined && !isObject(result._meta) ? { ...result, _meta: {} } : result,
      };
    } else if (result !== undefined) {
      message = {
        jsonrpc: '2.0',
        id: answers,
        result: Array.isArray(result) ? { tools: result } : {},
      };
    } else {
      return undefined;
    }
  }
  const same =
    Object.keys(value).length === Object.keys(message).length &&
    MEMBERS.every((key) => value[key] === message[key]);
  return same ? value : message;
}

export const LOOSE_JSON_RPC: Warning = {
  code: 'loose_json_rpc',
  message: 'The server sends messages that are not strict JSON-RPC. Stricter clients will fail.',
};
