import type { CallToolResult, ElicitRequest } from '@modelcontextprotocol/client';
import { connectionKey } from '../config/identity.js';
import type { Ask } from '../context/questions.js';
import { definitionOf } from '../mcp/definition.js';
import { rpcErrorOf } from '../mcp/diagnose.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { withEitherSignal } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import { own, sameJson } from '../system/json.js';
import type { Approve } from './approval.js';
import { requireApproval } from './approval.js';
import type { Running } from './connection.js';
import { startDialogue } from './elicit.js';
import type { PreparedTool } from './prepared-tool.js';
import { prepareTool } from './prepared-tool.js';
import type { CallLimits, CallProgress, CallRequest } from './reconnecting-session.js';
import type { Admitted, RunningServer } from './running-server.js';
import { toolChanged } from './running-server.js';

/** For one call. `approve` and `ask` stand in for the agent's. */
export interface ToolRunOptions {
  signal?: AbortSignal;
  approve?: Approve;
  /** Names the yes that `approve` gives, so that it counts once. */
  approvalId?: string;
  ask?: Ask;
  onProgress?(progress: CallProgress): void;
}

export interface CallOptions extends CallLimits, Omit<ToolRunOptions, 'signal'> {}

export interface CheckedCall {
  server: RunningServer;
  tool: ServerTool;
  /** The name that the model used. */
  name: string;
  args: unknown;
  checkOutput: PreparedTool['checkOutput'];
}

const URL_ELICITATION_REQUIRED = -32042;

/** The pages that a server wants the person to visit before it runs the call. */
function pagesWantedBy(error: unknown): ElicitRequest['params'][] {
  const rpc = rpcErrorOf(error);
  const wanted = rpc?.code === URL_ELICITATION_REQUIRED && own(rpc.data, 'elicitations');
  const isPage = (each: unknown): boolean =>
    typeof own(each, 'url') === 'string' && typeof own(each, 'message') === 'string';
  return Array.isArray(wanted) ? wanted.filter(isPage) : [];
}

/** Sends a call with checked arguments, past the gate and whatever the person has to answer. */
export async function sendCall(
  running: Running,
  { server, tool, name, args, checkOutput }: CheckedCall,
  options: CallOptions,
  signal: AbortSignal | undefined,
): Promise<CallToolResult> {
  const { context, conversation, closed } = running;
  const { entry, connection } = server;
  const { approve, ask = context.ask, onProgress, callTimeoutMs, maxCallMs } = options;
  /** Why a server's question has stopped the call. */
  let stopped: { error: unknown } | undefined;
  const callOf = (now: ServerTool): unknown => [
    conversation,
    entry.name,
    connectionKey(entry),
    definitionOf(now, connection.secrets()),
    args,
  ];

  async function approveAs(now: ServerTool): Promise<void> {
    const request = { server: entry.name, tool: tool.name, name, arguments: args };
    await withEitherSignal([signal, closed], (either) =>
      requireApproval(context, ['approval', callOf(now)], request, {
        approve,
        approvalId: options.approvalId,
        signal: either,
      }),
    );
    // A host that is killed during the call must still know that it was approved.
    await context.storeTrail?.();
  }

  /** The model wrote the arguments for the agreed schema, which the server may have changed. */
  async function admitted(listed: readonly ServerTool[]): Promise<Admitted> {
    const now = await server.admit(tool.name, listed);
    const settings = { limits: context.limits, secrets: connection.secrets };
    if (now.reworded && !(await prepareTool(now.tool, settings).takes(args)))
      throw toolChanged(tool.name);
    return now;
  }

  let agreed = await admitted(await server.list(signal));
  const firstAgreed = agreed.tool;
  const dialogue = startDialogue(
    { ...context, ask },
    () => callOf(firstAgreed),
    { name: entry.name, secrets: connection.secrets },
    () => agreed.guarded,
  );
  // The answer to a server's question carries the call's approval on.
  if (agreed.guarded && !(await dialogue.resumesApproved())) await approveAs(agreed.tool);

  /** The tool may change while the person thinks, or with a reconnect. */
  async function admit(listed: readonly ServerTool[]): Promise<ServerTool> {
    const now = await admitted(listed);
    const isSame = now.tool === agreed.tool || sameJson(callOf(now.tool), callOf(agreed.tool));
    if (now.guarded && !(agreed.guarded && isSame)) await approveAs(now.tool);
    agreed = now;
    return now.tool;
  }

  async function send(): Promise<CallToolResult> {
    const result = await withEitherSignal([signal, closed], (either, stop) => {
      const elicit: CallRequest['elicit'] = (params, isOnlyCall) =>
        dialogue.answer(params, isOnlyCall).catch((error) => {
          // The server would get the text of whatever we threw here.
          stopped = { error };
          stop();
          return { action: 'cancel' };
        });
      return connection.call({ args, admit, elicit, onProgress, callTimeoutMs, maxCallMs }, either);
    });
    // A result is not held to an agreed schema that the server has left.
    const fits = !agreed.reworded || sameJson(agreed.tool.outputSchema, tool.outputSchema);
    if (!result.isError && fits) await checkOutput(result.structuredContent, name);
    return result;
  }

  try {
    return await send();
  } catch (error) {
    if (stopped) throw stopped.error;
    const pages = pagesWantedBy(error);
    if (pages.length === 0) throw error;
    for (const page of pages) {
      if ((await dialogue.answer(page, true)).action === 'accept') continue;
      const message = 'The server wants the person to visit a page first, and they have not.';
      throw new PatchbayError('declined', `${message} The call was not run.`);
    }
    return send();
  }
}
