import * as z from 'zod';
import { toFaults } from '../config/schema.js';
import type { ConfigStore } from '../config/store.js';
import type { Context } from '../context/context.js';
import type { Core } from '../core.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import { wrapNumbers } from '../system/exact-json.js';
import { deeperThan, parseJsonOr } from '../system/json.js';
import { type Limits, overLimit } from '../system/limits.js';
import type { Agents } from './agents.js';
import type { EventFeed } from './event-feed.js';

/** One authenticated request. */
export interface Call<Query = unknown, Body = unknown> {
  params: Record<string, string>;
  query: Query;
  body: Body;
  /** The body as it was sent. */
  text: string;
  request: Request;
  header(name: string): string | undefined;
  /** The caller's context, for this agent or for none. */
  context(config?: ConfigStore): Context;
  scope: string;
  agents: Agents;
  events: EventFeed;
  core: Core;
  /** Where this server is reached, without a final slash. */
  baseUrl: string;
  /** Where a login may send the browser afterwards. */
  returnOrigins: readonly string[];
}

/** A route, from which come both its handling and its part of the OpenAPI document. */
export interface Route<Query = unknown, Body = unknown> {
  method: 'get' | 'post' | 'put' | 'patch' | 'delete';
  /** Below `/v1`, with `{name}` for a parameter. */
  path: string;
  summary: string;
  query?: z.ZodType<Query>;
  headers?: z.ZodObject;
  body?: z.ZodType<Body>;
  /** What the document shows, where the handler checks the body and says more than a schema. */
  publishedBody?: z.ZodType;
  mediaType?: string;
  /** The schema of each successful status; `null` for no content. */
  responses: Record<number, z.ZodType | null>;
  /** Default: JSON. */
  replyType?: string;
  /** Whether a token that is limited to the tools may call it. */
  forModels?: boolean;
  /** Whether an end user may call it. They then reach no credential but their own. */
  forUsers?: boolean;
  /** Gives a response, or the value of a 200. */
  handle(call: Call<Query, Body>): unknown;
}

export const route = <Query, Body>(definition: Route<Query, Body>): Route => definition as Route;

export function checked<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const faults = toFaults(error.issues.slice(0, 5)).map(({ message }) => message);
  throw invalidInput(`The ${what} is not valid. ${faults.join(' ')}`, 'See /openapi.json.');
}

export async function readBody(
  request: Request,
  limits: Limits,
  limit: 'configBytes' | 'patchBytes',
): Promise<string> {
  const declared = request.headers.get('content-length');
  if (Number(declared) > limits[limit]) throw overLimit('The body', limit, limits);
  if (declared !== null && !request.headers.has('transfer-encoding')) return request.text();
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of request.body ?? []) {
    bytes += chunk.length;
    if (bytes > limits[limit]) throw overLimit('The body', limit, limits);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export function parseBody(text: string, limits: Limits): unknown {
  const value = parseJsonOr(wrapNumbers(text));
  if (value === undefined && text.trim()) {
    throw new PatchbayError('invalid_json', 'The body is not valid JSON.');
  }
  if (deeperThan(value, limits.configDepth + 3)) {
    throw overLimit('The nesting of the body', 'configDepth', limits);
  }
  return value;
}

export const pageSize = z.coerce.number().int().min(1).max(500);

export const paging = z.object({
  limit: pageSize.default(50),
  cursor: z
    .string()
    .regex(/^[^\0]*$/)
    .optional(),
});
