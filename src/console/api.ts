import { ClientError, createClient } from '../http/client/index.js';
import type { Entry } from './types.js';

export class ApiError extends Error {
  readonly status: number;
  readonly code: string;
  readonly requestId?: string;
  readonly faults: { code: string; path: string }[];

  constructor(
    status: number,
    problem: {
      code?: string;
      detail?: string;
      hint?: string;
      requestId?: string;
      errors?: { code: string; path: string; message: string }[];
    },
  ) {
    super(
      problem.errors?.map(({ message }) => message).join(' ') ??
        [problem.detail, problem.hint].filter(Boolean).join(' '),
    );
    this.status = status;
    this.code = problem.code ?? 'unknown';
    this.requestId = problem.requestId;
    this.faults = problem.errors ?? [];
  }
}

// Kept for this tab only.
const TOKEN = 'patchbay-token';

export const client = createClient({ baseUrl: '.', token: () => sessionStorage.getItem(TOKEN) });

export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN, token);
}

async function send(
  method: string,
  path: string,
  body?: unknown,
  headers?: Record<string, string>,
  signal?: AbortSignal,
): Promise<Response> {
  try {
    return await client.send(method, path, { body, headers, signal });
  } catch (error) {
    if (!(error instanceof ClientError)) throw error;
    if (error.status === 401) dispatchEvent(new Event('unauthorized'));
    throw new ApiError(error.status, error.problem);
  }
}

export async function api<T>(
  method: string,
  path: string,
  body?: unknown,
  headers?: Record<string, string>,
): Promise<T> {
  const response = await send(method, path, body, headers);
  return response.status === 204 ? (undefined as T) : response.json();
}

/** For what waits on a server, and so must end when its page is left. */
export async function apiUntil<T>(
  signal: AbortSignal,
  method: string,
  path: string,
  body?: unknown,
): Promise<T> {
  return (await send(method, path, body, undefined, signal)).json();
}

export const agentPath = (agent: string): string => `/agents/${encodeURIComponent(agent)}`;

export const serverPointer = (name: string): string =>
  `/mcpServers/name=${name.replaceAll('~', '~0').replaceAll('/', '~1')}`;

export async function readServers(agent: string): Promise<{ servers: Entry[]; etag: string }> {
  const response = await send('GET', `${agentPath(agent)}/config`);
  const { mcpServers } = await response.json();
  const servers = Array.isArray(mcpServers)
    ? mcpServers.filter((entry) => typeof entry?.name === 'string')
    : [];
  return { servers, etag: response.headers.get('etag') ?? '' };
}

export const serverPath = (agent: string, name: string): string =>
  `${agentPath(agent)}/servers/${encodeURIComponent(name)}`;
