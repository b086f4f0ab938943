// Our side of a session: what we tell a server that we can do, and how we answer it.
import { METHOD_NOT_FOUND, ProtocolError } from '@modelcontextprotocol/client';
import type { JsonObject } from '../system/json.js';

export const TASKS = 'io.modelcontextprotocol/tasks';
export const ELICIT = 'elicitation/create';

/** What a server's request comes with. */
export interface Asking {
  /** Aborts when the server takes it back, or the session ends. */
  signal: AbortSignal;
  /** The `owner` of our request that it belongs to, where the channel can tell. */
  owner?: unknown;
}

export interface ClientSide {
  capabilities: JsonObject;
  /** Default: patchbay's name and version. */
  info?: JsonObject;
  logLevel?: string;
  /** For `run`: a process gets this one's environment, and its stderr is passed on. */
  onStderr?(text: string): void;
  answer(method: string, params: JsonObject, asking: Asking): Promise<JsonObject>;
  notice(method: string, params: JsonObject): void;
}

export function notOffered(method: string): ProtocolError {
  return new ProtocolError(METHOD_NOT_FOUND, `${method} is not offered here.`);
}

/** A server may list a tool only for a client that can serve it, so verifying declares all. */
export const VERIFYING: ClientSide = {
  capabilities: {
    elicitation: { form: {}, url: {} },
    sampling: { context: {}, tools: {} },
    roots: { listChanged: true },
    tasks: {
      list: {},
      cancel: {},
      requests: { sampling: { createMessage: {} }, elicitation: { create: {} } },
    },
    extensions: {
      [TASKS]: {},
      'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] },
    },
  },
  async answer(method) {
    if (method === 'roots/list') return { roots: [] };
    if (method === ELICIT) return { action: 'cancel' };
    throw notOffered(method);
  },
  notice() {},
};
