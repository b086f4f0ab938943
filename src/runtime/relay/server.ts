// `patchbay run`: the server as its client would meet it, less what config, policy and pins take away.

import {
  INTERNAL_ERROR,
  INVALID_PARAMS,
  ProtocolError,
  SERVER_INFO_META_KEY,
  type Transport,
} from '@modelcontextprotocol/client';
import type { Context } from '../../context/context.js';
import { notOffered, TASKS } from '../../mcp/client-side.js';
import { OLDER_VERSIONS } from '../../mcp/handshake.js';
import { MODERN_VERSION } from '../../mcp/peer.js';
import type { Provider } from '../../schemas/providers.js';
import { listOf } from '../../schemas/walk.js';
import { wrapValue } from '../../schemas/wrap.js';
import { ignore } from '../../system/async.js';
import { PatchbayError } from '../../system/errors.js';
import { stringifyExact } from '../../system/exact-json.js';
import type { JsonObject } from '../../system/json.js';
import { compact, isMap, isObject, own, sameJson, valueAt } from '../../system/json.js';
import { quote } from '../../system/text.js';
import type { OpenAgent, OpenOptions } from '../agent.js';
import type { AgentTool, AgentToolResult } from '../agent-tool.js';
import { callRequest, toFailedResult } from '../agent-tool.js';
import { hasResources } from '../features.js';
import type { ModelTool } from '../model-tools.js';
import { prepareTool } from '../prepared-tool.js';
import { MAY_ASK } from '../reconnecting-session.js';
import type { Outcome } from '../request.js';
import { guardedRequest, requestOf } from '../request.js';
import type { RunningServer } from '../running-server.js';
import { offering } from '../starting.js';
import { CALL_TOOL, callBehind, SEARCH_TOOLS, withSchema } from '../tool-search.js';
import type { Hello, Incoming } from './client-link.js';
import { linkClient } from './client-link.js';
import {
  greetingFor,
  keepsTasks,
  listPrompts,
  listTools,
  outputWrapping,
  providerOfClient,
} from './listing.js';
import { liveAgent } from './live-agent.js';
import type { Person } from './person.js';
import { answerThrough, withPerson, wordsForClient } from './person.js';

const MAY_NEED_SETUP = 'If there should be, its server may not be set up here. Ask the person.';

function toolError(text: string, error?: PatchbayError): JsonObject {
  const _meta = error && {
    'mcp-patchbay': compact({ code: error.code, requestId: error.details.requestId }),
  };
  return compact({ content: [{ type: 'text', text }], isError: true, _meta });
}

/** The server's own refusal is passed on as it came. */
function serversOwn({ code, cause }: PatchbayError): ProtocolError | undefined {
  return code === 'protocol' && cause instanceof ProtocolError ? cause : undefined;
}

function resultOf(outcome: Outcome): JsonObject {
  if ('result' in outcome) return outcome.result;
  const { error } = outcome;
  const code = error.code === 'not_found' ? INVALID_PARAMS : INTERNAL_ERROR;
  throw serversOwn(error) ?? new ProtocolError(code, wordsForClient(error));
}

