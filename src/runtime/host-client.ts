// What a host offers the servers of its agent: roots, sampling and a log.

import { pathToFileURL } from 'node:url';
import type { CreateMessageRequest } from '@modelcontextprotocol/client';
import type { Context } from '../context/context.js';
import { ELICIT, notOffered, VERIFYING } from '../mcp/client-side.js';
import { fromWire, toWire } from '../mcp/peer.js';
import type { JsonObject } from '../system/json.js';
import { compact } from '../system/json.js';
import { emit } from '../system/report.js';
import type { AgentClient } from './connection.js';

export interface HostOptions {
  /** The folders that servers are to work in: paths, `file:` URLs, or `{uri, name?}`. */
  roots?: readonly (string | { uri: string; name?: string })[];
  /** Answers a server's request for a model's text, with `{role, content, model}`. */
  sample?(request: CreateMessageRequest['params'] & { server: string }): object | Promise<object>;
  /** Gets the servers' log messages, from `logLevel` up. Default: `info`. */
  onLog?(message: { server: string; level: string; logger?: string; data: unknown }): void;
  logLevel?: string;
  /** Called when what a server offers has changed while the agent is open. */
  onChange?(change: { server: string; what: 'tools' | 'prompts' | 'resources' }): void;
}

function toRoot(root: string | JsonObject): JsonObject {
  if (typeof root !== 'string') return root;
  return { uri: /^[a-z][a-z\d+.-]+:\/\//i.test(root) ? root : pathToFileURL(root).href };
}

export function hostClient(
  context: Context,
  { roots, sample, onLog, logLevel = 'info', onChange }: HostOptions,
  onUpdate: (server: string, uri: string) => void,
): AgentClient {
  async function sampleFor(server: string, params: JsonObject): Promise<JsonObject> {
    try {
      return { ...(await sample?.({ ...(params as CreateMessageRequest['params']), server })) };
    } catch (error) {
      emit(context, { type: 'error', error, during: 'sampling' });
      throw fromWire(toWire(undefined));
    }
  }

  function notice(server: string, method: string, params: JsonObject): void {
    const { level, logger, data, uri } = params as Record<string, string>;
    if (method === 'notifications/message')
      onLog?.(compact({ server, level: String(level), logger, data }));
    if (method === 'notifications/resources/updated') onUpdate(server, String(uri));
    if (method === 'notifications/resources/list_changed')
      onChange?.({ server, what: 'resources' });
  }

  return {
    capabilities: compact({
      elicitation: { form: {}, url: {} },
      roots: roots && {},
      sampling: sample && {},
      extensions: VERIFYING.capabilities.extensions,
    }),
    roots: roots?.map(toRoot),
    logLevel: onLog && logLevel,
    answer(server, method, params) {
      if (method === ELICIT) return undefined;
      if (method === 'sampling/createMessage' && sample) return sampleFor(server, params);
      return Promise.reject(notOffered(method));
    },
    notice(...told) {
      try {
        notice(...told);
      } catch (error) {
        emit(context, { type: 'error', error, during: 'passing on a notification' });
      }
    },
  };
}
