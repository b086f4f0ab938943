// An agent's resources, prompts and completions, on top of the one guarded request.

import type {
  GetPromptResult,
  ReadResourceResult,
  Resource,
  ResourceTemplateType,
} from '@modelcontextprotocol/client';
import { METHOD_NOT_FOUND } from '@modelcontextprotocol/client';
import { rpcErrorOf } from '../mcp/diagnose.js';
import { isPrompt, RESOURCES } from '../mcp/part-names.js';
import type { Prompt } from '../mcp/parts.js';
import { toPrompt } from '../mcp/parts.js';
import type { ServerTool } from '../mcp/tool-list.js';
import type { Failure } from '../mcp/verify/result.js';
import { failureOf } from '../mcp/verify/result.js';
import { listOf } from '../schemas/walk.js';
import { ignore } from '../system/async.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { compact, isObject } from '../system/json.js';
import { overLimit } from '../system/limits.js';
import { offerNearest, quote, stripInvisible } from '../system/text.js';
import type { CallLimits } from './clock.js';
import type { Running } from './connection.js';
import { masked } from './connection.js';
import type { RequestOptions } from './request.js';
import { ownMeta, requestOf } from './request.js';
import type { RunningServer } from './running-server.js';
import type { Started } from './starting.js';
import { offering } from './starting.js';

type Result<Fields> = Promise<({ ok: true; _meta?: JsonObject } & Fields) | Failure>;
type From<Item> = (Item & { server: string })[];

/** No method throws. A list of all servers leaves out one that fails, and names it in `failures`. */
export interface Features {
  resources: {
    list(server?: string): Result<{
      resources: From<Resource>;
      templates: From<ResourceTemplateType>;
      failures?: From<Failure>;
    }>;
    read(
      server: string,
      uri: string,
      options?: RequestOptions,
    ): Result<Pick<ReadResourceResult, 'contents'> & { ttlMs?: number }>;
    /** `onUpdate` is called whenever the resource has changed, until the agent is closed. */
    subscribe(
      server: string,
      uri: string,
      onUpdate: (uri: string) => void,
    ): Result<{ unsubscribe(): Promise<void> }>;
  };
  prompts: {
    list(server?: string): Result<{ prompts: From<Prompt>; failures?: From<Failure> }>;
    get(
      server: string,
      name: string,
      args?: Record<string, string>,
      options?: RequestOptions,
    ): Result<Pick<GetPromptResult, 'messages' | 'description'>>;
  };
  /** Values for an argument of a prompt or a resource template. It takes the protocol's `params`. */
  complete(
    server: string,
    params: JsonObject,
  ): Result<{ completion: { values: string[]; total?: number; hasMore?: boolean } }>;
}

const NO_SUCH = [-32002, -32602];

/** The parts of this kind that a server's agent gets. */
export function partsOf(server: RunningServer, isWanted: (name: string) => boolean): ServerTool[] {
  return server
    .offered()
    .flatMap(({ tool, withheld }) => (!withheld && isWanted(tool.name) ? tool : []));
}

export const hasResources = (server: RunningServer): boolean =>
  partsOf(server, (name) => name === RESOURCES).length > 0;

export function promptsOf(server: RunningServer): Prompt[] {
  const secrets = server.connection.secrets();
  return partsOf(server, isPrompt).map((part) => {
    const prompt = compact({ ...toPrompt(part), icons: part.extras?.icons });
    return JSON.parse(stripInvisible(JSON.stringify(masked(prompt, secrets))));
  });
}