/** The answers to one request of the client. */
function answersFor(
  open: OpenAgent,
  isOnly: boolean,
  incoming: Incoming,
  person: Person,
  provider?: Provider,
) {
  const { agent, running, started, offers } = open;
  const { method, params, modern } = incoming;
  const servers = offering(started);

  async function forward(server: RunningServer | undefined, sent = params): Promise<JsonObject> {
    if (!server) throw notOffered(method);
    return resultOf(
      await withPerson(incoming, person, (options) =>
        requestOf(running, server, method, sent, options),
      ),
    );
  }

  /** With tool search, the model has seen no schema that its client could hold it to. */
  async function callThroughSearch(): Promise<JsonObject> {
    const asResult = ({ content, isError }: AgentToolResult): JsonObject =>
      compact({ content, isError });
    const { task: _, ...plain } = params;
    if (params.name === SEARCH_TOOLS) {
      return asResult(await (agent.modelTools[SEARCH_TOOLS] as ModelTool).run(params.arguments));
    }
    const real = params.name === CALL_TOOL ? callBehind(agent, params.arguments) : undefined;
    if (!real) return callTool(params);
    if ('ok' in real) return asResult(real);
    return callTool({ ...plain, name: real.tool.name, arguments: real.args }, real.tool);
  }

  async function callTool(params: JsonObject, found?: AgentTool): Promise<JsonObject> {
    const name = String(params.name);
    const { server, offered } = offers.get(name) ?? {};
    if (!server || !offered) return toolError(`There is no tool ${quote(name)}. ${MAY_NEED_SETUP}`);
    const { secrets } = server.connection;
    const prepared = prepareTool(offered.tool, {
      provider,
      exactNumbers: true,
      limits: running.context.limits,
      secrets,
    });
    const follows =
      !found &&
      keepsTasks(server, isOnly, incoming) &&
      (!modern || Boolean(own(incoming.capabilities.extensions, TASKS)));
    // The server checks the arguments, and words its own refusal.
    let args = params.arguments === undefined ? undefined : prepared.restore(params.arguments);
    if (found && !offered.withheld)
      args = await prepared.toArguments(params.arguments, name).catch((error) => error);
    if (found && args instanceof PatchbayError) {
      return {
        content: withSchema(found, toFailedResult(running.context, args)).content,
        isError: true,
      };
    }
    const sent = compact({
      ...params,
      arguments: args ?? (offered.guarded ? {} : undefined),
      task: follows ? params.task : undefined,
    });
    const steps = {
      about: { type: 'tool.call', tool: offered.tool.name } as const,
      prepare: () => callRequest(running, server, offered, name, sent),
    };
    const outcome = await withPerson(incoming, person, (options) =>
      guardedRequest(running, server, steps, Object.assign(options, { keepsTasks: follows })),
    );
    if ('error' in outcome) {
      if (serversOwn(outcome.error)) return resultOf(outcome);
      return toolError(wordsForClient(outcome.error), outcome.error);
    }
    const { result } = outcome;
    const data = result.structuredContent;
    if (modern || data === undefined) return result;
    const wrapping = outputWrapping(prepared);
    const wrapped = wrapping ? wrapValue(data, wrapping) : data;
    return { ...result, structuredContent: isMap(wrapped) ? wrapped : { result: data } };
  }

  function promptNamed(name: unknown): { server?: RunningServer; own: unknown } {
    const prompt = listPrompts(open, isOnly).find((each) => each.name === name);
    if (prompt || isOnly) return prompt ?? { server: servers[0], own: name };
    throw new ProtocolError(INVALID_PARAMS, `There is no prompt ${quote(name)}.`);
  }

  /** Of several servers, the one that lists the resource, or a template that it may come from. */
  async function ownerOf(uri: unknown): Promise<RunningServer | undefined> {
    const having = servers.filter(hasResources);
    if (isOnly || having.length < 2) return having[0] ?? servers[0];
    const listed = await agent.resources.list();
    if (!listed.ok) return undefined;
    const stemOf = (template: string): string => template.replace(/\{.*/s, '');
    const owner =
      listed.resources.find((each) => each.uri === uri) ??
      listed.templates
        .filter(({ uriTemplate }) => String(uri).startsWith(stemOf(uriTemplate)))
        .sort((a, b) => stemOf(b.uriTemplate).length - stemOf(a.uriTemplate).length)[0];
    if (owner) return having.find(({ entry }) => entry.name === owner.server);
    // A tool may name a resource that is not listed, such as its app's page.
    const app = [...offers.values()].find(
      ({ offered }) => valueAt(offered.tool._meta, ['ui', 'resourceUri']) === uri,
    );
    if (app) return app.server;
    throw new ProtocolError(INVALID_PARAMS, `No server lists the resource ${quote(uri)}.`);
  }

  async function listResources(
    field: string,
    kind: 'resources' | 'templates',
  ): Promise<JsonObject> {
    const having = servers.filter(hasResources);
    if (having.length === 1) return forward(having[0]);
    const listed = await agent.resources.list();
    return { [field]: listed.ok ? listed[kind].map(({ server: _, ...item }) => item) : [] };
  }

  const ofResource = async (): Promise<JsonObject> => forward(await ownerOf(params.uri));
  const known: Record<string, () => JsonObject | Promise<JsonObject>> = {
    initialize: () => ({
      protocolVersion:
        OLDER_VERSIONS.find((each) => each === params.protocolVersion) ?? OLDER_VERSIONS[0],
      ...compact(greetingFor(open, isOnly, incoming)),
    }),
    'server/discover'() {
      const { serverInfo, ...greeting } = compact(greetingFor(open, isOnly, incoming));
      return {
        supportedVersions: [MODERN_VERSION],
        ...greeting,
        _meta: { [SERVER_INFO_META_KEY]: serverInfo },
      };
    },
    'tools/list': () => ({ tools: listTools(open, isOnly, incoming) }),
    'tools/call': () => (agent.modelTools === agent.tools ? callTool(params) : callThroughSearch()),
    'prompts/list': () => ({
      prompts: listPrompts(open, isOnly).map(({ own: _own, server: _server, ...prompt }) => prompt),
    }),
    'prompts/get'() {
      const { server, own: name } = promptNamed(params.name);
      return forward(server, { ...params, name });
    },
    'resources/list': () => listResources('resources', 'resources'),
    'resources/templates/list': () => listResources('resourceTemplates', 'templates'),
    'resources/read': ofResource,
    'resources/subscribe': ofResource,
    'resources/unsubscribe': ofResource,
    async 'completion/complete'() {
      const { ref } = params;
      if (own(ref, 'type') !== 'ref/prompt') return forward(await ownerOf(own(ref, 'uri')));
      const { server, own: name } = promptNamed(own(ref, 'name'));
      return forward(server, { ...params, ref: { ...(ref as object), name } });
    },
    async 'logging/setLevel'() {
      const logging = servers.filter(({ peer }) => peer?.greeting.capabilities.logging);
      return (await Promise.all(logging.map((server) => forward(server))))[0] ?? {};
    },
  };
  if (Object.hasOwn(known, method)) return known[method] as () => Promise<JsonObject>;
  // No rule could judge a method that we do not know, so only those of tasks go through.
  return () => forward(isOnly && method.startsWith('tasks/') ? servers[0] : undefined);
}

/** Serves the named servers, or all, to one client. Gives what ends that. */
export function relay(
  context: Context,
  { names, toolSearch = false }: { names: string[]; toolSearch?: boolean },
  transport: Transport,
  person: Person,
): () => Promise<void> {
  /** What the client was last told, to tell it only of real changes. */
  const shown = new Map<string, string>();
  let hello: Hello | undefined;
  let options: OpenOptions = {};
  let roots: JsonObject[] | undefined;

  const listOfKind = (kind: string, open: OpenAgent, isOnly: boolean): string =>
    stringifyExact(
      kind === 'tools'
        ? listTools(open, isOnly, hello as Hello)
        : listPrompts(open, isOnly).map(({ server: _, ...prompt }) => prompt),
    );

  const live = liveAgent(context, names, person, () => {
    void live
      .use(options, async (open, isOnly) => {
        for (const [kind, text] of shown) {
          if (text !== listOfKind(kind, open, isOnly) && shown.delete(kind))
            link.notify(`notifications/${kind}/list_changed`);
        }
      })
      .catch(ignore);
  });

  function meet(client: Hello): void {
    const { modern, capabilities, info } = client;
    hello = { modern, capabilities, info };
    // We wait for a task ourselves where the client cannot.
    const extensions = { ...(capabilities.extensions as object), [TASKS]: {} };
    options = {
      provider: providerOfClient(client),
      toolSearch,
      client: {
        capabilities: { ...capabilities, extensions },
        info,
        roots: modern && capabilities.roots ? (roots ?? []) : undefined,
        answer: answerThrough(link.ask, modern ? {} : capabilities),
        notice: (_server, method, params) => link.notify(method, params),
        onStderr: person.log,
      },
    };
  }

  async function request(incoming: Incoming): Promise<JsonObject> {
    const { method, modern, capabilities } = incoming;
    if (method === 'ping' && !modern) return {};
    if (hello?.modern !== modern || !sameJson(hello.capabilities, capabilities)) meet(incoming);
    // An older server asks for roots at its start, when a client of 2026-07-28 cannot be asked.
    if (modern && capabilities.roots && !roots && MAY_ASK.includes(method)) {
      roots = listOf((await incoming.ask('roots/list', {})).roots).filter(isObject);
      meet(incoming);
    }
    const [kind = '', verb] = method.split('/');
    const lists = verb === 'list' && (kind === 'tools' || kind === 'prompts');
    return live.use(
      options,
      async (open, isOnly) => {
        if (lists) {
          // One that is open may have announced a change a moment ago.
          await Promise.all(
            offering(open.started).map((server) => server.peer && server.list().catch(ignore)),
          );
          shown.set(kind, listOfKind(kind, open, isOnly));
        }
        return answersFor(open, isOnly, incoming, person, options.provider)();
      },
      lists,
    );
  }

  function notification(method: string, params: JsonObject): void {
    live
      .newest()
      .then((open) =>
        Promise.all(
          offering(open?.started ?? []).map(
            ({ peer }) => !peer?.modern && peer?.notify(method, params),
          ),
        ),
      )
      .catch(ignore);
  }

  const link = linkClient(transport, { request, notification });
  return live.close;
}
