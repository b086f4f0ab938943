import type { JsonObject } from '../system/json.js';
import { own } from '../system/json.js';

/** What a builder's tools and an agent's tools have in common. */
export interface AnyTool {
  name: string;
  description: string;
  inputSchema: JsonObject;
  run(input?: unknown, options?: { signal?: AbortSignal }): Promise<unknown>;
}

/** A builder or a connected agent. */
export interface Toolset {
  tools: Record<string, AnyTool>;
}

/**
 * The id of the request that a result waits for. Once that is answered, the same call goes through.
 *
 * @example
 * const id = pendingRequestId(await tool.run(input));
 * if (id) console.log((await builder.request(id)).message);
 */
export function pendingRequestId(result: unknown): string | undefined {
  const id = own(result, 'requestId');
  return typeof id === 'string' ? id : undefined;
}

export function isFailure(result: unknown): boolean {
  return own(result, 'isError') === true || own(result, 'ok') === false;
}

/** A result as a model reads it: a server's text as it is, and anything else as JSON. */
export function resultText(result: unknown): string {
  const content = own(result, 'content');
  if (!Array.isArray(content)) return JSON.stringify(result);
  if (content.length === 0) return JSON.stringify(own(result, 'structuredContent') ?? null);
  // Base64 would fill the context and tell a model nothing.
  const withoutBytes = (key: string, value: unknown): unknown =>
    key === 'data' || key === 'blob' ? undefined : value;
  const text = content
    .map((block) => own(block, 'text') ?? JSON.stringify(block, withoutBytes))
    .join('\n');
  return isFailure(result) ? `Error: ${text}` : text;
}