/** `updates` gets the listeners of subscriptions, by server. */
export function featuresOf(
  running: Running,
  started: readonly Started[],
  limits: CallLimits,
  updates: Set<(server: string, uri: string) => void>,
): Features {
  const { context } = running;

  function serverNamed(name: string): RunningServer {
    const { server, status } = started.find((each) => each.status.name === name) ?? {};
    if (server) return server;
    if (status && !status.ok)
      throw new PatchbayError(status.code, status.error, { hint: status.hint });
    const names = started.map((each) => each.status.name);
    throw invalidInput(
      `There is no server ${quote(name)}.${offerNearest(String(name), names)}`,
      'Give its name.',
    );
  }

  async function ask(
    name: string,
    method: string,
    params: JsonObject,
    options?: RequestOptions,
  ): Promise<JsonObject> {
    const outcome = await requestOf(running, serverNamed(name), method, params, {
      ...limits,
      ...options,
    });
    if ('result' in outcome) return outcome.result;
    const { error } = outcome;
    const isMissing = method === 'resources/read' && NO_SUCH.includes(rpcErrorOf(error)?.code ?? 0);
    throw isMissing
      ? new PatchbayError('not_found', error.message, { hint: 'List the resources.' })
      : error;
  }

  function attempt<Fields>(work: () => Promise<object>): Result<Fields> {
    return work().then(
      (fields) => compact({ ok: true, ...fields }) as { ok: true } & Fields,
      (error) => failureOf(context, error),
    );
  }

  async function allPages(server: string, method: string, field: string): Promise<object[]> {
    const items: object[] = [];
    const cursors = new Set<unknown>();
    for (let cursor: unknown; !cursors.has(cursor); ) {
      if (cursors.add(cursor).size > context.limits.pages) {
        throw overLimit("The server's number of pages", 'pages', context.limits);
      }
      const page = await ask(server, method, compact({ cursor })).catch((error): JsonObject => {
        if (rpcErrorOf(error)?.code !== METHOD_NOT_FOUND) throw error;
        return {};
      });
      for (const item of listOf(page[field]).filter(isObject)) items.push({ ...item, server });
      cursor = page.nextCursor ?? undefined;
    }
    return items;
  }

  /** Gathers lists from the named server, or from all that may have some. */
  async function gather(
    only: string | undefined,
    mayHave: (server: RunningServer) => boolean,
    list: (server: RunningServer) => Promise<object[][]>,
  ): Promise<{ lists: object[][][]; failures?: object[] }> {
    async function current(server: RunningServer): Promise<object[][]> {
      await server.list();
      return mayHave(server) ? list(server) : [];
    }
    if (only !== undefined) return { lists: [await current(serverNamed(only))] };
    const failures: object[] = [];
    const servers = offering(started).filter(mayHave);
    const lists = await Promise.all(
      servers.map((server) =>
        current(server).catch((error) => {
          failures.push({ server: server.entry.name, ...failureOf(context, error) });
          return [];
        }),
      ),
    );
    return { lists, failures: failures.length > 0 ? failures : undefined };
  }

  const column = (lists: object[][][], index: number): object[] =>
    lists.flatMap((each) => each[index] ?? []);

  return {
    resources: {
      list: (only) =>
        attempt(async () => {
          const { lists, failures } = await gather(only, hasResources, ({ entry: { name } }) =>
            Promise.all([
              allPages(name, 'resources/list', 'resources'),
              allPages(name, 'resources/templates/list', 'resourceTemplates'),
            ]),
          );
          return { resources: column(lists, 0), templates: column(lists, 1), failures };
        }),
      read: (server, uri, options) =>
        attempt(async () => {
          const result = await ask(server, 'resources/read', { uri }, options);
          return { contents: listOf(result.contents), ttlMs: result.ttlMs, _meta: ownMeta(result) };
        }),
      subscribe: (server, uri, onUpdate) =>
        attempt(async () => {
          await ask(server, 'resources/subscribe', { uri });
          // An update may be about something below the resource.
          const listener = (from: string, updated: string): void => {
            if (
              from === server &&
              (updated === uri || updated.startsWith(uri.replace(/\/?$/, '/')))
            )
              onUpdate(updated);
          };
          updates.add(listener);
          async function unsubscribe(): Promise<void> {
            if (updates.delete(listener))
              await ask(server, 'resources/unsubscribe', { uri }).catch(ignore);
          }
          running.beforeClose.push(unsubscribe);
          return { unsubscribe };
        }),
    },
    prompts: {
      list: (only) =>
        attempt(async () => {
          const { lists, failures } = await gather(
            only,
            (server) => promptsOf(server).length > 0,
            async (server) => [
              promptsOf(server).map((each) => ({ ...each, server: server.entry.name })),
            ],
          );
          return { prompts: column(lists, 0), failures };
        }),
      get: (server, name, args, options) =>
        attempt(async () => {
          const result = await ask(
            server,
            'prompts/get',
            compact({ name, arguments: args }),
            options,
          );
          return {
            messages: listOf(result.messages),
            description: result.description,
            _meta: ownMeta(result),
          };
        }),
    },
    complete: (server, params) =>
      attempt(async () => ({
        completion: (await ask(server, 'completion/complete', params)).completion,
      })),
  };
}
