import type { Warning } from '../system/errors.js';
import { isObject, type JsonObject } from '../system/json.js';

const MEMBERS = ['jsonrpc', 'id', 'method', 'params', 'result', 'error'];
const INTERNAL_ERROR = -32603;

export const LOOSE_JSON_RPC: Warning = {
  code: 'loose_json_rpc',
  message: 'The server sends messages that are not strict JSON-RPC. Stricter clients will fail.',
};

/** Our ids are numbers, which some servers send back as text. */
function repairId(id: unknown): unknown {
  return typeof id === 'string' && /^\d+$/.test(id) ? Number(id) : id;
}

function repairError(error: JsonObject | string): JsonObject {
  if (typeof error === 'string') return { code: INTERNAL_ERROR, message: error };
  if (Number.isInteger(error.code) && typeof error.message === 'string') return error;
  const code = Math.trunc(Number(error.code)) || INTERNAL_ERROR;
  return { ...error, code, message: String(error.message ?? '') };
}

function repairResult(result: unknown): JsonObject {
  if (Array.isArray(result)) return { tools: result };
  if (!isObject(result)) return {};
  const hasBadMeta = result._meta !== undefined && !isObject(result._meta);
  return hasBadMeta ? { ...result, _meta: {} } : result;
}

function toRequest({ id, method, params }: JsonObject): JsonObject {
  const request: JsonObject = { jsonrpc: '2.0', method };
  if (id != null) request.id = id;
  if (isObject(params)) request.params = params;
  return request;
}

function toReply(value: JsonObject, requestId: unknown): JsonObject | undefined {
  const { result, error } = value;
  const id = requestId ?? repairId(value.id);
  const isPlainJson = value.id === undefined && value.jsonrpc === undefined;
  if (id == null || isPlainJson) return undefined;
  if (isObject(error) || typeof error === 'string') {
    return { jsonrpc: '2.0', id, error: repairError(error) };
  }
  if (result === undefined) return undefined;
  return { jsonrpc: '2.0', id, result: repairResult(result) };
}

/**
 * Repairs `value` into the strict JSON-RPC that the SDK takes. Returns `value` itself when it needs
 * no repair, and `undefined` when it is no message. `requestId` is the request that it must be
 * answering, if known.
 */
export function toMessage(value: unknown, requestId?: unknown): JsonObject | undefined {
  if (!isObject(value)) return undefined;
  const isRequest = typeof value.method === 'string' && value.result === undefined;
  const message = isRequest ? toRequest(value) : toReply(value, requestId);
  if (!message) return undefined;
  const unchanged =
    Object.keys(value).length === Object.keys(message).length &&
    MEMBERS.every((key) => value[key] === message[key]);
  return unchanged ? value : message;
}
