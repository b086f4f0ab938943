import { connectionKey } from '../config/identity.js';
import { assertAllowed } from '../context/allowed.js';
import type { Ask } from '../context/questions.js';
import { ELICIT } from '../mcp/client-side.js';
import { agreedPart, definitionOf } from '../mcp/definition.js';
import { rpcErrorOf } from '../mcp/diagnose.js';
import { promptPart, RESOURCES } from '../mcp/part-names.js';
import { fromWire, toWire } from '../mcp/peer.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { giveBack } from '../requests/requests.js';
import { listOf } from '../schemas/walk.js';
import { withEitherSignal } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { isObject, own, sameJson } from '../system/json.js';
import { pausable } from '../system/pause.js';
import { redact } from '../system/redact.js';
import { emit, reportTo, toShownError } from '../system/report.js';
import type { Approving, Guarded } from './approval.js';
import { pauseFor, requireApproval } from './approval.js';
import type { CallLimits } from './clock.js';
import type { AgentClient, Running } from './connection.js';
import { masked } from './connection.js';
import { startDialogue } from './dialogue.js';
import type { CallProgress, Exchange } from './exchange.js';
import type { Admitted, RunningServer } from './running-server.js';

// The one way to a server: past policy, pins, credential and limits, then masked and audited.

/** For one request. `approve` and `ask` stand in for the agent's. */
export interface RequestOptions extends Approving {
  signal?: AbortSignal;
  ask?: Ask;
  onProgress?(progress: CallProgress): void;
}

export interface SendOptions extends RequestOptions, CallLimits, Pick<Exchange, 'keepsTasks'> {
  answer?: AgentClient['answer'];
  /** A page that the server wants visited is for the caller to show. */
  showsPages?: boolean;
}

export interface ServerRequest {
  method: string;
  params: JsonObject;
  /** The tool or part that must be allowed for it. */
  subject?: string;
  /** For a tool: the name that the model used. */
  name?: string;
  /** Throws if the request does not suit its subject as that is now. */
  check?(now: Admitted): Promise<void>;
}

export type Outcome = { result: JsonObject } | { error: PatchbayError };

const ENVELOPE =
  /^(progressToken|io\.modelcontextprotocol\/(protocolVersion|client\w+|serverInfo|subscriptionId))$/;
const URL_ELICITATION_REQUIRED = -32042;

/** The pages that a server wants the person to visit before it carries out the request. */
function pagesWantedBy(error: unknown): JsonObject[] {
  const rpc = rpcErrorOf(error);
  const wanted = rpc?.code === URL_ELICITATION_REQUIRED && own(rpc.data, 'elicitations');
  return listOf(wanted).filter((each) => typeof own(each, 'url') === 'string') as JsonObject[];
}

async function admitted(
  { context }: Running,
  server: RunningServer,
  { subject, check }: ServerRequest,
  listed: readonly ServerTool[],
): Promise<Admitted | undefined> {
  if (subject === undefined) return void (await assertAllowed(context, server.entry, true));
  const now = await server.admit(subject, listed);
  await check?.(now);
  return now;
}

/** All that an approval or an answer is bound to. */
function bindingOfCall(
  { conversation }: Running,
  { entry, connection }: RunningServer,
  { method, params: { _meta, ...params } }: ServerRequest,
  tool: ServerTool | undefined,
): unknown {
  const definition = tool && agreedPart(definitionOf(tool, connection.secrets()));
  const input = method === 'tools/call' ? params.arguments : [method, params];
  return [conversation, entry.name, connectionKey(entry), definition, input];
}

function toGuarded(
  running: Running,
  server: RunningServer,
  request: ServerRequest,
  tool: ServerTool,
): Guarded {
  const { name = tool.name, params } = request;
  return {
    context: running.context,
    call: ['approval', bindingOfCall(running, server, request, tool)],
    asked: { server: server.entry.name, tool: tool.name, name, arguments: params.arguments },
  };
}

/** Whether the request has to wait for an approval, which is then stored for a framework to show. */
export async function pauseRequest(
  running: Running,
  server: RunningServer,
  request: ServerRequest,
  callId: string,
): Promise<boolean> {
  const now = await admitted(running, server, request, await server.list());
  return now?.guarded === true && pauseFor(toGuarded(running, server, request, now.tool), callId);
}

