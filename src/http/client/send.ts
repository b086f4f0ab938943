import type { Problem } from './contract.js';

export interface CreateClientOptions {
  /** Where the server or the handler is reached, without `/v1`. In a page it may be relative. */
  baseUrl: string;
  /** A function is asked for each request. Leave it out where a cookie says who calls. */
  token?: string | (() => string | null | undefined | Promise<string | null | undefined>);
  fetch?(url: string, init: RequestInit): Promise<Response>;
}

export interface SendOptions {
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** The server refused a request or, with `status` 0, did not answer it. */
export class ClientError extends Error {
  override readonly name = 'ClientError';
  readonly status: number;
  readonly code: string;
  readonly hint?: string;
  /** All that the server said, such as a write's `errors` or the `requestId` to answer. */
  readonly problem: Problem;

  constructor(problem: Problem, cause?: unknown) {
    super(problem.detail, { cause });
    this.status = problem.status;
    this.code = problem.code;
    this.hint = problem.hint;
    this.problem = problem;
  }
}

export function unreachable(cause: unknown): ClientError {
  const detail = 'The server cannot be reached.';
  const hint = 'Check that it is running.';
  return new ClientError(
    { title: 'No reply', status: 0, code: 'unreachable', detail, hint },
    cause,
  );
}

async function refusalOf(response: Response): Promise<ClientError> {
  const { status, statusText: title } = response;
  const said = (await response.json().catch(() => undefined)) as Problem | undefined;
  if (typeof said?.code === 'string') return new ClientError({ ...said, status });
  // A proxy answers in its own way.
  const detail = `The server answered HTTP ${status}.`;
  return new ClientError({ title, status, code: 'server_error', detail });
}

function searchOf(query: SendOptions['query'] = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined) search.set(name, String(value));
  }
  return String(search) && `?${search}`;
}

export async function send(
  { baseUrl, token, fetch = globalThis.fetch }: CreateClientOptions,
  method: string,
  path: string,
  { query, body, headers, signal }: SendOptions = {},
): Promise<Response> {
  const bearer = typeof token === 'function' ? await token() : token;
  const type = method === 'PATCH' ? 'application/json-patch+json' : 'application/json';
  const response = await fetch(`${baseUrl.replace(/\/$/, '')}/v1${path}${searchOf(query)}`, {
    method,
    signal,
    headers: {
      ...(bearer && { authorization: `Bearer ${bearer}` }),
      ...(body !== undefined && { 'content-type': type }),
      ...headers,
    },
    body: body === undefined ? undefined : JSON.stringify(body),
  }).catch((error) => Promise.reject(signal?.aborted ? error : unreachable(error)));
  if (response.ok) return response;
  throw await refusalOf(response);
}
