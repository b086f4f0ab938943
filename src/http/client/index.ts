import type * as api from './contract.js';
import { type EventOptions, readEvents } from './events.js';
import { type CreateClientOptions, type SendOptions, send } from './send.js';

export type * from './contract.js';
export type { EventOptions } from './events.js';
export { ClientError, type CreateClientOptions, type SendOptions } from './send.js';

export type Cancellable = { signal?: AbortSignal };
export type Paging = Cancellable & { limit?: number; cursor?: string };
export type WriteOptions = Cancellable & { dryRun?: boolean; noVerify?: boolean };
/** `etag` is from `agents.read`, or a write's `configHash`. `*` stands for any version. */
export type VersionedWrite = WriteOptions & { etag: string };
export type AuditFilter = Partial<
  Record<'agent' | 'user' | 'type' | 'server' | 'tool' | 'since' | 'until', string>
>;

const agent = (id: string): string => `/agents/${encodeURIComponent(id)}`;
const server = (id: string, name: string): string =>
  `${agent(id)}/servers/${encodeURIComponent(name)}`;
const credential = (id: string): string => `/credentials/${encodeURIComponent(id)}`;
const request = (id: string): string => `/requests/${encodeURIComponent(id)}`;

function writing({ etag, signal, dryRun, noVerify }: Partial<VersionedWrite> = {}): SendOptions {
  return { signal, query: { dryRun, noVerify }, headers: etag ? { 'if-match': etag } : {} };
}

/**
 * The REST API for browsers and Node. A request that is refused throws a `ClientError`.
 *
 * @example
 * const client = createClient({ baseUrl: 'http://127.0.0.1:7410', token });
 * const { agents } = await client.agents.list({ q: 'sales' });
 */
export function createClient(options: CreateClientOptions) {
  async function json<Reply>(method: string, path: string, sent: SendOptions): Promise<Reply> {
    const response = await send(options, method, path, sent);
    return (response.status === 204 ? undefined : await response.json()) as Reply;
  }
  function get<Reply>(path: string, { signal, ...query }: Paging = {}): Promise<Reply> {
    return json('GET', path, { query, signal });
  }
  function post<Reply>(path: string, body: unknown, call?: Cancellable): Promise<Reply> {
    return json('POST', path, { body, signal: call?.signal });
  }

  return {
    /** Any route below `/v1`, for what has no method here. */
    send: (method: string, path: string, sent?: SendOptions) => send(options, method, path, sent),
    servers: (query?: Paging & { q?: string }) => get<api.ServerPage>('/servers', query),
    verify: (input: api.VerifyInput, call?: Cancellable) =>
      post<api.VerifyResult>('/verify', input, call),
    audit: (query?: Paging & AuditFilter) => get<api.AuditPage>('/audit', query),
    eraseUser: (user: string, { signal, dryRun }: Cancellable & { dryRun?: boolean } = {}) =>
      json<api.ErasedUser>('DELETE', `/users/${encodeURIComponent(user)}`, {
        signal,
        query: { dryRun },
      }),
    /** Resolves when the signal aborts or the server ends the stream. It does not reconnect. */
    events: (onEvent: (event: api.StreamedEvent) => void, call?: EventOptions) =>
      readEvents(options, onEvent, call),

    agents: {
      list: (query?: Paging & { q?: string }) => get<api.AgentPage>('/agents', query),
      async read(id: string, call?: Cancellable) {
        const response = await send(options, 'GET', `${agent(id)}/config`, call);
        const config = (await response.json()) as api.AgentConfig;
        return { config, etag: response.headers.get('etag') ?? '' };
      },
      create: (id: string, body: api.AgentConfig = {}, call?: WriteOptions) =>
        json<api.Written>('PUT', `${agent(id)}/config`, {
          ...writing(call),
          headers: { 'if-none-match': '*' },
          body,
        }),
      replace: (id: string, body: api.AgentConfig, call: VersionedWrite) =>
        json<api.Written>('PUT', `${agent(id)}/config`, { ...writing(call), body }),
      patch: (id: string, body: api.PatchOperation[], call: VersionedWrite) =>
        json<api.Written>('PATCH', `${agent(id)}/config`, { ...writing(call), body }),
      /** Only a dry run has a reply. */
      remove: (id: string, call?: Partial<VersionedWrite>) =>
        json<api.Written | undefined>('DELETE', `${agent(id)}/config`, writing(call)),
      revisions: (id: string, query?: Paging) =>
        get<api.RevisionPage>(`${agent(id)}/revisions`, query),
      undo: (id: string, call?: Partial<VersionedWrite> & { revision?: string }) =>
        json<api.Written>('POST', `${agent(id)}/undo`, {
          ...writing(call),
          body: { revision: call?.revision },
        }),
      verify: (id: string, body?: { accept?: boolean; server?: string }, call?: Cancellable) =>
        post<api.AgentReport>(`${agent(id)}/verify`, body, call),
      lock: (
        id: string,
        body?: {
          server?: string;
          tools?: string[];
          dryRun?: boolean;
          acceptOnly?: boolean;
          changesHash?: string;
        },
        call?: Cancellable,
      ) => post<api.LockReport>(`${agent(id)}/lock`, body, call),
      access: (id: string, query?: Cancellable & { offline?: boolean }) =>
        get<api.AccessReport>(`${agent(id)}/access`, query),
      check: (id: string, body?: { offline?: boolean }, call?: Cancellable) =>
        post<api.CheckReport>(`${agent(id)}/check`, body, call),
      tools: (id: string, name: string, call?: Cancellable) =>
        get<api.ToolList>(`${server(id, name)}/tools`, call),
      resources: (id: string, name: string, call?: Cancellable) =>
        get<api.ResourceList>(`${server(id, name)}/resources`, call),
      /** Give `approved` only once the person has confirmed this very call. */
      call: (id: string, name: string, body: api.ToolCall, call?: Cancellable) =>
        post<api.ToolResult>(`${server(id, name)}/call`, body, call),
    },

    credentials: {
      list: (query?: Paging) => get<api.CredentialPage>('/credentials', query),
      get: (id: string, call?: Cancellable) => get<api.CredentialOutline>(credential(id), call),
      uses: (id: string, call?: Cancellable) =>
        get<api.CredentialUses>(`${credential(id)}/uses`, call),
      add: (body: api.NewCredential, call?: Cancellable) =>
        post<api.Credential>('/credentials', body, call),
      replace: (id: string, body: api.CredentialChange, call?: Cancellable) =>
        json<api.ReplacedCredential>('PUT', credential(id), { ...call, body }),
      remove: (id: string, call?: Cancellable) =>
        json<api.RemovedCredential>('DELETE', credential(id), { ...call, query: { report: true } }),
      login: (body: api.Login, call?: Cancellable) =>
        post<api.StartedLogin>('/oauth/start', body, call),
    },

    requests: {
      list: (query?: Cancellable & { agent?: string; kind?: api.PersonRequest['kind'] }) =>
        get<{ requests: api.PersonRequest[] }>('/requests', query),
      get: (id: string, call?: Cancellable) => get<api.PersonRequest>(request(id), call),
      answer: (id: string, body: api.Answer, call?: Cancellable) =>
        post<api.PersonRequest>(`${request(id)}/answer`, body, call),
      /** The address of a page that answers it without a token. Treat it as a secret. */
      link: (id: string, call?: Cancellable) =>
        post<api.RequestLink>(`${request(id)}/link`, undefined, call),
    },
  };
}

export type Client = ReturnType<typeof createClient>;