/** `approval.id` becomes that of the request which approved or declined it. */
async function send(
  running: Running,
  server: RunningServer,
  request: ServerRequest,
  options: SendOptions,
  approval: { id?: string },
): Promise<JsonObject> {
  const { context, closed } = running;
  const { entry, connection } = server;
  const { method, params } = request;
  const { signal, ask, approve, onProgress, callTimeoutMs, maxCallMs, keepsTasks } = options;
  const callOf = (tool?: ServerTool): unknown => bindingOfCall(running, server, request, tool);

  const first = await admitted(running, server, request, await server.list(signal));
  const dialogue = startDialogue(ask ? { ...context, ask } : context, {
    server: entry.name,
    ...(method === 'tools/call' && { tool: request.subject, arguments: params.arguments }),
    call: () => callOf(first?.tool),
    secrets: connection.secrets,
    delegate: connection.delegate(options.answer),
  });

  return withEitherSignal([signal, closed], async (either) => {
    let approved: ServerTool | undefined;
    /** The tool may change while the person thinks, or with a reconnect. */
    async function approveIfNeeded(now: Admitted | undefined): Promise<void> {
      if (!now?.guarded || now.tool === approved) return;
      if (approved && sameJson(callOf(now.tool), callOf(approved))) return;
      if (!approved) await dialogue.assertAnswered();
      // What the person said at a pause was about the tool as it was then.
      const approving = { ...options, approve: approve && pausable(approve) };
      const way = approved ? { approve: approving.approve } : approving;
      await requireApproval(toGuarded(running, server, request, now.tool), way, either, (id) => {
        approval.id = id;
      });
      approved = now.tool;
      // A host that is killed during the call must still know that it was approved.
      await context.storeTrail?.();
    }

    async function admit(listed: readonly ServerTool[]): Promise<ServerTool | undefined> {
      const now = await admitted(running, server, request, listed);
      await approveIfNeeded(now);
      return now?.tool;
    }

    await approveIfNeeded(first);
    const exchange = {
      method,
      params,
      dialogue,
      admit,
      onProgress,
      callTimeoutMs,
      maxCallMs,
      keepsTasks,
    };
    try {
      return await connection.request(exchange, either);
    } catch (error) {
      const pages = options.showsPages ? [] : pagesWantedBy(error);
      if (pages.length === 0) throw error;
      for (const page of pages) {
        if ((await dialogue.answer(ELICIT, page, either)).action === 'accept') continue;
        const message = 'The server wants the person to visit a page first, and they have not.';
        throw new PatchbayError('declined', `${message} The call was not run.`);
      }
      return connection.request(exchange, either);
    }
  });
}

export interface Steps {
  /** For the event: the tool's own name, or else the method. */
  about: { type: 'tool.call'; tool: string } | { type: 'server.request'; method: string };
  prepare(): ServerRequest | Promise<ServerRequest>;
  /** Throws for a result that is of no use. */
  check?(result: JsonObject): Promise<void>;
}

/** It never throws. */
export async function guardedRequest(
  running: Running,
  server: RunningServer,
  { about, prepare, check }: Steps,
  options: SendOptions,
): Promise<Outcome> {
  const { context } = running;
  const { entry, connection } = server;
  const startedAt = performance.now();
  const approval: { id?: string } = {};

  function tell(ok: boolean, error?: PatchbayError): void {
    if (!context.onEvent) return;
    const durationMs = Math.round(performance.now() - startedAt);
    const requestId = approval.id ?? error?.details.requestId;
    emit(context, { ...about, server: entry.name, ok, code: error?.code, durationMs, requestId });
  }

  try {
    const result = await send(running, server, await prepare(), options, approval);
    await check?.(result);
    tell(result.isError !== true);
    return { result: masked(result, connection.secrets()) };
  } catch (thrown) {
    const error = toShownError(context, thrown, 'a tool call', true);
    // It waits for a login or an answer, and then needs no second yes.
    if (approval.id && error.details.requestId && error.code !== 'approval_required') {
      await giveBack(context, approval.id).catch(reportTo(context, 'keeping an approval'));
    }
    tell(false, error);
    const secrets = connection.secrets();
    const rpc = rpcErrorOf(thrown);
    const cause = rpc && fromWire(masked(toWire(rpc), secrets));
    return {
      error: new PatchbayError(error.code, redact(error.message, secrets), {
        ...error.details,
        cause,
      }),
    };
  }
}

/** The part that a request of this kind is about. Logging and tasks are about none. */
function partFor(method: string, params: JsonObject): string | undefined {
  if (method === 'prompts/get') return promptPart(params.name);
  if (own(params.ref, 'type') === 'ref/prompt') return promptPart(own(params.ref, 'name'));
  return method.startsWith('resources/') || method === 'completion/complete'
    ? RESOURCES
    : undefined;
}

/** Any request but a tool call. */
export function requestOf(
  running: Running,
  server: RunningServer,
  method: string,
  params: JsonObject,
  options: SendOptions = {},
): Promise<Outcome> {
  const subject = partFor(method, params);
  const prepare = (): ServerRequest => ({ method, params, subject });
  return guardedRequest(
    running,
    server,
    { about: { type: 'server.request', method }, prepare },
    options,
  );
}

/** A message's `_meta`, without what only says how it travelled. */
export function ownMeta({ _meta }: JsonObject): JsonObject | undefined {
  const kept = Object.entries(isObject(_meta) ? _meta : {}).filter(([key]) => !ENVELOPE.test(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
